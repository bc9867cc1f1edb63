"""System models: how far a target moves between frames (DBF Eqs. 10-13 and 16)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pitviper.box import Box, Floats, centres


def relative_shifts(previous: Box, boxes: Floats) -> Floats:
    """Eq. 10: the states of (K, 4) boxes, as their centres' (K, 2) shifts over the previous box's sides."""
    shifts: Floats = (centres(boxes) - previous.centre) / previous[2:]
    return shifts


@dataclass(frozen=True)
class MotionPrior:
    """Independent, zero-mean shifts on the two axes. "flat" has no opinion."""

    family: Literal["laplace", "gaussian", "flat"] = "laplace"
    scale: tuple[float, float] = (1.0, 1.0)  # 1 / lambda for x and y, in box sides
    tail: float = 0.0  # the least that any shift is believed, relative to standing still

    def plausibility(self, shifts: Floats, widening: float = 1.0) -> Floats:
        """Eq. 13 or 16 for (K, 2) shifts, over its value at zero: the constant cancels in the posterior."""
        scaled = np.abs(shifts) / np.multiply(self.scale, widening)
        cost = {"laplace": scaled, "gaussian": scaled**2 / 2, "flat": 0 * scaled}[self.family]
        plausible: Floats = self.tail + (1 - self.tail) * np.exp(-cost.sum(-1))
        return plausible
