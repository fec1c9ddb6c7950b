"""A column as a PostgreSQL array. psycopg's own dumper would cost a Python call a value."""

import struct
from collections.abc import Sequence
from typing import Any

import msgspec
import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format

_TEXT = psycopg.adapters.types["text"]
_encode = msgspec.json.Encoder().encode
_header = struct.Struct("!5i").pack  # dimensions, may hold nulls, type, length, first index


def literal_array(values: Sequence[Any]) -> "str | BinaryArray":
    """For numbers, booleans, names and labels; bytes become base64."""
    encoded = _encode(values)
    # With braces a JSON array is an array in SQL, as long as it has no escapes.
    return BinaryArray(values) if b"\\" in encoded else f"{{{encoded[1:-1].decode()}}}"


class BinaryArray:
    """For longer strings, which the server takes in this form without scanning for their ends."""

    def __init__(self, strings: Sequence[Any]) -> None:
        # Compiled code takes a second to load, which a command that only reads should not pay.
        from reviewstream.buffers import with_lengths

        self.data = with_lengths(strings, after=_header(1, 1, _TEXT.oid, len(strings), 1))


class _Dumper(Dumper):
    format = Format.BINARY
    oid = _TEXT.array_oid

    def dump(self, array: BinaryArray) -> memoryview:
        return array.data


psycopg.adapters.register_dumper(BinaryArray, _Dumper)
