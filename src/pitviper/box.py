"""Box geometry. Everywhere: x, y, w, h in pixels, where pixel i covers [i, i + 1)."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pitviper.errors import InputError

Floats = NDArray[np.floating]


class Box(NamedTuple):
    """The top-left corner, width and height of a rectangle."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> "Box":
        return cls(float(cx - w / 2), float(cy - h / 2), float(w), float(h))

    @property
    def centre(self) -> tuple[float, float]:
        """DBF Eq. 8."""
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def size(self) -> float:
        """The side of a square with the same area."""
        return math.sqrt(self.w * self.h)

    def moved(self, dx: float, dy: float) -> "Box":
        return Box(self.x + dx, self.y + dy, self.w, self.h)

    def scaled(self, sx: float, sy: float) -> "Box":
        """The same box in a picture that was resized by these factors."""
        return Box(self.x * sx, self.y * sy, self.w * sx, self.h * sy)

    def grown(self, fx: float, fy: float) -> "Box":
        """The box about the same centre whose sides are these multiples."""
        return Box.around(*self.centre, self.w * fx, self.h * fy)

    def inside(self, frame_size: tuple[int, int]) -> "Box | None":
        """The part that is in the frame, if any is."""
        left, top = max(self.x, 0.0), max(self.y, 0.0)
        w, h = min(self.x + self.w, frame_size[0]) - left, min(self.y + self.h, frame_size[1]) - top
        return Box(left, top, w, h) if min(w, h) >= 0.5 else None

    def square(self, factor: float) -> "Box":
        """The square about the same centre whose side is `factor` times the size."""
        return Box.around(*self.centre, self.size * factor, self.size * factor)


def centres(boxes: Floats) -> Floats:
    """(..., 4) boxes to (..., 2) centres."""
    return boxes[..., :2] + boxes[..., 2:] / 2


def boxes_around(box: Box, shifts: Floats, zooms: Floats) -> Floats:
    """(K, 4) boxes: `box` moved by (K, 2) shifts in its own sides, and resized by (K, 1 or 2) factors."""
    sides = zooms * box[2:]
    return np.hstack([box.centre + shifts * box[2:] - sides / 2, sides])


def has_area(boxes: Floats) -> NDArray[np.bool_]:
    """Which of (..., 4) boxes are finite and not empty. Labels mark an absent target with the others."""
    return np.asarray(np.isfinite(boxes).all(-1) & (boxes[..., 2:] > 0).all(-1))


def overlap(first: ArrayLike, second: ArrayLike) -> Floats:
    """Intersection over union of (..., 4) boxes, which broadcast. Empty and NaN boxes overlap nothing."""
    a, b = np.asarray(first, float), np.asarray(second, float)
    sides = [
        np.minimum(a[..., i] + a[..., i + 2], b[..., i] + b[..., i + 2]) - np.maximum(a[..., i], b[..., i])
        for i in (0, 1)
    ]
    shared = np.maximum(sides[0], 0) * np.maximum(sides[1], 0)
    union = a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared
    ratio: Floats = np.divide(shared, union, out=np.zeros_like(union), where=shared > 0)
    return np.minimum(ratio, 1.0)


def checked_box(values: Iterable[float], frame_size: tuple[int, int]) -> Box:
    """A user's box, cut to the frame if most of it is outside."""
    try:
        box = Box(*map(float, values))
    except (TypeError, ValueError):
        raise InputError(f"a box is four numbers x, y, w, h, not {values!r}") from None
    written, (width, height) = ",".join(f"{value:g}" for value in box), frame_size
    if not all(map(math.isfinite, box)):
        raise InputError(f"box {written} must hold finite numbers")
    if min(box.w, box.h) < 1:
        raise InputError(f"box {written} is empty: its width and height must be at least 1 pixel")
    if not (inside := box.inside(frame_size)):
        raise InputError(f"box {written} is outside the {width}x{height} frame")
    return box if inside.w > box.w / 2 and inside.h > box.h / 2 else inside
