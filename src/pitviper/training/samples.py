"""Training samples: the first, recent and test crops of one target, with all that makes tracking hard."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.box import Box, Floats, overlap
from pitviper.media.frames import SENSORS, Sensor
from pitviper.networks.settings import NetworkSettings
from pitviper.training import looks
from pitviper.training.actors import Actor, Canvas, Pose, occlude
from pitviper.training.corpus import Corpus
from pitviper.training.scenes import FIRST, RECENT, TEST, FilmedScene, Placement, Scene, StagedScene
from pitviper.training.settings import MISJUDGED_JITTER, Kind, SampleSettings
from pitviper.training.sprites import Sprite

T = TypeVar("T")
HIDDEN_COVER = 0.85  # a target more covered than this counts as absent
MAX_REMEMBERED_COVER = 0.65
SLIP, LOOSE_SLIP = 0.06, 0.13
REAL_HEAT = 0.4  # the share of staged targets that are chosen from those that a thermal camera saw


class Shot(NamedTuple):
    crops: Canvas
    box: Box  # in crop pixels
    present: bool


class Sampler:
    def __init__(self, corpus: Corpus, settings: SampleSettings, network: NetworkSettings) -> None:
        self._corpus, self._settings, self._network = corpus, settings, network
        self._kin: dict[str, list[Sprite]] = defaultdict(list)
        for sprite in corpus.sprites:
            self._kin[sprite.category].append(sprite)
        self._filmed_by = {
            sensors: [sprite for sprite in corpus.sprites if sprite.planes.keys() >= set(sensors)]
            for sensors in [("thermal",), ("visible",), SENSORS]
        }

    def sample(
        self,
        rng: Generator,
        sensors: tuple[Sensor, ...],
        search_px: int,
        views: Sequence[int] = (FIRST, RECENT, TEST),
    ) -> list[Shot]:
        settings = self._settings
        looseness = rng.exponential(0.5) * (rng.random() < settings.loose_box)
        scene, look_alikes = self._cast(rng, sensors, looseness)
        # A hand's error, as a share of the box. Loose boxes are mostly around tiny targets, where it is more.
        share, slip = (2 * settings.sloppy, LOOSE_SLIP) if looseness else (settings.sloppy, SLIP)
        slip *= rng.random() < share
        cameras = {
            sensor: looks.exposure(rng) if settings.as_filmed else looks.camera(rng, sensor, blinded=False)
            for sensor in sensors
        }
        paired = len(sensors) > 1
        blind_from = _pick(rng, [FIRST, *views]) if paired and rng.random() < settings.blinded else None
        misalignment = rng.normal(0, settings.misalignment * self._network.target_px, 2)
        shots = []
        for view in views:
            place = self._place(rng, view, search_px, slip)
            canvas, box, cover = self._paint(rng, scene, look_alikes, place)
            if view == blind_from:
                blinded = _pick(rng, [sensors[0], *sensors])  # the visible one, more often
                cameras[blinded] = looks.camera(rng, blinded, blinded=True)
            if paired and settings.misalignment:
                centre = (place.side_px - 1) / 2 + misalignment + rng.normal(0, 0.7, 2)
                canvas["thermal"] = cv2.getRectSubPix(canvas["thermal"], (place.side_px,) * 2, tuple(centre))
            # The tracker believes that the boxes of its memories are right.
            if squeeze := (slip, 0 if settings.as_filmed else 0.1, 0)[view]:
                sides = np.multiply(box[2:], self._network.target_px / box.size)
                box = Box.around(
                    place.side_px / 2,
                    place.side_px / 2,
                    *sides * np.exp(rng.normal(0, squeeze) * np.array([1, -1])),
                )
            crops = {sensor: cameras[sensor](image) for sensor, image in canvas.items()}
            shots.append(Shot(crops, box, not place.absent and cover < HIDDEN_COVER))
        return shots

    def _cast(
        self, rng: Generator, sensors: tuple[Sensor, ...], looseness: float
    ) -> tuple[Scene, list[Actor]]:
        """A scene with its target, and the look-alikes that wander through it."""
        corpus, settings = self._corpus.part(rng), self._settings
        heat = rng.uniform(110, 250) if rng.random() < 0.85 else rng.uniform(10, 110)
        scene: Scene
        if self._corpus.sprites and rng.random() < settings.staged:
            sprites, look = self._poses(rng, sensors), rng.integers(2**63)
            actors = [Actor.cast(np.random.default_rng(look), each, sensors, heat) for each in sprites]
            kin, aspect, crowded = self._kin[sprites[0].category], sprites[0].aspect, settings.look_alikes
            if sensors == ("thermal",) and sprites[0] is sprites[-1] and rng.random() < settings.transformed:
                actors[FIRST], crowded = Actor.cast(rng, _pick(rng, kin), sensors, heat), 0
            backdrop = _pick(
                rng, corpus.backdrops[_pick_kind(rng, corpus.backdrops, settings.backdrop_mix, sensors)]
            )
            scene = StagedScene(rng, backdrop(), actors, _margin(rng, looseness, aspect), settings)
        else:
            scenes = corpus.tracks[_pick_kind(rng, corpus.tracks, settings.mix, sensors)]
            # The larger of two scenes, so that crowded ones count for more without swamping the rest.
            track = _pick(rng, max(_pick(rng, scenes), _pick(rng, scenes), key=len))
            kin = self._kin.get(track.category or "person") or self._corpus.sprites
            aspect, crowded = track.boxes[0, 2] / track.boxes[0, 3], settings.look_alikes / 2
            scene = FilmedScene(rng, track, sensors, _margin(rng, looseness, aspect), settings)
        count = rng.integers(1, 4) if kin and rng.random() < crowded else 0
        return scene, [
            Actor.cast(rng, _of_like_shape(rng, kin, aspect), sensors, heat + rng.normal(0, 25))
            for _ in range(count)
        ]

    def _poses(self, rng: Generator, sensors: tuple[Sensor, ...]) -> list[Sprite]:
        """One object, as it is in the first, recent and test frames."""
        if self._corpus.posed and rng.random() < self._settings.posed:
            poses = _pick(rng, self._corpus.posed)
            now = int(rng.integers(len(poses)))
            return [_pick(rng, poses), _pick(rng, poses[max(now - 2, 0) : now + 3]), poses[now]]
        real_heat = self._filmed_by[sensors] if rng.random() < REAL_HEAT else []
        return [_pick(rng, real_heat or self._filmed_by["visible",] or self._corpus.sprites)] * 3

    def _place(self, rng: Generator, view: int, search_px: int, slip: float) -> Placement:
        target_px, memory_px = self._network.target_px, self._network.memory_px
        if view != TEST:
            error, misfit = 0.7 * slip, slip  # deviations of the centre in sizes, and of the log of the size
            if view == RECENT and not self._settings.as_filmed:
                drifted = rng.random() < self._settings.drifted
                error, misfit = _pick(rng, [(0.7, 0.15), (0.3, 0.4)]) if drifted else (0.06, 0.15)
            centre = memory_px / 2 + rng.normal(0, error * target_px, 2)
            return Placement(view, memory_px, centre, target_px * np.exp(rng.normal(0, misfit)))
        reach = (search_px / 2 - 0.25 * target_px) * (
            1 if rng.random() < 1 - self._settings.near_centre else 0.5
        )
        centre = search_px / 2 + rng.uniform(-reach, reach, 2)
        misjudged = rng.random() < self._settings.misjudged
        size_px = target_px * np.exp(
            rng.normal(0, MISJUDGED_JITTER if misjudged else self._settings.scale_jitter)
        )
        return Placement(view, search_px, centre, size_px, rng.random() < self._settings.absent)

    def _paint(
        self, rng: Generator, scene: Scene, look_alikes: list[Actor], place: Placement
    ) -> tuple[Canvas, Box, float]:
        """Scenery, look-alikes, target and occluder. Also returns how much of the target is covered."""
        canvas, staged = scene.scenery(place), isinstance(scene, StagedScene)
        # Scenery that hides a staged target stays where it is when the target walks on, as a real bush does.
        shift = np.zeros(2, int) if staged and rng.random() < 0.7 else rng.integers(place.side_px, size=2)
        occluded = rng.random() < self._settings.occluded * (0.8 if staged else 0.2, 0.5, 1)[place.view]
        cover_with = {s: np.roll(image, shift, (0, 1)) for s, image in canvas.items()} if occluded else None

        def draw_beside(actor: Actor) -> Box:
            angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(0.35 if place.view == TEST else 0.6, 1.7)
            centre = place.centre + distance * place.size_px * np.array([np.cos(angle), np.sin(angle)])
            return actor.draw(
                canvas, centre, place.size_px * np.exp(rng.normal(-0.08, 0.18)), Pose.upright(rng)
            )

        shown = [actor for actor in look_alikes if rng.random() < (0.3, 0.5, 0.95)[place.view]]
        behind = rng.integers(len(shown) + 1) if staged else 0
        for actor in shown[:behind]:
            draw_beside(actor)
        box = scene.target(canvas, place)
        cover = sum(float(overlap(draw_beside(actor), box)) for actor in shown[behind:])
        if cover_with:
            cover += occlude(
                rng, canvas, cover_with, box, 1.0 if place.view == TEST else MAX_REMEMBERED_COVER
            )
        return canvas, box, cover


def _pick(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def _margin(rng: Generator, looseness: float, aspect: float) -> Floats:
    """The box's sides over the object's, with a gap that is about as wide all round."""
    return 1 + looseness * rng.uniform(0.8, 1.2, 2) * np.sqrt([1 / aspect, aspect])


def _of_like_shape(rng: Generator, kin: Sequence[Sprite], aspect: float) -> Sprite:
    return min((_pick(rng, kin) for _ in range(4)), key=lambda sprite: abs(np.log(sprite.aspect / aspect)))


def _pick_kind(
    rng: Generator, kinds: Iterable[Kind], weights: dict[Kind, float], sensors: tuple[Sensor, ...]
) -> Kind:
    """Heat can be derived from colour but not colour from heat, so visible samples avoid thermal footage."""
    usable = [k for k in kinds if "visible" not in sensors or not k.startswith("thermal")] or list(kinds)
    chances = np.cumsum([weights[kind] for kind in usable])
    return usable[int(np.searchsorted(chances, rng.random() * chances[-1]))]
