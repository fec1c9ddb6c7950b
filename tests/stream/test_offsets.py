import time

import pytest
from kafka import KafkaAdminClient, TopicPartition

from reviewstream.events.event import Records
from reviewstream.kafka.connection import Connection, KafkaUnavailable
from reviewstream.stream import reader
from reviewstream.stream.session import Session
from testbed.kafka import CLIENTS, create_topic, posts, produce, wait_for
from testbed.reviews import query

COUNT = "SELECT count(*) FROM reviews"


@pytest.fixture
def admin(kafka):
    with KafkaAdminClient(bootstrap_servers=kafka) as client:
        yield client


def resets(caplog):
    return [record.reason for record in caplog.records if "OFFSET RESET" in record.message]


def test_an_offset_set_by_an_operator_is_obeyed(kafka, topic, rig, caplog):
    produce(kafka, topic, posts(30), partition=0)
    rig.set_offsets({0: (20, "")})
    rig.drain()
    assert query(rig.store, COUNT) == [10]
    assert not resets(caplog)


def test_an_operators_offsets_are_obeyed_whatever_their_notes(kafka, rig, caplog):
    """Notes of many lengths, since confluent-kafka hands over the memory that follows each."""
    partitions = 100
    rig.topics = [create_topic(kafka, partitions=partitions)]
    produce(kafka, rig.topics[0], posts(2 * partitions), partitions=partitions)
    rig.set_offsets({n: (1, "é" + "x" * n) for n in range(partitions)})
    rig.drain()
    assert query(rig.store, COUNT) == [partitions]
    assert not resets(caplog)


def test_the_other_client_goes_on_from_this_ones_commit(kafka, topic, rig, caplog):
    produce(kafka, topic, posts(8))
    rig.drain()
    (other,) = set(CLIENTS) - {rig.connection.client}
    rig.connection = Connection(kafka, other)
    rig.drain()
    assert rig.metric("events_total") == 8
    assert not resets(caplog)


def test_offsets_before_and_past_the_log_are_reported_and_skip_nothing(
    kafka, topic, rig, admin, caplog
):
    produce(kafka, topic, posts(30, "overtaken"), partition=0)
    produce(kafka, topic, posts(30, "truncated"), partition=1)
    rig.set_offsets({0: (5, ""), 1: (1000, "")})
    admin.delete_records({TopicPartition(topic, 0): 10})
    rig.drain()
    assert query(rig.store, COUNT) == [20 + 30]
    assert set(resets(caplog)) == {"out_of_range"}
    assert rig.metric("offset_resets_total", reason="out_of_range") >= 1
    assert rig.committed() == 60


def test_a_commit_left_from_an_earlier_topic_of_that_name_skips_nothing(kafka, topic, rig, caplog):
    produce(kafka, topic, posts(30), partition=0)
    rig.set_offsets({0: (20, "topic-id:of-an-earlier-topic")})
    rig.drain()
    assert query(rig.store, COUNT) == [30]
    assert resets(caplog) == ["topic_recreated"]


def test_a_topic_recreated_and_refilled_under_a_running_worker_is_read_whole(
    kafka, topic, rig, admin, caplog
):
    def refill_unseen():
        if rig.metric("events_total") == 20 and not refilled:
            admin.delete_topics([topic])
            create_topic(kafka, topic)
            produce(kafka, topic, posts(50, "new"), partition=0)
            refilled.append(True)

    refilled = []
    produce(kafka, topic, posts(20, "old"), partition=0)
    with rig.running(between_batches=refill_unseen):
        wait_for(lambda: query(rig.store, COUNT) == [70] and resets(caplog))
    assert rig.metric("offset_resets_total", reason="topic_recreated") >= 1


def test_a_missing_topic_is_waited_for_and_not_created(kafka, topic, rig, admin, caplog):
    late = f"late-{topic}"
    rig.topics.append(late)
    produce(kafka, topic, posts(5))
    with rig.running(exit_when_idle=0):
        rig.wait_until_read(5)
        assert late in next(r.cause for r in caplog.records if "waiting for a topic" in r.message)
        assert rig.health.why_not_ready() == "a topic does not exist"
        assert late not in admin.list_topics()
        assert not rig.finished.done()
    with rig.running():
        create_topic(kafka, late)
        produce(kafka, late, posts(5))
        rig.wait_until_read(10)
    assert query(rig.store, COUNT) == [10]


def test_a_failed_commit_is_made_good_by_the_next(kafka, topic, rig, monkeypatch):
    def fail_once(_):
        del sessions[0].consumer.commit
        raise KafkaUnavailable("the coordinator moved")

    def sabotaged(*arguments):
        sessions.append(Session(*arguments))
        sessions[0].consumer.commit = fail_once
        return sessions[0]

    sessions = []
    monkeypatch.setattr(reader, "Session", sabotaged)
    produce(kafka, topic, posts(8))
    rig.drain()
    assert rig.metric("kafka_errors_total", operation="commit") == 1
    assert rig.metric("events_total") == rig.committed() == 8


def test_a_consumer_that_has_stalled_is_replaced(kafka, topic, rig, monkeypatch):
    def first_one_stuck(consumer, *arguments):
        def poll_nothing(seconds):
            time.sleep(seconds)
            return Records((), (), (), (), (), ()), {}

        if not rig.metric("kafka_errors_total", operation="poll"):
            consumer.poll = poll_nothing
        monkeypatch.setattr(reader, "_STALLED_SECONDS", 0.2 if "poll" in vars(consumer) else 90)
        return Session(consumer, *arguments)

    monkeypatch.setattr(reader, "Session", first_one_stuck)
    produce(kafka, topic, posts(8))
    rig.drain()
    assert rig.metric("kafka_errors_total", operation="poll") == 1
    assert query(rig.store, COUNT) == [8]
