"""Finds the groups that passages fall into, however many there are."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from reviewstream.insights.themes.space import Rows, Vectors
from reviewstream.model.results import Floats

_SAMPLE = 3500  # passages that the groups are drawn from; the cost grows with its square
_NEIGHBOURS = 10
_GROUPS = 6.5
_DUPLICATE = 0.62  # the likeness at which two groups are one
_FITS = 0.3  # the similarity to the rest of its group that a member needs
_GROUPS_AT_ONCE = 32


def find_groups(vectors: Vectors, wanted: Rows, others: Rows) -> list[Rows]:
    """Groups that suit the `wanted` passages. The `others` help, where those are few."""
    lots = np.random.default_rng(0)
    size = min(_SAMPLE, 3 * len(wanted))
    sample = np.concatenate([lots.permutation(wanted), lots.permutation(others)])[:size]
    clusters = _cluster(vectors[sample], min(len(wanted), size))
    free = np.zeros(len(vectors), np.bool_)
    free[wanted] = free[others] = True
    groups = _assign(vectors, [sample[members] for members in clusters], free)
    if len(groups) < 2:
        return groups
    tree = linkage(_distances(_likeness(vectors, groups)), "average")
    merged = _members_of(fcluster(tree, 1 - _DUPLICATE, "distance"))
    return [np.concatenate([groups[each] for each in same]) for same in merged]


def _cluster(sample: Vectors, wanted: int) -> list[Rows]:
    """Ward's clusters: more for more passages, and fewer for loose talk than for set questions."""
    neighbours = min(_NEIGHBOURS, max(len(sample) // 30, 2))
    nearest, tightness = _nearest(sample, neighbours)
    # A passage's neighbours supply the words that it might have used, and did not.
    smoothed = sample.sums(list(nearest)).unit()
    tree = linkage(np.sqrt(_distances(smoothed.dot(smoothed))), "ward")
    count = min(_GROUPS * max(tightness, 0.5) ** 3 * wanted**0.5, wanted / 12)
    return _members_of(fcluster(tree, max(round(count), 1), "maxclust"))


def _nearest(sample: Vectors, count: int) -> tuple[Rows, float]:
    """Each passage's neighbours, itself among them, and the mean similarity to those."""
    similarities = sample.dot(sample)
    nearest = np.array([np.argpartition(-row, count - 1)[:count].copy() for row in similarities])
    return nearest, float(np.take_along_axis(similarities, nearest, axis=1).mean())


def _assign(vectors: Vectors, groups: list[Rows], free: NDArray[np.bool_]) -> list[Rows]:
    """Each group anew, as all the free passages that fit it, and fit no other better."""
    chosen, best = np.full(len(vectors), -1), np.where(free, _FITS, np.inf)
    for number, fit in enumerate(fits(vectors, groups)):
        better = fit > best
        chosen[better], best[better] = number, fit[better]
    return [rows for rows in _members_of(chosen) if chosen[rows[0]] >= 0]


def fits(vectors: Vectors, groups: list[Rows]) -> Iterator[Floats]:
    """For each group, every passage's similarity to its centre.

    A member is compared with the rest of the group, or any few passages would seem to fit.
    """
    for first in range(0, len(groups), _GROUPS_AT_ONCE):
        some = groups[first : first + _GROUPS_AT_ONCE]
        sums = vectors.sums(some)
        products = np.ascontiguousarray(vectors.dot(sums).T)
        for members, length, product in zip(some, sums.lengths(), products, strict=True):
            fit, own = product / length, product[members]
            fit[members] = (own - 1) / np.sqrt((length**2 - 2 * own + 1).clip(1e-3))
            yield fit


def _members_of(labels: Rows) -> list[Rows]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _likeness(vectors: Vectors, groups: list[Rows]) -> Floats:
    """The mean similarity between two groups, over that within them.

    It goes by meaning alone, since duplicates differ in just their words.
    """
    sizes = np.array([len(group) for group in groups])
    sums = vectors.sums(groups).meaning
    own = np.array([(vectors.meaning[group] ** 2).sum() for group in groups])
    within = ((sums**2).sum(axis=1) - own) / (sizes * (sizes - 1)).clip(1)
    scaled = sums / (sizes * np.sqrt(within.clip(0.1)))[:, None]
    likeness: Floats = scaled @ scaled.T
    return likeness


def _distances(similarities: Floats) -> Floats:
    distances: Floats = (1 - squareform(similarities, checks=False)).clip(0)
    return distances
