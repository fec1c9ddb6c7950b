import json
import random
from collections import Counter

import msgspec
import numpy as np
import pytest

import reviewstream
from reviewstream.model.bundle import Heads
from reviewstream.model.classifier import Classifier
from reviewstream.model.packing import pack
from tests.support.bundles import HEADS, WORDS, random_part

chance = random.Random(0)
TEXTS = [" ".join(chance.choices(WORDS.split(), k=chance.randrange(12))) for _ in range(300)]


def classifier_of(*parts):
    return Classifier(pack("test", parts, [], {}, []))


@pytest.fixture(scope="module")
def tiny(tiny_bundle):
    return reviewstream.load(tiny_bundle)


def test_topics_are_those_past_their_threshold_best_first(tiny):
    scores = tiny.score(TEXTS)
    results = tiny.classify(TEXTS)
    assert {len(result.topics) for result in results} >= {0, 1, 2}
    for row, result in enumerate(results):
        if result.status == "ok":
            columns = [c for c in np.argsort(-scores.topics[row]) if scores.topics[row, c] >= 0.5]
            assert [(t.topic, t.sentiment) for t in result.topics] == [
                (tiny.topics[c], tiny.sentiments[scores.topic_sentiment[row, c].argmax()])
                for c in columns
            ]
            assert result.sentiment == tiny.sentiments[scores.sentiment[row].argmax()]


def test_the_stored_columns_say_what_the_results_say(tiny):
    labels = tiny.label(TEXTS)
    for row, result in enumerate(tiny.classify(TEXTS)):
        shares = result.sentiment_scores
        assert labels.status[row] == result.status
        assert labels.sentiment[row] == result.sentiment
        assert labels.sentiment_confidence[row] == (shares and shares[result.sentiment])
        assert labels.topic[row] == (result.topics[0].topic if result.topics else None)
        assert json.loads(labels.topics[row] or "[]") == msgspec.to_builtins(result.topics)


@pytest.mark.parametrize("name", ['a "b"\nc\\', ',"score":0.5', "Qualität 👍"])
def test_topics_of_any_name_are_stored_as_the_json_of_their_results(name):
    heads = msgspec.structs.replace(HEADS, topics=(name, *HEADS.topics[1:]))
    model = Classifier(pack("odd", [random_part(heads=heads)], [], {}, []))
    found = [result.topics for result in model.classify(TEXTS)]
    assert name in {topic.topic for topics in found for topic in topics}
    expected = [msgspec.json.encode(topics).decode() if topics else None for topics in found]
    assert model.label(TEXTS).topics == expected


def test_the_counts_are_those_of_the_stored_columns(tiny):
    labels = tiny.label(TEXTS)
    for name, counts in msgspec.structs.asdict(labels.counts).items():
        assert Counter(counts) == Counter(filter(None, getattr(labels, name)))


def test_a_text_gets_the_same_result_alone_and_in_any_batch():
    model = reviewstream.load()
    assert [model.classify([text])[0] for text in TEXTS] == model.classify(TEXTS * 10)[-300:]


def test_an_abstention_has_no_labels(tiny):
    [result] = tiny.classify([" "])
    assert (result.sentiment, result.sentiment_scores, result.topics) == (None, None, [])
    assert result.status != "ok"


def test_what_is_not_a_list_of_strings_is_refused(tiny):
    assert tiny.classify([]) == []
    with pytest.raises(TypeError, match="list of texts"):
        tiny.classify("good")
    with pytest.raises(TypeError, match="text 1 is int"):
        tiny.classify(["good", 5])


def test_a_second_network_adds_topics_and_leaves_the_rest_unchanged(tiny):
    added = random_part(5, Heads(topics=("cards", "price"), thresholds=(0.5, 0.5)))
    both, alone = classifier_of(*tiny.bundle.parts, added), classifier_of(added)
    assert both.topics == (*HEADS.topics, "cards")
    scores, base = both.score(TEXTS), tiny.score(TEXTS)
    assert np.array_equal(scores.sentiment, base.sentiment)
    assert np.array_equal(scores.topics[:, 1:3], base.topics[:, 1:])
    assert np.array_equal(scores.topics[:, [3, 0]], alone.score(TEXTS).topics)
    assert np.array_equal(scores.topic_sentiment[:, 3], scores.sentiment)


def test_a_two_class_sentiment_keeps_the_three_class_sentiment_of_topics(tiny):
    binary = random_part(5, Heads(sentiments=("negative", "positive")))
    results = classifier_of(*tiny.bundle.parts, binary).classify(TEXTS)
    assert [r.topics for r in results] == [r.topics for r in tiny.classify(TEXTS)]
    assert {tuple(r.sentiment_scores) for r in results if r.sentiment} == {binary.heads.sentiments}


def test_a_model_of_topics_alone_gives_no_sentiment_and_may_always_give_a_topic():
    heads = Heads(topics=("a", "b"), thresholds=(2.0, 2.0), always_a_topic=True)
    [result] = classifier_of(random_part(0, heads)).classify(["good phone"])
    assert (result.status, result.sentiment) == ("ok", None)
    assert [topic.sentiment for topic in result.topics] == [None]
