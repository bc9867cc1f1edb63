"""Bringing deep frames down to 8 bits."""

import numpy as np

from pitviper.media.frames import Image

CLIPPED_PERCENT = 0.1  # at each end, so that a few dead or hot pixels do not set the range


def to_8_bit(image: Image) -> Image:
    """Stretch any other depth over 0..255. Pixels that are not finite become black."""
    if image.dtype == np.uint8:
        return image
    finite = np.isfinite(image)
    if not finite.any():
        return np.zeros(image.shape, np.uint8)
    low, high = np.percentile(image[finite], [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT])
    stretched = (np.where(finite, image, low) - low) * (255 / ((high - low) or 1))
    return np.asarray(stretched.clip(0, 255).round(), np.uint8)
