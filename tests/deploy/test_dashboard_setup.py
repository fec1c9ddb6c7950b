"""Setting the dashboards up, upgrading and removing them, and what their role may do."""

import random
from pathlib import Path

import psycopg
import pytest

from reviewstream.errors import ReviewstreamError
from reviewstream.store.store import open_store
from reviewstream.store.summary.install import READER, install
from reviewstream.store.summary.refresh import recount
from testbed.reviews import query, review, write
from tests.deploy.panels import (
    FILTERS,
    ONE_OF_EACH_KIND,
    PASSWORD,
    RANGES,
    as_reader,
    check_panels,
    drawn,
    total,
)
from tests.support.commands import succeeding
from tests.support.stores import released_dump

RELEASED = Path(__file__).with_name("released_summaries.sql")


def test_the_readers_role_can_only_select_reviews(filled):
    _, reader = filled
    reader.execute("SET default_transaction_read_only = off")
    for statement in (
        "DELETE FROM stored_reviews",
        "UPDATE reviews SET title = 'x'",
        "INSERT INTO summary_changes VALUES ('{}')",
        "CREATE TABLE mine ()",
        "SELECT * FROM dead_letters",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(statement)


def test_setup_needs_no_superuser_and_workers_need_no_new_grant(postgres_url):
    name = postgres_url.rpartition("/")[2]
    owner, worker = f"{name}_owner", f"{name}_worker"

    def signed_in(role):
        return open_store(f"postgresql://{role}:p@{postgres_url.partition('@')[2]}", "ours")

    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {owner} LOGIN CREATEROLE PASSWORD 'p'")
        admin.execute(f"CREATE ROLE {worker} LOGIN PASSWORD 'p'")
        admin.execute(f"CREATE SCHEMA ours AUTHORIZATION {owner}")
        if admin.execute("SELECT to_regrole(%s)", [READER]).fetchone()[0]:
            admin.execute(f"GRANT {READER} TO {owner} WITH ADMIN OPTION")  # another test made it
    with signed_in(owner) as store:
        query(store, f"GRANT USAGE ON SCHEMA ours TO {worker}")
        query(store, f"GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA ours TO {worker}")
        install(store, PASSWORD)
        with signed_in(worker) as limited:
            write(limited, review("1"))
        assert recount(store) == 2
    with as_reader(postgres_url) as reader:
        assert total(reader) == 1


def test_setup_can_be_repeated_and_can_leave_out_the_words_and_put_them_back(filled, postgres_url):
    store, reader = filled
    periods, size = recount(store), "SELECT sum(cardinality(moments)) FROM summary_terms"
    (with_words,) = query(store, size)
    flags = ("--db", postgres_url, "--db-schema", "Our Reviews")
    assert READER in succeeding("dashboards", "setup", *flags)
    assert succeeding("dashboards", "refresh", *flags) == "recounted 0 periods\n"
    for flag, words in {"--no-search-index": 0, "--search-index": 1200}.items():
        succeeding("dashboards", "setup", flag, *flags)
        assert recount(store) == periods
        assert query(store, size) == [with_words - 1200 + words]
        check_panels(reader, list(RANGES)[:1], FILTERS[:5:4], ONE_OF_EACH_KIND)


def test_summaries_of_the_first_release_open_whole_and_setup_upgrades_them(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(released_dump(RELEASED))
    asked = (
        # As the dashboard of that release asks, which may still be imported somewhere.
        "SELECT topic, sum(reviews), sum(negative) FROM review_counts('2025-12-01', '2026-02-01',"
        " NULL, NULL, NULL, by_product => true) GROUP BY 1 ORDER BY 1",
        "SELECT id, sentiment, topics FROM latest_reviews('2025-12-01', '2026-02-01', NULL, NULL,"
        " 'bugs', NULL, 'crashing', disagreeing => false)",
    )
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        before = [admin.execute(each).fetchall() for each in asked]
    assert all(before)
    with open_store(postgres_url) as store:
        assert [query(store, each) for each in asked] == before
        succeeding("dashboards", "setup", "--db", postgres_url, "--reader-password", PASSWORD)
        assert [query(store, each) for each in asked] == before
        recount(store)
        assert [query(store, each) for each in asked] == before
        indexes = "SELECT indexname FROM pg_indexes WHERE indexname ~ '^summary_by'"
        assert query(store, indexes) == ["summary_by_time"]
        write(store, *(drawn(random.Random(n), n) for n in range(100, 700)))
        query(store, "DELETE FROM stored_reviews WHERE source = 'released'")
        recount(store)
    with as_reader(postgres_url) as reader:
        check_panels(reader, list(RANGES)[:1], FILTERS[:5:4])


def test_removing_leaves_the_reviews_and_nothing_else(filled, postgres_url):
    store, _ = filled
    succeeding("dashboards", "remove", "--db", postgres_url, "--db-schema", "Our Reviews")
    write(store, review("after"))
    assert query(store, "SELECT count(*) FROM reviews") == [601]
    ours = "'\"Our Reviews\"'::regnamespace"
    assert query(store, f"SELECT proname FROM pg_proc WHERE pronamespace = {ours}") == []
    assert query(store, "SELECT relname FROM pg_class WHERE relname ~ '^summary'") == []


def test_the_commands_say_what_they_need(postgres_store, postgres_url, tmp_path):
    with pytest.raises(ReviewstreamError, match="run `reviewstream dashboards setup`"):
        succeeding("dashboards", "refresh", "--db", postgres_url)
    with pytest.raises(ReviewstreamError, match="need PostgreSQL"):
        succeeding("dashboards", "setup", "--db", f"sqlite:///{tmp_path}/reviews.db")
    assert not list(tmp_path.iterdir())
