"""Where a sample's pictures come from: a filmed target, or a cut-out staged in other scenery."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.box import Box, Floats
from pitviper.media.crop import crop, rotation
from pitviper.media.frames import Frames, Sensor, size_of
from pitviper.training import looks
from pitviper.training.actors import Actor, Canvas, Pose, blend
from pitviper.training.corpus import Track
from pitviper.training.settings import SampleSettings

FIRST, RECENT, TEST = range(3)
SPOTS_TRIED, GLANCE_PX = 4, 64  # in looking for clutter


class Placement(NamedTuple):
    """Where the target goes in one of a sample's crops."""

    view: int  # FIRST, RECENT or TEST
    side_px: int
    centre: Floats
    size_px: float
    absent: bool = False


class Scene(Protocol):
    def scenery(self, place: Placement) -> Canvas: ...

    def target(self, canvas: Canvas, place: Placement) -> Box:
        """Draw the target if the scenery lacks it, and return its box."""


class _Lens:
    """Crops a picture for each of a sample's sensors, deriving those that it lacks."""

    def __init__(self, rng: Generator, frames: Frames, sensors: tuple[Sensor, ...]) -> None:
        self._conversions = {sensor: looks.as_sensor(rng, frames, sensor) for sensor in sensors}

    def shoot(self, frames: Frames, region: Box, side_px: int, turn_rad: float = 0.0) -> Canvas:
        height, width = next(iter(frames.values())).shape[:2]
        crops = {}
        for source in {source for source, _ in self._conversions.values()}:
            own = region.scaled(frames[source].shape[1] / width, frames[source].shape[0] / height)
            crops[source] = crop(frames[source], own, side_px, turn_rad)
        return {sensor: convert(crops[source]) for sensor, (source, convert) in self._conversions.items()}


class FilmedScene:
    def __init__(
        self,
        rng: Generator,
        track: Track,
        sensors: tuple[Sensor, ...],
        margin: Floats,
        settings: SampleSettings,
    ) -> None:
        self._rng, self._track, self._margin = rng, track, margin
        test = rng.integers(len(track.boxes))
        gaps = abs(track.frame_numbers - track.frame_numbers[test])
        first = rng.choice(np.flatnonzero(gaps <= settings.max_gap_frames))
        reaches = [settings.max_gap_frames] if settings.as_filmed else [8, 30]
        recent = first if rng.random() < 0.2 else rng.choice(np.flatnonzero(gaps <= rng.choice(reaches)))
        self._moments = first, recent, test
        self._lens = _Lens(rng, track.pictures[0](), sensors)
        bending = 0.0 if settings.as_filmed else 1.0
        self._mirror, self._stretch = rng.choice([-1, 1]), np.exp(rng.normal(0, 0.1 * bending))
        still = len(track.boxes) == 1
        self._warping = bending * (1.0 if still else 0.4)  # a still has only this to tell its views apart
        self._walk = rng.normal(0, 1.2, 2) if still and rng.random() < settings.moved_surroundings else None

    def scenery(self, place: Placement) -> Canvas:
        rng, moment = self._rng, self._moments[place.view]
        truth, frames = Box(*self._track.boxes[moment]), self._track.pictures[moment]()
        amount = self._warping * (1, 0.4, 0.4)[place.view]
        squeeze, sides = self._stretch * np.exp(rng.normal(0, 0.09 * amount)), truth[2:] * self._margin
        zoom = place.size_px / np.sqrt(sides.prod()) * np.array([squeeze, 1 / squeeze])
        self._box = Box.around(*place.centre, *sides * zoom)
        to_middle = place.side_px / 2 - place.centre
        if place.absent:  # look just far enough away that the target is out of the crop
            axis = rng.integers(2)
            to_middle[axis] = rng.choice([-1, 1]) * (place.side_px + self._box[2 + axis]) * 0.55
        zoom[0] *= self._mirror * (-1 if place.view == FIRST and rng.random() < 0.25 * self._warping else 1)
        turn = rng.normal(0, 0.1 * amount)

        def shoot(offset_px: Floats) -> Canvas:
            middle = truth.centre + rotation(turn) @ (offset_px / zoom)
            return self._lens.shoot(frames, Box.around(*middle, *place.side_px / zoom), place.side_px, turn)

        canvas = shoot(to_middle)
        if self._walk is not None and place.view != TEST:
            # In a still the surroundings would give the target away, so remember it among others.
            inside = [(np.arange(place.side_px) + 0.5 - place.centre[i]) / self._box[2 + i] for i in (0, 1)]
            across, down = (np.clip((0.6 - abs(each)) * 8, 0, 1) for each in inside)
            outside = cv2.blur(1 - np.outer(down, across).astype(np.float32), (3, 3))
            for sensor, elsewhere in shoot(to_middle + self._walk * place.size_px).items():
                blend(canvas[sensor], elsewhere, outside, 0, 0)
        return canvas

    def target(self, canvas: Canvas, place: Placement) -> Box:
        return self._box


