"""One poll of kafka-python, as columns, without its record-by-record parsing.

That parsing costs more than the model does. So kafka-python fetches and keeps the position, and
`Fetched` stands in for its class that opens what a fetch brought. There is no public way to do
this, which is why its version is pinned.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from kafka.errors import CorruptRecordError

from reviewstream.events.event import Records, integers
from reviewstream.kafka.interface import NO_RECORDS, Offsets, Partition
from reviewstream.kafka.record_batches import Columns, Log

Part = tuple[Partition, Columns]


def poll_parts(consumer: Any, seconds: float, limit: int) -> tuple[list[Part], int]:
    """Records that weigh about `limit` at most, and their weight; see `Log.read`."""
    consumer._fetcher.PartitionRecords = Fetched
    fetched = consumer.poll(timeout_ms=seconds * 1000, max_records=limit)
    parts = [(p, columns) for p, taken in fetched.items() for columns in filter(None, taken)]
    return parts, sum(map(len, fetched.values()))


def is_fetching(consumer: Any) -> bool:
    return bool(consumer._fetcher.in_flight_fetches())


def join_parts(parts: list[Part]) -> tuple[Records, Offsets]:
    if not parts:
        return NO_RECORDS, {}
    places, columns = zip(*parts, strict=True)
    offsets, timestamps, keys, values = zip(*columns, strict=True)
    sizes = list(map(len, offsets))
    records = Records(
        _joined([topic] * size for (topic, _), size in zip(places, sizes, strict=True)),
        integers(np.repeat([number for _, number in places], sizes)),
        integers(np.concatenate(offsets)),
        integers(np.concatenate(timestamps)),
        _joined(keys),
        _joined(values),
    )
    return records, {place: int(some[-1]) + 1 for place, some in zip(places, offsets, strict=True)}


def _joined(lists: Iterable[list[Any]]) -> list[Any]:
    return reduce(iadd, lists, [])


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

    def take(self, limit: int) -> list[Columns | None]:
        try:
            columns, weight = self._log.read(limit)
        except ValueError as error:
            topic, partition = self.topic_partition
            where = f"{topic} partition {partition}, at offset {self._log.next_offset}"
            raise CorruptRecordError(f"{error}, in {where}") from None
        if self._log.ended:
            self.drain()
        # kafka-python counts what it is handed against the poll's limit, so blanks add the weight.
        return [columns, *[None] * (weight - 1)] if len(columns[0]) else []
