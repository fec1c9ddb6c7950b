"""A column as a PostgreSQL array. psycopg's own dumper would cost a Python call a value."""

import struct
from array import array
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format

_TEXT, _BIGINT = psycopg.adapters.types["text"], psycopg.adapters.types["int8"]
_INTEGER_CELL = np.dtype([("length", ">i4"), ("number", ">i8")])
_encode = msgspec.json.Encoder().encode
_header = struct.Struct("!5i").pack  # dimensions, may hold nulls, type, length, first index


class _Binary(msgspec.Struct):
    data: memoryview


class _Texts(_Binary):
    pass


class _Integers(_Binary):
    pass


def as_array(values: Sequence[Any], long: bool) -> str | _Binary:
    """Bytes become base64. `long` strings go in a form that the server need not scan."""
    if isinstance(values, array):
        return _integers(values)
    if long:
        return _texts(values)
    encoded = _encode(values)
    # With braces a JSON array is an array in SQL, as long as it has no escapes.
    return _texts(values) if b"\\" in encoded else f"{{{encoded[1:-1].decode()}}}"


def _integers(numbers: "array[int]") -> _Integers:
    cells = np.empty(len(numbers), _INTEGER_CELL)
    cells["length"], cells["number"] = numbers.itemsize, numbers
    return _Integers(memoryview(_header(1, 0, _BIGINT.oid, len(numbers), 1) + cells.tobytes()))


def _texts(strings: Sequence[Any]) -> _Texts:
    # Numba takes 95 MB, which a command that only reads should not pay.
    from reviewstream.buffers import with_lengths

    return _Texts(with_lengths(strings, after=_header(1, 1, _TEXT.oid, len(strings), 1)))


class _TextsDumper(Dumper):
    format = Format.BINARY
    oid = _TEXT.array_oid

    def dump(self, binary: _Binary) -> memoryview:
        return binary.data


class _IntegersDumper(_TextsDumper):
    oid = _BIGINT.array_oid


psycopg.adapters.register_dumper(_Texts, _TextsDumper)
psycopg.adapters.register_dumper(_Integers, _IntegersDumper)
