"""Texts to the flat token ids that every network reads."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.buffers import Bytes, Spans, Strings, lay_out, strings_at
from reviewstream.compiled import compiled, compiled_in_place
from reviewstream.text.bare import Places, sort_out
from reviewstream.text.cache import (
    AT_ONCE,
    CAPACITY,
    COLUMNS,
    LANGUAGES,
    SIZE,
    START,
    SYMBOLS,
    UNKNOWN_TOKENS,
    WORDS,
    ChunkCache,
    Rows,
)
from reviewstream.text.lexicon import Language, Lexicon
from reviewstream.text.rules import TextRules
from reviewstream.text.scan import Chunks, split
from reviewstream.text.tokens import Tokenizer
from reviewstream.text.vocabulary import PAD, UNKNOWN, Pieces, Vocabulary

Ids = NDArray[np.int32]

_AHEAD = 32  # chunks; their rows are fetched from memory while earlier ones are added
_MET_AT_ONCE = 8192


class Encoded(NamedTuple):
    """B texts. The totals cover the part of each text that was read."""

    ids: Ids  # [N]
    offsets: NDArray[np.int64]  # [B + 1]; text b is ids[offsets[b] : offsets[b + 1]]
    truncated: NDArray[np.bool_]  # [B]
    totals: Rows  # [B, COLUMNS], the sums of its chunks' rows in the cache
    unknown_tokens: int  # those of all the texts with no vocabulary entry of their own
    chunks: Chunks


class Encoder:
    def __init__(
        self, rules: TextRules, vocabulary: Sequence[str], languages: Sequence[Language] = ()
    ) -> None:
        self.rules = rules
        self._tokenizer = Tokenizer(rules)
        self._vocabulary = Vocabulary(vocabulary)
        self._lexicon = Lexicon(languages)
        self._cache = ChunkCache()
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> Encoded:
        chunks, cache = split(texts, self.rules), self._cache
        with self._lock:
            found = cache.find(Strings(chunks.data, chunks.spans), self._read)
            ids, offsets, totals, unknown = _gather(
                found, chunks.offsets, chunks.cut, cache.rows, cache.ids, self.rules.max_tokens
            )
        return Encoded(ids, offsets, chunks.cut, totals, unknown, chunks)

    def meet(self, words: Sequence[str]) -> None:
        """Read these words now, all at once, so that no text has to wait for them."""
        if self._tokenizer.keeps_words:
            for first in range(0, min(len(words), CAPACITY // 2), _MET_AT_ONCE):
                self.encode(words[first : first + _MET_AT_ONCE])

    def _read(self, chunks: Strings, rows: Rows, first: int) -> Ids:
        """New chunks are mostly bare words, which are their own token and word."""
        bare, others = sort_out(self._tokenizer, chunks)
        ids = np.empty(0, np.int32)
        if len(bare):
            words = chunks.spans.take(bare, 0)
            ids = self._fill(rows, first, bare, chunks.data, words, words, None)
        if not len(others):
            return ids
        reading = self._tokenizer.read(strings_at(chunks.data, chunks.spans.take(others, 0)))
        both = [*reading.tokens, *map(str.lower, reading.words)]
        data, spans = lay_out(self._vocabulary.plain(both))
        tokens, words = spans[: len(reading.tokens)], spans[len(reading.tokens) :]
        counts = np.array(reading.counts).reshape(-1, 3)
        more = self._fill(rows, first + len(ids), others, data, tokens, words, counts)
        return np.concatenate([ids, more])

    def _fill(
        self,
        rows: Rows,
        first: int,
        places: Places,
        data: Bytes,
        tokens: Spans,
        words: Spans,
        counts: NDArray[np.int64] | None,
    ) -> Ids:
        pieces = self._vocabulary.look_up(data, tokens)
        listed = self._lexicon.index.find(data, words)
        return _fill(rows, first, places, pieces, listed, counts, self._lexicon.weights)


@compiled
def _fill(
    rows: Rows,
    first: int,
    places: Places,
    pieces: Pieces,
    words: Ids,
    counts: NDArray[np.int64] | None,
    weights: NDArray[np.uint8],
) -> Ids:
    """Fill the rows at `places`, and give their ids. With no `Reading.counts`, each is bare."""
    ids = np.empty(pieces.size, np.int32)
    size = token = word = 0
    for chunk in range(len(places)):
        row = places[chunk]
        rows[row, START] = first + size
        tokens_end = words_end = chunk + 1
        if counts is not None:
            tokens_end, words_end = counts[chunk, 0], counts[chunk, 1]
            rows[row, SYMBOLS] = counts[chunk, 2]
        rows[row, WORDS] = words_end - word
        while token < tokens_end:
            rows[row, UNKNOWN_TOKENS] += _is_unknown(pieces, token)
            for piece in range(pieces.shape[1]):
                if pieces[token, piece] == PAD:
                    break
                ids[size] = pieces[token, piece]
                size += 1
            token += 1
        rows[row, SIZE] = first + size - rows[row, START]
        while word < words_end:
            for language in range(weights.shape[1]):
                rows[row, LANGUAGES + language] += weights[words[word], language]
            word += 1
    return ids[:size]


@compiled_in_place
def _is_unknown(pieces: Ids, token: int) -> bool:
    return bool(pieces[token, 0] == UNKNOWN or pieces[token, 1] != PAD)


@compiled
def _gather(
    found: NDArray[np.uint32],
    chunk_offsets: NDArray[np.int64],
    cut: NDArray[np.bool_],
    rows: Rows,
    known_ids: Ids,
    max_tokens: int,
) -> tuple[Ids, NDArray[np.int64], Rows, int]:
    """A text that has too many tokens is marked in `cut`."""
    texts = len(cut)
    ids = np.empty(len(found) * 5 // 4 + max_tokens + AT_ONCE, np.int32)
    offsets = np.zeros(texts + 1, np.int64)
    totals = np.zeros((texts, COLUMNS), np.int32)
    size = unknown = 0
    for text in range(texts):
        limit = size + max_tokens
        if limit + AT_ONCE > len(ids):
            ids = np.concatenate((ids, ids))
        total = simd.load(totals, text * COLUMNS, COLUMNS)
        for chunk in range(chunk_offsets[text], chunk_offsets[text + 1]):
            simd.prefetch(rows, found[np.uint64(min(chunk + _AHEAD, len(found) - 1))] * COLUMNS)
            row = found[np.uint64(chunk)]
            total = simd.add(total, simd.load(rows, row * COLUMNS, COLUMNS))
            start, length = rows[row, START], rows[row, SIZE]
            simd.store(ids, size, simd.load(known_ids, start, AT_ONCE))
            for place in range(AT_ONCE, min(length, limit - size)):
                ids[size + place] = known_ids[start + place]
            size += length
            if size > limit:
                size, cut[text] = limit, True
                break
        simd.store(totals, text * COLUMNS, total)
        offsets[text + 1] = size
        unknown += totals[text, UNKNOWN_TOKENS]
    return ids[:size], offsets, totals, unknown
