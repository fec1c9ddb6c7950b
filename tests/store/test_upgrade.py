"""Databases that release 0.1 wrote open whole.

`release_0_1` holds their dumps, and the messages that it published for their rows.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reviewstream.store.store import open_store
from reviewstream.store.summary.install import install
from reviewstream.store.summary.refresh import recount
from reviewstream.store.tables import PUBLISHED_VERSION
from testbed.reviews import NOON, query
from tests.store.conftest import Partition
from tests.support.stores import command, released_dump

RELEASE = Path(__file__).with_name("release_0_1")
COUNTS = "SELECT sum(reviews), sum(negative) FROM summary_counts WHERE topic = '' AND span = '24h'"
COUNTS += " AND starts < '2026-02-01'"


def kind_of(url):
    return url.partition(":")[0]


def connect(url):
    if kind_of(url) == "sqlite":
        return closing(sqlite3.connect(url.removeprefix("sqlite:///")))
    return psycopg.connect(url, autocommit=True)


def read(url, table, columns=None):
    with connect(url) as connection:
        cursor = connection.execute(f"SELECT {', '.join(columns or '*')} FROM {table}")
        return [column[0] for column in cursor.description], sorted(cursor.fetchall(), key=repr)


def restore(url):
    with connect(url) as connection:
        if kind_of(url) == "sqlite":
            connection.executescript((RELEASE / "sqlite.sql").read_text(encoding="utf-8"))
        else:
            connection.execute(released_dump(RELEASE / "postgresql-rows.sql"))
    return url


@pytest.fixture
def old_url(db_url):
    return restore(db_url)


@pytest.fixture
def store(old_url):
    with open_store(old_url) as opened:
        yield opened


def versions(store):
    rows = query(store, f"SELECT source, id, {', '.join(PUBLISHED_VERSION)} FROM current_reviews")
    return {(source, id_): version for source, id_, *version in rows}


def test_every_row_and_a_user_s_own_view_are_as_they_were(old_url):
    with connect(old_url) as connection:
        connection.execute("CREATE VIEW mine AS SELECT id, sentiment FROM reviews")
    tables = ["reviews", "review_topics", "dead_letters", "mine"]
    tables += ["summary_counts"] * (kind_of(old_url) == "postgresql")
    before = {table: read(old_url, table) for table in tables}
    assert [len(before[table][1]) for table in ("reviews", "dead_letters")] == [9, 2]
    assert "up to date" in command("migrate", "--db", old_url).stdout
    assert {table: read(old_url, table, names) for table, (names, _) in before.items()} == before


def test_a_command_upgrades_a_file_and_says_how_to_upgrade_a_server(old_url):
    result = command("dead-letters", "list", "--db", old_url)
    if kind_of(old_url) == "sqlite":
        assert "not UTF-8" in result.stdout
    else:
        assert "earlier release" in str(result.exception)
        assert "`reviewstream migrate`" in str(result.exception)


def test_versions_are_those_published_before_and_rise_with_each_kind_of_change(
    store, old_url, partition, tiny_bundle, tmp_path
):
    lines = (RELEASE / f"{kind_of(old_url)}-published.jsonl").read_bytes().splitlines()
    published = {(m["source"], m["id"]): m["version"] for m in map(json.loads, lines)}
    assert versions(store) == published

    def changed_by(change, *arguments):
        before = versions(store)
        change(*arguments)
        after = versions(store)
        assert all(after[identity] >= version for identity, version in before.items())
        return {identity[1] for identity in before if after[identity] > before[identity]}

    partition.log = [None] * 20
    flags = "--db", old_url, "--model", tiny_bundle
    (tmp_path / "c.csv").write_text("source,id,sentiment\nreviews,dated,positive\n")
    # By the released order, this edit would have been the lesser version.
    edit = {"id": "undated", "text": "Hate it", "created_at": "2025-01-01T00:00:00Z"}
    assert changed_by(partition.send, edit) == {"undated"}
    assert changed_by(command, "correct", tmp_path / "c.csv", *flags) == {"dated"}
    assert changed_by(command, "delete", "--id", "edited", "-y", "--db", old_url) == {"edited"}
    assert len(changed_by(command, "relabel", *flags)) == 7


def test_the_rule_reads_old_rows_rightly(store, old_url, partition, tiny_bundle, tmp_path):
    undated = "SELECT text FROM reviews WHERE NOT dated ORDER BY text"
    assert query(store, undated) == ["", "Broke in a week.", "Love the new search 😍"]
    partition.log = [None] * 20
    for stale in (
        {"id": "edited", "text": "Slow delivery.", "created_at": "2025-12-29T08:00:00Z"},
        {"id": "deleted", "text": "A secret.", "created_at": "2025-12-30T11:00:00Z"},
        {"id": "erased", "text": "Another secret."},
    ):
        assert partition.send(stale).stale == 1
    assert partition.send({"id": "future", "text": "Fine.", "created_at": NOON - 10**9}).stored == 1

    shop = "SELECT id, created_at FROM reviews WHERE source = 'shop' ORDER BY id"
    before = query(store, shop)
    export = tmp_path / "r.csv"
    export.write_text(
        "text,date\nGood value.,2025-12-28\nGood value.,2025-12-28\nBroke in a week.,\n"
    )
    result = command("label", export, "--source", "shop", "--db", old_url, "--model", tiny_bundle)
    assert (result.exit_code, query(store, shop)) == (0, before)

    partition.send({"id": "undated", "deleted": True})
    assert query(store, "SELECT reason FROM dead_letters") == ["not UTF-8"]


def test_the_dashboard_s_summary_goes_on_counting(postgres_url, classifier):
    with open_store(restore(postgres_url)) as store:
        assert query(store, COUNTS) == [(7, 3)]
        partition = Partition(classifier, store, 1)
        partition.send({"id": "dated", "deleted": True}, 60)
        install(store, None)
        recount(store)
        assert query(store, COUNTS) == [(6, 2)]
        partition.send({"id": "corrected", "deleted": True}, 60)
        recount(store)
        assert query(store, COUNTS) == [(5, 1)]
