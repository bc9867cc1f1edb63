"""What changed between frames: how far the picture moved, and which cameras have gone blank or frozen."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.box import Box, Floats
from pitviper.media.crop import crop
from pitviper.media.frames import Image, Sensor, size_of, to_grey
from pitviper.media.tone import to_8_bit
from pitviper.media.view import View

SIDE_PX, CLOSE_UP_PX = 96, 32
MIN_RESPONSE = 0.15  # a weaker correlation peak is not a shift of the whole picture
STILL_BELOW_PX = 0.15
_WINDOW = cv2.createHanningWindow((SIDE_PX, SIDE_PX), cv2.CV_32F)


class _Glance(NamedTuple):
    """A frame in little. The close-up tells which of two cameras is live where only a tiny target moves."""

    thumbnail: Image
    region: Box
    close_up: Image

    @classmethod
    def at(cls, view: View, sensor: Sensor, target: Box) -> "_Glance":
        frame, region = view.frames[sensor], view.in_pixels_of(sensor, target.square(4))
        sampled = to_grey(cv2.resize(frame, (2 * SIDE_PX,) * 2))
        # Toning clears NaN, and clips dead pixels, which stay put when the picture moves.
        thumbnail = cv2.resize(
            to_8_bit(sampled).astype(np.float32), (SIDE_PX,) * 2, interpolation=cv2.INTER_AREA
        )
        close_up = crop(frame, region, CLOSE_UP_PX) if len(view.frames) > 1 else thumbnail
        return cls(thumbnail, region, close_up)

    @property
    def blank(self) -> bool:
        return not (np.ptp(self.thumbnail) or np.ptp(self.close_up))


class CameraWatch:
    """Its cost does not depend on the frame's size."""

    def __init__(self, view: View, target: Box, measures_shift: bool = True) -> None:
        self._measures_shift = measures_shift
        self._last = {sensor: _Glance.at(view, sensor, target) for sensor in view.frames}
        self._latest = list(view.frames)

    def step(self, view: View, targets: Sequence[Box]) -> tuple[View, Floats | float]:
        """The view less a camera that is blank or frozen while the other works, and its shift in pixels."""
        if len(view.frames) < (1 if self._measures_shift else 2):
            return view, 0.0
        now = {sensor: _Glance.at(view, sensor, targets[0]) for sensor in view.frames}
        working = list(now)
        if len(now) > 1:
            working = [s for s in now if not now[s].blank] or working
            working = [s for s in working if not _same(self._last.get(s), now[s], view.frames[s])] or working
        shift: Floats | float = 0.0
        # A camera that missed the last moment would report a shift of which a part is already known.
        for sensor in (s for s in working if self._measures_shift and s in self._latest):
            if (found := _shift(self._last[sensor], now[sensor], view, sensor, targets)) is not None:
                shift = found
                break
        self._last, self._latest = self._last | now, list(now)
        return view.only(working), shift


def _same(last: _Glance | None, now: _Glance, frame: Image) -> bool:
    return (
        last is not None
        and np.array_equal(last.thumbnail, now.thumbnail)
        and np.array_equal(last.close_up, crop(frame, last.region, CLOSE_UP_PX))
    )


def _shift(last: _Glance, now: _Glance, view: View, sensor: Sensor, targets: Sequence[Box]) -> Floats | None:
    """None if this camera cannot tell. Targets are left out: on a bare sky they would be the picture."""
    window, zoom = _WINDOW.copy(), SIDE_PX / np.array(size_of(view.frames[sensor]))
    for target in targets:
        x, y, w, h = view.in_pixels_of(sensor, target).scaled(*zoom).grown(2, 1.6)
        window[max(int(y), 0) : max(int(y + h) + 1, 0), max(int(x), 0) : max(int(x + w) + 1, 0)] = 0
    shift, response = cv2.phaseCorrelate(
        *((g.thumbnail - cv2.mean(g.thumbnail)[0]) * window for g in (last, now))
    )
    if not response >= MIN_RESPONSE or max(map(abs, shift)) > SIDE_PX / 2 - 1:
        return None
    moved = max(map(abs, shift)) >= STILL_BELOW_PX
    return np.asarray(moved * (shift / zoom) * targets[0][2:] / view.in_pixels_of(sensor, targets[0])[2:])
