import csv
import json
from datetime import UTC, datetime

import pytest

from reviewstream_trainer.topics.seed_file import read_topics
from testbed.reviews import review
from tests.support.insights import at, incident, steady_weeks, stored_in
from tests.support.stores import command

pytestmark = pytest.mark.usefixtures("loaded_once")


@pytest.fixture
def themes(tmp_path):
    def run(reviews, *flags):
        url = stored_in(tmp_path, reviews)
        result = command("themes", "--db", url, *flags)
        assert result.exit_code == 0, result.exception
        return json.loads(result.stdout)["themes"] if "--json" in flags else result.stdout

    return run


def ids(theme):
    return [each["id"] for each in theme["reviews"]]


def test_a_new_problem_comes_first_under_a_name_that_customers_used(themes):
    first, *others = themes(steady_weeks() + incident(), "--json")
    assert first["rising"]
    assert first["new"]
    assert "overheat" in first["name"] or "hot" in first["name"]
    assert any(first["name"] in each["text"].lower() for each in incident())
    assert first["count"] == len(ids(first)) >= 12
    assert all(id_.startswith("hot") for id_ in ids(first))
    assert not any(theme["rising"] for theme in others)
    assert [t["count"] for t in others] == sorted((t["count"] for t in others), reverse=True)


def test_lasting_problems_are_all_found_and_kept_apart_and_none_rises(themes):
    found = themes(steady_weeks(a_day=30), "--json")
    words = {"late", "rude", "expensive", "password"}
    about = [{w for w in words for quote in t["quotes"] if w in quote.lower()} for t in found]
    assert all(len(each) == 1 for each in about)
    assert set().union(*about) == words
    assert len({theme["name"] for theme in found}) == len(found) <= 2 * len(words)
    assert not any(theme["rising"] for theme in found)


def test_three_reviews_and_a_lone_oddity_make_no_theme(themes):
    odd = review("odd", "A pelican stole my trombone.", at(1))
    found = themes([*steady_weeks(), *incident()[:3], odd], "--json")
    assert not [id_ for theme in found for id_ in ids(theme) if not id_.startswith("r")]


_RANT = "The charger overheats and melts, and this dreadful shop will not answer any of my letters"


@pytest.mark.parametrize(
    "posts",
    [
        incident(texts=["The charger overheats!"] * 30),
        incident(texts=[f"The charger overheats {'!' * n} #{n}" for n in range(30)]),
        incident(texts=[f"{_RANT} {'abcdefghijklmnopqrst'[n] * 3}" for n in range(20)]),
        incident(attributes='{"author": "sam"}'),
    ],
    ids=["the same", "numbered", "nearly the same", "one author"],
)
def test_one_persons_repeated_post_is_not_a_trend(themes, posts):
    others = [r | {"attributes": f'{{"author": "{r["id"]}"}}'} for r in steady_weeks()]
    assert not any(theme["rising"] for theme in themes(others + posts, "--json"))


def test_anonymous_is_not_one_person(themes):
    reviews = steady_weeks() + incident(attributes='{"author": "A Google user"}')
    assert themes(reviews, "--json")[0]["rising"]


def test_a_long_review_is_in_each_theme_that_it_speaks_of(themes):
    text = (
        "The parcel arrived late again, and the delivery was so late that I missed the courier. "
        "I bought it for my aunt, who lives by the sea and has always wanted one of her own. "
        "Then support was rude, really rude staff, and the agent was rude when I asked for help."
    )
    found = themes([*steady_weeks(a_day=30), review("long", text + " Awful.", at(1))], "--json")
    assert sum("long" in ids(theme) for theme in found) == 2


def test_saved_themes_are_a_seed_file_that_is_not_overwritten_unasked(themes, tmp_path):
    path = tmp_path / "topics.toml"
    assert "[new] " in themes(steady_weeks() + incident(), "--save", path)
    seeds = read_topics(path)
    assert len(seeds) > 2
    assert "charger" in " ".join(next(iter(seeds.values())))
    assert "--overwrite" in str(command("themes", "--save", path).exception)


def test_sentiment_chooses_what_is_grouped(themes):
    assert "perfectly" in themes(steady_weeks(), "--sentiment", "positive")


@pytest.mark.parametrize("text", ["", "?!", "👎", "bad", "很差 很差", "x" * 5000])
def test_texts_with_nothing_to_group_give_no_theme(themes, text):
    reviews = [review(str(n), text + " " * bool(text) * n, at(n / 3 + 0.1)) for n in range(60)]
    assert themes(reviews, "--json") == []


def test_a_file_is_labelled_first_and_the_configured_database_is_untouched(tmp_path, monkeypatch):
    monkeypatch.setenv("REVIEWSTREAM_DB", f"sqlite:///{tmp_path / 'real.db'}")
    with (tmp_path / "export.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("id", "date", "text")]
            + [
                (r["id"], datetime.fromtimestamp(r["created_at"] / 1e6, UTC).date(), r["text"])
                for r in steady_weeks() + incident()
            ]
        )
    result = command("themes", tmp_path / "export.csv", "--json", "--source", "shop")
    first = json.loads(result.stdout)["themes"][0]
    assert first["rising"]
    assert first["reviews"][0]["source"] == "shop"
    assert first["reviews"][0]["id"].startswith("hot")
    assert not (tmp_path / "real.db").exists()
