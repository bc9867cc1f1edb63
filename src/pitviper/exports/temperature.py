"""Reading a target's temperature off a radiometric frame."""

import math

import numpy as np

from pitviper.filter.result import Result, State
from pitviper.media.alignment import Alignment
from pitviper.media.frames import Image, size_of


def temperatures(celsius: Image | None, result: Result, alignment: Alignment | None) -> tuple[float, float]:
    """The mean and maximum in the box. They are NaN for a lost target, whose box holds something else."""
    box = alignment.to_thermal(result.box) if alignment else result.box
    if celsius is None or result.state == State.LOST or not (shown := box.inside(size_of(celsius))):
        return math.nan, math.nan
    x, y, w, h = shown
    pixels = celsius[round(y) : round(y + h), round(x) : round(x + w)]
    pixels = pixels[np.isfinite(pixels)]
    return (float(pixels.mean()), float(pixels.max())) if pixels.size else (math.nan, math.nan)
