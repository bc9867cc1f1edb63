"""What goes into the filter, and what comes out."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from pitviper.box import Box, Floats


class Candidates(NamedTuple):
    """Places where the target may be, and how much each looks like it."""

    boxes: Floats  # (K, 4) in frame pixels
    likelihoods: Floats  # (K,) 0..1

    @classmethod
    def none(cls) -> "Candidates":
        return cls(np.zeros((0, 4)), np.zeros(0))

    @classmethod
    def joined(cls, parts: list["Candidates"]) -> "Candidates":
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate(column) for column in zip(cls.none(), *parts, strict=True)))


class State(StrEnum):
    TRACKING = "tracking"
    UNCERTAIN = "uncertain"
    LOST = "lost"


@dataclass(frozen=True)
class Result:
    """Where the target is in one frame. When it is lost, the box is the best guess."""

    box: Box
    confidence: float  # 0..1
    state: State
