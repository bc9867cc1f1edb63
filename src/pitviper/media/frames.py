"""What a frame is."""

from collections.abc import Mapping
from typing import Any, Literal

import cv2
from numpy.typing import NDArray

from pitviper.errors import InputError

MAX_PIXELS = 8192 * 8192

Sensor = Literal["visible", "thermal"]
SENSORS: tuple[Sensor, ...] = ("visible", "thermal")
SENSOR_NAMES: dict[str, Sensor] = {
    **dict.fromkeys(["visible", "rgb", "v", "color", "img1"], "visible"),
    **dict.fromkeys(["infrared", "thermal", "ir", "i"], "thermal"),
}
"""What data sets call each sensor's files and folders."""

Image = NDArray[Any]
"""(height, width) grey or (height, width, 3) RGB."""

Frames = Mapping[Sensor, Image]
"""One moment, as seen by the sensors that are present."""


def size_of(image: Image) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width}x{height} is over the limit of {MAX_PIXELS:,} pixels a frame")


def to_rgb(image: Image) -> Image:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def to_grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
