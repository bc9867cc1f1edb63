"""Suggesting where in the whole frame a lost target may be, for the other observers to judge."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.box import Box, Floats
from pitviper.filter.result import Result, State
from pitviper.media.frames import Image, Sensor, to_grey
from pitviper.media.view import View

TARGET_PX = 8  # the target's size in the coarse pictures that are matched
PATCH_PX = 19
FOCUS = 0.4  # the deviation of the weights on a patch, over the target's sides
BREADTH_DISCOUNT = 0.6  # the share of the match near a place that is taken off its own
DISMISSED_KEPT = 12
BETTER_BY = 0.04  # the rise in its match at which a dismissed place is suggested again
REMEMBER_ABOVE, REMEMBER_EVERY = 0.7, 4


class _Patch(NamedTuple):
    """The target in little. Its surroundings count for less, as they will be others when it is found."""

    pixels: Image
    across: Image
    down: Image

    @classmethod
    def of(cls, crop: Image, box: Box) -> "_Patch":
        pixels = cv2.resize(to_grey(crop), (PATCH_PX,) * 2, interpolation=cv2.INTER_AREA)
        deviations = (FOCUS * TARGET_PX * side / box.size for side in box[2:])
        across, down = (cv2.getGaussianKernel(PATCH_PX, each, cv2.CV_32F) for each in deviations)
        return cls(pixels, across, down)

    def match(self, image: Image) -> Image:
        """Weighted correlation, damped where the picture's contrast is far from the patch's."""
        pixels, weights = to_grey(image).astype(np.float32), self.down @ self.across.T
        pattern = self.pixels - np.vdot(weights, self.pixels)
        mean, square = (cv2.sepFilter2D(each, -1, self.across, self.down) for each in (pixels, pixels**2))
        covariance = cv2.filter2D(pixels, -1, weights * pattern)
        return np.asarray(2 * covariance / (square - mean**2 + np.vdot(weights, pattern**2) + 1))


class Finder:
    """Correlates small grey patches of the target with a window of the frame, at a fixed cost a call."""

    def __init__(self, view: View, box: Box, window_sizes: float) -> None:
        """One call covers a part of the frame that is `window_sizes` target sizes across."""
        self._window_sizes = window_sizes
        self._first = self._recent = _patches(view, box)
        self._calls = self._sightings = 0
        self._dismissed: Floats = np.zeros((0, 3))  # x, y, and how well it matched
        self._suggested = self._dismissed

    def pan(self, camera_shift: Floats | float) -> None:
        """Move on to the next frame."""
        self._dismissed[:, :2] += camera_shift
        self._suggested = self._suggested[:0]

    def learn(self, view: View, result: Result) -> None:
        if result.state == State.TRACKING and result.confidence > REMEMBER_ABOVE:
            self._calls, self._sightings, self._dismissed = 0, self._sightings + 1, self._dismissed[:0]
            if self._sightings % REMEMBER_EVERY == 0:
                self._recent = {**self._recent, **_patches(view, result.box)}

    def suggest(self, view: View, expected: Box) -> Box | None:
        """A box of the expected size, away from the expected place, which is searched anyway."""
        pixel = expected.size / TARGET_PX
        window, visit = _window(view.size, expected, expected.size * self._window_sizes, self._calls)
        self._calls += 1
        patches = (self._recent, self._first)[visit % 2]
        pictures = view.crops(window, max(round(window.w / pixel), PATCH_PX))
        right, bottom = np.ceil(np.subtract(view.size, window[:2]) / pixel).astype(int).clip(1)
        if not (
            fits := [patches[s].match(each[:bottom, :right]) for s, each in pictures.items() if s in patches]
        ):
            return None
        fit = np.mean(fits, 0)
        # A broad shape matches about as well a little way off, and the target only at one place.
        fit -= BREADTH_DISCOUNT * cv2.GaussianBlur(fit, (0, 0), TARGET_PX / 4)
        to_beat = np.full_like(fit, -math.inf)
        for x, y, matched in [*self._dismissed.tolist(), (*expected.centre, math.inf)]:
            place = int((x - window.x) / pixel), int((y - window.y) / pixel)
            cv2.circle(to_beat, place, TARGET_PX, matched + BETTER_BY, cv2.FILLED)
        _, best, _, peak = cv2.minMaxLoc(np.where(fit > to_beat, fit, -1))
        x, y = window[:2] + np.add(peak, 0.5) * pixel
        self._suggested = np.array([[x, y, best]])
        return Box.around(x, y, expected.w, expected.h)

    def dismiss(self) -> None:
        """This frame's suggestion, if any, was not the target, so later ones go to other places."""
        self._dismissed = np.vstack([self._dismissed, self._suggested])[-DISMISSED_KEPT:]


def _patches(view: View, box: Box) -> dict[Sensor, _Patch]:
    crops = view.crops(box.square(PATCH_PX / TARGET_PX), 2 * PATCH_PX)
    return {sensor: _Patch.of(crop, box) for sensor, crop in crops.items()}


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
