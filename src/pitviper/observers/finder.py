"""Suggesting where in the whole frame a lost target may be, for the other observers to judge."""

import math

import cv2
import numpy as np

from pitviper.box import Box
from pitviper.filter.result import Result, State
from pitviper.media.frames import Frames, Image, to_grey
from pitviper.media.view import View

TARGET_PX = 8  # the target's size in the coarse pictures that are matched
PATCH_PX = 14
RANKS_TRIED = 0, 1, 0, 2, 0, 3, 1  # in turn, so that one false match cannot hide the target
REMEMBER_ABOVE, REMEMBER_EVERY = 0.7, 4


class Finder:
    """Correlates small grey patches of the target with a window of the frame, at a fixed cost a call."""

    def __init__(self, view: View, box: Box, window_sizes: float) -> None:
        """One call covers a part of the frame that is `window_sizes` target sizes across."""
        self._window_sizes = window_sizes
        self._first = self._recent = _patches(view, box)
        self._calls = self._sightings = 0

    def learn(self, view: View, result: Result) -> None:
        if result.state == State.TRACKING and result.confidence > REMEMBER_ABOVE:
            self._calls, self._sightings = 0, self._sightings + 1
            if self._sightings % REMEMBER_EVERY == 0:
                self._recent = {**self._recent, **_patches(view, result.box)}

    def suggest(self, view: View, expected: Box) -> Box:
        """A box of the expected size, away from the expected place, which is searched anyway."""
        pixel = expected.size / TARGET_PX
        window, visit = _window(view.size, expected, expected.size * self._window_sizes, self._calls)
        self._calls += 1
        side_px = max(round(window.w / pixel), PATCH_PX)
        patches = (self._recent, self._first)[visit % 3 == 2]
        pictures = view.crops(window, side_px)
        if not (
            fits := [_match(to_grey(image), patches[s]) for s, image in pictures.items() if s in patches]
        ):
            return expected
        fit = np.sum(fits, 0)
        origin = np.array(window[:2]) + PATCH_PX / 2 * pixel
        right, bottom = np.ceil((view.size - origin) / pixel).astype(int).clip(1)
        fit = np.ascontiguousarray(fit[:bottom, :right])
        place = (expected.centre - origin) / pixel
        for _ in range(1 + RANKS_TRIED[visit % len(RANKS_TRIED)]):
            cv2.circle(fit, (round(place[0]), round(place[1])), TARGET_PX, -math.inf, cv2.FILLED)
            place = np.array(cv2.minMaxLoc(fit)[3])
        x, y = origin + place * pixel
        return Box.around(x, y, expected.w, expected.h)


def _patches(view: View, box: Box) -> Frames:
    crops = view.crops(box.square(PATCH_PX / TARGET_PX), 2 * PATCH_PX)
    return {
        s: cv2.resize(to_grey(image), (PATCH_PX,) * 2, interpolation=cv2.INTER_AREA)
        for s, image in crops.items()
    }


def _match(image: Image, patch: Image) -> Image:
    """Normalised correlation, damped where the picture has far less contrast than the patch."""
    pixels, pattern = image.astype(np.float32), patch - np.float32(patch.mean())
    inner = np.s_[PATCH_PX // 2 : 1 - PATCH_PX // 2, PATCH_PX // 2 : 1 - PATCH_PX // 2]
    size = PATCH_PX, PATCH_PX
    variance = (cv2.sqrBoxFilter(pixels, -1, size) - cv2.boxFilter(pixels, -1, size) ** 2)[inner]
    covariance = cv2.matchTemplate(pixels, pattern, cv2.TM_CCORR) / pattern.size
    return np.asarray(2 * covariance / (variance + pattern.var() + 1))


def _window(frame_size: tuple[int, int], expected: Box, side: float, call: int) -> tuple[Box, int]:
    """Where this call looks, and how often it has looked there before.

    If the frame takes more than one window, odd calls sweep it and even ones stay near the expected place.
    """
    border = expected.size / 2
    extent = np.add(frame_size, 2 * border)
    if side >= extent.max():
        return Box(-border, -border, extent.max(), extent.max()), call
    last = np.maximum(extent - side, 0)
    visit, sweeping = divmod(call, 2)
    if sweeping:
        xs, ys = (np.linspace(0, end, 1 + math.ceil(end / (side * 0.9))) for end in last)
        visit, tile = divmod(visit, len(xs) * len(ys))
        x, y = xs[tile // len(ys)], ys[tile % len(ys)]
    else:
        x, y = np.clip(np.add(expected.centre, border - side / 2), 0, last)
    return Box(x - border, y - border, side, side), visit
