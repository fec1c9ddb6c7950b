"""The worker's loop: poll, classify, store, publish, and only then commit."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from reviewstream.kafka.connection import Connection
from reviewstream.kafka.interface import Subscription
from reviewstream.observability.dead_letter_watch import DeadLetterMonitor
from reviewstream.observability.logs import log
from reviewstream.observability.metrics import Metrics
from reviewstream.observability.server import Health
from reviewstream.pipeline import Batch, Pipeline
from reviewstream.registry.errors import RegistryUnavailable
from reviewstream.store.positions import DatabaseBehind
from reviewstream.store.store import Written
from reviewstream.stream.output import Output
from reviewstream.stream.reader import Reader
from reviewstream.stream.retries import Dependency
from reviewstream.stream.session import Polled
from reviewstream.stream.writer import Writer

_IDLE_POLL_SECONDS = 0.5
_BUSY_POLL_SECONDS = 0.05  # short, because a commit is waiting behind it
_STOP_SECONDS = 8  # Docker kills after ten
# In a steady flow, batches start no oftener than this, so that they are worth their fixed cost.
# A record that follows a quiet spell does not wait.
_BATCH_SECONDS = 0.065
_SMALL_BATCH = 1000
_REGISTRY_RETRY_SECONDS = 1


class Worker:
    """`run` may be called in any thread, and `stop` from any other or from a signal handler."""

    def __init__(
        self,
        connection: Connection,
        topics: Sequence[str],
        group: str,
        pipeline: Pipeline,
        metrics: Metrics,
        *,
        health: Health | None = None,
        output: Output | None = None,
        session_seconds: float = 10,
        exit_when_idle: float | None = None,
        between_batches: Callable[[], None] | None = None,
        on_stored: Callable[[Batch, Written], None] | None = None,
    ) -> None:
        self._reader = Reader(connection, Subscription(group, topics, session_seconds), metrics)
        self._writer = Writer(pipeline, group, output, metrics, self._count)
        self._pipeline = pipeline
        self._metrics = metrics
        self._health = health or Health()
        self._dead_letters = DeadLetterMonitor(topics)
        self._registry = Dependency("the schema registry", metrics.registry_errors)
        self._exit_when_idle = exit_when_idle
        self._between_batches = between_batches
        self._on_stored = on_stored
        self._busy_at = time.monotonic()
        self._writing: Polled | None = None
        self._stop_by: float | None = None

    def run(self) -> None:
        with closing(self._reader), closing(self._writer):
            while self._stop_by is None:
                if self._between_batches:
                    self._between_batches()
                polled = self._reader.poll(self._poll_seconds())
                polled_at = time.monotonic()
                self._report(working=bool(polled.records))
                # This batch is classified while the one before it is being written.
                try:
                    batch = self._pipeline.prepare(polled.records) if polled.records else None
                    self._registry.end()
                except RegistryUnavailable as error:
                    self._wait_for_registry(polled, error)
                    continue
                if not self._finish_writing(commit=batch is None):
                    continue
                if batch is None and not polled.spans and self._idle_long_enough():
                    log.info("stopping, with nothing more to read")
                    return
                self._writer.start(batch, polled.spans, catch_up=not self._reader.follows)
                self._writing = polled
                if 0 < len(polled.records) < _SMALL_BATCH:
                    time.sleep(max(0, polled_at + _BATCH_SECONDS - time.monotonic()))
            self._finish_writing(commit=True)

    def stop(self) -> None:
        """Finish the batch in hand, commit it and leave the group."""
        self._stop_by = self._stop_by or time.monotonic() + _STOP_SECONDS

    def _poll_seconds(self) -> float:
        busy = (self._writing and self._writing.spans) or self._writer.catching_up
        return _BUSY_POLL_SECONDS if busy else _IDLE_POLL_SECONDS

    def _finish_writing(self, commit: bool) -> bool:
        """Wait for the batch being written. False if it was not stored, so none may follow it."""
        writing, self._writing = self._writing, None
        if writing is None:
            return True
        patience = 1.0
        try:
            while not self._writer.wait(patience):
                if self._stop_by and (self._writer.obstacle or time.monotonic() > self._stop_by):
                    log.warning("stopping in mid-batch; the batch will be read again")
                    return False
                self._reader.stay_in_group(0.25)
                self._report(working=True)
                patience = 0
        except DatabaseBehind as behind:
            self._reader.go_back_to(behind.positions)
            return False
        self._reader.mark_stored(writing)
        # A partition's start is committed at once, since it may be before the group's offset.
        self._reader.commit(at_once=commit or not writing.records)
        return True

    def _wait_for_registry(self, polled: Polled, error: RegistryUnavailable) -> None:
        self._registry.report(error)
        self._reader.put_back(polled)
        self._finish_writing(commit=True)
        retry_at = time.monotonic() + _REGISTRY_RETRY_SECONDS
        while self._stop_by is None and time.monotonic() < retry_at:
            self._report(working=True)
            self._reader.stay_in_group(0.25)

    def _count(self, batch: Batch, written: Written) -> None:
        self._metrics.count(batch, written)
        self._dead_letters.look_at(batch)
        if self._on_stored:
            self._on_stored(batch, written)

    def _report(self, working: bool) -> None:
        obstacle = self._writer.obstacle or self._registry.obstacle or self._reader.obstacle
        self._health.report(obstacle)
        self._metrics.ready.set(obstacle is None)
        self._metrics.last_poll.set_to_current_time()
        if working or obstacle or self._writer.catching_up:
            self._busy_at = time.monotonic()

    def _idle_long_enough(self) -> bool:
        if self._exit_when_idle is None or self._writer.catching_up:
            return False
        return time.monotonic() - self._busy_at > self._exit_when_idle and self._reader.caught_up()
