"""Fits the linear n-gram term that is blended with a network.

A CNN generalises between similar words; a linear SVM remembers exact phrases and rare words. Their
mistakes differ, so the two together beat either.
"""

import warnings
from typing import Any

import numpy as np
import torch
from msgspec import Struct
from scipy.sparse import csr_array, vstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from torch import Tensor

from reviewstream.errors import ReviewstreamError
from reviewstream.model.results import Floats
from reviewstream_trainer.data.targets import Rows
from reviewstream_trainer.networks.ngrams import NgramTerm, TfIdf, ngram_keys
from reviewstream_trainer.settings import Positive, Share, Size

_MOST_WEIGHTS = 4_000_000  # n-grams times labels: 16 MB in the bundle
_ROWS_AT_ONCE = 4096
_LOG_ODDS_A_MARGIN = 4  # roughly; calibration finds the rest of the factor


class NgramSettings(Struct, frozen=True, forbid_unknown_fields=True):
    longest: Size = 2
    min_count: Size = 2
    cost: Positive = 1.0  # the SVM's C
    naive_bayes: bool = False  # scale each n-gram by how unevenly it falls between the classes
    share: Share = 0.5  # of the blend


def fit_ngrams(rows: Rows, words: int, settings: NgramSettings, seed: int) -> NgramTerm:
    """One linear SVM a label, over the rows where that label is known."""
    if words**settings.longest >= 2**63:
        raise ReviewstreamError(f"{words} words are too many for {settings.longest}-grams")
    labels = np.hstack([rows.targets.sentiment, rows.targets.topics])
    keys = _frequent(rows, words, settings, most=_MOST_WEIGHTS // labels.shape[1])
    features = TfIdf(keys, torch.ones(len(keys)), words, settings.longest)
    present = _matrix(features, rows).sign()
    if settings.naive_bayes:
        features.weights = torch.from_numpy(_log_count_ratios(present, labels)).float()
    else:
        texts = torch.from_numpy(present.sum(0))
        features.weights = 1 + torch.log((1 + len(rows)) / (1 + texts)).float()
    matrix = _matrix(features, rows).astype(np.float64)
    lines = np.stack(
        [_svm(matrix, label, rows.targets.weights, settings.cost, seed) for label in labels.T], 1
    )
    table = torch.from_numpy(lines).float() * _LOG_ODDS_A_MARGIN
    return NgramTerm(
        features, table[:-1].clone(), table[-1].clone(), rows.targets.sentiment.shape[1]
    )


def _frequent(rows: Rows, words: int, settings: NgramSettings, most: int) -> Tensor:
    ids, offsets = torch.from_numpy(rows.ids), torch.from_numpy(rows.offsets)
    keys, counts = np.unique(
        ngram_keys(ids, offsets, words, settings.longest)[0], return_counts=True
    )
    enough = max(1, int((counts >= settings.min_count).sum()))
    return torch.from_numpy(np.sort(keys[np.argsort(-counts, kind="stable")[: min(most, enough)]]))


def _matrix(features: TfIdf, rows: Rows) -> Any:
    """The served module makes the training features too, so the two cannot differ."""
    blocks = []
    for indices in np.array_split(np.arange(len(rows)), len(rows) // _ROWS_AT_ONCE + 1):
        some = rows.take(indices)
        values, *places = features(torch.from_numpy(some.ids), torch.from_numpy(some.offsets))
        parts = (values.numpy(), *(each.int().numpy() for each in places))
        blocks.append(csr_array(parts, (len(some), len(features.keys))))
    return vstack(blocks, "csr")


def _log_count_ratios(present: Any, labels: Floats) -> Floats:
    """Wang and Manning's (2012) log-count ratio, for the label that an n-gram says most about."""
    inside, outside = (1 + present.T @ side for side in (labels > 0.5, labels <= 0.5))
    ratios = np.log(inside / inside.sum(0)) - np.log(outside / outside.sum(0))
    largest: Floats = np.abs(ratios).max(1)
    return largest


def _svm(matrix: Any, label: Floats, weights: Floats, cost: float, seed: int) -> Floats:
    """The weights, and then the bias."""
    known = ~np.isnan(label)
    true = label[known] > 0.5
    if true.all() or not true.any():
        return np.zeros(matrix.shape[1] + 1, np.float32)
    svm = LinearSVC(C=cost, dual=True, tol=0.01, max_iter=100, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(matrix if known.all() else matrix[known], true, weights[known])
    return np.append(svm.coef_[0], svm.intercept_)
