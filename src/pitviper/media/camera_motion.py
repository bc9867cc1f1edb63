"""What changed between frames: how far the picture moved, and which cameras have gone blank or frozen."""

import cv2
import numpy as np

from pitviper.box import Floats
from pitviper.media.frames import Image, Sensor, to_grey
from pitviper.media.view import View

SIDE_PX = 96
MIN_RESPONSE = 0.15  # a weaker correlation peak is not a shift of the whole picture
STILL_BELOW_PX = 0.15
_WINDOW = cv2.createHanningWindow((SIDE_PX, SIDE_PX), cv2.CV_32F)


class CameraWatch:
    """Compares thumbnails, so its cost does not depend on the frame's size."""

    def __init__(self, view: View) -> None:
        self._last = {sensor: _thumbnail(frame) for sensor, frame in view.frames.items()}

    def step(self, view: View) -> tuple[View, Floats]:
        """The view less a camera that is blank or frozen while the other works, and its shift in pixels."""
        now = {sensor: _thumbnail(frame) for sensor, frame in view.frames.items()}
        working = list(now)
        if len(now) > 1:
            working = [s for s in now if np.ptp(now[s]) > 0] or working
            working = [s for s in working if not np.array_equal(now[s], self._last[s])] or working
        shift, response = max(
            (self._shift(sensor, now[sensor]) for sensor in working), key=lambda found: found[1]
        )
        self._last = self._last | now
        moved = response > MIN_RESPONSE and np.abs(shift).max() > STILL_BELOW_PX
        return View(
            {s: view.frames[s] for s in working}, view.size
        ), shift * view.size / SIDE_PX if moved else np.zeros(2)

    def _shift(self, sensor: Sensor, now: Image) -> tuple[Floats, float]:
        shift, response = cv2.phaseCorrelate(
            *((each - each.mean()) * _WINDOW for each in (self._last[sensor], now))
        )
        return np.array(shift), response


def _thumbnail(frame: Image) -> Image:
    sampled = to_grey(cv2.resize(frame, (2 * SIDE_PX,) * 2)).astype(np.float32)
    return cv2.resize(sampled, (SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
