"""Which sentiment and topics a text gets for its scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewstream.compiled import compiled, compiled_in_place
from reviewstream.model.results import Floats, Indices, Scores
from reviewstream.model.status import OK

NONE = -1  # the index of None at the end of a list of names
STEPS = 10_000  # a score is rounded to one of these

Rounded = NDArray[np.float64]


class Chosen(NamedTuple):
    """For B texts, which have N topics between them."""

    sentiment: Indices  # [B]
    shares: Rounded  # [S, B], the sentiments' scores
    offsets: Indices  # [B + 1]; text b has topics[offsets[b] : offsets[b + 1]], best first
    topics: Indices  # [N]
    strengths: Rounded  # [N]
    topic_sentiments: Indices  # [N]


def choose(
    scores: Scores, thresholds: Floats, rival_groups: Indices, always_a_topic: bool
) -> Chosen:
    """Of topics that share a number in `rival_groups`, a text gets only the best."""
    chances = scores.sentiment, scores.topics, scores.topic_sentiment
    return Chosen(*_choose(*chances, scores.status, thresholds, rival_groups, always_a_topic))


@compiled
def _choose(
    sentiment: Floats,
    topics: Floats,
    topic_sentiment: Floats,
    status: NDArray[np.int8],
    thresholds: Floats,
    rival_groups: Indices,
    always_a_topic: bool,
) -> tuple[Any, ...]:
    texts = len(status)
    best, shares = np.full(texts, NONE), np.empty((sentiment.shape[1], texts))
    for text in range(texts):
        if status[text] == OK:
            best[text] = _likeliest(sentiment[text])
        for column in range(len(shares)):
            shares[column, text] = _rounded(sentiment[text, column])
    offsets, columns = _best_topics(topics, status, thresholds, rival_groups, always_a_topic)
    strengths, sentiments = np.empty(len(columns)), np.empty(len(columns), np.int64)
    for text in range(texts):
        for at in range(offsets[text], offsets[text + 1]):
            strengths[at] = _rounded(topics[text, columns[at]])
            sentiments[at] = _likeliest(topic_sentiment[text, columns[at]])
    return best, shares, offsets, columns, strengths, sentiments


@compiled
def _best_topics(
    topics: Floats,
    status: NDArray[np.int8],
    thresholds: Floats,
    rival_groups: Indices,
    always_a_topic: bool,
) -> tuple[Indices, Indices]:
    offsets, count = np.zeros(len(status) + 1, np.int64), 0
    columns = np.empty(topics.size, np.int64)
    for text in range(len(status)):
        forced = _likeliest(topics[text]) if always_a_topic else NONE
        for column in range(topics.shape[1] if status[text] == OK else 0):
            if column == forced or (
                topics[text, column] >= thresholds[column]
                and not _is_beaten(topics[text], column, rival_groups)
            ):
                at = count  # an insertion sort, as a text has few
                while at > offsets[text] and topics[text, columns[at - 1]] < topics[text, column]:
                    columns[at] = columns[at - 1]
                    at -= 1
                columns[at] = column
                count += 1
        offsets[text + 1] = count
    return offsets, columns[:count]


@compiled_in_place
def _is_beaten(chances: Floats, column: int, rival_groups: Indices) -> bool:
    for other in range(len(chances) if rival_groups[column] != NONE else 0):
        better = chances[other] > chances[column] or (
            chances[other] == chances[column] and other < column
        )
        if better and rival_groups[other] == rival_groups[column]:
            return True
    return False


@compiled_in_place
def _likeliest(chances: Floats) -> int:
    """NONE where no network gives these chances, which leaves them zero."""
    best, most = NONE, np.float32(0)
    for column in range(len(chances)):
        if chances[column] > most:
            best, most = column, chances[column]
    return best


@compiled_in_place
def _rounded(chance: np.float32) -> np.float64:
    rounded: np.float64 = np.rint(np.float64(chance) * STEPS) / STEPS
    return rounded
