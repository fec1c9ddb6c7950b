"""Temperatures and topic thresholds, chosen on rows that were not trained on."""

import math

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from sklearn.metrics import precision_recall_curve
from torch import Tensor

from reviewstream.model.results import Floats
from reviewstream_trainer.data.targets import Targets
from reviewstream_trainer.networks.served import Calibration
from reviewstream_trainer.training.losses import Logits, head_loss

# With fewer true rows than this, a topic's best threshold is mostly noise.
_ROWS_FOR_OWN_THRESHOLD = 30


def calibrate(logits: Logits, targets: Targets, exclusive_topics: bool = False) -> Calibration:
    """The temperature of each head that makes these targets most likely."""
    weights = torch.from_numpy(targets.weights)
    return Calibration(
        _temperature(logits[0], targets.sentiment, weights, softmax=True),
        _temperature(logits[1], targets.topics, weights, softmax=exclusive_topics),
        _temperature(logits[2], targets.topic_sentiment, weights, softmax=True),
        exclusive_topics,
    )


def _temperature(logits: Tensor, targets: Floats, weights: Tensor, softmax: bool) -> float:
    if np.isnan(targets).all():
        return 1.0

    def loss(log_temperature: float) -> float:
        scaled = logits / math.exp(log_temperature)
        # The prior keeps a handful of rows, all right, from making the model certain.
        prior = 2 * log_temperature**2
        return float(head_loss(scaled, torch.from_numpy(targets), softmax) @ weights) + prior

    return math.exp(minimize_scalar(loss, bounds=(-3, 3), options={"xatol": 0.01}).x)


def choose_thresholds(probabilities: Floats, targets: Floats) -> tuple[float, ...]:
    """For each topic, the threshold with the best F1. Rare topics share the best overall."""
    known, true = ~np.isnan(targets), targets > 0.5
    shared = _best_f1(probabilities[known], true[known], otherwise=0.5)
    return tuple(
        _best_f1(scores[rows], labels[rows], otherwise=shared)
        for scores, labels, rows in zip(probabilities.T, true.T, known.T, strict=True)
    )


def threshold_for_one(probabilities: Floats, targets: Floats) -> float:
    """How likely a text's best topic must be to be given, where a text has one topic or none."""
    known = ~np.isnan(targets).any(1)
    probabilities, true = probabilities[known], targets[known] > 0.5
    best = probabilities.max(1)
    hits = true[np.arange(len(true)), probabilities.argmax(1)]
    # Below the first of these, no topic could be likelier than having none.
    cuts = np.linspace(1 / (true.shape[1] + 1), 0.9, 50)
    right = np.where(best >= cuts[:, None], hits, ~true.any(1)).sum(1)
    plateau = cuts[right >= right.max() - 0.005 * len(true)]
    return round(float(np.median(plateau)), 4)


def _best_f1(scores: Floats, true: np.ndarray, otherwise: float) -> float:
    if min(true.sum(), (~true).sum()) < _ROWS_FOR_OWN_THRESHOLD:
        return otherwise
    precision, recall, cuts = precision_recall_curve(true, scores)
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-9))[:-1]
    # F1 is flat near its peak, so the middle of the plateau carries over better than the peak.
    plateau = np.flatnonzero(f1 >= f1.max() - 0.005)
    return round(float(cuts[max(plateau[0] - 1, 0)] + cuts[plateau[-1]]) / 2, 4)
