"""Reads Kafka's log format: its batches in Python, and the records in them with compiled code."""

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from kafka import codec
from kafka.record.legacy_records import LegacyRecordBatch
from kafka.record.util import calc_crc32c
from numpy.typing import NDArray

from reviewstream.buffers import PADDING, Bytes, Spans, bytes_at
from reviewstream.compiled import compiled_in_place
from reviewstream.kafka import interface

Columns = list[Any]  # some records' offsets and timestamps (arrays or lists), keys and values

# Base offset, length, leader epoch and format. Every format has the length and format here.
_PREFIX = struct.Struct(">qiib")
_BEFORE_LENGTH_COUNTS = 12
# Format 2 goes on with a CRC of all that follows, attributes, the last record's offset delta, the
# first and the greatest timestamp, the producer's id (its epoch and sequence), and a record count.
_HEADER = struct.Struct(">Ihiqqq6xi")
_CODEC, _LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20  # the attributes
_DECOMPRESS: dict[int, Callable[[bytes], bytes]] = {
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}
_ABORT = b"\0\0"  # a control record's key is a version and then this type

_OFFSET, _TIMESTAMP = range(2)
_KEY, _VALUE = range(2)
_SMALLEST_RECORD = 7


class RecordBatch(NamedTuple):
    body: bytes | memoryview  # the records, decompressed
    records: int
    base_offset: int
    base_timestamp: int
    shared_timestamp: bool  # the broker's time of arrival stands for every record's own


class Log:
    """A stretch of a partition, as a fetch brings it. Its last batch may be cut short."""

    def __init__(self, data: bytes, offset: int, aborted: Iterable[tuple[int, int]]) -> None:
        """`aborted` has the first offset and the producer of each aborted transaction in it."""
        self.next_offset = offset
        self.leader_epoch = -1
        self.ended = False
        self._data, self._at = memoryview(data), 0
        self._aborted = sorted(aborted, reverse=True)
        self._aborting: set[int] = set()  # producers within an aborted transaction

    def read(self, limit: int) -> tuple[Columns, int]:
        """The committed records of the next batches, and their weight, which is about `limit`.

        A batch is never cut. It weighs as much as its records, with a large one counting as
        several. A damaged batch is a ValueError, once those before it have been read.
        """
        batches: list[RecordBatch] = []
        first_offset, weight, size = self.next_offset, 0, len(self._data)
        record_bytes = interface.BATCH_BYTES // interface.BATCH_RECORDS
        while weight < limit:
            if size - self._at < _PREFIX.size:
                self.ended = True
                break
            base_offset, length, epoch, form = _PREFIX.unpack_from(self._data, self._at)
            end = self._at + _BEFORE_LENGTH_COUNTS + length
            if end > size:
                self.ended = True
                break
            if form < 2:
                if batches:
                    break
                return self._read_old_format(end, form)
            try:
                batch = self._open(self._data[self._at + _PREFIX.size : end], base_offset)
            except ValueError:
                if batches:
                    break
                raise
            self._at, self.leader_epoch = end, epoch
            if batch:
                batches.append(batch)
                weight += max(batch.records, len(batch.body) // record_bytes)
        return read_records(batches, first_offset) if batches else [[], [], [], []], weight

    def _open(self, data: memoryview, base_offset: int) -> RecordBatch | None:
        """None for a batch that holds no committed record."""
        if len(data) < _HEADER.size:
            raise ValueError("a record batch is too short for its header")
        crc, attributes, last_delta, first_time, last_time, producer, count = _HEADER.unpack_from(
            data
        )
        if crc != calc_crc32c(data[4:]):
            raise ValueError("a record batch fails its CRC check")
        body: bytes | memoryview = data[_HEADER.size :]
        last_offset = base_offset + last_delta
        while self._aborted and self._aborted[-1][0] <= last_offset:
            self._aborting.add(self._aborted.pop()[1])
        # Compaction can leave a batch with no records, a control batch too.
        wanted = count and not (attributes & _TRANSACTIONAL and producer in self._aborting)
        if count and attributes & _CONTROL:
            wanted = False
            (key,) = read_records([RecordBatch(body, count, 0, 0, False)], 0)[2]
            if key[2:4] == _ABORT:
                self._aborting.discard(producer)
        if wanted and attributes & _CODEC:
            body = _DECOMPRESS[attributes & _CODEC](bytes(body))
        self.next_offset = max(self.next_offset, last_offset + 1)
        shared = bool(attributes & _LOG_APPEND_TIME)
        timestamp = last_time if shared else first_time
        return RecordBatch(body, count, base_offset, timestamp, shared) if wanted else None

    def _read_old_format(self, end: int, form: int) -> tuple[Columns, int]:
        """One batch that was written before Kafka 0.11, parsed by kafka-python."""
        batch = LegacyRecordBatch(self._data[self._at : end], form)
        if not batch.validate_crc():
            raise ValueError("a record batch fails its CRC check")
        rows = [(r.offset, r.timestamp or -1, r.key, r.value) for r in batch]
        rows = [row for row in rows if row[0] >= self.next_offset]
        self._at = end
        if rows:
            self.next_offset = rows[-1][0] + 1
        return [[row[column] for row in rows] for column in range(4)], len(rows)


def read_records(batches: Sequence[RecordBatch], first_offset: int) -> Columns:
    """Offsets, timestamps, keys and values from `first_offset` on. ValueError if malformed."""
    if not all(0 <= batch.records * _SMALLEST_RECORD <= len(batch.body) for batch in batches):
        raise ValueError("a record batch is too short for its count of records")
    data = np.frombuffer(bytearray().join([*(batch.body for batch in batches), PADDING]), np.uint8)
    headers = np.array([(len(batch.body), *batch[1:]) for batch in batches], np.int64)
    count = sum(batch.records for batch in batches)
    numbers, spans = np.empty((2, count), np.int64), np.empty((2, count, 2), np.int64)
    if not _locate(data, headers, numbers, spans):
        raise ValueError("a record does not fit its batch")
    # A fetch that begins within a batch brings the whole of it.
    first = int(numbers[_OFFSET].searchsorted(first_offset))
    keys, values = (bytes_at(data, field[first:]) for field in spans)
    return [numbers[_OFFSET, first:], numbers[_TIMESTAMP, first:], keys, values]


@compiled_in_place
def _locate(
    data: Bytes, headers: NDArray[np.int64], numbers: NDArray[np.int64], spans: Spans
) -> bool:
    at = row = 0
    for batch in range(len(headers)):
        end = at + headers[batch, 0]
        for _ in range(headers[batch, 1]):
            length, at = _varint(data, at, end)
            if not 0 < length <= end - at:
                return False
            stop = at + length
            time_delta, at = _varint(data, at + 1, stop)  # past the unused attributes byte
            offset_delta, at = _varint(data, at, stop)
            numbers[_OFFSET, row] = headers[batch, 2] + offset_delta
            numbers[_TIMESTAMP, row] = headers[batch, 3] + (0 if headers[batch, 4] else time_delta)
            for field in (_KEY, _VALUE):
                length, at = _varint(data, at, stop)
                if at > stop or length > stop - at:
                    return False
                spans[field, row, 0], spans[field, row, 1] = at, at + max(length, -1)
                at += max(length, 0)
            at = stop  # past the record's headers
            row += 1
        if at != end:
            return False
    return True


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
