"""Bringing deep frames down to 8 bits: around one target for the tracker, and whole for people."""

import cv2
import numpy as np

from pitviper.box import Floats
from pitviper.media.frames import Image, Sensor

SAMPLES = 4096  # pixels that the statistics of a picture are taken from
REACH = 4.0  # in contrasts from the median: anything hotter or colder is clipped
FOLLOWING_RATE, MAX_CHANGE = 0.05, 2.0  # a contrast moves at this rate, towards at most this multiple


class Contrast(dict[Sensor, float]):
    """How far a target stands out from its surroundings in each deep sensor, in that sensor's own units."""

    def follow(self, sensor: Sensor, measured: float) -> None:
        self[sensor] = _eased(self.get(sensor, 0), measured)


def _eased(value: float, measured: float) -> float:
    if not value:
        return measured
    return float(value * np.clip(measured / value, 1 / MAX_CHANGE, MAX_CHANGE) ** FOLLOWING_RATE)


def percentiles(image: Image, *percents: float) -> Floats:
    """Of an even sample of the finite pixels."""
    step = 1 + int((image.size / SAMPLES) ** 0.5)
    values = np.sort(image[::step, ::step], axis=None)
    values = values[np.isfinite(values)]
    if not len(values):
        return np.zeros(len(percents))
    return np.array([values[round(percent / 100 * (len(values) - 1))] for percent in percents], float)


def mended(image: Image, contrast: float) -> Image:
    """A float32 copy, in which dead, stuck and NaN pixels take their neighbours' median."""
    pixels = image.astype(np.float32)
    if not (finite := np.isfinite(pixels)).all():
        pixels[~finite] = percentiles(pixels, 50)[0]
    neighbours = cv2.medianBlur(pixels, 3)
    np.copyto(pixels, neighbours, where=~finite | (cv2.absdiff(pixels, neighbours) > REACH * contrast))
    return pixels


def standing_out(target: Image, surroundings: Image) -> float:
    """The contrast of a target. Hot things beside it have no say, and neither have lone bad pixels."""
    [middle] = percentiles(surroundings, 50)
    low, high = percentiles(mended(target, 0), 3, 97)
    return float(max(high - middle, middle - low))


def around_target(image: Image, contrast: float) -> Image:
    """Spend the 8 bits on the levels near a target's. With no contrast to go by, on all that are there."""
    pixels = mended(image, contrast or np.inf)
    low, middle, high = percentiles(pixels, 0, 50, 100)
    if contrast:  # at least the target's own range, so that the noise of an empty region stays faint
        low = np.clip(low, middle - REACH * contrast, middle - contrast)
        high = np.clip(high, middle + contrast, middle + REACH * contrast)
    return _stretched(pixels, low, high)


def _stretched(pixels: Image, low: float, high: float) -> Image:
    shifted = np.nan_to_num(pixels.astype(np.float32) - np.float32(low), nan=0).clip(0, high - low)
    return np.asarray(shifted * np.float32(255 / ((high - low) or 1)) + 0.5, np.uint8)


class Display:
    """Tones a stream's whole frames. The range changes slowly, so a hot arrival blacks nothing out."""

    def __init__(self) -> None:
        self._spreads = [0.0, 0.0]  # below and above the median

    def __call__(self, image: Image) -> Image:
        if image.dtype == np.uint8:
            return image
        least, low, middle, high, most = percentiles(image, 0.1, 5, 50, 95, 99.9)
        limit = 2 * REACH * (high - low) or np.inf
        measured = min(middle - least, limit), min(most - middle, limit)
        below, above = self._spreads = [_eased(*each) for each in zip(self._spreads, measured, strict=True)]
        return _stretched(image, middle - below, middle + (above or below or 1))


def to_8_bit(image: Image) -> Image:
    """One picture on its own."""
    return Display()(image)
