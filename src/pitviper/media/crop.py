"""Cutting square crops out of frames, at a cost that depends on the crop alone."""

import cv2
import numpy as np

from pitviper.box import Box, Floats
from pitviper.media.frames import Image


def rotation(turn_rad: float) -> Floats:
    cos, sin = np.cos(turn_rad), np.sin(turn_rad)
    return np.array([[cos, -sin], [sin, cos]])


def crop(image: Image, region: Box, side_px: int, turn_rad: float = 0.0) -> Image:
    """Resample `region` to a square. Edge pixels repeat outside the image; a negative width mirrors."""
    # Bilinear sampling skips pixels when it shrinks a lot, so sample at twice the size and average.
    samples = side_px * 2 if abs(region.w * region.h) > (1.5 * side_px) ** 2 else side_px
    steps = rotation(turn_rad) * (region.w / samples, region.h / samples)
    origin = np.subtract(region.centre, 0.5) - steps.sum(1) * (samples - 1) / 2
    sampled = cv2.warpAffine(
        image,
        np.column_stack([steps, origin]),
        (samples, samples),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    if samples == side_px:
        return sampled
    return cv2.resize(sampled, (side_px, side_px), interpolation=cv2.INTER_AREA)
