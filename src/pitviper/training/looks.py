"""How a picture appears to each sensor: derived thermal, recolouring, and a camera's flaws.

Each function draws its random choices once and returns a filter, so that a sample's crops look alike.
"""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.media.frames import Frames, Image, Sensor, to_grey, to_rgb

Filter = Callable[[Image], Image]
LEVELS = np.arange(256, dtype=np.float32)
NOISE_SIDE_PX = 512


def _curve(levels: Image) -> Filter:
    table = levels.clip(0, 255).astype(np.uint8)
    return lambda image: cv2.LUT(image, table)


def derive_thermal(rng: Generator) -> Filter:
    """Plausible heat from colour: the edges stay, but which side is brighter is a matter of chance."""
    mix = rng.dirichlet(np.ones(3))[None] + rng.normal(0, 0.15, (1, 3))
    knots = (
        rng.uniform(0, 255, 4)
        if rng.random() < 0.4
        else np.sort(rng.uniform(0, 255, 4))[:: rng.choice([-1, 1])]
    )
    knots = knots.mean() + (knots - knots.mean()) * max(1, 90 / (np.ptp(knots) + 1))
    curve = _curve(np.interp(LEVELS, np.linspace(0, 255, 4), knots))
    return lambda image: curve(cv2.transform(image, mix / mix.sum()))


def as_sensor(rng: Generator, planes: Frames, sensor: Sensor) -> tuple[Sensor, Filter]:
    """Which of `planes` stands in for `sensor`, and how to convert it."""
    if sensor in planes:
        return sensor, lambda image: image
    return ("visible", derive_thermal(rng)) if sensor == "thermal" else ("thermal", to_rgb)


def recolour(rng: Generator) -> Filter:
    """Other clothes or paint."""
    matrix = np.eye(3)[rng.permutation(3)] * rng.uniform(0.5, 1.3) + rng.normal(0, 0.08, (3, 3))
    affine = np.column_stack([matrix, rng.uniform(-25, 45) + rng.normal(0, 12, 3)])
    return lambda image: cv2.transform(image, affine)


def warm(rng: Generator, heat: Image, mean: float) -> Image:
    """Shift an object to a mean temperature, with a random share of its texture."""
    centre = heat[heat.shape[0] // 4 : -heat.shape[0] // 4, heat.shape[1] // 4 : -heat.shape[1] // 4].mean()
    return _curve(mean + (LEVELS - centre) * rng.uniform(0.2, 0.9))(heat)


def bolder(rng: Generator, scenery: Image) -> Filter:
    """Raise the contrast of scenery until it competes with a target's."""
    gain = np.clip(rng.uniform(25, 60) / (scenery.std() + 1), 1, 4)
    return _curve(rng.uniform(80, 150) + (LEVELS - scenery.mean()) * gain)


@cache
def _noise(grain_px: int) -> Image:
    """Unit noise in sixteenths, three channels of it."""
    cells = np.random.default_rng(grain_px).standard_normal((NOISE_SIDE_PX // grain_px,) * 2 + (3,))
    return np.asarray(cv2.resize(cells * 16, (NOISE_SIDE_PX,) * 2, interpolation=cv2.INTER_CUBIC), np.int16)


def exposure(rng: Generator) -> Filter:
    """The one change of look that the RGB-T paper's recipe makes."""
    return lambda image: _curve(LEVELS * rng.uniform(0.8, 1.2))(image)


def camera(rng: Generator, sensor: Sensor, blinded: bool) -> Filter:
    """Blur, tone and noise. A blinded camera is dark or washed out, and shows little or nothing."""
    thermal = sensor == "thermal"
    blur_px = rng.uniform(0.5, 2.4 if thermal else 1.7) if rng.random() < (0.6 if thermal else 0.4) else 0.0
    gamma = np.exp(rng.normal(0, 0.25))
    gain, level = rng.uniform(0.35 if thermal else 0.6, 1.3), rng.uniform(105, 150)
    if blinded:
        gain, level = rng.choice([0, 1, 1]) * rng.uniform(0, 0.08), rng.choice([3, 8, 128, 250])
    if thermal and rng.random() < 0.12:
        gain = -gain  # black-hot
    noise, grain_px = rng.exponential(2.0), rng.choice([1, 2, 4])
    monochrome = not thermal and rng.random() < 0.08

    def film(image: Image) -> Image:
        if monochrome:
            image = to_rgb(to_grey(image))
        if blur_px:
            image = cv2.GaussianBlur(image, (0, 0), blur_px * rng.uniform(0.75, 1.25))
        if rng.random() < 0.08:
            image = cv2.blur(image, (int(rng.choice([3, 5, 9])), int(rng.choice([1, 3]))))  # motion
        shaped = 255 * (LEVELS / 255) ** (gamma * np.exp(rng.normal(0, 0.12)))
        image = _curve(level + (shaped - 128) * gain * np.exp(rng.normal(0, 0.12)))(image)
        side = len(image)
        top, left = rng.integers(NOISE_SIDE_PX - side, size=2)
        grain = _noise(grain_px)[top : top + side, left : left + side]
        return cv2.addWeighted(image, 1, grain[..., 0] if thermal else grain, noise / 16, 0, dtype=cv2.CV_8U)

    return film
