"""Which of 97 languages texts are in, by py3langid's model of byte n-grams."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.buffers import Bytes, Spans
from reviewstream.compiled import compiled, compiled_in_place
from reviewstream.model.results import Floats
from reviewstream.text.rules import TextRules
from reviewstream.text.scan import MAX_CHUNK_BYTES, Chunks, split

# The model weighs its languages alike, and among so many one always fits a short text.
_WIDELY_WRITTEN = (
    *("ar", "cs", "da", "de", "el", "en", "es", "fa", "fi", "fr", "he", "hi", "hu", "id", "it"),
    *("ja", "ko", "nl", "no", "pl", "pt", "ro", "ru", "sv", "th", "tl", "tr", "uk", "vi", "zh"),
)
_HANDICAP = 15.0  # of the others
_LANGUAGES = 97
_LANES, _COLUMNS = 16, 112  # languages added at a time, and all of them filled up to that
_BYTES_READ = 200
_TOGETHER = 4  # texts
_SPACE, _HASH, _ZERO, _NINE = b" #09"


class Identifier:
    """The library's automaton finds byte n-grams, and each adds to every language's log-odds."""

    def __init__(self) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        model = LanguageIdentifier.from_pickled_model(MODEL_FILE)
        self.codes: list[str] = model.nb_classes
        self._moves = np.asarray(model.tk_nextmove).reshape(-1, 256)  # [state, byte]
        self._priors = np.pad(model.nb_pc.astype(np.float32), (0, _COLUMNS - _LANGUAGES))
        self._gains = simd.aligned_zeros((len(self._moves), _COLUMNS), np.float32)
        for state, ngrams in model.tk_output.items():
            for ngram in ngrams:
                self._gains[state, :_LANGUAGES] += model.nb_ptc[ngram]
        rare = np.isin(self.codes, _WIDELY_WRITTEN, invert=True)
        self.handicaps: Floats = (_HANDICAP * rare).astype(np.float32)

    def scores(self, texts: Sequence[str]) -> Floats:
        """How well each of `codes` fits each text, in log-odds."""
        return self.scores_of(split(texts, TextRules(pattern="")), np.arange(len(texts)))

    def scores_of(self, chunks: Chunks, texts: NDArray[np.int64]) -> Floats:
        """The same for some of the texts that `chunks` were cut from."""
        model = self._moves, self._gains, self._priors
        return _scores(chunks.data, chunks.spans, chunks.offsets, texts, *model)

    def leads_over(self, code: str, texts: Sequence[str]) -> Floats:
        """For each text, by how much the likeliest language beats the one with this code."""
        scores = self.scores(texts)
        leads: Floats = (scores - self.handicaps).max(1) - scores[:, self.codes.index(code)]
        return leads


@cache
def identifier() -> Identifier:
    """Loaded on first use, so a command that meets no doubtful text never pays for it."""
    return Identifier()


@compiled
def _scores(
    data: Bytes,
    spans: Spans,
    offsets: NDArray[np.int64],
    texts: NDArray[np.int64],
    moves: NDArray[np.uint16],
    gains: Floats,
    priors: Floats,
) -> Floats:
    scores = np.empty((len(texts), _COLUMNS), np.float32)
    group = min(_TOGETHER, len(texts))
    prose = np.zeros((group, _BYTES_READ + 2 * MAX_CHUNK_BYTES), np.uint8)
    states, sizes = np.zeros((group, prose.shape[1] + 1), np.uint16), np.zeros(group, np.int64)
    for first in range(0, len(texts), _TOGETHER):
        some, longest = texts[first : first + _TOGETHER], 0
        for row, text in enumerate(some):
            sizes[row] = _copy_prose(data, spans[offsets[text] : offsets[text + 1]], prose[row])
            longest = max(longest, sizes[row])
        # The texts move in step, so that their waits for memory overlap.
        for at in range(longest):
            for row in range(len(some)):
                if at < sizes[row]:
                    state = states[row, at + 1] = moves[states[row, at], prose[row, at]]
                    for column in range(0, _COLUMNS, _LANES):
                        simd.prefetch(gains, state * _COLUMNS + column)
        for row in range(len(some)):
            for column in range(0, _COLUMNS, _LANES):
                total = simd.load(priors, column, _LANES)
                for at in range(sizes[row]):
                    gain = simd.load(gains, states[row, at + 1] * _COLUMNS + column, _LANES)
                    total = simd.add(total, gain)
                simd.store(scores, (first + row) * _COLUMNS + column, total)
    return scores[:, :_LANGUAGES].copy()


@compiled_in_place
def _copy_prose(data: Bytes, spans: Spans, prose: Bytes) -> int:
    """The start of a text's chunks, with a space at either end. Gives the number of bytes."""
    size = reached = 0
    for chunk in range(len(spans)):
        start, stop = spans[chunk, 0], spans[chunk, 1]
        # Links and numbers are in no language, and hashtags look like long foreign words.
        if start == 0 or _HASH in (data[start - 1], data[start]) or _ZERO <= data[start] <= _NINE:
            continue
        prose[size] = _SPACE
        size += start != reached
        for at in range(start, stop):
            prose[size] = data[at]
            size += 1
        reached = stop
        if size >= _BYTES_READ:
            break
    prose[size] = _SPACE
    return size + 1
