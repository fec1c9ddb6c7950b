"""Clusters passages by their words, with one cluster held to each topic by its seed words.

This is naive Bayes fitted by expectation-maximisation. The other clusters take up whatever else
the passages are about. How many subjects that is nobody knows, so several guesses are averaged.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax

from reviewstream.model.results import Floats

_OTHER_SUBJECTS = (5, 10, 20, 30, 40, 60)
_ROUNDS = 12
_SEED_PULL = 3.0  # the log-odds that a seed word adds
_DAMPING = 0.7  # words are not independent, as naive Bayes takes them to be
_MOST_FITTED = 30_000  # passages


def topic_chances(counts: csr_array, seeded: NDArray[np.bool_], seed: int) -> Floats:
    """The chance [P, T] that each topic is a passage's subject."""
    random = np.random.default_rng(seed)
    # Each topic's passages are drawn apart, so that a rare topic is in the sample too.
    groups = [*seeded.T, np.ones(len(seeded), np.bool_)]
    most = [*[_MOST_FITTED // 100] * seeded.shape[1], _MOST_FITTED]
    picks = [random.permutation(np.flatnonzero(g))[:n] for g, n in zip(groups, most, strict=True)]
    sample = np.unique(np.concatenate(picks))
    chances = np.zeros(seeded.shape, np.float32)
    for others in _OTHER_SUBJECTS:
        words, sizes = _fit(counts[sample], seeded[sample], others, random)
        for start in range(0, len(seeded), _MOST_FITTED):
            some = slice(start, start + _MOST_FITTED)
            chances[some] += _shares(counts[some], seeded[some], words, sizes)[:, : seeded.shape[1]]
    chances /= len(_OTHER_SUBJECTS)
    return chances


def _fit(
    counts: csr_array, seeded: NDArray[np.bool_], others: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The log-chances of each word in each cluster [V, K], and of each cluster [K]."""
    scattered = np.eye(others)[random.integers(others, size=len(seeded))]
    shares = np.hstack([seeded, scattered * ~seeded.any(1, keepdims=True)], dtype=np.float32)
    shares /= shares.sum(1, keepdims=True)
    used = counts.sum(0)[:, None]
    # A word used once would only tie its passage to its first cluster, so it is left out.
    smoothing = 0.1 * (used > 1) + 20 * used / used.sum() + 1e-6
    for _ in range(_ROUNDS):
        tallies = counts.T @ shares + smoothing
        words = np.log(tallies / tallies.sum(0), dtype=np.float32) * (used > 1)
        sizes = np.log(shares.mean(0) + 1e-9)
        shares = _shares(counts, seeded, words, sizes)
    return words, sizes


def _shares(counts: csr_array, seeded: NDArray[np.bool_], words: Floats, sizes: Floats) -> Floats:
    odds = _DAMPING * (counts @ words) + sizes
    odds[:, : seeded.shape[1]] += _SEED_PULL * seeded
    shares: Floats = softmax(odds, axis=1)
    return shares
