"""Things drawn onto a crop: cut-out objects and occluders."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.box import Box, Floats
from pitviper.media.crop import rotation
from pitviper.media.frames import Frames, Image, Sensor
from pitviper.training import looks
from pitviper.training.sprites import PADDING, SIDE_PX, Sprite

Canvas = dict[Sensor, Image]
_AXIS = np.linspace(-1, 1, 5)
_MESH = np.stack(np.meshgrid(_AXIS, _AXIS), -1)
STAGE = 1.5  # the side of the patch that an object is drawn in, over the object's: room to bend and turn


@dataclass(frozen=True)
class Pose:
    bend: Floats  # (5, 5, 2) displacements, in half sides
    turn_rad: float
    log_stretch: float
    mirrored: bool

    @classmethod
    def upright(cls, rng: Generator) -> "Pose":
        return cls(np.zeros_like(_MESH), 0.0, 0.0, rng.random() < 0.5)

    def moved(self, rng: Generator, amount: float) -> "Pose":
        return Pose(
            self.bend + rng.normal(0, 0.11 * amount, _MESH.shape),
            self.turn_rad + np.clip(rng.laplace(0, 0.13 * amount), -0.7, 0.7),
            self.log_stretch + rng.normal(0, 0.22 * amount),
            self.mirrored ^ (rng.random() < 0.3 * amount**2),
        )


@dataclass(frozen=True)
class Actor:
    """A sprite dressed for one scene."""

    sprite: Sprite
    opacity: dict[Sensor, float]

    @classmethod
    def cast(cls, rng: Generator, sprite: Sprite, sensors: tuple[Sensor, ...], heat: float) -> "Actor":
        planes: Canvas = {}
        for sensor in sensors:
            source, convert = looks.as_sensor(rng, sprite.planes, sensor)
            plane = convert(sprite.planes[source])
            if sensor == "thermal":
                planes[sensor] = looks.warm(rng, plane, heat)
            else:
                planes[sensor] = looks.recolour(rng)(plane) if rng.random() < 0.6 else plane
        return cls(replace(sprite, planes=planes), dict.fromkeys(sensors, 1.0))

    def draw(self, canvas: Canvas, centre: Floats, size_px: float, pose: Pose) -> Box:
        """Paint the actor, and return its extent."""
        stretch = np.sqrt(self.sprite.aspect * np.exp(pose.log_stretch))
        half = np.array([stretch, 1 / stretch]) * size_px / 2
        reach = half * STAGE + abs(pose.turn_rad) * half[::-1] * 0.6
        width, height = (int(side) for side in np.maximum(2 * reach, 5))
        # Resizing puts a mesh's outer nodes a tenth of the way in from the edge.
        places = (_MESH * reach * 0.8) @ rotation(-pose.turn_rad) / half + pose.bend
        places[..., 0] *= -1 if pose.mirrored else 1
        mesh = ((places / PADDING + 1) * SIDE_PX / 2 - 0.5).astype(np.float32)
        lookup = cv2.resize(mesh, (width, height))

        def bent(plane: Image) -> Image:
            return cv2.remap(plane, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

        alpha = bent(self.sprite.alpha)
        left, top = round(centre[0] - width / 2), round(centre[1] - height / 2)
        for sensor, image in canvas.items():
            blend(image, bent(self.sprite.planes[sensor]), alpha * self.opacity[sensor], left, top)
        x, y, w, h = cv2.boundingRect((alpha > 0.35).view(np.uint8))
        return Box(left + x, top + y, w, h) if w * h > 3 else Box.around(*centre, *2 * half)


def blend(image: Image, patch: Image, alpha: Image, left: int, top: int) -> None:
    under = image[max(top, 0) : max(top + len(alpha), 0), max(left, 0) : max(left + alpha.shape[1], 0)]
    if under.size:
        y, x = max(-top, 0), max(-left, 0)
        shown = np.s_[y : y + under.shape[0], x : x + under.shape[1]]
        under[:] = cv2.blendLinear(patch[shown], under, alpha[shown], 1 - alpha[shown])


MASK_PX = 64


@cache
def _occluder_mask(seed: int) -> Image:
    """Foliage, poles or a solid lump."""
    rng = np.random.default_rng(seed)

    def clouds(cells: int) -> Image:
        return cv2.resize(rng.standard_normal((cells, cells)), (MASK_PX,) * 2, interpolation=cv2.INTER_CUBIC)

    x, y = np.meshgrid(*[np.linspace(-1, 1, MASK_PX)] * 2)
    lump = np.clip((0.8 + 0.1 * clouds(6) - np.hypot(x, y)) * 12, 0, 1)
    if seed % 4 < 2:
        mask = lump * np.clip(
            (clouds(int(rng.integers(14, 36))) + 0.5 * clouds(6) + rng.uniform(-0.4, 0.7)) * 2, 0, 1
        )
    elif seed % 4 == 2:
        angle = rng.normal(0, 0.25) + rng.choice([0, 0, np.pi / 2])
        across = x * np.cos(angle) + y * np.sin(angle)
        if rng.random() < 0.4:
            across = (across * 2 + 0.5) % 1 - 0.5
        mask = np.clip((rng.uniform(0.05, 0.2) - abs(across)) * 30, 0, 1)
    else:
        mask = lump
    return np.asarray(mask, np.float32)


def occlude(rng: Generator, canvas: Canvas, texture: Frames, target: Box, most: float) -> float:
    """Show `texture` through a mask near the target, unless that covers more than `most` of it.

    Returns the share that is covered.
    """
    side = len(next(iter(canvas.values())))
    span = int(min(target.size * rng.uniform(1.2, 3), side))
    left, top = (np.array(target.centre) + rng.normal(0, 0.45, 2) * target[2:] - span / 2).astype(int)
    mask = np.zeros((side, side), np.float32)
    shape = cv2.resize(_occluder_mask(int(rng.integers(512))), (span, span))
    blend(mask, np.ones_like(shape), shape, left, top)
    x, y, w, h = (round(value) for value in target)
    cover = min(1.0, float(mask[max(y, 0) : y + h, max(x, 0) : x + w].sum()) / (target.w * target.h))
    if cover > most:
        return 0.0
    for sensor, image in canvas.items():
        blend(image, texture[sensor], mask, 0, 0)
    return cover
