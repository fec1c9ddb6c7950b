"""Produce-to-row latency in a steady flow and for lone events, and the CPU of an idle worker.

    python -m benchmarks.streaming.latency --data DIR

Latency runs from the producer's call, which is the record's Kafka timestamp, to the commit of the
row as PostgreSQL recorded it.
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psycopg
from confluent_kafka import Producer

from benchmarks.streaming.servers import running_worker, servers
from benchmarks.worker.texts import as_events, read_texts
from testbed.kafka import CLIENTS, committed_total, create_topic, wait_for

WARM_UP, LONE = 1000, 15
_LATENCIES = """
    SELECT (extract(epoch FROM pg_xact_commit_timestamp(xmin)) * 1000 - arrival / 1000)::float
    FROM stored_reviews WHERE arrival >= %s"""


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


def measure(broker, postgres, client, events, rate, idle_seconds):
    topic, url = create_topic(broker.address), postgres.create_database()
    producer = Producer({"bootstrap.servers": broker.address, "socket.nagle.disable": True})
    remaining, sent = iter(events), 0

    def flow(count, rate):
        """The latencies, in milliseconds, of `count` more events."""
        nonlocal sent
        began = time.time()
        for n, (key, value) in enumerate(islice(remaining, count)):
            if (early := began + n / rate - time.time()) > 0.001:
                time.sleep(early)
            producer.produce(topic, value, key)
        producer.flush()
        sent += count
        time.sleep(0.5)
        wait_for(lambda: committed_total(broker.address, topic, f"{topic}-{client}") == sent, 300)
        with psycopg.connect(url) as connection:
            rows = connection.execute(_LATENCIES, [int(began * 1000) * 1000]).fetchall()
        assert len(rows) == count
        return np.array(rows)

    with running_worker(broker, topic, url, client) as worker:
        flow(WARM_UP, rate)
        count, before = len(events) - WARM_UP - LONE, cpu_seconds(worker)
        steady = flow(count, rate)
        busy = (cpu_seconds(worker) - before) / (count / rate)
        lone = flow(LONE, 1.3)  # out of step with the worker's half-second polls
        before = cpu_seconds(worker)
        time.sleep(idle_seconds)
        idle = (cpu_seconds(worker) - before) / idle_seconds
    p50, p99 = np.percentile(steady, [50, 99])
    print(
        f"| {client} | {p50:.0f} ms | {p99:.0f} ms | {busy:.1%} |"
        f" {np.median(lone):.0f} ms | {lone.max():.0f} ms | {idle:.2%} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--rate", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=15, help="of steady flow, and of idleness")
    parser.add_argument("--clients", nargs="+", choices=CLIENTS, default=CLIENTS)
    flags = parser.parse_args()
    count = WARM_UP + flags.rate * flags.seconds + LONE
    events = as_events(list(islice(cycle(read_texts(flags.data, "posts")), count)), "posts")
    with servers() as (broker, postgres):
        with psycopg.connect(postgres.url(), autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET track_commit_timestamp = on")
        postgres.restart()
        print("| client | p50 | p99 | CPU | lone, median | lone, worst | idle CPU |")
        for client in flags.clients:
            measure(broker, postgres, client, events, flags.rate, flags.seconds)


if __name__ == "__main__":
    main()
