"""OpenCV's trackers behind our interface, to measure ours against."""

from collections.abc import Callable
from pathlib import Path

import cv2

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.filter.result import Result, State
from pitviper.media.frames import Image, to_rgb
from pitviper.media.tone import to_8_bit


class OpenCvPeer:
    """Sees the visible stream of a pair, and keeps its last box when it fails."""

    def __init__(self, create: Callable[[], cv2.Tracker]) -> None:
        self._create = create

    def init(self, box: Box, *, thermal: Image | None = None, visible: Image | None = None) -> None:
        self._tracker, self._box = self._create(), box
        try:
            self._tracker.init(_bgr(thermal, visible), [round(value) for value in box])
        except cv2.error:  # CSRT refuses thin boxes
            self._started = False
        else:
            self._started = True

    def update(self, *, thermal: Image | None = None, visible: Image | None = None) -> Result:
        found, box = self._tracker.update(_bgr(thermal, visible)) if self._started else (False, ())
        if found:
            self._box = Box(*box)
        return Result(self._box, float(found), State.TRACKING if found else State.LOST)


def _bgr(thermal: Image | None, visible: Image | None) -> Image:
    frame = next(image for image in (visible, thermal) if image is not None)
    return cv2.cvtColor(to_rgb(to_8_bit(frame)), cv2.COLOR_RGB2BGR)


def csrt() -> OpenCvPeer:
    if not hasattr(cv2, "TrackerCSRT"):
        raise InputError(
            "CSRT is missing, as another OpenCV wheel has replaced ours; "
            "run `pip install --force-reinstall opencv-contrib-python-headless`"
        )
    return OpenCvPeer(cv2.TrackerCSRT.create)


def nanotrack(backbone: Path, head: Path) -> OpenCvPeer:
    settings = cv2.TrackerNano.Params()
    settings.backbone, settings.neckhead = str(backbone), str(head)
    try:
        cv2.TrackerNano.create(settings)
    except cv2.error:
        raise InputError(
            f"{backbone} and {head}: OpenCV cannot load them as NanoTrack's ONNX files"
        ) from None
    return OpenCvPeer(lambda: cv2.TrackerNano.create(settings))
