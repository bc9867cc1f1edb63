"""Labelled clips."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pitviper.box import Floats
from pitviper.media.frames import Sensor


@dataclass(frozen=True)
class Sequence:
    """One target in one clip.

    In `truth`, a row without area means that the target is absent, and a row of NaN that nobody knows.
    Tracking starts from the first truth, which is the visible one where there are two.
    """

    name: str
    footage: Mapping[Sensor, Path]  # a video file or a folder of frames; none in an annotation folder
    truth: Mapping[Sensor, Floats]  # (labels, 4)
    label_step: int = 1  # frames from one label to the next

    @property
    def boxes(self) -> Floats:
        return next(iter(self.truth.values()))

    def box_per_frame(self) -> Floats:
        """`boxes`, with NaN for the frames between labels."""
        spread = np.full((len(self.boxes) * self.label_step, 4), np.nan)
        spread[:: self.label_step] = self.boxes
        return spread

    def only(self, sensor: Sensor) -> "Sequence":
        """The clip as one camera saw it, with that camera's truth if it has its own."""
        footage = {sensor: self.footage[sensor]} if sensor in self.footage else {}
        return Sequence(self.name, footage, {sensor: self.truth.get(sensor, self.boxes)}, self.label_step)


@dataclass(frozen=True)
class Dataset:
    root: Path
    benchmark: str | None  # whose layout this is; None where the folder does not tell
    sequences: list[Sequence]
