"""Tokens to ids, with the best that can be done for a token that the vocabulary lacks."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress, count, islice, product, repeat

import numpy as np
import regex
from numpy.typing import NDArray

from reviewstream.buffers import Bytes, Spans, lay_out, strings_at
from reviewstream.compiled import compiled, compiled_in_place
from reviewstream.text.table import SEED, Slots, empty_slots, find, key_of, prefetch_slot, slot_of

PAD, UNKNOWN = 0, 1
RESERVED = ("<pad>", "<unk>")  # every vocabulary starts with these
PIECE = "##"  # marks an entry that continues a word

Pieces = NDArray[np.int32]  # [N, _MOST_PIECES]: a token's ids, filled up with PAD

_STRETCH = re.compile(r"(.)\1\1(?<=\w)")
_ACCENT = regex.compile(r"\P{Canonical_Combining_Class=0}")
_MOST_SPELLINGS = 16
_MOST_PIECES = 8  # more is noise, such as a serial number
_AHEAD = 2  # tokens; the slots of all that may start one are fetched from memory meanwhile
_PIECE_MARK = ord(PIECE[0])


class Vocabulary:
    """`tokens` come most frequent first, which decides between the spellings of a word."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._size = len(tokens)
        self._words = empty_slots(len(tokens))
        # Apart from the words, so that trying each possible piece seldom leaves the cache.
        self._pieces = empty_slots(sum(map(str.startswith, tokens, repeat(PIECE))))
        self._longest_piece = _enter(*lay_out(tokens), SEED, self._words, self._pieces)

    def plain(self, tokens: Sequence[str]) -> list[str]:
        """With the usual spelling of each stretched word: `sooo` is `so`, and `goood` is `good`."""
        plain = list(tokens)
        stretched = compress(count(), map(_STRETCH.search, tokens))
        if choices := {at: _spellings(tokens[at]) for at in stretched if not tokens[at].isdigit()}:
            every = [spelling for some in choices.values() for spelling in some]
            ids = find(*lay_out(every), SEED, self._words, self._size)
            ranks = dict(zip(every, ids.tolist(), strict=True))
            for at, some in choices.items():
                plain[at] = min(some, key=ranks.__getitem__)
        return plain

    def look_up(self, data: Bytes, spans: Spans) -> Pieces:
        """Each token's own id. Failing that, and without its accents: its id, its longest known
        pieces, or UNKNOWN."""
        tables = SEED, self._words, self._pieces, self._longest_piece
        pieces, left = _look_up(data, spans, *tables, True)
        if len(left):
            bare = lay_out(_without_accents(strings_at(data, spans[left])))
            pieces[left], _ = _look_up(bare.data, bare.spans, *tables, False)
        return pieces


def _spellings(stretched: str) -> list[str]:
    parts = _STRETCH.split(stretched)
    choices = [(part * 2, part) if index % 2 else (part,) for index, part in enumerate(parts)]
    return list(map("".join, islice(product(*choices), _MOST_SPELLINGS)))


def _without_accents(tokens: list[str]) -> list[str]:
    letters = _ACCENT.sub("", "\n".join([unicodedata.normalize("NFD", each) for each in tokens]))
    return [bare or token for bare, token in zip(letters.split("\n"), tokens, strict=True)]


@compiled_in_place
def _enter(data: Bytes, spans: Spans, seed: np.uint64, words: Slots, pieces: Slots) -> int:
    """Gives the length of the longest piece. A piece is entered without its mark."""
    longest = 0
    for index in range(len(spans)):
        start, stop, slots = spans[index, 0], spans[index, 1], words
        if stop - start > len(PIECE) and data[start] == data[start + 1] == _PIECE_MARK:
            start, slots = start + len(PIECE), pieces
            longest = max(longest, stop - start)
        key = key_of(data, start, stop, seed)
        slot = slot_of(slots, key)
        slots[slot, 0], slots[slot, 1] = key, index
    return longest


@compiled
def _look_up(
    data: Bytes,
    spans: Spans,
    seed: np.uint64,
    words: Slots,
    pieces: Slots,
    longest: int,
    leave_accented: bool,
) -> tuple[Pieces, NDArray[np.int64]]:
    """The tokens' ids, and the rows left out for being neither known nor ASCII."""
    ids = np.zeros((len(spans), _MOST_PIECES), np.int32)
    left, leaving = np.empty(len(spans), np.int64), 0
    for row in range(len(spans)):
        coming = min(row + _AHEAD, len(spans) - 1)
        for stop in range(spans[coming, 0] + 3, spans[coming, 1] + 1):
            prefetch_slot(words, key_of(data, spans[coming, 0], stop, seed))
        start, end = spans[row, 0], spans[row, 1]
        slot = slot_of(words, key_of(data, start, end, seed))
        if words[slot, 0]:
            ids[row, 0] = words[slot, 1]
        elif leave_accented and not _is_ascii(data, start, end):
            left[leaving] = row
            leaving += 1
        elif not (longest and _spell(data, start, end, seed, words, pieces, longest, ids, row)):
            for place in range(_MOST_PIECES):
                ids[row, place] = PAD if place else UNKNOWN
    return ids, left[:leaving]


@compiled_in_place
def _spell(
    data: Bytes,
    start: int,
    end: int,
    seed: np.uint64,
    words: Slots,
    pieces: Slots,
    longest: int,
    ids: Pieces,
    row: int,
) -> bool:
    """Whether the longest word that starts the token, and then the longest pieces, spell it."""
    stop, found, slots = end - 1, 0, words
    while start < stop and found < _MOST_PIECES:
        slot = slot_of(slots, key_of(data, start, stop, seed))
        if slots[slot, 0]:
            ids[row, found] = slots[slot, 1]
            found += 1
            start, stop, slots = stop, min(end, stop + longest), pieces
        else:
            stop -= 1
    return start == end


@compiled_in_place
def _is_ascii(data: Bytes, start: int, stop: int) -> bool:
    bits = 0
    for at in range(start, stop):
        bits |= data[np.uint64(at)]
    return bits < 0x80
