"""Boxes drawn on frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.box import Box
from pitviper.filter.result import Result, State
from pitviper.media.frames import Frames, Image, to_rgb
from pitviper.media.tone import to_8_bit

Colour = tuple[int, int, int]
STATE_COLOURS = {State.TRACKING: (60, 220, 90), State.UNCERTAIN: (255, 190, 40), State.LOST: (255, 70, 70)}


def picture_of(frame: Image, size: tuple[int, int]) -> Image:
    """An 8-bit RGB copy of this width and height, to draw on."""
    return to_rgb(cv2.resize(to_8_bit(frame), size, interpolation=cv2.INTER_AREA))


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

    def __init__(self, first: Frames) -> None:
        self._latest = dict(first)
        self._box_space = next(iter(first.values())).shape[:2]
        height = min(self._box_space[0], self.MAX_HEIGHT_PX)
        # Video codecs need even sides.
        self._sizes = [
            (2 * max(1, round(frame.shape[1] * height / frame.shape[0] / 2)), height + height % 2)
            for frame in first.values()
        ]

    def __call__(self, frames: Frames, results: Sequence[Result]) -> Image:
        self._latest.update(frames)
        panels = [
            picture_of(frame, size) for frame, size in zip(self._latest.values(), self._sizes, strict=True)
        ]
        for panel, (width, height) in zip(panels, self._sizes, strict=True):
            for identity, result in enumerate(results, 1):
                box = result.box.scaled(width / self._box_space[1], height / self._box_space[0])
                draw_box(
                    panel,
                    box,
                    STATE_COLOURS[result.state],
                    f"{identity} {result.state} {result.confidence:.2f}",
                )
        return np.hstack(panels)
