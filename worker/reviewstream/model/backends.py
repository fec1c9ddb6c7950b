"""The two ways to run a bundle's network: as TorchScript, or our own CNN with compiled loops.

TorchScript defines every network, and a bundle's test texts hold the compiled loops to it.
"""

from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from reviewstream import simd
from reviewstream.compiled import compiled
from reviewstream.model import torchscript
from reviewstream.model.dense import Dense
from reviewstream.model.pooling import BLOCK, max_pool, store_as_bytes
from reviewstream.model.probabilities import LARGEST_LOGIT, Outputs, probabilities
from reviewstream.model.results import Floats
from reviewstream.text.encoder import Ids

Offsets = NDArray[np.int64]

_WORDS_AT_ONCE = 512  # folded; their rows as floats stay in the cache


class Backend(Protocol):
    def __call__(self, ids: Ids, offsets: Offsets, least_topic: float = 0.0) -> Outputs:
        """The sentiments of a topic whose chance is under `least_topic` may be left as zeros."""


def backend_for(served: Any) -> Backend:
    """The quickest way to run a loaded network."""
    folded = _folded_in(served)
    compilable = hasattr(folded, "table_rows") and folded.int8
    return CompiledBackend(served) if compilable else TorchScriptBackend(served)


def _folded_in(served: Any) -> Any:
    """The CNN may be blended with a linear term over n-grams."""
    return served.network.network if hasattr(served.network, "term") else served.network


def embedding_of(folded: Any) -> torch.Tensor:
    """The word vectors [V, E] of a loaded `Folded`. Those of bundle format 1 have no scales."""
    scales = getattr(folded, "embedding_scales", torch.ones(1))
    vectors: torch.Tensor = folded.embedding.float() * scales[:, None]
    return vectors


class TorchScriptBackend:
    def __init__(self, served: Any) -> None:
        self._served = torchscript.prepare(served)

    def __call__(self, ids: Ids, offsets: Offsets, least_topic: float = 0.0) -> Outputs:
        sentiment, topics, topic_sentiment = torchscript.run(self._served, ids, offsets)
        return sentiment, topics, topic_sentiment


class CompiledBackend:
    """Runs the trainer's `Served(Folded)` from its weights, and any n-gram term as TorchScript."""

    def __init__(self, served: Any) -> None:
        folded = _folded_in(served)
        sizes = folded.sizes
        self._table = _table_of(folded)
        spare = -sizes["filters"] % BLOCK  # filters that fill the last block, and always give zero
        biases = np.pad(folded.biases.numpy(), ((0, 0), (0, 0), (0, spare)))
        self._biases = simd.aligned_zeros(biases.shape, np.int16)
        self._biases[:] = biases - simd.BYTE_ZERO * sizes["width"]
        self._buckets = folded.buckets.numpy().astype(np.uint8)
        # Means are taken in about the table's steps, so that one scale suits all the features.
        self._mean_step = float(folded.steps.mean())
        self._embedding = folded.embedding.numpy() if sizes["averages"] else None
        self._embedding_scales = folded.embedding_scales.numpy() / self._mean_step
        self._sentiments, topics = sizes["sentiments"], sizes["topics"]
        self._exclusive_topics = served.exclusive_topics
        self._temperatures = np.repeat(
            [served.sentiment_temperature, served.topic_temperature],
            [self._sentiments, topics],
        )
        *hidden, (weight, bias) = self._layers_of(folded)
        self._hidden = [Dense(*layer, (0.0, np.inf)) for layer in hidden]
        both, shape = len(self._temperatures), (topics, sizes["topic_sentiments"])
        self._output = Dense(
            weight[:both] / self._temperatures[:, None],
            bias[:both] / self._temperatures,
            (-LARGEST_LOGIT, LARGEST_LOGIT),
        )
        self._by_topic = (
            weight[both:].reshape(*shape, weight.shape[1]) / served.topic_sentiment_temperature,
            bias[both:].reshape(shape) / served.topic_sentiment_temperature,
        )
        self._term = getattr(served.network, "term", None)

    def __call__(self, ids: Ids, offsets: Offsets, least_topic: float = 0.0) -> Outputs:
        values = max_pool(self._table, self._biases, self._buckets, ids, offsets)
        if self._embedding is not None:
            means = _mean_vectors(self._embedding, self._embedding_scales, ids, offsets)
            values = np.hstack([values, means])
        for layer in self._hidden:
            values = layer(values)
        logits = self._output(values)
        if self._term is not None:
            more = np.hstack(torchscript.run(self._term, ids, offsets))
            logits[:, : more.shape[1]] += more / self._temperatures[: more.shape[1]]
            logits.clip(-LARGEST_LOGIT, LARGEST_LOGIT, out=logits)
        odds, exclusive = np.exp(logits, logits), self._exclusive_topics
        return probabilities(
            odds, self._sentiments, exclusive, values, *self._by_topic, least_topic
        )

    def _layers_of(self, folded: Any) -> list[tuple[Floats, Floats]]:
        """The head's weights and biases, with the features' steps in the first."""
        parameters = [each.numpy() for each in folded.head.state_dict().values()]
        weights, biases = parameters[::2], parameters[1::2]
        of_filters, of_averages = np.hsplit(weights[0], [len(folded.steps)])
        spare = self._biases.shape[2] - len(folded.steps)
        weights[0] = np.pad(of_filters * folded.steps.numpy(), ((0, 0), (0, spare)))
        if self._embedding is not None:
            of_means = of_averages @ folded.average.numpy().T * self._mean_step
            weights[0] = np.hstack([weights[0], of_means])
        return list(zip(weights, biases, strict=True))


def _table_of(folded: Any) -> NDArray[np.uint8]:
    words, width, filters = (folded.sizes[name] for name in ("vocabulary", "width", "filters"))
    table = simd.aligned_zeros((-(-filters // BLOCK), words, width, BLOCK), np.uint8)
    with torchscript.inference():
        for first in range(0, words, _WORDS_AT_ONCE):
            rows = folded.table_rows(torch.arange(first, min(first + _WORDS_AT_ONCE, words)))
            store_as_bytes(rows.numpy(), table, first)
    return table


@compiled
def _mean_vectors(
    embedding: NDArray[np.int8], scales: Floats, ids: Ids, offsets: Offsets
) -> Floats:
    means = np.zeros((len(offsets) - 1, embedding.shape[1]), np.float32)
    for text in range(len(means)):
        length = np.float32(offsets[text + 1] - offsets[text])
        for word in ids[offsets[text] : offsets[text + 1]]:
            share = scales[word] / length
            for column in range(embedding.shape[1]):
                means[text, column] += share * np.float32(embedding[word, column])
    return means
