"""A generated visible and thermal scene: a walker passes another and a tree while night falls."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.box import Box
from pitviper.media.frames import Frames, Image

WIDTH, HEIGHT, FPS = 640, 512, 30
HORIZON_Y, PAN_PX = 210, 120
Paint = tuple[int, int, int, int]  # red, green, blue, heat


class Outfit(NamedTuple):
    coat: Paint
    trousers: Paint
    skin: Paint = (225, 180, 150, 245)


TARGET = Outfit((205, 55, 45, 185), (45, 50, 90, 215))
PASSER_BY = Outfit((60, 110, 190, 215), (70, 65, 60, 160))


def walking_scene(length: int = 240, seed: int = 0) -> Iterator[tuple[Frames, Box]]:
    """Each moment's frames, and the walker's true box."""
    rng = np.random.default_rng(seed)
    scenery = _scenery(rng)
    for number in range(length):
        done = number / 240
        pan = round(PAN_PX * min(done, 1))
        world = scenery[:, pan : pan + WIDTH].copy()
        _person(world, 640 - 430 * done - pan, 348, 78, number * 0.27 + 1, PASSER_BY)
        box = _person(world, 90 + 520 * done - pan, 362 + 30 * done, 84 + 22 * done, number * 0.3, TARGET)
        _tree(world, 250 - pan, 450, 270, np.random.default_rng(seed))
        daylight = float(np.interp(done, [0.55, 0.75], [1, 0.04]))
        visible = cv2.GaussianBlur(world[..., :3], (0, 0), 0.6)
        thermal = cv2.GaussianBlur(world[..., 3], (0, 0), 1.3)
        noise = rng.integers(0, 6, (HEIGHT, WIDTH, 3), np.uint8)
        yield (
            {
                "visible": cv2.addWeighted(visible, daylight, noise, 1, 0),
                "thermal": cv2.add(thermal, noise[..., 0]),
            },
            box,
        )


def _scenery(rng: np.random.Generator) -> Image:
    width = WIDTH + PAN_PX
    rows = [0, HORIZON_Y, HORIZON_Y + 1, 325, 330, 410, 415, HEIGHT]
    sky, haze, grass, path = (110, 160, 220, 15), (215, 220, 225, 45), (95, 135, 70, 80), (170, 160, 145, 110)
    bands = np.array([sky, haze, grass, grass, path, path, grass, grass])
    column = np.stack([np.interp(np.arange(HEIGHT), rows, channel) for channel in bands.T], -1)
    grain = sum(cv2.resize(rng.normal(0, 5, (cells, cells)), (width, HEIGHT)) for cells in (12, 60, 220))
    on_ground = np.where(np.arange(HEIGHT) > HORIZON_Y, 1, 0.2)[:, None]
    world: Image = (column[:, None] + (grain * on_ground)[..., None]).clip(0, 255).astype(np.uint8)
    for left in range(10, width, 125):
        top, shade = HORIZON_Y - int(rng.integers(45, 110)), int(rng.integers(120, 190))
        cv2.rectangle(
            world, (left, top), (left + 84, HORIZON_Y + 8), (shade, shade - 15, shade - 30, shade - 60), -1
        )
        for x, y in np.ndindex(3, (HORIZON_Y - top) // 26):
            corner = left + 10 + 25 * x, top + 9 + 26 * y
            cv2.rectangle(
                world, corner, (corner[0] + 13, corner[1] + 13), (60, 75, 95, int(rng.integers(70, 170))), -1
            )
    for x in rng.integers(width, size=6):
        _tree(world, int(x), int(rng.integers(250, 300)), int(rng.integers(70, 110)), rng)
    return world


def _tree(world: Image, x: int, foot_y: int, height: int, rng: np.random.Generator) -> None:
    cv2.line(world, (x, foot_y), (x, foot_y - height * 2 // 3), (85, 62, 45, 95), height // 16, cv2.LINE_AA)
    for dx, dy, shade in rng.normal(0, 1, (40, 3)).clip(-2, 2):
        centre = round(x + dx * height / 9), round(foot_y - height * 0.8 + dy * height / 12)
        cv2.circle(world, centre, height // 12, (50, 100 + 12 * shade, 50, 68 + 6 * shade), -1, cv2.LINE_AA)


def _person(world: Image, x: float, foot_y: float, height: float, phase: float, outfit: Outfit) -> Box:
    def limb(start: tuple[float, float], end: tuple[float, float], thickness: float, paint: Paint) -> None:
        ends = [
            (round((x + dx * height) * 16), round((foot_y - up * height) * 16)) for dx, up in (start, end)
        ]
        cv2.line(world, ends[0], ends[1], paint, round(thickness * height), cv2.LINE_AA, 4)

    for swing in np.sin(phase) * np.array([1, -1]):
        limb((0, 0.5), (0.14 * swing, 0.05), 0.1, outfit.trousers)
        limb((0, 0.76), (-0.15 * swing, 0.48), 0.07, outfit.coat)
    limb((0, 0.73), (0, 0.53), 0.2, outfit.coat)
    limb((0, 0.93), (0, 0.91), 0.14, outfit.skin)
    return Box.around(x, foot_y - height / 2, 0.34 * height, height)
