import json
import re

import pytest

from testbed.reviews import DAY, deletion, query, review, write
from tests.support.insights import at, incident, steady_weeks, stored_in
from tests.support.stores import command

pytestmark = pytest.mark.usefixtures("loaded_once")

WEEK = "created_at >= '2025-12-26' AND created_at < '2026-01-02'"
COUNTS = """count(*), count(CASE WHEN sentiment = 'negative' THEN 1 END),
    count(CASE WHEN sentiment = 'neutral' THEN 1 END),
    count(CASE WHEN sentiment = 'positive' THEN 1 END), count(*) - count(sentiment)"""
UNLABELLED = {"sentiment": None, "sentiment_confidence": None, "topics": []}


def counts(figures):
    return tuple(
        figures[name] for name in ("reviews", "negative", "neutral", "positive", "unlabelled")
    )


def figures_of(url, *flags):
    result = command("report", "--db", url, "--json", *flags)
    assert result.exit_code == 0, result.exception
    return json.loads(result.stdout)


@pytest.fixture
def report(tmp_path):
    def run(reviews, *flags):
        url = stored_in(tmp_path, reviews)
        figures = figures_of(url, "-o", tmp_path / "page.html", *flags)
        return " ".join(figures["summary"]), (tmp_path / "page.html").read_text(), figures

    return run


def test_the_figures_equal_plain_sql(store, db_url):
    mixed = '[{"topic": "price", "score": 0.9, "sentiment": "negative"}]'
    write(
        store,
        *steady_weeks(),
        *incident(),
        review("mixed", at=at(1), sentiment="neutral") | {"topics": mixed},
        review("foreign", "很差", at(2), status="other_language", **UNLABELLED),
        review("first", at=at(7)),
        review("too-early", at=at(7) - 1),
    )
    write(store, deletion("r0-3", DAY))
    query(store, "UPDATE stored_reviews SET corrected_sentiment = 'neutral' WHERE id LIKE 'r0-1_'")
    corrected = """corrected_topics = '[{"topic": "sizing"}]'"""
    query(store, f"UPDATE stored_reviews SET {corrected} WHERE id LIKE 'r0-2_'")

    def grouped(name, view="reviews", where=WEEK):
        return set(query(store, f"SELECT {name}, {COUNTS} FROM {view} WHERE {where} GROUP BY 1"))

    def named(rows):
        return {(row["name"], *counts(row)) for row in rows}

    figures = figures_of(db_url, "--by", "version")
    assert [counts(figures)] == query(store, f"SELECT {COUNTS} FROM reviews WHERE {WEEK}")
    earlier = "created_at >= '2025-12-19' AND created_at < '2025-12-26'"
    assert {(1, *counts(figures["previous"]))} == grouped("1 + 0", where=earlier)
    assert [figures["stars"]] == pytest.approx(
        query(store, f"SELECT avg(rating) FROM reviews WHERE {WEEK}")
    )
    assert named(figures["topics"]) == grouped("topic", "review_topics")
    versions = grouped("attributes ->> 'version'", where=f"{WEEK} AND attributes IS NOT NULL")
    assert named(figures["by"]["values"]) == versions
    days = {(step["since"][:10], *counts(step)) for step in figures["trend"][7:]}
    assert days == grouped("substr(CAST(created_at AS text), 1, 10)")
    assert figures["unlabelled_by_status"] == {"other_language": 1}

    filtered = figures_of(db_url, "--topic", "sizing", "--topic", "price", "--product", "Lamp")
    about = "id IN (SELECT id FROM review_topics WHERE topic IN ('sizing', 'price'))"
    assert {("Lamp", *counts(filtered))} <= grouped("product", where=f"{WEEK} AND {about}")


def test_it_opens_with_what_is_new_and_what_got_worse(report):
    leaving = review("gone", "I am cancelling and switching to another shop.", at(1), ["churn"])
    summary, page, _ = report([*steady_weeks(), *incident(), leaving])
    assert summary.startswith("Customers wrote 122 reviews, against 105 in the week before.")
    assert re.search(r"New: “[^”]*(overheat|hot)", summary)
    assert "Worse: complaints about safety (from 0% to 13% of reviews)" in summary
    assert "1 customer says that they are leaving, and 16 report a safety problem." in summary
    assert "26 Dec 2025 to 1 Jan 2026" in page


def test_chance_is_not_reported_as_change(report):
    summary, page, figures = report(steady_weeks())
    assert any(change["extra"] for change in figures["changes"]["topics"])
    assert "No topic or product changed beyond chance, and nothing is new." in summary
    assert 'class="tag' not in page


def test_too_little_data_gives_a_sentence_and_no_chart(report):
    summary, page, _ = report(steady_weeks(a_day=2))
    assert "only 14 reviews" in summary
    assert "--since 2025-12-05" in summary
    assert 'class="chart' not in page
    assert "%" not in summary


def test_an_empty_period_says_where_the_reviews_are(report):
    summary, _, _ = report(steady_weeks(), "--since", "2020-01-01", "--before", "2020-02-01")
    assert summary == "There are no reviews for this period. The latest is from 1 Jan 2026."


def test_an_empty_database_gives_a_sentence(report):
    assert report([])[0] == "There are no reviews for this period."


def test_undated_imports_and_a_mistyped_year_do_not_move_the_period(report):
    undated = review("undated", at=100 * DAY, dated=False, from_file=True)
    future = review("future") | {"created_at": 4_000_000_000_000_000}
    streamed = review("streamed", at=at(1), dated=False)
    _, page, figures = report([*steady_weeks(), undated, future, streamed])
    assert figures["before"].startswith("2026-01-02")
    assert (figures["undated"], figures["undated_left_out"]) == (1, 1)
    assert "Left out: 1 review from a file that gave no date" in page


def test_reviews_stored_without_text_are_counted_and_not_quoted(report):
    _, page, figures = report([each | {"text": ""} for each in steady_weeks()])
    assert figures["reviews"] == 105
    assert "No text is stored" in page
    assert "<blockquote" not in page


def test_an_unknown_field_is_refused_with_the_known_ones(report, tmp_path):
    report(steady_weeks(weeks=1))
    refused = command("report", "--db", f"sqlite:///{tmp_path}/reviews.db", "--json", "--by", "os")
    assert str(refused.exception).endswith("Try: product, source, language, rating, version")


def test_a_raw_export_with_no_dates_becomes_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f'"{each["text"]}"' for each in steady_weeks(weeks=1)]
    (tmp_path / "reviews.csv").write_text("\n".join(["review", *lines]))
    result = command("report", "reviews.csv")
    assert "There are 105 reviews, none with a date" in result.stdout
    assert "Undated reviews" in (tmp_path / "report.html").read_text()
    assert "ends in .html" in str(command("report", "reviews.csv", "-o", "reviews.csv").exception)
