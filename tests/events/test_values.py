from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewstream.events.decoder import Decoder
from reviewstream.events.times import UNDATED, format_times, read_times
from reviewstream.events.values import read_rating
from tests.events.shapes import ISO, WHEN
from tests.support.records import ARRIVAL, records

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        *(ISO, "2026-12-30t09:15:00z", "2026-12-30T14:45:00+0530", "2026-12-30 09:15:00+00"),
        *("2026-12-30 09:15", " 2026-12-30 09:15:00 UTC ", "2026-12-30T09:15:00.000000000Z"),
        "2026-12-30T09:14:59.9999999Z",
        *("20261230T091500Z", "Wed, 30 Dec 2026 09:15:00 GMT", "Wed Dec 30 09:15:00 +0000 2026"),
        *(WHEN // 10**6, WHEN / 10**6, WHEN // 1000, WHEN, WHEN * 1000, str(WHEN // 1000)),
    ],
)
def test_a_time_reads_the_same_alone_and_among_odd_neighbours(value):
    assert read_times([value]).tolist() == [WHEN]
    assert read_times([value, {}, None]).tolist() == [WHEN, UNDATED, UNDATED]


@pytest.mark.parametrize(
    "value",
    ["03/04/2026", "2026-02-30", "0001-01-01T00:00:00Z", "now", "", 0, -5, 2026, True, 10**400],
)
def test_what_is_ambiguous_or_no_real_time_is_undated(value):
    assert read_times([value]).tolist() == [UNDATED]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.datetimes(datetime(1974, 1, 1), datetime(2100, 1, 1)), st.integers(-720, 840))
def test_times_are_exact_to_the_microsecond(naive, minutes):
    moment = naive.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    micros = (moment - EPOCH) // timedelta(microseconds=1)
    [formatted] = format_times(np.array([micros]))
    assert read_times([moment.isoformat(), micros, formatted]).tolist() == [micros] * 3


@pytest.mark.parametrize(
    ("value", "rating"),
    [
        *[(spelling, 4) for spelling in (4, "4", " 4.0 ", "4/5", "4 Stars", "★★★★☆")],
        *[(spelling, 4.5) for spelling in ("4,5", "4.5 out of 5 stars")],
        *[(spelling, None) for spelling in ("five", "8/10", "1,234", "nan", True, 1e300, "", [4])],
    ],
)
def test_ratings_are_read_as_people_write_them(value, rating):
    assert read_rating(value) == rating


@pytest.mark.parametrize(
    ("fields", "created_at", "own_time"),
    [
        ({}, ARRIVAL, 0),
        ({"created_at": WHEN}, WHEN, WHEN),
        ({"created_at": WHEN, "updated_at": WHEN + 5}, WHEN, WHEN + 5),
        ({"created_at": WHEN, "updated_at": "never"}, WHEN, WHEN),
        ({"created_at": ARRIVAL + 5}, ARRIVAL + 5, ARRIVAL + 5),
        ({"created_at": WHEN, "updated_at": WHEN, "deleted": "true"}, ARRIVAL, WHEN),
        ({"created_at": WHEN, "deleted": True}, ARRIVAL, 0),
    ],
)
def test_a_version_is_timed_by_its_edit_then_its_creation(fields, created_at, own_time):
    events = Decoder().decode(records({"id": "a", "text": "good"} | fields)).events
    assert (*events.created_at, *events.own_time) == (created_at, own_time)
