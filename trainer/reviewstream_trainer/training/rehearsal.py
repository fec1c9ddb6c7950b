"""Keeps a network from forgetting, by having it repeat its own answers while it learns."""

import numpy as np
from torch import nn

from reviewstream.model.results import Floats
from reviewstream.text.vocabulary import RESERVED
from reviewstream_trainer.data.targets import Rows, Targets
from reviewstream_trainer.training.fit import FitSettings, predict


def with_soft_targets(network: nn.Module, rows: Rows, settings: FitSettings) -> Rows:
    """The rows with the network's present probabilities wherever they have no label."""
    sentiment, topics, topic_sentiment = predict(network, rows)
    topics = topics.softmax(-1) if settings.exclusive_topics else topics.sigmoid()
    targets = Targets(
        _filled(rows.targets.sentiment, sentiment.softmax(-1).numpy()),
        _filled(rows.targets.topics, topics.numpy()),
        topic_sentiment.softmax(-1).numpy(),
        rows.targets.weights,
    )
    return Rows(rows.ids, rows.offsets, targets)


def _filled(labels: Floats, probabilities: Floats) -> Floats:
    return np.where(np.isnan(labels), probabilities, labels) if labels.size else probabilities


def pseudo_rehearsal_rows(rows: Rows, words: int, seed: int) -> Rows:
    """Stand-ins for the corpora that a model was trained on, which are not at hand.

    A vocabulary is in order of frequency, so Zipf's law tells about how often those corpora used
    each word. Words that these rows use more often are swapped for ones that they use less. What
    then sets the real rows apart is their subject, and the network can tie its changes to that.
    """
    random = np.random.default_rng(seed)
    general = 1 / (np.arange(words) + 3.0)
    general[: len(RESERVED)] = 0
    general /= general.sum()
    own = np.bincount(rows.ids, minlength=words) / max(len(rows.ids), 1)
    lacking = np.maximum(general - own, 0)
    swapped = random.random(len(rows.ids)) > general[rows.ids] / own[rows.ids]
    ids = rows.ids.copy()
    ids[swapped] = random.choice(words, swapped.sum(), p=lacking / lacking.sum())
    return Rows(ids, rows.offsets, rows.targets)
