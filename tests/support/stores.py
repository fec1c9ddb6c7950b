"""Open stores, and the command line in this process."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from reviewstream.cli.main import build
from reviewstream.errors import ReviewstreamError
from reviewstream.store.store import open_store
from reviewstream.store.tables import dead_letters, stored_reviews
from testbed.reviews import query


def contents(store, times=True):
    """Both tables, whole. Without `times`, less the moments at which rows were written."""
    return [
        query(
            store,
            select(*(c for c in table.c if times or c.name not in ("stored_at", "stamp"))).order_by(
                *table.primary_key
            ),
        )
        for table in (stored_reviews, dead_letters)
    ]


def released_dump(rows):
    """The pg_dump of a database of release 0.1 that holds the rows in this file."""
    schema = Path(__file__).with_name("release_0_1.sql").read_text(encoding="utf-8")
    return schema.replace("-- rows\n", rows.read_text(encoding="utf-8"))


def command(*arguments, typed=None):
    """Run the command line in this process. One of our errors is left in `.exception`."""
    result = CliRunner().invoke(build(), [str(argument) for argument in arguments], input=typed)
    if not isinstance(result.exception, ReviewstreamError | SystemExit | None):
        raise result.exception
    return result


@pytest.fixture
def store(db_url):
    with open_store(db_url) as opened:
        yield opened


@pytest.fixture
def postgres_store(postgres_url):
    with open_store(postgres_url) as opened:
        yield opened
