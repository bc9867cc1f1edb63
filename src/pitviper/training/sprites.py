"""Objects cut out of pictures, to be moved through other scenes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from pitviper.box import Box
from pitviper.datasets.coco import Thing
from pitviper.errors import InputError
from pitviper.media.crop import crop
from pitviper.media.frames import Frames, Image
from pitviper.media.sources import natural_order

CUT_OUTS = "cut-outs"  # a folder of CATEGORY/OBJECT/POSE.png
SIDE_PX = 56
PADDING = 1.25  # a sprite's side over its object's


@dataclass(frozen=True)
class Sprite:
    """An object squeezed into a square, with a margin."""

    planes: Frames
    alpha: Image  # float32 0..1
    aspect: float  # the object's true width over its height
    category: str


def cut_outlined(load: Callable[[], Frames], thing: Thing) -> Sprite | None:
    if thing.box.size < 18:
        return None
    frames = load()
    mask = np.zeros(next(iter(frames.values())).shape[:2], np.uint8)
    cv2.fillPoly(mask, [np.reshape(line, (-1, 2)).round().astype(np.int32) for line in thing.outlines], 255)
    alpha = cv2.GaussianBlur(_cut(mask, thing.box).astype(np.float32) / 255, (0, 0), 0.7)
    # Thin or scattered objects are mostly background.
    return _sprite(frames, thing.box, alpha**2, thing.category) if alpha.mean() > 0.2 else None


def find_cut_outs(root: Path) -> list[Path]:
    folders = [root] if root.resolve().name == CUT_OUTS else root.rglob(CUT_OUTS)
    files = (file for folder in folders for file in folder.glob("*/*/[!.]*"))
    return sorted((file for file in files if file.suffix.lower() == ".png"), key=natural_order)


def read_cut_out(file: Path, category: str) -> Sprite | None:
    """An object that is already cut out: a colour picture with a transparent background."""
    try:
        with PIL.Image.open(file) as picture:
            pixels = np.asarray(picture.convert("RGBA"))
    except (OSError, PIL.Image.DecompressionBombError):
        raise InputError(f"{file}: cannot be decoded as an image") from None
    pixels = np.pad(pixels, ((1, 1), (1, 1), (0, 0)))
    box = Box(*cv2.boundingRect((pixels[..., 3] > 127).view(np.uint8)))
    if not box.size:
        return None
    alpha = _cut(pixels[..., 3].astype(np.float32) / 255, box)
    return _sprite({"visible": np.ascontiguousarray(pixels[..., :3])}, box, alpha**2, category)


def cut_warm(load: Callable[[], Frames], box: Box, category: str) -> Sprite | None:
    """Cut out an object that is clearly warmer than all around it."""
    frames = load()
    if len({frame.shape[:2] for frame in frames.values()}) > 1:
        return None
    heat = _cut(frames["thermal"], box)
    rim = np.concatenate([heat[:3].ravel(), heat[-3:].ravel(), heat[:, :3].ravel(), heat[:, -3:].ravel()])
    (cold, cool), hot = np.percentile(rim, [50, 95]), np.percentile(heat[8:-8, 8:-8], 95)
    if hot - cool < max(20, 0.5 * (hot - cold)):
        return None
    alpha = np.clip((heat - cool) / (0.4 * (hot - cool)), 0, 1).astype(np.float32)
    _, parts, stats, _ = cv2.connectedComponentsWithStats((alpha > 0.15).astype(np.uint8))
    alpha *= parts == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    return _sprite(frames, box, alpha, category) if alpha.mean() > 0.06 else None


def _cut(image: Image, box: Box) -> Image:
    return crop(image, Box.around(*box.centre, box.w * PADDING, box.h * PADDING), SIDE_PX)


def _sprite(frames: Frames, box: Box, alpha: Image, category: str) -> Sprite | None:
    """Frame the cut-out again on its own extent, since labels can be loose."""
    extent = Box(*cv2.boundingRect((alpha > 0.4).astype(np.uint8)))
    if min(extent.w, extent.h) < 4:
        return None
    planes = {sensor: _cut(_cut(frame, box), extent) for sensor, frame in frames.items()}
    alpha = np.pad(_cut(alpha, extent)[1:-1, 1:-1], 1)
    return Sprite(planes, alpha, float(np.clip(box.w * extent.w / (box.h * extent.h), 0.2, 5)), category)
