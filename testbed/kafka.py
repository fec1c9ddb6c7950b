"""A real Kafka broker, topics and records on it, and worker processes that read them."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager
from typing import get_args

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from kafka import KafkaAdminClient
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from reviewstream.demo.broker import Broker
from reviewstream.kafka.connection import Client

# Short sessions let a test see a dead worker evicted in seconds.
TEST_SETTINGS = {"group.min.session.timeout.ms": 1000}


@contextmanager
def running_broker(folder, listeners=None, settings=None):
    broker = Broker(folder, listeners=listeners, settings=TEST_SETTINGS | (settings or {}))
    broker.start()
    try:
        yield broker
    finally:
        broker.kill()


def create_topic(address, name=None, partitions=4):
    name = name or f"reviews-{uuid.uuid4().hex[:8]}"
    with KafkaAdminClient(bootstrap_servers=address) as admin:
        admin.create_topics({name: {"num_partitions": partitions}}, wait_for_metadata=True)
    return name


CLIENTS = get_args(Client)
COMMAND = (sys.executable, "-m", "reviewstream")


def wait_for(condition, seconds=60, every=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(every)
    return found


def posts(count, prefix="r"):
    return [{"id": f"{prefix}{n}", "text": f"good phone number {n}"} for n in range(count)]


def as_bytes(value):
    return json.dumps(value).encode() if isinstance(value, dict) else value


def produce(address, topic, values, partition=None, partitions=4, **settings):
    """Dictionaries go as JSON. Without `partition`, the records are dealt over `partitions`."""
    producer = Producer({"bootstrap.servers": address, "enable.idempotence": True, **settings})
    producer.list_topics(topic, 60)  # or it waits half a second before it asks for its id
    for n, value in enumerate(values):
        number = n % partitions if partition is None else partition
        producer.produce(topic, as_bytes(value), partition=number)
    assert producer.flush(60) == 0


def read_topic(address, topic, partitions=4):
    """Yields every (key, value), each partition's in order."""
    settings = {"bootstrap.servers": address, "group.id": "unused", "enable.partition.eof": True}
    with closing(Consumer(settings | {"enable.auto.commit": False})) as consumer:
        consumer.assign([TopicPartition(topic, n, 0) for n in range(partitions)])
        ended = set()
        while len(ended) < partitions:
            for message in consumer.consume(10_000, 0.1):
                if message.error() is None:
                    yield message.key(), message.value()
                else:
                    assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                    ended.add(message.partition())


# A new broker refuses until its group coordinator has loaded.
@retry(
    retry=retry_if_exception_type(KafkaException), stop=stop_after_delay(60), wait=wait_fixed(0.2)
)
def committed_total(address, topic, group, partitions=4):
    with closing(Consumer({"bootstrap.servers": address, "group.id": group})) as consumer:
        commits = consumer.committed([TopicPartition(topic, n) for n in range(partitions)], 60)
    return sum(max(commit.offset, 0) for commit in commits)


def worker_process(*flags, command=COMMAND, **popen):
    return subprocess.Popen([*command, "worker", "--metrics-port=0", *map(str, flags)], **popen)
