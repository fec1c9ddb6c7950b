"""The records in Kafka's batches, read with compiled code."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewstream.buffers import PADDING, Bytes, Spans, bytes_at
from reviewstream.compiled import compiled_in_place

Numbers = NDArray[np.int64]

_SMALLEST_RECORD = 7
_BATCH, _OFFSET, _TIMESTAMP = range(3)
_KEY, _VALUE = range(2)


class RecordBatch(NamedTuple):
    body: bytes | memoryview  # the records, decompressed
    records: int
    base_offset: int = 0
    base_timestamp: int = 0
    shared_timestamp: bool = False  # the broker's time of arrival stands for every record's own
    first_wanted: int = 0  # a fetch that begins within a batch brings the whole of it


class Columns(NamedTuple):
    batches: Numbers  # which of them each record is from
    offsets: Numbers
    timestamps: Numbers
    keys: list[Any]
    values: list[Any]


class MalformedBatch(ValueError):
    def __init__(self, batch: int) -> None:
        super().__init__("a record does not fit its batch")
        self.batch = batch


def read_records(batches: Sequence[RecordBatch]) -> Columns:
    data = np.frombuffer(bytearray().join([*(batch.body for batch in batches), PADDING]), np.uint8)
    headers = np.array([(len(batch.body), *batch[1:]) for batch in batches], np.int64)
    most = min(sum(max(batch.records, 0) for batch in batches), len(data) // _SMALLEST_RECORD)
    numbers, spans = np.empty((3, most), np.int64), np.empty((2, most, 2), np.int64)
    count, sound = _locate(data, headers, numbers, spans)
    if sound < len(batches):
        raise MalformedBatch(sound)
    return Columns(*numbers[:, :count], *(bytes_at(data, field[:count]) for field in spans))


@compiled_in_place
def _locate(data: Bytes, headers: Numbers, numbers: Numbers, spans: Spans) -> tuple[int, int]:
    """Gives the number of records wanted, and of batches before the first that is malformed."""
    at = row = 0
    for batch in range(len(headers)):
        size, records, base_offset, base_timestamp, shared_timestamp, first_wanted = headers[batch]
        end = at + size
        if not 0 <= records * _SMALLEST_RECORD <= size:
            return row, batch
        for _ in range(records):
            length, at = _varint(data, at, end)
            if not 0 < length <= end - at:
                return row, batch
            stop = at + length
            time_delta, at = _varint(data, at + 1, stop)  # past the unused attributes byte
            offset_delta, at = _varint(data, at, stop)
            numbers[_BATCH, row], numbers[_OFFSET, row] = batch, base_offset + offset_delta
            numbers[_TIMESTAMP, row] = base_timestamp + (0 if shared_timestamp else time_delta)
            for field in (_KEY, _VALUE):
                length, at = _varint(data, at, stop)
                if at > stop or length > stop - at:
                    return row, batch
                spans[field, row, 0], spans[field, row, 1] = at, at + max(length, -1)
                at += max(length, 0)
            at = stop  # past the record's headers
            row += numbers[_OFFSET, row] >= first_wanted
        if at != end:
            return row, batch
    return row, len(headers)


@compiled_in_place
def _varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A zigzag-coded number and the place after it, which is past `end` if the number is cut."""
    number = 0
    for shift in range(0, 64, 7):
        if at >= end:
            break
        byte = int(np.int64(data[at]))
        number |= (byte & 0x7F) << shift
        at += 1
        if byte < 0x80:
            return (number >> 1 & 0x7FFF_FFFF_FFFF_FFFF) ^ -(number & 1), at
    return 0, end + 1
