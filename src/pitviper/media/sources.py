"""Video files and frame folders, decoded one frame at a time."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import av
import cv2
import numpy as np

from pitviper.errors import InputError
from pitviper.media.frames import Image

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
DEFAULT_FPS = 30.0
MAX_PIXELS = 8192 * 8192


class Source(Protocol):
    """Frames that can be read from the start any number of times."""

    @property
    def files(self) -> Sequence[Path]: ...

    @property
    def fps(self) -> float: ...

    @property
    def length(self) -> int | None:
        """The number of frames, where the container states it."""

    def __iter__(self) -> Iterator[Image]: ...


def open_source(path: Path) -> Source:
    """A video file, an image, a folder of images or a glob pattern that matches images."""
    if path.is_file():
        return ImageFiles((path,)) if is_image(path) else VideoFile.open(path)
    matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path)))  # noqa: PTH207
    if images := sorted(filter(is_image, matches), key=natural_order):
        return ImageFiles(tuple(images))
    raise InputError(f"{path}: the folder holds no images" if path.is_dir() else f"{path}: no such file")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts 2.png before 10.png."""
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", str(path)))]


def read_image(path: Path) -> Image:
    encoded = np.fromfile(path, np.uint8)  # cv2.imread fails on non-ASCII paths on Windows
    try:
        image = cv2.imdecode(encoded, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: cannot be decoded as an image")
    _check_size(path, *image.shape[:2])
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def _check_size(path: Path, height: int, width: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: {width}x{height} is over the limit of {MAX_PIXELS:,} pixels a frame")


@dataclass(frozen=True)
class ImageFiles:
    files: tuple[Path, ...]
    fps: float = DEFAULT_FPS

    @property
    def length(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[Image]:
        return map(read_image, self.files)


@dataclass(frozen=True)
class VideoFile:
    path: Path
    fps: float
    length: int | None

    @classmethod
    def open(cls, path: Path) -> "VideoFile":
        try:
            with av.open(path.absolute()) as container:
                streams = container.streams.video
                # FFmpeg would play a text file as a video of its letters.
                if not streams or container.format.name == "tty":
                    raise InputError(f"{path}: holds no video")
                stream = streams[0]
                _check_size(path, stream.height, stream.width)
                return cls(path, float(stream.average_rate or DEFAULT_FPS), stream.frames or None)
        except av.FFmpegError as error:
            raise InputError(f"{path}: cannot be decoded as a video ({error.strerror})") from None

    @property
    def files(self) -> tuple[Path]:
        return (self.path,)

    def __iter__(self) -> Iterator[Image]:
        count, reached_s = 0, 0.0
        try:
            with av.open(self.path.absolute()) as container:
                stream = container.streams.video[0]
                stream.codec_context.thread_count = 1
                stated_s = float((stream.duration or 0) * (stream.time_base or 0))
                for frame in container.decode(stream):
                    yield _upright_pixels(frame)
                    count, reached_s = count + 1, frame.time or 0.0
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: frame {count} cannot be decoded ({error.strerror})") from None
        if not count:
            raise InputError(f"{self.path}: holds no frames")
        # An edited file may hide some of its frames, so the count alone does not show a cut.
        if count < (self.length or 0) and reached_s < stated_s - 2.5 / self.fps:
            raise InputError(f"{self.path}: is cut short, at frame {count} of {self.length}")


def _upright_pixels(frame: av.VideoFrame) -> Image:
    if frame.format.name.startswith("gray"):
        pixels = frame.to_ndarray(format="gray" if frame.format.components[0].bits <= 8 else "gray16le")
    else:
        pixels = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
