"""Smoothing the box's size, which is measured far less well than its place."""

from dataclasses import dataclass

import numpy as np

from pitviper.box import Box, Floats

MAX_SURGE, MAX_PULL = 0.5, 0.3  # logs of size ratios


@dataclass(frozen=True)
class SizeSettings:
    rate: float = 0.1  # the share of a measured change that is taken each frame
    surge: float = 1.0  # added to the rate for each unit of log change, since large changes are seldom noise
    sharp_px: float = 36.0  # a smaller target's outline is blurred, so its size is believed less
    pull: float = 0.015  # towards the first size each frame, against drift


def next_sides(box: Box, first: Box, measured: Floats, confidence: float, settings: SizeSettings) -> Floats:
    sides = np.array(box[2:])
    change = np.log(measured / sides)
    trust = confidence * min(1, box.size / settings.sharp_px) ** 2
    rate = trust * (settings.rate + settings.surge * np.minimum(abs(change), MAX_SURGE))
    pull = settings.pull * np.log(first[2:] / sides).clip(-MAX_PULL, MAX_PULL)
    return np.asarray(sides * np.exp(rate * change + pull))
