"""Reads Kafka's log format as far as its batches: checked, decompressed, and committed only."""

import struct
from collections.abc import Callable, Iterable

from kafka import codec
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatch
from kafka.record.util import calc_crc32c

from reviewstream.kafka import interface
from reviewstream.kafka.batch_records import RecordBatch, read_records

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

    def read(self, limit: int) -> tuple[list[RecordBatch], int]:
        """The next batches of committed records, and their weight, which is about `limit`.

        A batch is never cut. It weighs as much as its records, with a large one counting as
        several. A damaged batch is a ValueError, once those before it have been read.
        """
        batches: list[RecordBatch] = []
        weight, size = 0, len(self._data)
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
            try:
                if form < 2:
                    batch = self._open_old_format(self._data[self._at : end], form)
                else:
                    batch = self._open(self._data[self._at + _PREFIX.size : end], base_offset)
                    self.leader_epoch = epoch
            except ValueError:
                if batches:
                    break
                raise
            self._at = end
            if batch:
                batches.append(batch)
                weight += max(batch.records, len(batch.body) // record_bytes)
        return batches, weight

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
            (key,) = read_records([RecordBatch(body, count)]).keys
            if key[2:4] == _ABORT:
                self._aborting.discard(producer)
        if wanted and attributes & _CODEC:
            body = _DECOMPRESS[attributes & _CODEC](bytes(body))
        start, self.next_offset = self.next_offset, max(self.next_offset, last_offset + 1)
        shared = bool(attributes & _LOG_APPEND_TIME)
        timestamp = last_time if shared else first_time
        return RecordBatch(body, count, base_offset, timestamp, shared, start) if wanted else None

    def _open_old_format(self, data: memoryview, form: int) -> RecordBatch | None:
        """A batch that was written before Kafka 0.11, rewritten by kafka-python in format 2."""
        batch = LegacyRecordBatch(data, form)
        if not batch.validate_crc():
            raise ValueError("a record batch fails its CRC check")
        if not (records := list(batch)):
            return None
        first, builder = records[0], DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**31)
        for each in records:
            builder.append(
                each.offset - first.offset, each.timestamp or -1, each.key, each.value, []
            )
        body = bytes(builder.build()[_PREFIX.size + _HEADER.size :])
        start, self.next_offset = self.next_offset, max(self.next_offset, records[-1].offset + 1)
        return RecordBatch(body, len(records), first.offset, first.timestamp or -1, False, start)
