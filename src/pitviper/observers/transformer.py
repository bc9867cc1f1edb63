"""The RGB-T transformer as an observer, with the memory of the paper's section IV-B."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.box import Box, Floats
from pitviper.filter.result import Candidates, Result, State
from pitviper.media.frames import Frames, Image, Sensor, to_grey
from pitviper.media.view import View
from pitviper.observers.margin import Margin
from pitviper.observers.observer import Reach
from pitviper.runtime.network import Memory, Network

CANDIDATES_KEPT = 48
DARK_BELOW, WASHED_OUT_ABOVE = 20, 250  # mean grey levels
# Shifts in target sizes, and whether the crop is mirrored: a target may turn round.
FIRST_LOOKS = (0.05, 0.05, False), (-0.15, -0.15, True), (0.25, -0.35, False), (-0.35, 0.25, False)


@dataclass(frozen=True)
class MemorySettings:
    replace_above: float = 0.85  # the confidence at which a frame becomes the recent one
    min_gap_frames: int = 3  # between replacements
    consult_below: float = 0.7  # the recent frame gets a second pass when the first alone scores less
    keeps_margin: bool = True  # correct boxes by how the network's first box differed from the user's
    one_search: bool = (
        False  # the paper's way: both frames in one search, whose boxes the network takes from the first
    )


@dataclass(frozen=True)
class SearchSettings:
    """The search crop's side for each reach, in target sizes. None is the network's own."""

    spot: float | None = None
    near: float | None = None
    wide: float | None = None


class Search(NamedTuple):
    """What the network made of one region."""

    region: Box
    crops: Frames
    scores: Floats  # (cells,) row by row
    boxes: Floats  # (cells, 4) in crop pixels
    descriptors: dict[Sensor, Floats]  # (channels, rows, columns)

    @property
    def side_px(self) -> int:
        return len(next(iter(self.crops.values())))

    @property
    def side_cells(self) -> int:
        return math.isqrt(len(self.scores))

    def in_cells(self, box: Box) -> Box:
        zoom = self.side_cells / self.region.w
        return box.moved(-self.region.x, -self.region.y).scaled(zoom, zoom)


@dataclass
class _Slot:
    """A remembered frame. It is encoded once for each set of sensors that it is asked about."""

    crops: dict[Sensor, Image]
    box: Box
    encoded: dict[tuple[Sensor, ...], Memory] = field(default_factory=dict)


class TransformerObserver:
    def __init__(self, network: Network, settings: MemorySettings, sides: SearchSettings) -> None:
        self._network, self._settings = network, settings
        self._sides_px = {reach: network.search_px(factor) for reach, factor in asdict(sides).items()}

    def start(self, view: View, box: Box) -> list[Search]:
        """Returns its searches of the first frame, which others may learn from."""
        self._first = self._slot(view, box)
        # Newest first. An older slot stays while it holds a sensor that the newer ones lack.
        self._latest = [self._first]
        self._age = 0
        self._margin = Margin()
        asked = []
        for dx, dy, mirrored in FIRST_LOOKS:
            region, crops = self._look(view, box.moved(dx * box.size, dy * box.size), "near")
            if mirrored:  # about the target, which stays where it is
                region = region.moved(-2 * dx * box.size, 0)
                crops = {sensor: cv2.flip(image, 1) for sensor, image in crops.items()}
            asked.append(self._ask(region, crops))
        searches = [found() for found in asked]
        if self._settings.keeps_margin:
            upright = [
                each for each, (*_, mirrored) in zip(searches, FIRST_LOOKS, strict=True) if not mirrored
            ]
            self._margin = Margin.of(box, Candidates.joined([self.candidates(each) for each in upright]))
        return searches

    def observe(self, view: View, around: Box, reach: Reach) -> Callable[[], Candidates]:
        found = self.search(view, around, reach)
        return lambda: self.candidates(found())

    def learn(self, view: View, result: Result) -> None:
        if not self._settings.consult_below:  # the recent frame would never be looked at
            return
        self._age += 1
        trusted = result.state == State.TRACKING and result.confidence > self._settings.replace_above
        if trusted and self._age >= self._settings.min_gap_frames:
            older = [slot for slot in self._latest if not slot.crops.keys() <= view.frames.keys()]
            self._latest, self._age = [self._slot(view, result.box), *older], 0

    def search(self, view: View, around: Box, reach: Reach) -> Callable[[], Search]:
        region, crops = self._look(view, around, reach)
        for sensor in crops.keys() - self._first.crops.keys():  # it had no frame when the target was added
            self._first.crops[sensor] = self._slot(view, around).crops[sensor]
        return self._ask(region, crops)

    def _look(self, view: View, around: Box, reach: Reach) -> tuple[Box, Frames]:
        side_px = self._sides_px[reach]
        region = around.square(side_px / self._network.settings.target_px)
        return region, _sighted(view.crops(region, side_px))

    def _ask(self, region: Box, crops: Frames) -> Callable[[], Search]:
        first = self._memory(self._first, tuple(crops))
        latest = next(slot for slot in [*self._latest, self._first] if crops.keys() <= slot.crops.keys())
        at_once = self._settings.one_search
        response = self._network.search(
            crops, first, self._memory(latest, tuple(crops)) if at_once else first
        )

        def found() -> Search:
            scores, boxes, descriptors = response()
            # The first frame alone cannot have drifted, so it draws the boxes. The recent one helps choose.
            if not at_once and latest is not self._first and scores.max() < self._settings.consult_below:
                recent = self._memory(latest, tuple(crops))
                scores = (scores + self._network.search(crops, first, recent)().scores) / 2
            return Search(region, crops, scores, boxes, dict(zip(crops, descriptors, strict=True)))

        return found

    def candidates(self, search: Search) -> Candidates:
        best = np.argsort(search.scores, kind="stable")[-CANDIDATES_KEPT:]
        boxes = search.boxes[best].astype(float) * (search.region.w / search.side_px)
        boxes[:, :2] += search.region[:2]
        return Candidates(self._margin.around(boxes), search.scores[best])

    def _slot(self, view: View, box: Box) -> _Slot:
        sizes = self._network.settings
        zoom, middle = sizes.target_px / box.size, sizes.memory_px / 2
        crops = view.crops(box.square(sizes.memory_px / sizes.target_px), sizes.memory_px)
        return _Slot(dict(crops), Box.around(middle, middle, box.w * zoom, box.h * zoom))

    def _memory(self, slot: _Slot, sensors: tuple[Sensor, ...]) -> Memory:
        if sensors not in slot.encoded:
            slot.encoded[sensors] = self._network.remember({s: slot.crops[s] for s in sensors}, slot.box)
        return slot.encoded[sensors]


def _sighted(crops: Frames) -> Frames:
    """Leave out a visible crop that is all but black or white, if there is a thermal one."""
    if len(crops) > 1 and not DARK_BELOW <= cv2.mean(to_grey(crops["visible"]))[0] <= WASHED_OUT_ABOVE:
        return {"thermal": crops["thermal"]}
    return crops
