"""Every panel against the same figures worked out in Python from the public views."""

import random
from datetime import timedelta
from itertools import pairwise

from reviewstream.store.summary.refresh import recount
from testbed.grafana import ask, customer_queries, dashboard
from testbed.reviews import DAY, query, review, write
from tests.deploy.panels import (
    FILTERS,
    ONE_OF_EACH_KIND,
    RANGES,
    UNTIL,
    change_every_way,
    check_panels,
    total,
    worse,
)


def test_every_panel_and_variable_is_right_under_every_filter(filled):
    store, reader = filled
    assert recount(store) > 100
    check_panels(reader, list(RANGES)[:1], FILTERS)
    check_panels(reader, RANGES, FILTERS[2:3] + FILTERS[5:6] + FILTERS[:1])


def test_panels_are_right_after_any_change_whether_or_not_it_has_been_recounted(filled):
    store, reader = filled
    for step in (lambda: None, lambda: change_every_way(store, random.Random(2))):
        step()
        check_panels(reader, list(RANGES)[:1], FILTERS[:3:2], ONE_OF_EACH_KIND)
        assert recount(store) > 0
        check_panels(reader, list(RANGES)[:1], FILTERS[:3:2], ONE_OF_EACH_KIND)
    assert recount(store) == 0


def test_recounted_periods_are_read_from_the_summary(filled):
    store, reader = filled
    recount(store)
    assert total(reader) == 600
    query(store, "UPDATE summary_counts SET reviews = reviews * 2")
    assert total(reader) == 1200


def test_a_write_that_commits_after_a_recount_is_not_missed(filled):
    store, reader = filled
    with store.transaction() as writer:
        writer.exec_driver_sql("DELETE FROM stored_reviews WHERE source = 'shop'")
        recount(store)
    assert total(reader) == 300
    recount(store)
    assert total(reader) == 300
    query(store, "TRUNCATE stored_reviews")
    assert total(reader) == 0


def test_an_empty_database_gives_each_filter_an_option_and_no_panel_an_error(empty):
    rows = {t: ask(empty[1], t, UNTIL - timedelta(days=30), UNTIL) for t in customer_queries()}
    assert rows["$source"] == rows["$product"] == rows["$topic"] == [("",)]
    assert rows["Reviews"] == [(0,)]


def test_what_got_worse_agrees_with_the_report_on_either_side_of_its_bar(empty):
    store, reader = empty
    now = {f"product-{n}": (n, 30) for n in range(31)} | {"new": (30, 30)}
    before = dict.fromkeys(list(now)[:-1], (2, 25))
    reviews = [
        review(
            f"{name} {at} {n}",
            at=at,
            product=name,
            sentiment="negative" if n < negative else "positive",
        )
        for at, period in {0: now, -11 * DAY: before}.items()
        for name, (negative, total) in period.items()
        for n in range(total)
    ]
    write(store, *(each | {"kafka_offset": 0} for each in reviews))
    rows = ask(reader, "What got worse: products", UNTIL - timedelta(days=10), UNTIL)
    assert rows == worse(now, before)
    assert 5 < len(rows) < 20


def test_the_volumes_bars_are_even_whenever_the_range_begins(empty):
    for length, step in RANGES.items():
        times = [row[0] for row in ask(empty[1], "Volume", UNTIL - length, UNTIL)]
        assert {later - earlier for earlier, later in pairwise(times)} == {step}


def test_no_refresh_lists_a_filter_again_and_so_resets_what_was_typed(filled):
    variables = [v for v in dashboard("customers")["templating"]["list"] if v["type"] == "query"]
    assert {variable["refresh"] for variable in variables} == {1}  # on loading the dashboard
    # The list must then do for any range that is chosen later.
    assert ("kettle",) in ask(filled[1], "$product", *(UNTIL + timedelta(days=n) for n in (8, 9)))


def test_a_period_that_keeps_changing_is_recounted_once_it_rests_or_patience_ends(empty):
    store, _ = empty
    for number in range(2):
        write(store, review(str(number)))
        assert recount(store, timedelta(minutes=5)) == 0
    assert recount(store, timedelta(minutes=5)) == 2
    write(store, review("2"))
    assert recount(store, timedelta(minutes=5)) == 0
    write(store, review("3"))
    assert recount(store, timedelta(microseconds=1)) == 2
