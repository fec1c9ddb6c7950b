"""`Consumer` on confluent-kafka.

librdkafka decompresses a whole fetch at once, and a megabyte of zstd can hold gigabytes of large
records. So a fetch brings a single batch until the records are seen to be small. The size of a
fetch is fixed when a client is made, so there are two: one stays in the group, and one that can be
replaced without a rebalance does the fetching.
"""

from collections.abc import Collection, Mapping
from itertools import starmap
from operator import itemgetter
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from reviewstream.events.event import Records
from reviewstream.kafka import interface
from reviewstream.kafka.confluent import our_error, our_errors, shared_settings
from reviewstream.kafka.connection import Connection
from reviewstream.kafka.interface import Membership, Offsets, Partition, Subscription

_FETCHING = {
    "auto.offset.reset": "error",  # any other policy resets in silence
    "isolation.level": "read_committed",
    "check.crcs": True,
    "receive.message.max.bytes": 100_000_000,
    "queued.min.messages": 30_000,
    "queued.max.messages.kbytes": 2 * interface.FETCH_BYTES >> 10,
    # By default a full queue stops fetching for a second, long after it has drained.
    "fetch.queue.backoff.ms": 20,
}
_FULL_FETCHES = {
    "fetch.max.bytes": interface.FETCH_BYTES,
    "max.partition.fetch.bytes": interface.FETCH_BYTES_A_PARTITION,
}
# The least that librdkafka allows. A broker sends its first batch however large that is.
_SINGLE_BATCHES = {
    "fetch.max.bytes": 1000,
    "message.max.bytes": 1000,
    "max.partition.fetch.bytes": 1,
}
_FIRST_POLL_RECORDS = 16
_LARGE_RECORD_BYTES = 32 << 10  # a poll's average
_SMALL_RECORDS_TO_TRUST = 500


class ConfluentConsumer:
    @our_errors()
    def __init__(self, connection: Connection, subscription: Subscription) -> None:
        self.membership = Membership()
        self._settings = shared_settings(connection) | {
            "group.id": subscription.group,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
        }
        self._fetcher: Consumer | None = None
        self._offsets: Offsets = {}  # where a new fetcher begins
        self._small_records = 0  # since the last large ones
        self._limit = _FIRST_POLL_RECORDS
        self._paused = False
        self._member = Consumer(
            {
                **self._settings,
                "session.timeout.ms": round(subscription.session_seconds * 1000),
                "heartbeat.interval.ms": round(subscription.heartbeat_seconds * 1000),
            }
        )
        self._member.subscribe(
            list(subscription.topics), on_assign=self._on_assign, on_revoke=self._on_revoke
        )

    @our_errors()
    def poll(self, seconds: float) -> tuple[Records, Offsets]:
        idle = self._paused or not self._offsets
        if (event := self._member.poll(min(seconds, 0.05) if idle else 0)) is not None:
            self._handle_error(event)
        if idle or not self._offsets:
            return interface.NO_RECORDS, {}
        if self._fetcher is None:
            self._fetcher = self._new_fetcher()
        # `consume` waits for all the records asked for, so it only takes what has already come.
        if (first := self._fetcher.poll(seconds)) is None:
            return interface.NO_RECORDS, {}
        messages: list[Any] = [first, *self._fetcher.consume(self._limit - 1, 0)]
        if any(map(Message.error, messages)):
            messages = [message for message in messages if not self._handle_error(message)]
        topic: list[Any] = list(map(Message.topic, messages))
        partition: list[Any] = list(map(Message.partition, messages))
        offset: list[Any] = list(map(Message.offset, messages))
        timestamp = list(map(itemgetter(1), map(Message.timestamp, messages)))
        keys, values = list(map(Message.key, messages)), list(map(Message.value, messages))
        last = dict(zip(zip(topic, partition, strict=True), offset, strict=True))
        ends = {place: last_offset + 1 for place, last_offset in last.items()}
        self._offsets |= ends
        self._fit_to(len(messages), sum(map(len, messages)))
        return Records(topic, partition, offset, timestamp, keys, values), ends

    @our_errors()
    def commit(self, offsets: Mapping[Partition, tuple[int, str]]) -> None:
        wanted = [TopicPartition(*partition, *noted) for partition, noted in offsets.items()]
        _check(self._member.commit(offsets=wanted, asynchronous=False))

    @our_errors()
    def committed(self, partitions: Collection[Partition]) -> dict[Partition, tuple[int, str]]:
        found = self._member.committed(_theirs(partitions), timeout=interface.REQUEST_SECONDS)
        _check(found)
        return {_ours(p): (p.offset, _note(p)) for p in found if p.offset >= 0}

    @our_errors()
    def positions(self, partitions: Collection[Partition]) -> Offsets:
        found = [] if self._fetcher is None else self._fetcher.position(_theirs(partitions))
        return {_ours(p): p.offset for p in found if p.offset >= 0}

    @our_errors()
    def seek(self, offsets: Offsets) -> None:
        self._offsets |= offsets
        self._close_fetcher()

    def pause(self) -> None:
        self._paused = True  # the fetcher stops by itself once its queue is full

    def resume(self) -> None:
        self._paused = False

    @our_errors()
    def close(self) -> None:
        try:
            self._member.close()
        finally:
            self._close_fetcher()

    def _on_assign(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        member.assign([])
        self.membership.grant(map(_ours, partitions))

    def _on_revoke(self, *_: object) -> None:
        self.membership.revoke()
        self._offsets, self._small_records = {}, 0
        self._close_fetcher()

    def _new_fetcher(self) -> Consumer:
        sizes = _FULL_FETCHES if self._records_are_small() else _SINGLE_BATCHES
        fetcher = Consumer(self._settings | _FETCHING | sizes)
        fetcher.assign(
            [TopicPartition(*p, offset or OFFSET_BEGINNING) for p, offset in self._offsets.items()]
        )
        return fetcher

    def _close_fetcher(self) -> None:
        fetcher, self._fetcher = self._fetcher, None
        if fetcher is not None:
            fetcher.close()

    def _records_are_small(self) -> bool:
        return self._small_records >= _SMALL_RECORDS_TO_TRUST

    def _fit_to(self, records: int, size: int) -> None:
        """Size the next polls and fetches for records like these."""
        fitting = interface.BATCH_BYTES * records // max(size, 1)
        self._limit = max(2, min(interface.BATCH_RECORDS, fitting))
        were_small = self._records_are_small()
        large = size > records * _LARGE_RECORD_BYTES
        self._small_records = 0 if large else self._small_records + records
        if self._records_are_small() != were_small:
            self._close_fetcher()

    def _handle_error(self, message: Any) -> bool:
        """Whether `message` is an error, and not a record."""
        error = message.error()
        if error is None:
            return False
        if error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
            self.membership.out_of_range.add((message.topic(), message.partition()))
            return True
        raise our_error(error)


def _ours(partition: TopicPartition) -> Partition:
    return partition.topic, partition.partition


def _theirs(partitions: Collection[Partition]) -> list[TopicPartition]:
    return list(starmap(TopicPartition, partitions))


def _note(commit: TopicPartition) -> str:
    """Ours end with a NUL. Another program's may come with the stray bytes that follow it."""
    try:
        return commit.metadata or ""
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def _check(answers: list[TopicPartition]) -> None:
    for answer in answers:
        if answer.error:
            raise our_error(answer.error)
