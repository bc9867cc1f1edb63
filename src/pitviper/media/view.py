"""The frames of one moment, addressed in one camera's pixels."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.media.alignment import Alignment
from pitviper.media.crop import crop
from pitviper.media.frames import SENSORS, Frames, Image, Sensor, check_size, size_of, to_grey
from pitviper.media.palettes import Palette
from pitviper.media.tone import Contrast, around_target, standing_out


@dataclass(frozen=True)
class View:
    """Without an alignment, frames of other sizes are taken to show the same field of view."""

    frames: Frames
    size: tuple[int, int]  # the width and height that boxes refer to
    alignment: Alignment | None = None
    palettes: dict[Sensor, Palette] = field(default_factory=dict)  # shared by a stream's views, once known
    contrast: Contrast = field(default_factory=Contrast)  # of the target that the view is for

    @classmethod
    def first(
        cls, visible: Image | None, thermal: Image | None, alignment: Alignment | None = None
    ) -> "View":
        """The view that sets the pixels in which a track is given."""
        frames = _checked(visible, thermal)
        if not frames:
            raise InputError("init needs a thermal frame, a visible frame or both")
        view = cls(frames, size_of(next(iter(frames.values()))), alignment if "visible" in frames else None)
        return view.next(visible, thermal)

    def next(self, visible: Image | None, thermal: Image | None) -> "View":
        """A later moment of the cameras that this view has, or that its alignment promises."""
        frames = {
            s: frame for s, frame in _checked(visible, thermal).items() if s in self.frames or self.alignment
        }
        if self.alignment:
            self.alignment.check(frames)
        if "thermal" in frames and not self.palettes and (palette := Palette.of(frames["thermal"])):
            self.palettes["thermal"] = palette
        return View(frames, self.size, self.alignment, self.palettes)

    def only(self, sensors: list[Sensor]) -> "View":
        return replace(self, frames={sensor: self.frames[sensor] for sensor in sensors})

    def of(self, target: Box, contrast: Contrast, measure: bool = False) -> "View":
        """The view toned for one target, less a thermal camera that it is out of."""
        frames = dict(self.frames)
        for sensor, frame in self.frames.items():
            if measure and frame.dtype != np.uint8:
                own = self.in_pixels_of(sensor, target)
                inside, around = (_cut(frame, box, 32)[0] for box in (own, own.grown(3, 3)))
                contrast.follow(sensor, standing_out(inside, around))
        if self.alignment and len(frames) > 1:
            (x, y), (width, height) = self.alignment.to_thermal(target).centre, size_of(frames["thermal"])
            if not (0 <= x < width and 0 <= y < height):
                del frames["thermal"]
        return View(frames, self.size, self.alignment, self.palettes, contrast)

    def in_pixels_of(self, sensor: Sensor, box: Box) -> Box:
        if self.alignment and sensor == "thermal":
            return self.alignment.to_thermal(box)
        width, height = size_of(self.frames[sensor])
        return box.scaled(width / self.size[0], height / self.size[1])

    def crops(self, region: Box, side_px: int) -> Frames:
        """Each sensor's picture of `region` in 8 bits: RGB if it has colour, and thermal in grey."""
        return {sensor: self._crop(sensor, region, side_px) for sensor in self.frames}

    def _crop(self, sensor: Sensor, region: Box, side_px: int) -> Image:
        frame, own, turn_rad = self.frames[sensor], self.in_pixels_of(sensor, region), 0.0
        if self.alignment and sensor == "thermal":
            own, turn_rad = self.alignment.turned(region)
        palette = self.palettes.get(sensor)
        # Levels are mapped first: resampling would smear bad pixels, and blend colours off their palette.
        if frame.dtype != np.uint8:
            part, own = _cut(frame, own, side_px, turn_rad)
            frame = around_target(part, self.contrast.get(sensor, 0))
        elif palette and palette.curve is not None:
            part, own = _cut(frame, own, side_px, turn_rad)
            frame = palette.heat(part)
        pixels = crop(frame, own, side_px, turn_rad)
        return to_grey(pixels) if sensor == "thermal" else pixels


def _cut(frame: Image, region: Box, side_px: int, turn_rad: float = 0.0) -> tuple[Image, Box]:
    """The pixels that a crop needs, thinned to under three times its side, and the region's place in them."""
    cos, sin = abs(math.cos(turn_rad)), abs(math.sin(turn_rad))
    reaches = (region.w * cos + region.h * sin) / 2 + 2, (region.w * sin + region.h * cos) / 2 + 2
    spans = []
    for centre, reach, length in zip(region.centre, reaches, size_of(frame), strict=True):
        start = min(max(int(centre - reach), 0), length - 1)
        spans.append(slice(start, max(int(centre + reach), start + 1), max(1, int(reach / 0.75 / side_px))))
    across, down = spans
    x, y = ((at - s.start - 0.5) / s.step + 0.5 for at, s in zip(region.centre, spans, strict=True))
    return frame[down, across], Box.around(x, y, region.w / across.step, region.h / down.step)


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
    check_size(sensor, *size_of(frame))
    if frame.ndim == 3:
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    return np.ascontiguousarray(frame, frame.dtype if frame.dtype in (np.uint8, np.uint16) else np.float32)
