"""A drop-in for OpenCV's trackers."""

from collections.abc import Sequence

import cv2

from pitviper.errors import InputError
from pitviper.filter.result import State
from pitviper.media.frames import SENSORS, Image, Sensor
from pitviper.tracker import Tracker


class TrackerPitviper:
    """Takes BGR or grey frames of one camera, and gives integer boxes."""

    def __init__(self, sensor: Sensor = "visible", tracker: Tracker | None = None) -> None:
        if sensor not in SENSORS:
            raise InputError(f"sensor must be 'visible' or 'thermal', not {sensor!r}")
        self._sensor, self._tracker, self._score = sensor, tracker or Tracker(), 0.0

    @classmethod
    def create(cls, sensor: Sensor = "visible", tracker: Tracker | None = None) -> "TrackerPitviper":
        return cls(sensor, tracker)

    def init(self, image: Image, boundingBox: Sequence[float]) -> None:
        thermal, visible = self._frames(image)
        self._score = self._tracker.init(boundingBox, thermal=thermal, visible=visible).confidence

    def update(self, image: Image) -> tuple[bool, tuple[int, int, int, int]]:
        """Whether the target was found, and its box, which is the best guess if it was not."""
        thermal, visible = self._frames(image)
        result = self._tracker.update(thermal=thermal, visible=visible)
        self._score, (x, y, w, h) = result.confidence, map(round, result.box)
        return result.state != State.LOST, (x, y, w, h)

    def getTrackingScore(self) -> float:
        return self._score

    def _frames(self, image: Image) -> tuple[Image | None, Image | None]:
        if getattr(image, "shape", ())[2:] in ((3,), (4,)):
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        return (image, None) if self._sensor == "thermal" else (None, image)
