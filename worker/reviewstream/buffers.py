"""Python's strings to and from one buffer for compiled code, with no call for each string.

msgspec does the copying, as MessagePack, several times quicker than joining or slicing would.
"""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.compiled import compiled, compiled_in_place

Bytes = NDArray[np.uint8]
Spans = NDArray[np.int64]  # [N, 2]: where strings start and stop; a null stops before it starts

PADDING = b" " * 64  # ends every buffer, so that compiled code may look ahead without checking

_SPACE = ord(" ")
_AT_ONCE = 32  # bytes copied
_NIL, _BIN_32, _FIXSTR, _STR_8, _STR_32, _ARRAY_32 = 0xC0, 0xC6, 0xA0, 0xD9, 0xDB, 0xDD
_NO_KIND = 0
_LONG_HEADER = 5
_header = struct.Struct(">BI").pack
_encode_into = msgpack.Encoder(enc_hook=str.__str__).encode_into  # the hook is for subclasses


class Strings(NamedTuple):
    """UTF-8. A space follows each string, and PADDING the last."""

    data: Bytes
    spans: Spans


def lay_out(strings: Sequence[str | None], after: bytes | memoryview = b"") -> Strings:
    """The buffer starts with `after`."""
    buffer = bytearray(after)
    _encode_into(strings if type(strings) is list else list(strings), buffer, -1)
    buffer += PADDING
    data, spans = np.frombuffer(buffer, np.uint8), np.empty((len(strings), 2), np.int64)
    if not _locate(data, len(after), spans):
        raise TypeError("only strings can be laid out")
    return Strings(data, spans)


def strings_at(data: Bytes, spans: Spans) -> list[Any]:
    return _decode(data, spans, _STR_32)


def bytes_at(data: Bytes, spans: Spans) -> list[Any]:
    return _decode(data, spans, _BIN_32)


def with_lengths(strings: Sequence[str | None], after: bytes) -> memoryview:
    """Each string after its length, in four bytes with the highest first. A null's is -1."""
    return _join(after, *lay_out(strings), _NO_KIND).data


def _decode(data: Bytes, spans: Spans, kind: int) -> list[Any]:
    packed = _join(_header(_ARRAY_32, len(spans)), data, spans, kind)
    values: list[Any] = msgpack.decode(packed.data)
    return values


@compiled_in_place
def _locate(data: Bytes, at: int, spans: Spans) -> bool:
    """Find an array's strings, and turn all the headers into spaces."""
    header = 1 if len(spans) < 16 else 3 if len(spans) < 1 << 16 else _LONG_HEADER
    for place in range(at, at + header):
        data[place] = _SPACE
    at += header
    for row in range(len(spans)):
        kind, length = np.int64(data[at]), 0
        data[at] = _SPACE
        at += 1
        if _STR_8 <= kind <= _STR_32:
            for _ in range(1 << kind - _STR_8):
                length = length << 8 | data[at]
                data[at] = _SPACE
                at += 1
        elif _FIXSTR <= kind <= _NIL:
            length = -1 if kind == _NIL else int(kind - _FIXSTR)
        else:
            return False
        spans[row, 0], spans[row, 1] = at, at + length
        at += max(length, 0)
    return True


@compiled
def _join(header: bytes, data: Bytes, spans: Spans, kind: int) -> Bytes:
    """The header, then each string after its MessagePack `kind`, if any, and its length."""
    size = at = len(header)
    for row in range(len(spans)):
        size += _LONG_HEADER + max(spans[row, 1] - spans[row, 0], 0)
    out = np.empty(size + _AT_ONCE, np.uint8)
    for place in range(len(header)):
        out[place] = header[place]
    for row in range(len(spans)):
        start, length = spans[row, 0], spans[row, 1] - spans[row, 0]
        if kind != _NO_KIND:
            out[np.uint64(at)] = _NIL if length < 0 else kind
            at += 1
            if length < 0:
                continue
        for place in range(4):
            out[np.uint64(at + 3 - place)] = length >> 8 * place & 0xFF
        # Whole vectors, as the next string overwrites what is too much.
        for place in range(0, length, _AT_ONCE):
            simd.store(out, at + 4 + place, simd.load(data, start + place, _AT_ONCE))
        at += 4 + max(length, 0)
    return out[:at]
