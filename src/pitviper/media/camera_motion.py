"""How far the picture moved between frames."""

import cv2
import numpy as np

from pitviper.media.frames import Image, Sensor, to_grey
from pitviper.media.view import View

SIDE_PX = 96
MIN_RESPONSE = 0.15
STILL_BELOW_PX = 0.15
_WINDOW = cv2.createHanningWindow((SIDE_PX, SIDE_PX), cv2.CV_32F)


class CameraMotion:
    def __init__(self, view: View, box) -> None:
        self._last = self._small(view)

    def _small(self, view):
        out = {}
        for s, f in view.frames.items():
            g = cv2.resize(to_grey(cv2.resize(f, (SIDE_PX * 2,) * 2)), (SIDE_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
            out[s] = (g - g.mean()) * _WINDOW
        return out

    def shift(self, view, box):
        now = self._small(view)
        shift, r = max((cv2.phaseCorrelate(self._last[s], now[s]) for s in now), key=lambda v: v[1])
        self._last |= now
        shift = np.array(shift)
        return shift * view.size / SIDE_PX if r > MIN_RESPONSE and abs(shift).max() > STILL_BELOW_PX else np.zeros(2)
