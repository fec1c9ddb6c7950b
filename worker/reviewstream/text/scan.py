"""The compiled scan that cuts texts into chunks: the units whose tokens are worked out once.

A chunk is a word, a link, an emoji, a CJK character or a run of punctuation. Cutting this finely
is what makes the cache hit: "great", "Great!" and "great😍" share their word. Mentions are left
out, since a name says nothing and is nearly always new.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.buffers import Bytes, Spans, Strings, lay_out
from reviewstream.compiled import compiled, compiled_in_place, places_of
from reviewstream.text.markup import strip_markup
from reviewstream.text.rules import TextRules

LINK = "http://"  # the chunk that stands for every link
MAX_CHUNK_BYTES = 64  # a longer run is cut, so that no rule meets a pathological input
# Stop words and dropped punctuation give no token, so more chunks than tokens are read.
_CHUNKS_PER_TOKEN = 4

_SPACE, _WORD, _MARK, _ALONE, _LOOK_FURTHER = range(5)
_KINDS = np.full(256, _WORD, np.uint8)  # by the first byte of a character
_KINDS[:128] = [
    _WORD if c.isalnum() or c in "'`" else _MARK if "!" <= c <= "~" else _SPACE
    for c in map(chr, range(128))
]
_KINDS[0xE3:0xEA] = _ALONE  # kana and Han
_KINDS[[0xC2, 0xE2, 0xEF, 0xF0]] = _LOOK_FURTHER

_APOSTROPHE, _AT, _BLANK, _COLON, _DOT, _S, _SLASH, _UNDERSCORE, _W = b"'@ :.s/_w"
_A, _Z, _CAPITAL_A, _CAPITAL_Z = b"azAZ"
_TAG_START, _ENTITY_START = b"<&"
_AT_ONCE = 32  # bytes compared
_LINK_BYTES = LINK.encode()


class Chunks(NamedTuple):
    data: Bytes
    spans: Spans  # [C, 2] where each chunk lies in `data`
    offsets: NDArray[np.int64]  # [B + 1] which chunks are each text's
    cut: NDArray[np.bool_]  # [B] the text went on


def split(texts: Sequence[str], rules: TextRules) -> Chunks:
    data, bounds = _lay_out(texts, _LINK_BYTES)
    if marked := _may_have_markup(data, bounds).tolist():
        data, bounds[marked] = _lay_out(strip_markup(map(texts.__getitem__, marked)), data.data)
    return Chunks(data, *_scan(data, bounds, rules.lowercase, rules.max_tokens * _CHUNKS_PER_TOKEN))


def _lay_out(texts: Sequence[str], after: bytes | memoryview) -> Strings:
    try:
        return lay_out(texts, after)
    except UnicodeEncodeError:  # half an emoji
        return lay_out([text.encode("utf-8", "ignore").decode() for text in texts], after)


@compiled
def _may_have_markup(data: Bytes, bounds: Spans) -> NDArray[np.int64]:
    marked, text = np.zeros(len(bounds), np.bool_), 0
    for first in range(0, len(data) - _AT_ONCE, _AT_ONCE):
        some = simd.load(data, first, _AT_ONCE)
        found = simd.bits_between(some, _TAG_START, _TAG_START)
        found |= simd.bits_between(some, _ENTITY_START, _ENTITY_START)
        while found:
            while bounds[text, 1] <= first + simd.lowest_bit(found):
                text += 1
            marked[text] = True
            found &= found - 1
    return places_of(marked)


@compiled
def _scan(
    data: Bytes, bounds: Spans, lowercase: bool, most: int
) -> tuple[Spans, NDArray[np.int64], NDArray[np.bool_]]:
    # ASCII only, to share cache entries; the chunk's rules do the rest.
    for at in range(len(data) if lowercase else 0):
        data[at] += (_A - _CAPITAL_A) * (_CAPITAL_A <= data[at] <= _CAPITAL_Z)
    spans = np.empty((min(len(data), most * len(bounds)), 2), np.int64)
    offsets, cut = np.zeros(len(bounds) + 1, np.int64), np.zeros(len(bounds), np.bool_)
    for text in range(len(bounds)):
        at, end, count = bounds[text, 0], bounds[text, 1], offsets[text]
        while at < end:
            letters = simd.lowest_bit(~simd.bits_between(simd.load(data, at, _AT_ONCE), _A, _Z))
            if not letters and _kind(data, at) == _SPACE:
                at += 1
                continue
            if count - offsets[text] == most:
                cut[text] = True
                break
            start, stop = at, at + letters
            if letters and data[np.uint64(stop)] == _BLANK:  # as most chunks are
                at = stop + 1
            elif _starts_mention(data, at):
                at = _mention_end(data, at + 1)
                continue
            else:
                at = stop = _chunk_end(data, start, stop)
                if _is_link(data, start, stop) and _starts_word(data, start):
                    at, start, stop = _link_end(data, at), 0, len(LINK)
            spans[np.uint64(count), 0], spans[np.uint64(count), 1] = start, stop
            count += 1
        offsets[text + 1] = count
    return spans[: offsets[-1]], offsets, cut


@compiled_in_place
def _chunk_end(data: Bytes, start: int, past_letters: int) -> int:
    if past_letters > start + 1 or _starts_word(data, start):
        return _word_end(data, past_letters, start)
    at = _next(data, start)
    if _kind(data, start) == _ALONE:
        return at
    # Lone letters and digits stay with their punctuation, as in `:D` and `4.5`.
    while at - start < MAX_CHUNK_BYTES and _SPACE < _kind(data, at) < _ALONE:
        if _starts_word(data, at) or _starts_mention(data, at):
            break
        at = _next(data, at)
    return at


@compiled_in_place
def _mention_end(data: Bytes, at: int) -> int:
    while _kind(data, at) == _WORD or data[at] == _UNDERSCORE:
        at = _next(data, at)
    return at


@compiled_in_place
def _link_end(data: Bytes, at: int) -> int:
    while _SPACE < _kind(data, at) < _ALONE:
        at = _next(data, at)
    return at


@compiled_in_place
def _kind(data: Bytes, at: int) -> int:
    first = data[at]
    if _KINDS[first] != _LOOK_FURTHER:
        return int(_KINDS[first])
    second, third = data[at + 1], data[at + 2]
    if first == 0xC2:  # Latin-1 signs, but for the acute accent and the soft hyphen
        return _WORD if second == 0xB4 or second == 0xAD else _ALONE
    if first == 0xE2:  # punctuation and symbols, but for curly apostrophes
        return _WORD if second == 0x80 and 0x98 <= third <= 0x99 else _ALONE
    if first == 0xEF:  # variation selectors, unlike full-width letters
        return _ALONE if second == 0xB8 else _WORD
    return _ALONE if second == 0x9F else _WORD  # emoji, unlike styled letters


@compiled_in_place
def _next(data: Bytes, at: int) -> int:
    """Where the next UTF-8 character starts."""
    at += 1
    while data[at] & 0xC0 == 0x80:
        at += 1
    return at


@compiled_in_place
def _word_end(data: Bytes, at: int, start: int) -> int:
    while at - start < MAX_CHUNK_BYTES and _kind(data, at) == _WORD:
        if (
            data[at] == _APOSTROPHE
            and data[at + 1] == _S
            and _kind(data, at + 2) != _WORD
            and at > start
        ):
            break  # any name can take an 's
        at += 1  # the later bytes of a character count as word bytes
    return _next(data, at - 1)


@compiled_in_place
def _starts_word(data: Bytes, at: int) -> bool:
    return _kind(data, at) == _WORD and _kind(data, _next(data, at)) == _WORD


@compiled_in_place
def _starts_mention(data: Bytes, at: int) -> bool:
    return bool(data[at] == _AT and (_kind(data, at + 1) == _WORD or data[at + 1] == _UNDERSCORE))


@compiled_in_place
def _is_link(data: Bytes, start: int, stop: int) -> bool:
    """Whether the word is the start of `scheme://`, `www.` or a short link like `bit.ly/`."""
    if data[stop] == _COLON:
        return bool(data[stop + 1] == _SLASH and data[stop + 2] == _SLASH)
    if data[stop] != _DOT or _kind(data, stop + 1) != _WORD:
        return False
    if stop - start == 3 and data[start] | 32 == data[start + 1] | 32 == data[start + 2] | 32 == _W:
        return True
    slash = stop + 3 if data[stop + 3] == _SLASH else stop + 4
    return bool(
        data[slash] == _SLASH and min(data[stop + 1], data[stop + 2], data[slash - 1]) > _AT
    )