class StagedScene:
    def __init__(
        self,
        rng: Generator,
        backdrop: Frames,
        actors: Sequence[Actor],
        margin: Floats,
        settings: SampleSettings,
    ) -> None:
        """`actors` play the target in the first, recent and test frames."""
        self._rng, self._backdrop, self._margin = rng, backdrop, margin
        sensors = tuple(actors[0].opacity)
        self._lens = _Lens(rng, backdrop, sensors)
        self._zoom = np.exp(rng.uniform(-0.3, 1.1))
        cluttered = rng.random() < settings.cluttered
        spots = rng.uniform(0.1, 0.9, (SPOTS_TRIED, 2)) * size_of(next(iter(backdrop.values())))
        self._spot, self._tones = spots[0], {}
        if cluttered:
            self._zoom **= 0.6
            glances = [self._shoot(spot, GLANCE_PX) for spot in spots]
            busiest = np.argmax([cv2.Laplacian(each[sensors[0]], cv2.CV_32F).std() for each in glances])
            self._spot = spots[busiest]
            self._tones = {sensor: looks.bolder(rng, image) for sensor, image in glances[busiest].items()}
        opacity = actors[0].opacity
        if len(sensors) > 1 and rng.random() < settings.camouflaged:
            opacity = opacity | {sensors[rng.integers(2)]: rng.uniform(0, 0.4)}
        earlier, lately, now = (replace(actor, opacity=opacity) for actor in actors)
        first_pose = Pose.upright(rng).moved(rng, 0.3)
        recent_pose = first_pose.moved(rng, rng.uniform(0.2, 1.2))
        first = earlier, first_pose, rng.normal(0, 35, 2)  # the last is how far away it stood, in crop pixels
        recent = first if rng.random() < 0.3 else (lately, recent_pose, rng.normal(0, 12, 2))
        self._takes = first, recent, (now, recent_pose.moved(rng, 0.4), np.zeros(2))

    def scenery(self, place: Placement) -> Canvas:
        offset_px = self._takes[place.view][2] + place.side_px / 2 - place.centre
        canvas = self._shoot(self._spot + offset_px / self._zoom, place.side_px)
        return canvas | {sensor: tone(canvas[sensor]) for sensor, tone in self._tones.items()}

    def _shoot(self, centre: Floats, side_px: int) -> Canvas:
        side = side_px / self._zoom
        return self._lens.shoot(self._backdrop, Box.around(centre[0], centre[1], side, side), side_px)

    def target(self, canvas: Canvas, place: Placement) -> Box:
        actor, pose, _ = self._takes[place.view]
        drawn = actor.draw(
            {} if place.absent else canvas, place.centre, place.size_px / np.sqrt(self._margin.prod()), pose
        )
        return Box.around(*drawn.centre, *self._margin * drawn[2:])
