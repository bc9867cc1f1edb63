"""Where the visible camera's pixels lie in the thermal camera's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pitviper.box import Box, Floats
from pitviper.errors import InputError
from pitviper.media.frames import Frames, size_of
from pitviper.storage import read_record, write_record

FORMAT_VERSION = 1
MAX_MISFIT = 0.05  # of the spread of the thermal points
_CROSS = np.array([(0, 0), (-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])


@dataclass(frozen=True, eq=False)
class Alignment:
    """A homography from visible to thermal pixels. Sizes are the width and height of its frames."""

    homography: Floats
    visible_size: tuple[int, int] | None = None
    thermal_size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        matrix = np.array(self.homography, float)
        if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < 3:
            raise InputError("a homography must be an invertible 3x3 matrix of finite numbers")
        if np.linalg.det(matrix) * matrix[2, 2] ** 3 < 0:
            raise InputError("the alignment mirrors the picture; flip one camera's frames first")
        object.__setattr__(self, "homography", matrix)

    @classmethod
    def from_points(cls, visible: ArrayLike, thermal: ArrayLike) -> "Alignment":
        """From (N, 2) places in both cameras. Two give scale and turn, three shear, and six perspective."""
        source, target = (np.array(points, float).reshape(-1, 2) for points in (visible, thermal))
        if len(source) < 2 or source.shape != target.shape or not np.isfinite([source, target]).all():
            raise InputError("alignment needs at least two places, each with finite x and y in both cameras")
        # Fewer than six clicked points are too noisy to tell perspective.
        matrix: Any
        if len(source) >= 6:
            matrix = cv2.findHomography(source, target)[0]
        else:
            fit = cv2.estimateAffinePartial2D if len(source) == 2 else cv2.estimateAffine2D
            affine = fit(source, target, ransacReprojThreshold=1e9)[0]
            matrix = None if affine is None else np.vstack([affine, [0, 0, 1]])
        if matrix is None or not np.isfinite(matrix).all():
            raise InputError("the alignment's points lie on one line; spread them over the picture")
        misfit = np.linalg.norm(mapped(matrix, source) - target, axis=1).max()
        if misfit > MAX_MISFIT * np.ptp(target, axis=0).max():
            raise InputError(f"the alignment's points disagree by up to {misfit:.0f} px; check each pair")
        return cls(matrix)

    @classmethod
    def load(cls, path: Path | str) -> "Alignment":
        with read_record(Path(path), FORMAT_VERSION) as content:
            visible, thermal = (content.get(f"{sensor}_size") for sensor in ("visible", "thermal"))
            return cls(content["homography"], visible and tuple(visible), thermal and tuple(thermal))

    def save(self, path: Path | str) -> None:
        content = {
            "homography": self.homography.tolist(),
            "visible_size": self.visible_size,
            "thermal_size": self.thermal_size,
        }
        write_record(Path(path), FORMAT_VERSION, content)

    def check(self, frames: Frames) -> None:
        for sensor, frame in frames.items():
            size = self.visible_size if sensor == "visible" else self.thermal_size
            if size and size != (found := size_of(frame)):
                raise InputError(
                    f"the alignment is for {sensor} frames of {size[0]}x{size[1]}, not {found[0]}x{found[1]}"
                )

    @cached_property
    def inverse(self) -> Floats:
        return np.linalg.inv(self.homography)

    def turned(self, box: Box) -> tuple[Box, float]:
        """A visible box in the thermal picture, and the angle by which it is turned there."""
        return _mapped_box(self.homography, box)

    def to_thermal(self, box: Iterable[float]) -> Box:
        return _mapped_box(self.homography, Box(*box))[0]

    def to_visible(self, box: Iterable[float]) -> Box:
        return _mapped_box(self.inverse, Box(*box))[0]


def mapped(homography: Floats, points: Floats) -> Floats:
    return np.asarray(cv2.perspectiveTransform(points[None], homography)[0])


def _mapped_box(homography: Floats, box: Box) -> tuple[Box, float]:
    """Sides keep their lengths under a turn, so that a box does not grow on its way there and back."""
    (x, y), left, right, top, bottom = mapped(homography, box.centre + _CROSS * box[2:]).tolist()
    turn_rad = math.atan2(right[1] - left[1], right[0] - left[0])
    return Box.around(x, y, math.dist(left, right), math.dist(top, bottom)), turn_rad
