"""Training samples: the first, recent and test crops of one target, filmed or staged."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.box import Box, Floats, overlap
from pitviper.media.crop import crop
from pitviper.media.frames import Frames, Sensor
from pitviper.networks.settings import NetworkSettings
from pitviper.training import looks
from pitviper.training.actors import Actor, Canvas, Pose, occlude
from pitviper.training.corpus import Corpus, Track
from pitviper.training.settings import SampleSettings
from pitviper.training.sprites import Sprite

T = TypeVar("T")
FIRST, RECENT, TEST = range(3)
HIDDEN_COVER = 0.85  # a target more covered than this counts as absent


class View(NamedTuple):
    crops: Canvas
    box: Box  # in crop pixels
    present: bool


class Placement(NamedTuple):
    """Where the target goes in a crop."""

    side_px: int
    centre: Floats
    size_px: float


Painter = Callable[[int, Placement, bool], tuple[Canvas, Box, Callable[[], Box] | None]]
"""Gives a view's scenery and the target's box, and for a staged target a call that draws it on top."""


def _pick(rng: Generator, options: list[T]) -> T:
    return options[rng.integers(len(options))]


def _pick_kind(rng: Generator, kinds: list[str], weights: dict[str, float]) -> str:
    chances = np.cumsum([weights[kind] for kind in kinds])
    return kinds[int(np.searchsorted(chances, rng.random() * chances[-1]))]


@dataclass
class Sampler:
    corpus: Corpus
    settings: SampleSettings
    network: NetworkSettings

    def __post_init__(self) -> None:
        self._kin: dict[str, list[Sprite]] = defaultdict(list)
        for sprite in self.corpus.sprites:
            self._kin[sprite.category].append(sprite)
        self._coloured = [sprite for sprite in self.corpus.sprites if "visible" in sprite.planes]

    def sample(self, rng: Generator, sensors: tuple[Sensor, ...], search_px: int) -> list[View]:
        chances = self.settings
        heat = rng.uniform(110, 250) if rng.random() < 0.85 else rng.uniform(10, 110)
        margin = 1 + rng.exponential(0.5) * rng.uniform(0.6, 1.4, 2) * (rng.random() < chances.loose_box)
        if self.corpus.sprites and rng.random() < chances.staged:
            pool = self._coloured if "visible" in sensors or rng.random() < 0.4 else []
            sprite = _pick(rng, pool or self.corpus.sprites)
            paint, category = self._staged(rng, sprite, sensors, heat, margin), sprite.category
        else:
            sprite, track = None, self._track(rng, sensors)
            paint, category = self._filmed(rng, track, sensors, margin), track.category or "person"
        extras = self._look_alikes(rng, sprite, category, sensors, heat)
        blinded = _pick(rng, ["visible", "visible", "thermal"]) if len(sensors) > 1 else None
        blind_from = _pick(rng, [FIRST, FIRST, RECENT, TEST]) if rng.random() < chances.blinded else TEST + 1
        cameras = {sensor: looks.camera(rng, sensor, blinded=False) for sensor in sensors}
        misalignment = rng.normal(0, chances.misalignment * self.network.target_px, 2)

        views = []
        for index in FIRST, RECENT, TEST:
            absent = index == TEST and rng.random() < chances.absent
            place = self._place(rng, index, search_px)
            canvas, box, draw_target = paint(index, place, absent)
            occluded = rng.random() < chances.occluded * (0.2, 0.5, 1)[index]
            shift = rng.integers(place.side_px, size=2)
            texture = {s: np.roll(image, shift, (0, 1)) for s, image in canvas.items()} if occluded else {}
            box, cover = self._populate(rng, canvas, box, draw_target, extras, place.size_px / margin.mean(), index)
            if occluded:
                before = {sensor: image.copy() for sensor, image in canvas.items()}
                cover += occlude(rng, canvas, texture, box)
                if index != TEST and cover > 0.5:
                    canvas = before
            if blinded and index == blind_from:
                cameras[blinded] = looks.camera(rng, blinded, blinded=True)
            if len(sensors) > 1:
                centre = (place.side_px - 1) / 2 + misalignment + rng.normal(0, 0.7, 2)
                canvas["thermal"] = cv2.getRectSubPix(canvas["thermal"], (place.side_px,) * 2, tuple(centre))
            if index == RECENT:  # the tracker believes that its estimate is right
                size = np.multiply(box[2:], self.network.target_px / box.size)
                box = Box.around(place.side_px / 2, place.side_px / 2, *size * np.exp(rng.normal(0, 0.1) * np.array([1, -1])))
            crops = {sensor: cameras[sensor](image) for sensor, image in canvas.items()}
            views.append(View(crops, box, not absent and cover < HIDDEN_COVER))
        return views

    def _place(self, rng: Generator, index: int, search_px: int) -> Placement:
        target_px, memory_px = self.network.target_px, self.network.memory_px
        if index == FIRST:
            return Placement(memory_px, np.full(2, memory_px / 2), target_px)
        if index == RECENT:
            error = 0.6 if rng.random() < self.settings.drifted else 0.06
            centre = memory_px / 2 + rng.normal(0, error * target_px, 2)
            return Placement(memory_px, centre, target_px * np.exp(rng.normal(0, 0.15)))
        reach = (search_px / 2 - 0.25 * target_px) * (1 if rng.random() < 0.6 else 0.5)
        size_px = target_px * np.exp(rng.normal(0, self.settings.scale_jitter))
        return Placement(search_px, search_px / 2 + rng.uniform(-reach, reach, 2), size_px)

    def _track(self, rng: Generator, sensors: tuple[Sensor, ...]) -> Track:
        kinds = list(self.corpus.tracks)
        if "visible" in sensors:
            kinds = [kind for kind in kinds if not kind.startswith("thermal")] or kinds
        scenes = self.corpus.tracks[_pick_kind(rng, kinds, self.settings.mix)]
        # The larger of two scenes, so that crowded ones count for more without swamping the rest.
        return _pick(rng, max(_pick(rng, scenes), _pick(rng, scenes), key=len))

    def _filmed(self, rng: Generator, track: Track, sensors: tuple[Sensor, ...], margin: Floats) -> Painter:
        count = len(track.boxes)
        test = rng.integers(count)
        gaps = abs(track.frame_numbers - track.frame_numbers[test])
        first = rng.choice(np.flatnonzero(gaps <= self.settings.max_gap_frames))
        recent = first if rng.random() < 0.2 else rng.choice(np.flatnonzero(gaps <= rng.choice([8, 30])))
        conversions = _conversions(rng, track.pictures[0](), sensors)
        mirror, stretch = rng.choice([-1, 1]), np.exp(rng.normal(0, 0.1))
        change = 1.0 if count == 1 else 0.4  # a still has only this to tell its views apart

        def paint(index: int, place: Placement, absent: bool) -> tuple[Canvas, Box, None]:
            moment = (first, recent, test)[index]
            truth = Box(*track.boxes[moment])
            amount = change * (1, 0.4, 0.4)[index]
            squeeze = stretch * np.exp(rng.normal(0, 0.09 * amount))
            size = np.multiply(truth[2:], margin)
            scale = place.size_px / np.sqrt(size.prod()) * np.array([squeeze, 1 / squeeze])
            box = Box.around(*place.centre, *size * scale)
            centre = place.centre
            if absent:  # look just far enough away that the target is out of the crop
                axis = rng.integers(2)
                centre = centre.copy()
                centre[axis] = place.side_px / 2 + rng.choice([-1, 1]) * (place.side_px + box[2 + axis]) * 0.55
            scale[0] *= -mirror if index == FIRST and rng.random() < 0.25 * change else mirror
            turn = rng.normal(0, 0.1 * amount)
            cos, sin = np.cos(turn), np.sin(turn)
            middle = truth.centre + np.array([[cos, -sin], [sin, cos]]) @ ((place.side_px / 2 - centre) / scale)
            region = Box.around(*middle, *place.side_px / scale)
            return _shoot(track.pictures[moment](), conversions, region, place.side_px, turn), box, None

        return paint

    def _staged(
        self, rng: Generator, sprite: Sprite, sensors: tuple[Sensor, ...], heat: float, margin: Floats
    ) -> Painter:
        kinds = list(self.corpus.backdrops)
        if "visible" in sensors:
            kinds = [kind for kind in kinds if not kind.startswith("thermal")] or kinds
        backdrop = _pick(rng, self.corpus.backdrops[_pick_kind(rng, kinds, self.settings.backdrop_mix)])()
        extent = np.array(next(iter(backdrop.values())).shape[1::-1])
        conversions = _conversions(rng, backdrop, sensors)
        zoom = np.exp(rng.uniform(-0.3, 1.1))
        actor = Actor.cast(rng, sprite, sensors, heat)
        if len(sensors) > 1 and rng.random() < self.settings.camouflaged:
            actor = replace(actor, opacity=actor.opacity | {_pick(rng, list(sensors)): rng.uniform(0, 0.4)})
        poses = [Pose.upright(rng).moved(rng, 0.3)]
        poses.append(poses[0].moved(rng, rng.uniform(0.2, 1)))
        poses.append(poses[1].moved(rng, 0.4))
        if rng.random() < 0.2:
            poses[RECENT] = poses[FIRST]
        spot = rng.uniform(0.1, 0.9, 2) * extent

        def paint(index: int, place: Placement, absent: bool) -> tuple[Canvas, Box, Callable[[], Box] | None]:
            walked = rng.normal(0, (40, 12, 0)[index], 2) + place.side_px / 2 - place.centre
            region = Box.around(*spot + walked / zoom, place.side_px / zoom, place.side_px / zoom)
            canvas = _shoot(backdrop, conversions, region, place.side_px, 0.0)
            size_px = place.size_px / np.sqrt(margin.prod())

            def draw() -> Box:
                drawn = actor.draw(canvas, place.centre, size_px, poses[index])
                return Box.around(*drawn.centre, *margin * drawn[2:])

            return canvas, Box.around(*place.centre, size_px, size_px), None if absent else draw

        return paint

    def _look_alikes(
        self, rng: Generator, twin: Sprite | None, category: str, sensors: tuple[Sensor, ...], heat: float
    ) -> list[Actor]:
        if not self.corpus.sprites or rng.random() > self.settings.look_alikes * (1 if twin else 0.5):
            return []
        kin = self._kin.get(category) or self.corpus.sprites
        return [
            Actor.cast(rng, _pick(rng, kin), sensors, heat + rng.normal(0, 25)) for _ in range(rng.integers(1, 4))
        ]

    def _populate(
        self,
        rng: Generator,
        canvas: Canvas,
        box: Box,
        draw_target: Callable[[], Box] | None,
        extras: list[Actor],
        size_px: float,
        index: int,
    ) -> tuple[Box, float]:
        """Draw look-alikes behind and before the target. Returns its box, and how much of it they cover."""
        shown = [extra for extra in extras if rng.random() < (0.3, 0.5, 0.95)[index]]
        behind = rng.integers(len(shown) + 1) if draw_target else 0
        cover = 0.0
        for order, extra in enumerate([*shown[:behind], None, *shown[behind:]]):
            if extra is None:
                box = draw_target() if draw_target else box
                continue
            angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(0.35 if index == TEST else 0.6, 1.7) * size_px
            centre = box.centre + distance * np.array([np.cos(angle), np.sin(angle)])
            drawn = extra.draw(canvas, centre, size_px * np.exp(rng.normal(0, 0.15)), Pose.upright(rng))
            cover += float(overlap(drawn, box)) * (order > behind)
        return box, cover


Conversions = dict[Sensor, tuple[Sensor, looks.Filter]]


def _conversions(rng: Generator, frames: Frames, sensors: tuple[Sensor, ...]) -> Conversions:
    return {sensor: looks.as_sensor(rng, frames, sensor) for sensor in sensors}


def _shoot(frames: Frames, conversions: Conversions, region: Box, side_px: int, turn_rad: float) -> Canvas:
    height, width = next(iter(frames.values())).shape[:2]
    crops = {}
    for source in {source for source, _ in conversions.values()}:
        frame = frames[source]
        crops[source] = crop(frame, region.scaled(frame.shape[1] / width, frame.shape[0] / height), side_px, turn_rad)
    return {sensor: convert(crops[source]) for sensor, (source, convert) in conversions.items()}
