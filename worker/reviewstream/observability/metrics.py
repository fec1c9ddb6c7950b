"""Every metric, in one list. No label's value comes from an event."""

import collections
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from reviewstream.model.classifier import Classifier
from reviewstream.model.status import STATUSES
from reviewstream.pipeline import Batch
from reviewstream.store.store import Written


class BatchHistogram(Collector):
    """For one writing thread. `Histogram.observe` would cost a tenth of a post's whole budget."""

    def __init__(
        self, name: str, documentation: str, buckets: Sequence[float], registry: CollectorRegistry
    ) -> None:
        self._name = name
        self._documentation = documentation
        self._bounds = np.array([*buckets, np.inf])
        # One attribute, replaced whole, so that a scrape sees counts and a sum that agree.
        self._state = np.zeros(len(self._bounds), np.int64), 0.0
        registry.register(self)

    def observe(self, values: NDArray[np.float64]) -> None:
        counts, total = self._state
        added = np.bincount(self._bounds.searchsorted(values), minlength=len(counts))
        self._state = counts + added, total + float(values.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        counts, total = self._state
        bounds = map(floatToGoString, self._bounds.tolist())
        buckets = list(zip(bounds, counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._documentation, buckets, total)


_Metric = TypeVar("_Metric", bound=MetricWrapperBase)

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_LONG_SECONDS = (60, 300, 900, 3600, 21600, 86400)
_RECORDS = (1, 10, 30, 100, 300, 1000, 3000, 10_000)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._lagging: set[tuple[str, int]] = set()
        add = self._add
        outcomes = ("stored", "deleted", "stale", "dead_letter", "skipped")
        stages = ("decode", "classify", "write", "publish", "commit")

        self.events = add(Counter, "events", "Records, by what became of them.", outcome=outcomes)
        self.statuses = add(Counter, "statuses", "Reviews read, by status.", status=STATUSES)
        self.sentiments = add(Counter, "sentiments", "Reviews read, by sentiment.", sentiment=())
        self.topics = add(Counter, "topics", "Reviews read, by their best topic.", topic=())
        self.tokens = add(Counter, "tokens", "Tokens that the model read.")
        self.unknown_tokens = add(Counter, "unknown_tokens", "Those not in its vocabulary.")
        self.truncated = add(Counter, "truncated", "Reviews labelled from their start alone.")
        self.published = add(Counter, "published", "Messages confirmed on the output topic.")

        self.batch_records = add(Histogram, "batch_records", "Records in a batch.", _RECORDS)
        self.stage_duration = add(
            Histogram,
            "stage_duration_seconds",
            "A batch's time in a stage.",
            _SECONDS,
            stage=stages,
        )
        self.latency = BatchHistogram(
            "reviewstream_latency_seconds",
            "From a record's Kafka timestamp until it is stored.",
            _SECONDS[2:] + _LONG_SECONDS,
            self.registry,
        )
        self.lag = add(
            Gauge,
            "consumer_lag_records",
            "Records not yet stored, in each partition that this worker owns.",
            kafka_topic=(),
            partition=(),
        )
        self.assigned_partitions = add(Gauge, "assigned_partitions", "Partitions that it owns.")
        self.ready = add(Gauge, "ready", "1 while /readyz passes.")
        self.last_poll = add(Gauge, "last_poll_timestamp_seconds", "When the loop last turned.")

        self.database_errors = add(Counter, "database_errors", "Database calls that failed.")
        self.registry_errors = add(Counter, "registry_errors", "Schema registry calls that failed.")
        self.kafka_errors = add(
            Counter,
            "kafka_errors",
            "Kafka calls that failed.",
            operation=("connect", "poll", "commit", "publish"),
        )
        self.offset_resets = add(
            Counter,
            "offset_resets",
            "Times that reading went back.",
            reason=("out_of_range", "topic_recreated", "database_behind"),
        )
        self.model_info = add(Gauge, "model_info", "1, for the model in service.", version=())
        self.model_loads = add(
            Counter, "model_loads", "Changes to the model folder.", outcome=("swapped", "refused")
        )

    def serve_model(self, classifier: Classifier) -> None:
        self.model_info.clear()
        self.model_info.labels(classifier.version).set(1)
        for sentiment in classifier.sentiments:
            self.sentiments.labels(sentiment)
        for topic in classifier.topics:
            self.topics.labels(topic)

    def show_lag(self, lag: Mapping[tuple[str, int], int]) -> None:
        for partition in self._lagging - lag.keys():
            self.lag.remove(*partition)
        for partition, records in lag.items():
            self.lag.labels(*partition).set(records)
        self._lagging = set(lag)
        self.assigned_partitions.set(len(lag))

    def count(self, batch: Batch, written: Written) -> None:
        """Count a batch that has just been stored."""
        timestamps = np.asarray(batch.records.timestamp_ms)
        # A record may have no timestamp (-1), or one from a clock that is ahead of ours.
        self.latency.observe((time.time() - timestamps[timestamps > 0] / 1000).clip(0))
        self.batch_records.observe(len(batch.records))
        for stage, seconds in batch.seconds.items():
            self.stage_duration.labels(stage).observe(seconds)

        outcomes = {
            "stored": written.stored,
            "deleted": written.deleted,
            "stale": written.stale,
            "dead_letter": len(batch.decoded.dead_letters),
            "skipped": batch.decoded.skipped,
        }
        _increase(self.events, outcomes)

        labels, deleted = batch.labels, batch.decoded.events.deleted
        statuses = collections.Counter(labels.counts.status)
        if written.deleted or written.stale:
            statuses.subtract(compress(labels.status, deleted))
        _increase(self.statuses, statuses)
        _increase(self.sentiments, labels.counts.sentiment)
        _increase(self.topics, labels.counts.topic)
        self.tokens.inc(labels.scores.tokens)
        self.unknown_tokens.inc(labels.scores.unknown_tokens)
        self.truncated.inc(int(labels.scores.truncated.sum()))

    def _add(
        self,
        kind: type[_Metric],
        name: str,
        documentation: str,
        buckets: tuple[float, ...] = (),
        **labels: Iterable[str],
    ) -> _Metric:
        extra: dict[str, Any] = {"buckets": buckets} if buckets else {}
        metric = kind(name, documentation, labels, "reviewstream", registry=self.registry, **extra)
        # A series that starts at zero shows its first increase in `rate()`.
        for values in labels.values():
            for value in values:
                metric.labels(value)
        return metric


def _increase(counter: Counter, counts: Mapping[str, int]) -> None:
    for value, count in counts.items():
        if count:
            counter.labels(value).inc(count)
