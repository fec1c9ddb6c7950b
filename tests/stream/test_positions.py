"""A database that is new, restored or behind is given every review that Kafka still has."""

import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import psycopg
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from kafka import KafkaAdminClient, TopicPartition

from reviewstream.kafka.cluster import Cluster
from reviewstream.store.errors import StoreUnavailable
from reviewstream.store.positions import DatabaseBehind, Span, record_spans
from reviewstream.store.store import open_store
from reviewstream.stream import new_database
from testbed.kafka import posts, produce, wait_for
from testbed.reviews import query, review, write
from tests.support.workers import Rig

COUNT = "SELECT count(*) FROM reviews"
POSITION = "SELECT next_offset FROM kafka_positions"


class Copies:
    """Backs a database up and restores it as an operator would, while workers may be using it."""

    def __init__(self, store, url):
        self._store, self._url = store, url
        self._server, _, self._name = url.rpartition("/")

    def back_up(self):
        if self._store.postgres:
            self._copy_database(self._name, f"{self._name}_backup")
        else:
            self._copy_file(self._file(), self._file("-backup"))

    def restore(self):
        if self._store.postgres:
            self._copy_database(f"{self._name}_backup", self._name)
        else:
            self._copy_file(self._file("-backup"), self._file())

    def remove(self):
        if self._store.postgres:
            self._copy_database("template0", self._name)
        else:
            self._file().unlink()

    def _file(self, suffix=""):
        return Path(self._url.removeprefix("sqlite:///") + suffix)

    def _copy_file(self, source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    def _copy_database(self, source, target):
        self._store.close()
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as server:
            server.execute(f"DROP DATABASE IF EXISTS {target} WITH (FORCE)")
            server.execute(f"CREATE DATABASE {target} TEMPLATE {source}")


@pytest.fixture
def rig(connection, topic, store, tiny_classifier):
    """Through each client, on each database."""
    return Rig(connection, [topic], store, tiny_classifier)


def reasons_to_read_again(caplog):
    return [line.partition(": ")[2] for line in caplog.messages if line.startswith("reading again")]


def holds(store, count):
    try:
        return query(store, COUNT) == [count]
    except StoreUnavailable:
        return False


def test_a_worker_started_on_a_restored_database_reads_what_that_lacks(
    kafka, topic, rig, db_url, caplog
):
    copies = Copies(rig.store, db_url)
    produce(kafka, topic, posts(20, "kept"))
    rig.drain()
    copies.back_up()
    produce(kafka, topic, posts(30, "lost"))
    rig.drain()
    assert not reasons_to_read_again(caplog)
    copies.restore()
    rig.drain()
    assert query(rig.store, COUNT) == [50]
    assert rig.metric("events_total") == 20 + 30 + 30
    (reason,) = reasons_to_read_again(caplog)
    assert "restore" in reason


def test_a_running_worker_notices_a_restore_and_then_a_new_database(
    kafka, topic, rig, db_url, caplog, monkeypatch
):
    monkeypatch.setattr(new_database, "_RESTORE_BEGINS_SECONDS", 0)
    copies = Copies(rig.store, db_url)
    copies.back_up()
    produce(kafka, topic, posts(20))
    with rig.running():
        wait_for(lambda: rig.committed() == 20)
        copies.restore()
        produce(kafka, topic, posts(1, "next"))
        wait_for(lambda: holds(rig.store, 21))
        copies.remove()  # with nothing more on the topic
        wait_for(lambda: rig.metric("offset_resets_total", reason="database_behind") == 2)
        wait_for(lambda: holds(rig.store, 21))
    with open_store(db_url, migrate=False) as reopened:
        assert query(reopened, COUNT) == [21]
    assert "OFFSET RESET" not in caplog.text


def test_a_worker_started_on_another_database_reads_everything(kafka, topic, rig, tmp_path, caplog):
    produce(kafka, topic, posts(200))
    rig.drain()
    produce(kafka, topic, posts(50, "later"))
    with open_store(f"sqlite:///{tmp_path / 'elsewhere.db'}") as other:
        Rig(rig.connection, [topic], other, rig.pipeline.classifier).drain()
        assert query(other, COUNT) == [250]
    assert reasons_to_read_again(caplog) == ["it is new to this group"]
    rig.drain()  # and the first one has lost nothing by that
    assert query(rig.store, COUNT) == [250]
    assert rig.metric("events_total") == 250


def test_an_operator_can_skip_records_and_go_back_for_them(kafka, topic, rig, caplog):
    produce(kafka, topic, posts(10), partition=0)
    rig.drain()
    with KafkaAdminClient(bootstrap_servers=kafka) as admin:
        ours = admin.list_group_offsets({rig.group: None})[rig.group][TopicPartition(topic, 0)]
    produce(kafka, topic, posts(30, "later"), partition=0)
    rig.set_offsets({0: (35, ours.metadata)})  # by a tool that keeps the note
    rig.drain()
    assert query(rig.store, COUNT) == [10 + 5]
    rig.set_offsets({0: (30, "\0")})
    rig.drain()
    assert query(rig.store, COUNT) == [10 + 10]
    assert not reasons_to_read_again(caplog)


@pytest.mark.parametrize(("had_rows", "expected"), [(True, 10), (False, 30)])
def test_the_first_releases_commits_count_only_for_a_database_that_it_filled(
    kafka, topic, rig, had_rows, expected
):
    if had_rows:
        write(rig.store, review("from before"))
    for table in ("kafka_positions", "output_topics", "output_changes"):
        query(rig.store, f"DROP TABLE {table}")
    upgrade_to_positions(rig.store)
    produce(kafka, topic, posts(30), partition=0)
    with closing(Cluster(rig.connection)) as cluster:
        rig.set_offsets({0: (20, f"topic-id:{cluster.topic_ids([topic])[topic]}\0")})
    rig.drain()
    assert rig.metric("events_total") == expected


def upgrade_to_positions(store):
    migration = import_module("reviewstream.store.migrations.versions.0003_positions_and_outbox")
    with (
        store.transaction() as connection,
        Operations.context(MigrationContext.configure(connection)),
    ):
        migration.upgrade()


def test_a_position_moves_over_no_gap_and_never_back(store):
    def record(start, end, basis="position"):
        with store.transaction() as connection:
            record_spans(connection, "group", [Span("topic", "id", 0, start, end, basis)])

    record(5, 5, "none")
    record(5, 20)
    record(8, 12)  # by a worker that woke from a freeze
    for start, end in [(21, 30), (21, 21)]:
        with pytest.raises(DatabaseBehind) as behind:
            record(start, end)
        assert behind.value.positions == {("topic", "id", 0): 20}
    assert query(store, POSITION) == [20]


def test_a_restore_under_way_is_given_time_before_tables_are_made(postgres_store, postgres_url):
    watch = new_database.NewDatabaseWatch(postgres_store)
    Copies(postgres_store, postgres_url).remove()
    for _ in range(2):
        with pytest.raises(StoreUnavailable):
            watch.attempt(lambda: query(postgres_store, COUNT))
    assert postgres_store.revision() is None
