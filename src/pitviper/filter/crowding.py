"""Keeping the identities of targets that meet."""

from collections.abc import Sequence

import numpy as np

from pitviper.box import centres, overlap
from pitviper.filter.bayes import BayesFilter
from pitviper.filter.result import Candidates

NEAR_SIZES, ALIKE_RATIO = 3.0, 2.0  # a target farther off, or more different in size, is no rival
OWNERSHIP_SIZES = 0.2  # a candidate this much nearer to a rival is about half as likely
CROSSING_SPEED = 0.015  # in target sizes a frame; slower pairs travel together
MERGED_OVERLAP = 0.2


def rivals(own: BayesFilter, everyone: Sequence[BayesFilter]) -> list[BayesFilter]:
    """The other targets that this one could be taken for."""
    (x, y), size = own.box.centre, own.box.size
    return [
        other
        for other in everyone
        if other is not own
        and abs(other.box.centre[0] - x) + abs(other.box.centre[1] - y) < NEAR_SIZES * size
        and 1 / ALIKE_RATIO < other.box.size / size < ALIKE_RATIO
        and not other.belief.doubtful
    ]


def unclaimed(candidates: Candidates, own: BayesFilter, others: Sequence[BayesFilter]) -> Candidates:
    """Candidates count for less the more that they are where a rival is expected."""
    if not others:
        return candidates
    places = centres(candidates.boxes)
    mine, *theirs = (np.linalg.norm(places - each.box.centre, axis=1) for each in (own, *others))
    excess = np.maximum(mine - np.min(theirs, 0), 0) / (OWNERSHIP_SIZES * own.box.size)
    return candidates._replace(likelihoods=candidates.likelihoods / (1 + excess**2))


def merging(own: BayesFilter, others: Sequence[BayesFilter]) -> float:
    """0..1: how far the target's picture is mixed with that of a rival which is passing it."""
    passing = [o.box for o in others if np.hypot(*o.velocity - own.velocity) > CROSSING_SPEED * own.box.size]
    return min(1.0, float(overlap(passing, own.box).max()) / MERGED_OVERLAP) if passing else 0.0
