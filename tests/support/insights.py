"""Weeks of made-up reviews in which nothing changes, and an incident to plant in them."""

import random
from datetime import UTC, datetime, timedelta

import pytest

import reviewstream
from reviewstream.store.store import open_store
from testbed.reviews import DAY, review, write

END = datetime(2026, 1, 2, tzinfo=UTC)  # the midnight after `testbed.reviews.NOON`

_COMPLAINTS = {
    "delivery": ["parcel arrived late", "delivery was late", "courier came late with the parcel"],
    "service": ["support was rude", "rude staff at support", "the agent was rude"],
    "price": ["price is too expensive", "far too expensive", "expensive for the price"],
    "account": ["cannot reset my password", "password reset fails", "my password is rejected"],
}
_PRAISE = ["lovely quality", "works perfectly", "quick and friendly", "very happy with it"]
_ASIDES = """kitchen garden birthday holiday morning evening office sister neighbour weekend winter
summer london school travel wedding family camping studio garage uncle flat village beach"""
_OVERHEATS = [
    "The charger overheats after ten minutes.",
    "My charger gets so hot that I cannot touch it.",
    "Charger overheated and melted the plug.",
    "This charger overheats every night, scary.",
    "Burning smell, the charger is overheating.",
    "The charger became very hot and started smoking.",
    "Second charger that overheats, I want a refund.",
    "Overheating charger left a mark on my desk.",
    "It gets dangerously hot while charging.",
    "The new charger overheats and shuts off.",
    "Charger is too hot to hold after charging my phone.",
    "Why does the charger overheat like that?",
    "Unplugged the charger because it was burning hot.",
    "My son burnt his finger on the hot charger.",
    "The charger overheats even with nothing connected.",
    "Hot charger, melted cable, never again.",
]


def at(days_before_end):
    """As `review` takes a time."""
    return DAY // 2 - round(days_before_end * DAY)


def steady_weeks(weeks=4, a_day=15, seed=0, **changes):
    lots, asides = random.Random(seed), _ASIDES.split()
    reviews = []
    for number in range(weeks * 7 * a_day):
        topic = lots.choice(list(_COMPLAINTS))
        negative = lots.random() < 0.4
        said = lots.choice(_COMPLAINTS[topic] if negative else _PRAISE)
        fields = {
            "sentiment": "negative" if negative else "positive",
            "product": lots.choice(["Kettle", "Lamp", "Radio"]),
            "rating": lots.choice([1, 2] if negative else [4, 5]),
            "attributes": f'{{"version": "2.{number % 3}"}}',
        }
        text = f"{said.capitalize()}, {' '.join(lots.sample(asides, 2))}."
        when = at((number + 0.5) / a_day)
        reviews.append(review(f"r{seed}-{number}", text, when, [topic], **fields | changes))
    return reviews


def incident(days_before_end=0, texts=_OVERHEATS, **changes):
    """Over the two days up to then."""
    fields = {"topics": ["safety"], "product": "Lamp", "rating": 1} | changes
    return [
        review(
            f"hot-{days_before_end}-{n}",
            text,
            at(days_before_end + 2 * (n + 1) / len(texts)),
            **fields,
        )
        for n, text in enumerate(texts)
    ]


def until_now(reviews):
    """Moved so that END is this moment."""
    shift = (datetime.now(UTC) - END) // timedelta(microseconds=1)
    times = ("created_at", "own_time", "arrival")
    return [each | {name: each[name] + shift for name in times} for each in reviews]


@pytest.fixture(scope="session")
def built_in():
    return reviewstream.load()


@pytest.fixture
def loaded_once(built_in, monkeypatch):
    """Commands share one built-in model."""
    monkeypatch.setattr(reviewstream, "load", lambda path=None: built_in)


def stored_in(folder, reviews):
    """The URL of an SQLite file there that holds the reviews."""
    url = f"sqlite:///{folder / 'reviews.db'}"
    with open_store(url) as store:
        write(store, *reviews)
    return url
