"""Boxes drawn on frames."""

from collections.abc import Mapping

import cv2
import numpy as np

from pitviper.box import Box
from pitviper.filter.result import Result, State
from pitviper.media.alignment import Alignment
from pitviper.media.frames import Frames, Image, size_of, to_rgb
from pitviper.media.tone import Display

Colour = tuple[int, int, int]
STATE_COLOURS = {State.TRACKING: (60, 220, 90), State.UNCERTAIN: (255, 190, 40), State.LOST: (255, 70, 70)}


def picture_of(frame: Image, size: tuple[int, int], display: Display | None = None) -> Image:
    """An 8-bit RGB copy of this width and height, to draw on."""
    return to_rgb(cv2.resize((display or Display())(frame), size, interpolation=cv2.INTER_AREA))


def draw_box(picture: Image, box: Box, colour: Colour, label: str = "") -> None:
    scale = max(1.0, len(picture) / 540)
    left, top, right, bottom = (round(value) for value in (box.x, box.y, box.x + box.w, box.y + box.h))
    cv2.rectangle(picture, (left - 1, top - 1), (right, bottom), colour, round(2 * scale))
    if label:
        font = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * scale
        (width, height), below = cv2.getTextSize(label, *font, round(scale))
        x = max(0, min(left, picture.shape[1] - width))
        y = top - below - 4 if top > height + below + 4 else bottom + height + 5
        cv2.rectangle(
            picture, (x - 2, y - height - 1), (x + width + 2, y + below - 1), (20, 20, 20), cv2.FILLED
        )
        cv2.putText(picture, label, (x, y), *font, colour, round(scale), cv2.LINE_AA)


class SideBySide:
    """Every stream at one height, with the boxes on each. A stream without a new frame shows its last."""

    MAX_HEIGHT_PX = 1080

    def __init__(self, first: Frames, alignment: Alignment | None = None) -> None:
        self._alignment = alignment
        self._own_sizes = {sensor: size_of(frame) for sensor, frame in first.items()}
        if alignment and alignment.thermal_size:  # its first frame may be yet to come
            self._own_sizes.setdefault("thermal", alignment.thermal_size)
        height = min(len(next(iter(first.values()))), self.MAX_HEIGHT_PX)
        # Video codecs need even sides.
        self._panels = {
            sensor: np.zeros((height + height % 2, 2 * max(1, round(w * height / h / 2)), 3), np.uint8)
            for sensor, (w, h) in self._own_sizes.items()
        }
        self._displays = {sensor: Display() for sensor in self._panels}

    def __call__(self, frames: Frames, results: Mapping[int, Result]) -> Image:
        for sensor, frame in frames.items():
            self._panels[sensor] = picture_of(frame, size_of(self._panels[sensor]), self._displays[sensor])
        drawn = {sensor: panel.copy() for sensor, panel in self._panels.items()}
        for sensor, panel in drawn.items():
            for identity, result in results.items():
                box = (
                    self._alignment.to_thermal(result.box)
                    if self._alignment and sensor == "thermal"
                    else result.box
                )
                box = box.scaled(*np.divide(size_of(panel), self._own_sizes[sensor]))
                draw_box(
                    panel,
                    box,
                    STATE_COLOURS[result.state],
                    f"{identity} {result.state} {result.confidence:.2f}",
                )
        return np.hstack(list(drawn.values()))
