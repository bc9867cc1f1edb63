"""Random boxes around a target, for DBF's classifier to learn from."""

from dataclasses import dataclass

import numpy as np

from pitviper.box import Box, Floats, boxes_around, overlap

ROUNDS = 2, 8, 32  # how many times the wanted count is drawn, until enough pass


@dataclass(frozen=True)
class Draw:
    shift: float  # the most, in box sides
    zoom: float  # the most
    overlaps: tuple[float, float]  # the range that is kept
    gaussian: bool = False  # otherwise uniform
    stretch: float = 1.0  # the most that each side changes on its own

    def around(
        self, rng: "np.random.Generator", target: Box, count: int, centre: Box | None = None
    ) -> Floats:
        """Up to `count` boxes near `centre`, which is the target unless given."""
        for factor in ROUNDS:
            shape = count * factor, 5
            r = rng.normal(0, 0.5, shape).clip(-1, 1) if self.gaussian else rng.uniform(-1, 1, shape)
            zooms = self.zoom ** r[:, 2:3] * self.stretch ** r[:, 3:]
            boxes = boxes_around(centre or target, self.shift * r[:, :2], zooms)
            shared = overlap(boxes, target)
            kept = boxes[(shared >= self.overlaps[0]) & (shared <= self.overlaps[1])]
            if len(kept) >= count:
                break
        return kept[:count]


POSITIVES = Draw(0.1, 1.3, (0.7, 1), gaussian=True)
FIRST_NEGATIVES = Draw(1, 1.6, (0, 0.5))
NEGATIVES = Draw(2, 1.3, (0, 0.3))
FOR_REGRESSION = Draw(0.3, 1.6, (0.6, 1), stretch=1.1)
OFFLINE_POSITIVES, OFFLINE_NEGATIVES = Draw(0.1, 1.3, (0.7, 1)), Draw(2, 1.6, (0, 0.5))
