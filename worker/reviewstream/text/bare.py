"""Tells the chunks that the text rules would leave as they are, and so need no Python each."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from reviewstream.buffers import Bytes, Spans, Strings, lay_out
from reviewstream.compiled import compiled, compiled_in_place, places_of
from reviewstream.text.rules import TextRules
from reviewstream.text.table import StringIndex
from reviewstream.text.tokens import NEGATED_IN_LETTERS, Tokenizer

Places = NDArray[np.int64]


def sort_out(tokenizer: Tokenizer, chunks: Strings) -> tuple[Places, Places]:
    """The chunks that `read` would give back unchanged, as one word and one token, and the rest."""
    if not tokenizer.keeps_words:
        return np.arange(0), np.arange(len(chunks.spans))
    return _sort_out(*chunks, _bare_letters(tokenizer.rules.pattern), _negated().find(*chunks))


@cache
def _negated() -> StringIndex:
    return StringIndex(*lay_out(NEGATED_IN_LETTERS))


@cache
def _bare_letters(pattern: str) -> NDArray[np.bool_]:
    """For each character of one or two bytes, whether the rules leave it alone."""
    read = Tokenizer(TextRules(pattern)).read
    bare = np.zeros(0x800, np.bool_)
    for letter in filter(str.isalpha, map(chr, range(len(bare)))):
        bare[ord(letter)] = letter == letter.lower() and read([letter]).words == [letter]
    return bare


@compiled
def _sort_out(
    data: Bytes, spans: Spans, letters: NDArray[np.bool_], negated: NDArray[np.int32]
) -> tuple[Places, Places]:
    bare, other = np.empty(len(spans), np.bool_), np.empty(len(spans), np.bool_)
    for row in range(len(spans)):
        bare[row] = not negated[row] and _is_bare(data, spans[row, 0], spans[row, 1], letters)
        other[row] = not bare[row]
    return places_of(bare), places_of(other)


@compiled_in_place
def _is_bare(data: Bytes, at: int, stop: int, letters: NDArray[np.bool_]) -> bool:
    """Lower-case letters only, none of them three times running."""
    last = before_last = 0
    while at < stop:
        letter = np.int64(data[at])
        if letter >= 0x80:
            at += 1
            letter = (letter & 0x1F) << 6 | data[at] & 0x3F if letter < 0xE0 else np.int64(0)
        if not letters[letter] or letter == last == before_last:
            return False
        at, before_last, last = at + 1, last, int(letter)
    return True
