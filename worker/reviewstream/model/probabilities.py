"""The last step of the compiled network: the chances of its three heads."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reviewstream.compiled import compiled, compiled_in_place
from reviewstream.model.results import Floats

Outputs = tuple[Floats, Floats, Floats]  # sentiment [B, S], topics [B, T], theirs [B, T, S]

LARGEST_LOGIT = 80.0  # its exponential fits a float32


@compiled
def probabilities(
    odds: Floats,
    sentiments: int,
    exclusive_topics: bool,
    features: NDArray[Any],
    weights: Floats,
    biases: Floats,
    least_topic: float,
) -> Outputs:
    """`odds` are the exponentials of the sentiments' logits, and then the topics'.

    Topics get a sigmoid each, unless exclusive. The logits of a topic's own sentiments come from
    `features` [B, H], `weights` [T, S, H] and `biases` [T, S], if it reaches `least_topic`.
    """
    texts, topics, one = len(odds), len(biases), np.float32(1)
    sentiment = np.empty((texts, sentiments), np.float32)
    chances = np.empty((texts, topics), np.float32)
    for text in range(texts):
        total = _sum(odds, text, 0, sentiments)
        for column in range(sentiments):
            sentiment[text, column] = odds[text, column] / total
        total = _sum(odds, text, sentiments, topics) if exclusive_topics else one
        for topic in range(topics):
            own = odds[text, np.uint64(sentiments + topic)]
            chances[text, topic] = own / (total if exclusive_topics else one + own)
    return sentiment, chances, _topic_sentiments(features, weights, biases, chances, least_topic)


@partial(compiled, fastmath=True)  # so that the products are summed a vector at a time
def _topic_sentiments(
    features: NDArray[Any], weights: Floats, biases: Floats, topics: Floats, least: float
) -> Floats:
    """A text has few of the topics, so this spares most of the last layer."""
    chances = np.zeros((len(features), *biases.shape), np.float32)
    for text in range(len(features)):
        for topic in range(len(biases)):
            if topics[text, topic] < np.float32(least):
                continue
            total = np.float32(0)
            for column in range(biases.shape[1]):
                logit = biases[topic, column]
                for at in range(weights.shape[2]):
                    logit += weights[topic, column, at] * np.float32(features[text, at])
                odds = np.exp(np.float32(min(max(logit, -LARGEST_LOGIT), LARGEST_LOGIT)))
                chances[text, topic, column] = odds
                total += odds
            for column in range(biases.shape[1]):
                chances[text, topic, column] /= total
    return chances


@compiled_in_place
def _sum(values: Floats, row: int, first: int, count: int) -> np.float32:
    total = np.float32(0)
    for column in range(count):
        total += values[row, np.uint64(first + column)]
    return total
