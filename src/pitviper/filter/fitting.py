"""Fitting the system model to labels (DBF Eq. 15 and Fig. 9), and the file that holds the result."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from pitviper.box import Floats, centres, has_area
from pitviper.errors import InputError
from pitviper.filter.motion import GAUSSIAN_SCALE, LAPLACE_SCALE, MotionPrior
from pitviper.storage import read_record, write_record

FORMAT_VERSION = 1
MIN_SHIFTS, MIN_SCALE = 20, 1e-3
BINS, BINNED_SCALES = 41, 5  # the histogram reaches this many Laplace scales each way
NAMED_PRIORS = {
    "laplace": MotionPrior("laplace", LAPLACE_SCALE),
    "gaussian": MotionPrior("gaussian", GAUSSIAN_SCALE),
    "flat": MotionPrior("flat"),
}


def label_shifts(tracks: Iterable[Floats]) -> Floats:
    """Eq. 15: (N, 2) shifts over the mean of the two sizes, between successive labelled frames."""
    shifts = [np.zeros((0, 2))]
    for boxes in tracks:
        shown = has_area(boxes[:-1]) & has_area(boxes[1:])
        before, after = boxes[:-1][shown], boxes[1:][shown]
        shifts.append((centres(after) - centres(before)) / ((before[:, 2:] + after[:, 2:]) / 2))
    return np.concatenate(shifts)


@dataclass(frozen=True)
class Fit:
    """A zero-mean, maximum-likelihood fit."""

    prior: MotionPrior
    r_squared: tuple[float, float]  # of its density against the histogram, for x and y

    @classmethod
    def of(cls, shifts: Floats, family: Literal["laplace", "gaussian"]) -> "Fit":
        if len(shifts) < MIN_SHIFTS:
            raise InputError(
                f"a fit needs {MIN_SHIFTS} pairs of successive labelled frames, not {len(shifts)}"
            )
        scales = np.abs(shifts).mean(0) if family == "laplace" else np.sqrt(np.square(shifts).mean(0))
        x, y = np.maximum(scales, MIN_SCALE).tolist()
        prior = MotionPrior(family, (x, y))
        explained = []
        for axis in 0, 1:
            places, heights = histogram(shifts[:, axis])
            explained.append(
                float(1 - np.mean((heights - density(prior, axis, places)) ** 2) / heights.var())
            )
        return cls(prior, (explained[0], explained[1]))


def histogram(shifts: Floats) -> tuple[Floats, Floats]:
    """The middles of the bins along one axis, and the density in each."""
    reach = BINNED_SCALES * max(float(np.abs(shifts).mean()), MIN_SCALE)
    counts, edges = np.histogram(shifts, BINS, (-reach, reach))
    return (edges[:-1] + edges[1:]) / 2, counts / len(shifts) / np.diff(edges)


def density(prior: MotionPrior, axis: int, shifts: Floats) -> Floats:
    area = prior.scale[axis] * (2 if prior.family == "laplace" else math.sqrt(2 * math.pi))
    return prior.plausibility(np.outer(shifts, np.eye(2)[axis])) / area


def write_prior(prior: MotionPrior, path: Path) -> None:
    write_record(path, FORMAT_VERSION, asdict(prior))


def find_prior(prior: MotionPrior | Path | str) -> MotionPrior:
    """A prior, its name, or a file that `write_prior` wrote."""
    if isinstance(prior, MotionPrior):
        return prior
    if str(prior) in NAMED_PRIORS:
        return NAMED_PRIORS[str(prior)]
    if not Path(prior).is_file():
        raise InputError(f"prior {prior}: is neither a file nor one of {', '.join(NAMED_PRIORS)}")
    with read_record(Path(prior), FORMAT_VERSION) as content:
        x, y = map(float, content["scale"])
        if content["family"] not in NAMED_PRIORS or not 0 < min(x, y) <= x + y < math.inf:
            raise ValueError(f"family must be one of {', '.join(NAMED_PRIORS)}, and both scales positive")
        return MotionPrior(content["family"], (x, y))
