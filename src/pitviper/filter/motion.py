"""System models: how far a target moves between frames (DBF Eqs. 10-13 and 16)."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pitviper.box import Box, Floats, centres

Family = Literal["laplace", "gaussian", "flat"]
# Maximum-likelihood scales of LSOTB-TIR's labels.
LAPLACE_SCALE, GAUSSIAN_SCALE = (0.038, 0.022), (0.093, 0.061)


def relative_shifts(previous: Box, boxes: Floats) -> Floats:
    """Eq. 10: the states of (K, 4) boxes, as their centres' (K, 2) shifts over the previous box's sides."""
    shifts: Floats = (centres(boxes) - previous.centre) / previous[2:]
    return shifts


@dataclass(frozen=True)
class MotionPrior:
    """Independent, zero-mean shifts on the two axes. "flat" has no opinion."""

    family: Family = "laplace"
    scale: tuple[float, float] = LAPLACE_SCALE  # 1 / lambda for x and y, in box sides

    def plausibility(self, shifts: Floats, widening: float = 1.0) -> Floats:
        """Eq. 13 or 16 for (K, 2) shifts, over its value at zero: the constant cancels in the posterior."""
        if self.family == "flat":
            return np.ones(len(shifts))
        scaled = np.abs(shifts) / (self.scale[0] * widening, self.scale[1] * widening)
        return np.asarray(np.exp(-(scaled if self.family == "laplace" else scaled**2 / 2).sum(-1)))

    def tempered(self, slack: float) -> float:
        """The widening that takes the density to the power 1 / `slack`."""
        return math.sqrt(slack) if self.family == "gaussian" else slack

    def draw(self, rng: "np.random.Generator", count: int, widening: float, reach: float) -> Floats:
        """(count, 2) shifts, none past `reach`."""
        if self.family == "flat":
            return rng.uniform(-reach, reach, (count, 2))
        unit = (rng.laplace if self.family == "laplace" else rng.normal)(0, 1, (count, 2))
        return np.asarray((unit * self.scale * widening).clip(-reach, reach))
