"""Finds the neighbourhoods of the space where recent complaints crowd, and earlier ones do not.

Clusters that are drawn without dates split or bury a small new problem. This is a scan instead:
each term that has become commoner seeds a group, which moves to the centre of its recent members,
and takes the radius and the spell of time that give the most evidence of a rise.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewstream.insights.changes import evidence_of_rise
from reviewstream.insights.themes.grouping import fits
from reviewstream.insights.themes.space import Rows, Vectors
from reviewstream.model.results import Floats

Mask = NDArray[np.bool_]

FEWEST = 6  # recent reviews in a rising group
_SEEDS = 160
_KEPT = (80, 40, 24, 16)  # groups, after each move
_WIDEST = 0.3  # the least similarity to the centre
_STEERING = 12  # passages that place the next centre, at least
_MOST_SHARED = 0.25  # of a group's passages, with a stronger one
_TWINS = 0.8  # of their passages shared, two groups will move alike
_SAME = 0.75  # the similarity at which two centres are one
_UNLIKE = 0.45  # and that below which they are two problems
_MARGIN = 1.2
# Imagined earlier reviews. A handful with none before is the commonest fluke.
_PRIOR = 2.0
# With dates shuffled, the best group of n reviews passes _LUCK + ln(n) / 2 in one scan of 15.
_LUCK = 3.8
_DOUBTFUL = -1.5  # evidence that luck reaches in one scan of three


class Spells(NamedTuple):
    """[spells, passages]: whether a passage is in the spell, or before it. The first is the period.

    A passage that is in neither is no evidence.
    """

    during: Mask
    before: Mask
    shares: NDArray[np.float64]  # of the period's length

    @property
    def masks(self) -> tuple[Mask, Mask]:
        return self.during, self.before

    @property
    def costs(self) -> NDArray[np.float64]:
        """[spells, 1]. The shorter a spell, the more of them there are for luck to pick from."""
        costs: NDArray[np.float64] = 0.7 * (self.shares < 1) - np.log(self.shares)
        return costs[:, None]


class Rise(NamedTuple):
    evidence: float  # a log-likelihood ratio, less what the scan reaches by luck
    spell: int
    passages: Rows


def find_rises(vectors: Vectors, review_of: Rows, spells: Spells) -> list[Rise]:
    """Strongest first, and the last may be doubtful. `review_of` has each passage's review."""
    firsts = np.flatnonzero(np.diff(review_of, prepend=-1))
    total, earlier_total = (mask[:, firsts].sum(axis=1, keepdims=True) for mask in spells.masks)
    if min(total[0], earlier_total[0]) < FEWEST:
        return []
    luck = _LUCK + math.log(len(firsts)) / 2 + spells.costs
    prior = _PRIOR * earlier_total / (total + earlier_total)

    def scan(fit: Floats) -> tuple[Rise, Rows]:
        """The best group around a centre, and the passages that place its next centre."""
        near = np.flatnonzero(fit >= _WIDEST)
        near = near[np.argsort(-fit[near], kind="stable")]
        near = near[np.sort(np.unique(review_of[near], return_index=True)[1])]  # one a review
        if not len(near):
            return Rise(-math.inf, 0, near), near
        radii = np.unique(np.geomspace(1, len(near), 200).round().astype(int))
        now, then = (mask[:, near].cumsum(axis=1)[:, radii - 1] for mask in spells.masks)
        evidence = evidence_of_rise(now, total, then + prior, earlier_total, _MARGIN) - luck
        # A busy day in a quiet week is not a rise.
        evidence[(now < 2) | (now[0] * earlier_total[0] <= then[0] * total[0])] = -math.inf
        spell, radius = np.unravel_index(evidence.argmax(), evidence.shape)
        steering = near[: max(radii[radius], _STEERING)]
        rise = Rise(float(evidence[spell, radius]), int(spell), near[: radii[radius]])
        return rise, steering[spells.during[spell, steering]]

    groups = _seeds(vectors, spells)
    rises: list[Rise] = []
    for kept in (*_KEPT, 0):
        scanned = sorted(map(scan, fits(vectors, groups)), key=lambda each: -each[0].evidence)
        groups = _varied([rows for _, rows in scanned if len(rows) > 2])[:kept]
        rises += [rise for rise, _ in scanned]
    rises.sort(key=lambda rise: -rise.evidence)
    candidates = [
        r
        for r in rises
        if r.evidence > _DOUBTFUL and spells.during[r.spell, r.passages].sum() >= FEWEST
    ]
    found = _distinct(vectors, candidates) if candidates else []
    return found[: sum(rise.evidence > 0 for rise in found) + 1]


def _seeds(vectors: Vectors, spells: Spells) -> list[Rows]:
    """For each of the terms that have risen most, the recent passages that have it."""
    has = (vectors.terms > 0).astype(np.float32).tocsc()
    now, then = (mask.astype(np.float32) @ has for mask in spells.masks)
    total, earlier_total = (mask.sum(axis=1, keepdims=True) for mask in spells.masks)
    evidence = evidence_of_rise(now, total, then + 0.25, earlier_total, _MARGIN) * (now > 1)
    evidence -= spells.costs / 2
    seeds = []
    for term in np.argsort(-evidence.max(axis=0), kind="stable")[:_SEEDS]:
        rows = has.indices[has.indptr[term] : has.indptr[term + 1]]
        seeds.append(rows[spells.during[evidence[:, term].argmax(), rows]])
    return [rows for rows in seeds if len(rows) > 1]


def _varied(groups: list[Rows]) -> list[Rows]:
    """Or the many seeds of one large rise would crowd out a small one."""
    kept: dict[frozenset[int], Rows] = {}
    for rows in groups:
        members = frozenset(rows.tolist())
        if all(len(members & other) < _TWINS * len(members | other) for other in kept):
            kept[members] = rows
    return list(kept.values())


def _distinct(vectors: Vectors, rises: list[Rise]) -> list[Rise]:
    """Without those that are a stronger one again, or two unlike ones run together."""
    centres = vectors.sums([rise.passages for rise in rises]).unit()
    similarity = centres.dot(centres)
    taken = np.zeros(len(vectors), np.bool_)
    kept: list[int] = []
    for number, rise in enumerate(rises):
        if taken[rise.passages].mean() > _MOST_SHARED or (similarity[number, kept] >= _SAME).any():
            continue
        inside = np.zeros(len(vectors), np.bool_)
        inside[rise.passages] = True
        parts = [n for n, other in enumerate(rises) if inside[other.passages].mean() >= _TWINS]
        if similarity[np.ix_(parts, parts)].min() >= _UNLIKE:
            kept.append(number)
            taken |= inside
    return [rises[number] for number in kept]
