"""The frames of one moment, addressed in one camera's pixels."""

from dataclasses import dataclass

import numpy as np

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.media.crop import crop
from pitviper.media.frames import SENSORS, Frames, Image, Sensor, to_grey
from pitviper.media.tone import to_8_bit


@dataclass(frozen=True)
class View:
    """Frames of other sizes are taken to show the same field of view."""

    frames: Frames
    size: tuple[int, int]  # the width and height that boxes refer to

    @classmethod
    def first(cls, visible: Image | None, thermal: Image | None) -> "View":
        """The view that sets the pixels in which a track is given."""
        frames = _checked(visible, thermal)
        if not frames:
            raise InputError("init needs a thermal frame, a visible frame or both")
        height, width = next(iter(frames.values())).shape[:2]
        return cls(frames, (width, height))

    @classmethod
    def next(
        cls, visible: Image | None, thermal: Image | None, sensors: tuple[Sensor, ...], size: tuple[int, int]
    ) -> "View":
        return cls({s: frame for s, frame in _checked(visible, thermal).items() if s in sensors}, size)

    def in_pixels_of(self, sensor: Sensor, box: Box) -> Box:
        height, width = self.frames[sensor].shape[:2]
        return box.scaled(width / self.size[0], height / self.size[1])

    def crops(self, region: Box, side_px: int) -> Frames:
        """Each sensor's picture of `region` in 8 bits: RGB if it has colour, and thermal in grey."""
        crops = {}
        for sensor, frame in self.frames.items():
            pixels = crop(frame, self.in_pixels_of(sensor, region), side_px)
            crops[sensor] = to_8_bit(to_grey(pixels) if sensor == "thermal" else pixels)
        return crops


def _checked(visible: Image | None, thermal: Image | None) -> Frames:
    given = zip(SENSORS, (visible, thermal), strict=True)
    return {sensor: _checked_frame(sensor, frame) for sensor, frame in given if frame is not None}


def _checked_frame(sensor: Sensor, frame: Image) -> Image:
    """A user's array as (height, width) or (height, width, 3), of a type that OpenCV can resample."""
    if not isinstance(frame, np.ndarray):
        raise InputError(f"{sensor} must be a NumPy array or None, not {type(frame).__name__}")
    if frame.shape[2:] not in ((), (1,), (3,), (4,)) or frame.ndim < 2 or not frame.size:
        raise InputError(f"{sensor} must be (height, width) or (height, width, 3), not {frame.shape}")
    if frame.dtype.kind not in "uif":
        raise InputError(f"{sensor} must hold integers or floats, not {frame.dtype}")
    if frame.ndim == 3:
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    return np.ascontiguousarray(frame, frame.dtype if frame.dtype in (np.uint8, np.uint16) else np.float32)
