"""What the dashboards cost the database for each new review, the refresh that follows included.

    python -m benchmarks.dashboard_writes TEXTS [--rows N] [--days N]

Each set-up has a PostgreSQL server of its own, and the same batches go to each in turn. The reviews
are dated in order over whole days that have ended, so every hour and day is counted and indexed.
The server's CPU is that of all its processes, through a last VACUUM ANALYZE and checkpoint.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import psycopg

from benchmarks.large_table import LANGUAGES, TOPICS
from reviewstream.events.event import Events
from reviewstream.model.results import Labels
from reviewstream.store.store import open_store
from reviewstream.store.summary.install import install
from reviewstream.store.summary.refresh import recount
from reviewstream.store.tables import LABELS
from testbed.postgres import PostgresServer
from testbed.reviews import DAY, NOON, review

BATCH = 2000
SEARCH_INDEX = {"no dashboards": None, "setup --no-search-index": False, "setup": True}


def batch(texts: list[str], numbers: range, step: int) -> tuple[Events, Labels]:
    chance, rows = random.Random(numbers.start), []
    for number in numbers:
        product = int(2000 ** chance.random())
        topics = {TOPICS[int(chance.random() ** 2 * 20)] for _ in range(chance.randrange(3))}
        rows.append(
            review(
                f"r-{number}",
                texts[number % len(texts)],
                at=number * step,
                created_at=NOON - DAY // 2 + number * step,
                topics=sorted(topics),
                sentiment=chance.choice(["negative", "neutral", "positive"]),
                language=chance.choice(LANGUAGES),
                source=("shop", "app-store", "social", "support")[product % 4],
                product=f"product-{product}",
                rating=4.0 if chance.random() < 0.05 else 3.0,
            )
        )
    events = Events(**{name: [row[name] for row in rows] for name in Events.__struct_fields__})
    labels = {name: [row[name] for row in rows] for name in LABELS}
    return events, Labels(**labels, model_version="none", scores=None, counts=None)


def server_seconds(server: PostgresServer) -> float:
    """Of the live processes, and of those that have ended."""
    while True:
        try:
            return sum(sum(process.cpu_times()[:4]) for process in server.processes())
        except psutil.NoSuchProcess:
            continue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--rows", type=int, default=320_000)
    parser.add_argument("--days", type=int, default=2)
    arguments = parser.parse_args()
    texts, rows = arguments.texts.read_text(encoding="utf-8").splitlines(), arguments.rows
    spent: Counter[tuple[str, str]] = Counter()

    with ExitStack() as stack:
        servers = {name: stack.enter_context(PostgresServer()) for name in SEARCH_INDEX}
        stores = {name: stack.enter_context(open_store(s.url())) for name, s in servers.items()}
        for name, search_index in SEARCH_INDEX.items():
            if search_index is not None:
                install(stores[name], None, search_index)

        @contextmanager
        def charged(name: str, stage: str) -> Iterator[None]:
            before = server_seconds(servers[name])
            yield
            spent[name, stage] += server_seconds(servers[name]) - before

        began = {name: server_seconds(server) for name, server in servers.items()}
        for start in range(0, rows, BATCH):
            new = batch(texts, range(start, min(start + BATCH, rows)), arguments.days * DAY // rows)
            for store in stores.values():
                store.write(*new)
        for name, server in servers.items():
            spent[name, "writes"] = server_seconds(server) - began[name]
            if SEARCH_INDEX[name] is not None:
                with charged(name, "refresh"):
                    started = time.process_time()
                    recount(stores[name])
                    spent[name, "refresher"] = time.process_time() - started
            with charged(name, "upkeep"), psycopg.connect(server.url(), autocommit=True) as admin:
                admin.execute("VACUUM ANALYZE")
                admin.execute("CHECKPOINT")

    stages = ("writes", "refresh", "upkeep", "refresher")
    totals = {name: sum(spent[name, stage] for stage in stages) for name in SEARCH_INDEX}
    print(f"{'CPU µs a review':24}", *(f"{heading:>9}" for heading in (*stages, "all", "ratio")))
    for name, total in totals.items():
        costs = (f"{s * 1e6 / rows:9.1f}" for s in (*(spent[name, s] for s in stages), total))
        print(f"{name:24}", *costs, f"{total / totals['no dashboards']:9.2f}")


if __name__ == "__main__":
    main()
