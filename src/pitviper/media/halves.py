"""Streams that show both cameras in one picture."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from pitviper.errors import InputError
from pitviper.media.frames import SENSORS, Image, Sensor
from pitviper.media.source import Source

Side = Literal["left", "right", "top", "bottom"]


class Halves:
    """One frame that shows both cameras. It is converted once, and let go when both halves are taken."""

    def __init__(self, load: Callable[[], Image], thermal_side: Side) -> None:
        self._load, self._side = load, thermal_side
        self._left: dict[Sensor, Image] = {}

    def take(self, sensor: Sensor) -> Image:
        if (half := self._left.pop(sensor, None)) is not None:
            return half
        first, second = _halves(self._load(), self._side in ("left", "right"))
        pair = (second, first) if self._side in ("left", "top") else (first, second)
        halves = dict(zip(SENSORS, pair, strict=True))
        half, self._left = halves.pop(sensor), halves
        return half


def _halves(frame: Image, across: bool) -> tuple[Image, Image]:
    half = frame.shape[across] // 2
    parts = (frame[:, :half], frame[:, -half:]) if across else (frame[:half], frame[-half:])
    return np.ascontiguousarray(parts[0]), np.ascontiguousarray(parts[1])


def grey_side(source: Source) -> Side:
    """The thermal half is the grey one, where just one is."""
    frame = next(iter(source))
    across = frame.shape[1] >= frame.shape[0]
    if frame.ndim == 3:
        first, second = (np.ptp(half[::8, ::8], axis=2).mean() for half in _halves(frame, across))
        if min(first, second) < 2 and max(first, second) > 6:
            sides: tuple[Side, Side] = ("left", "right") if across else ("top", "bottom")
            return sides[int(second < first)]
    raise InputError("cannot tell which half of the picture is thermal; say so with --thermal-side")
