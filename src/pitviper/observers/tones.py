"""Each cell's brightness and colour, which the network evens out but which tell people apart."""

import cv2
import numpy as np

from pitviper.box import Floats
from pitviper.media.frames import Image, to_rgb

LEVELS, HUE_GAIN = 6, 4.0
WEIGHT = 0.6  # beside descriptors of unit length


def _tones(pixels: Image) -> Floats:
    red, green, blue = np.moveaxis(pixels, -1, 0).astype(np.float32, order="C") / 255
    levels = np.linspace(0, 1, LEVELS, dtype=np.float32)[:, None, None]
    nearness = np.maximum(0, 1 - (LEVELS - 1) * abs((red + green + blue) / 3 - levels))
    return np.asarray(WEIGHT * np.concatenate([nearness, HUE_GAIN * (np.array([red, blue]) - green)]))


_OF_GREY = _tones(to_rgb(np.arange(256, dtype=np.uint8)[None]))[:, 0]


def cell_tones(crop: Image, side_cells: int) -> Floats:
    """(LEVELS + 2, side, side): nearness to each level of brightness, then red and blue less green."""
    means: Image = cv2.resize(crop, (side_cells,) * 2, interpolation=cv2.INTER_AREA)
    return _OF_GREY.take(means, 1) if means.ndim == 2 else _tones(means)
