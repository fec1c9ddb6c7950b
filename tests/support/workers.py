"""A worker in a thread, for tests."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

import reviewstream
from reviewstream.events.decoder import Decoder
from reviewstream.kafka.connection import Connection
from reviewstream.observability.metrics import Metrics
from reviewstream.observability.server import Health
from reviewstream.pipeline import Pipeline
from reviewstream.store.store import open_store
from reviewstream.stream.output import Output
from reviewstream.stream.worker import Worker
from testbed.kafka import CLIENTS, committed_total, wait_for


class Rig:
    """A worker and what it needs. Its group is named after its first topic."""

    def __init__(self, connection, topics, store, classifier):
        self.connection = connection
        self.topics = topics
        self.group = topics[0]
        self.store = store
        self.pipeline = Pipeline(Decoder(), classifier, store)
        self.metrics = Metrics()
        self.health = Health()

    @contextmanager
    def running(self, output_topic=None, attributes=(), **options):
        output = output_topic and Output(
            self.connection, output_topic, self.store, list(attributes)
        )
        parts = self.connection, self.topics, self.group, self.pipeline, self.metrics
        self.worker = Worker(*parts, health=self.health, output=output, **options)
        with ThreadPoolExecutor(1) as pool:
            self.finished = pool.submit(self.worker.run)
            try:
                yield
            finally:
                self.worker.stop()
                self.finished.result(60)
                if output:
                    output.close()

    def drain(self, **options):
        with self.running(exit_when_idle=0, **options):
            self.finished.result(60)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in self.metrics.registry.collect()
            for sample in family.samples
            if sample.name == f"reviewstream_{name}" and labels.items() <= sample.labels.items()
        )

    def wait_until_read(self, records):
        wait_for(lambda: self.finished.done() or self.metric("events_total") >= records)

    def set_offsets(self, commits):
        """Commit an offset and a note for each partition number, as another program would."""
        settings = {"bootstrap_servers": self.connection.brokers, "enable_auto_commit": False}
        with KafkaConsumer(group_id=self.group, **settings) as consumer:
            consumer.commit(
                {
                    TopicPartition(self.topics[0], number): OffsetAndMetadata(*noted)
                    for number, noted in commits.items()
                }
            )

    def committed(self):
        return committed_total(self.connection.brokers, self.topics[0], self.group)


@pytest.fixture(params=CLIENTS)
def connection(request, kafka, monkeypatch):
    """The test broker, through each client, for a worker that looks around more often."""
    monkeypatch.setattr("reviewstream.stream.reader._METADATA_SECONDS", 0.2)
    monkeypatch.setattr("reviewstream.stream.worker._IDLE_POLL_SECONDS", 0.1)
    monkeypatch.setattr("reviewstream.stream.writer._OUTBOX_SECONDS", 0.1)
    return Connection(kafka, request.param)


@pytest.fixture(scope="session")
def tiny_classifier(tiny_bundle):
    return reviewstream.load(tiny_bundle)


@pytest.fixture
def rig(connection, topic, tiny_classifier, tmp_path):
    """A worker on SQLite, through each client."""
    with open_store(f"sqlite:///{tmp_path / 'reviews.db'}") as store:
        yield Rig(connection, [topic], store, tiny_classifier)
