"""A store with the dashboards set up, and a connection in the role that Grafana has."""

import random

import pytest

from reviewstream.store.store import open_store
from reviewstream.store.summary.install import install
from testbed.reviews import write
from tests.deploy.panels import PASSWORD, as_reader, drawn


@pytest.fixture
def empty(postgres_store, postgres_url):
    install(postgres_store, PASSWORD)
    with as_reader(postgres_url) as reader:
        yield postgres_store, reader


@pytest.fixture
def filled(postgres_url):
    """Half of the reviews are there before the set-up, in a schema that needs quoting."""
    chance = random.Random(1)
    with open_store(postgres_url, "Our Reviews") as store:
        write(store, *(drawn(chance, number) for number in range(300)))
        install(store, PASSWORD)
        write(store, *(drawn(chance, number) for number in range(300, 600)))
        with as_reader(postgres_url) as reader:
            reader.execute("SET timezone = 'Asia/Kathmandu'")
            yield store, reader
