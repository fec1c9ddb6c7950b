"""All that we ask of a Kafka consumer. Every method raises only our own errors."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from reviewstream.events.event import Records

Partition = tuple[str, int]  # topic and number
Offsets = dict[Partition, int]  # the next offset to read

REQUEST_SECONDS = 10
BATCH_RECORDS = 5000
BATCH_BYTES = 2 << 20  # decompressed
FETCH_BYTES = 4 << 20
FETCH_BYTES_A_PARTITION = 1 << 20
NO_RECORDS = Records((), (), (), (), (), ())


@dataclass(frozen=True)
class Subscription:
    group: str
    topics: Collection[str]
    session_seconds: float

    @property
    def heartbeat_seconds(self) -> float:
        # Heartbeats also bring the news of a rebalance, which the whole group waits on.
        return min(1.0, self.session_seconds / 4)


@dataclass
class Membership:
    """Our place in the group. A consumer updates it during `poll`, and at no other time."""

    joined: bool = False
    partitions: set[Partition] = field(default_factory=set)
    granted: set[Partition] = field(default_factory=set)  # until the reader has looked at them
    out_of_range: set[Partition] = field(default_factory=set)  # until the reader has moved them

    def grant(self, partitions: Iterable[Partition]) -> None:
        self.joined = True
        self.partitions = set(partitions)
        self.granted = set(self.partitions)

    def revoke(self) -> None:
        self.joined = False
        self.partitions, self.granted, self.out_of_range = set(), set(), set()


class Consumer(Protocol):
    """A group member that reads committed records. Each partition granted needs a `seek`."""

    membership: Membership

    def poll(self, seconds: float) -> tuple[Records, Offsets]:
        """About a batch at most, as soon as there is a record, and the offsets after it."""

    def commit(self, offsets: Mapping[Partition, tuple[int, str]]) -> None:
        """Commit each offset with a note."""

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, tuple[int, str]]: ...

    def positions(self, partitions: Collection[Partition]) -> Offsets:
        """Where reading stands, past any transaction markers and aborted records."""

    def seek(self, offsets: Offsets) -> None:
        """Read on from these offsets, where 0 stands for the oldest record in the log."""

    def pause(self) -> None:
        """Stop fetching the partitions that are assigned now."""

    def resume(self) -> None: ...

    def close(self) -> None: ...


class Sender(Protocol):
    def send(self, keys: Iterable[bytes | None], values: Iterable[bytes]) -> None: ...

    def flush(self) -> None: ...
