"""One poll of kafka-python, as columns, without its record-by-record parsing.

That parsing costs more than the model does. So kafka-python fetches and keeps the position, and
`Fetched` stands in for its class that opens what a fetch brought. There is no public way to do
this, which is why its version is pinned.
"""

from array import array
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from kafka.errors import CorruptRecordError

from reviewstream.events.event import Records, integers
from reviewstream.kafka.batch_records import MalformedBatch, RecordBatch, read_records
from reviewstream.kafka.interface import NO_RECORDS, Offsets, Partition
from reviewstream.kafka.record_batches import Log

Part = tuple[Partition, RecordBatch]


def poll_parts(consumer: Any, seconds: float, limit: int) -> tuple[list[Part], int]:
    """Records that weigh about `limit` at most, and their weight; see `Log.read`."""
    consumer._fetcher.PartitionRecords = Fetched
    fetched = consumer.poll(timeout_ms=seconds * 1000, max_records=limit)
    parts = [(p, batch) for p, taken in fetched.items() for batch in filter(None, taken)]
    return parts, sum(map(len, fetched.values()))


def is_fetching(consumer: Any) -> bool:
    return bool(consumer._fetcher.in_flight_fetches())


def join_parts(parts: list[Part]) -> tuple[Records, Offsets]:
    """All partitions' batches are read at once, as each reading has a fixed cost."""
    if not parts:
        return NO_RECORDS, {}
    places, batches = zip(*parts, strict=True)
    try:
        columns = read_records(batches)
    except MalformedBatch as error:
        raise _corrupt(error, places[error.batch], batches[error.batch].base_offset) from None
    topics: list[str] = []
    partitions, ends = array("q"), {}
    for (topic, partition), size in zip(
        places, np.bincount(columns.batches).tolist(), strict=False
    ):
        if size:
            topics += [topic] * size
            partitions += array("q", [partition]) * size
            ends[topic, partition] = len(topics) - 1
    offsets, timestamps = integers(columns.offsets), integers(columns.timestamps)
    records = Records(topics, partitions, offsets, timestamps, columns.keys, columns.values)
    return records, {place: offsets[last] + 1 for place, last in ends.items()}


def _corrupt(error: ValueError, place: Partition, offset: int) -> Exception:
    where = f"{place[0]} partition {place[1]}, at offset {offset}"
    corrupt: Exception = CorruptRecordError(f"{error}, in {where}")
    return corrupt


class Fetched:
    """What one fetch brought from one partition. kafka-python dictates the names."""

    def __init__(
        self,
        fetch_offset: int,
        partition: Partition,
        records: Any,
        aborted_transactions: Iterable[Any] | None = None,
        on_drain: Callable[["Fetched"], None] = lambda _: None,
        **_: Any,
    ) -> None:
        aborted = [(each.first_offset, each.producer_id) for each in aborted_transactions or ()]
        self._log = Log(records._buffer, fetch_offset, aborted)
        self._on_drain = on_drain
        self._drained = False
        self.topic_partition = partition
        self.bytes_read = records.size_in_bytes()

    def __bool__(self) -> bool:
        return not self._drained

    @property
    def next_fetch_offset(self) -> int:
        return self._log.next_offset

    @property
    def leader_epoch(self) -> int:
        return self._log.leader_epoch

    def drain(self) -> None:
        if not self._drained:
            self._drained = True
            self._on_drain(self)

    def take(self, limit: int) -> list[RecordBatch | None]:
        try:
            batches, weight = self._log.read(limit)
        except ValueError as error:
            raise _corrupt(error, self.topic_partition, self._log.next_offset) from None
        if self._log.ended:
            self.drain()
        # kafka-python counts what it is handed against the poll's limit, so blanks add the weight.
        return [*batches, *[None] * (weight - len(batches))]
