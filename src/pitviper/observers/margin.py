"""Keeping the margin that the user drew around the target."""

from typing import NamedTuple

import numpy as np

from pitviper.box import Box, Floats, centres, overlap
from pitviper.filter.result import Candidates

OFFSET_KEPT = 0.5  # a box that is off centre is as likely a slip of the hand as meant
SAME_OBJECT_OVERLAP = 0.3
DRAWN_WEIGHT = 0.05  # so that with no sighting there is no correction


class Margin(NamedTuple):
    """How the user's box differs from the one that the network would draw."""

    zoom: Floats = np.ones(2)
    offset: Floats = np.zeros(2)  # of the centre, in box sides

    @classmethod
    def of(cls, drawn: Box, seen: Candidates) -> "Margin":
        weights = seen.likelihoods**2 * (overlap(seen.boxes, drawn) > SAME_OBJECT_OVERLAP)
        own = np.average([*seen.boxes, drawn], 0, [*weights, DRAWN_WEIGHT])
        return cls(drawn[2:] / own[2:], OFFSET_KEPT * (drawn.centre - centres(own)) / drawn[2:])

    def around(self, boxes: Floats) -> Floats:
        sides = boxes[:, 2:] * self.zoom
        return np.hstack([centres(boxes) + (self.offset - 0.5) * sides, sides])
