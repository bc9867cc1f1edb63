"""Image files, multi-page TIFFs and NumPy arrays."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from pitviper.errors import InputError
from pitviper.media.frames import MAX_PIXELS, Image, check_size
from pitviper.media.source import Stack

if TYPE_CHECKING:
    import PIL.Image

JPEG_SUFFIXES = {".jpg", ".jpeg"}


class ImageFiles(Stack):
    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__(files, len(files), lambda number: read_image(files[number]))


@contextmanager
def _header(path: Path) -> Iterator["PIL.Image.Image | None"]:
    """Pillow reads a size without decoding. It is None for the few forms that only OpenCV knows."""
    import PIL.Image

    try:
        with warnings.catch_warnings(action="ignore"):
            picture = PIL.Image.open(path)
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{path}: is over the limit of {MAX_PIXELS:,} pixels a frame") from None
    except PIL.UnidentifiedImageError:
        yield None
        return
    with picture:
        check_size(path, *picture.size)
        yield picture


def read_image(path: Path) -> Image:
    if path.suffix.lower() == ".npy":
        return open_array(path).read(0)
    with _header(path):
        encoded = np.fromfile(path, np.uint8)  # cv2.imread fails on non-ASCII paths on Windows
    try:
        image = cv2.imdecode(encoded, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: cannot be decoded as an image")
    check_size(path, *image.shape[1::-1])
    image = _native(image)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def flir_data(jpeg: Path) -> bytes:
    """The radiometric frame that a JPEG carries in its segments, if any."""
    with _header(jpeg) as picture:
        return b"".join(part[8:] for _, part in getattr(picture, "applist", ()) if part.startswith(b"FLIR\0"))


def open_tiff(path: Path) -> Stack:
    import PIL.Image

    with _header(path) as header:
        several = header is not None and header.format == "TIFF" and getattr(header, "is_animated", False)
    if not several:
        return ImageFiles([path])
    pages, lock = PIL.Image.open(path), threading.Lock()  # kept open: finding a page walks all before it

    def read(number: int) -> Image:
        with lock:
            try:
                pages.seek(number)
                check_size(path, *pages.size)
                return _native(np.asarray(pages.convert("RGB") if pages.mode in ("P", "CMYK") else pages))
            except (OSError, EOFError, SyntaxError, TypeError) as error:
                raise InputError(f"{path}: frame {number} cannot be decoded ({error})") from None

    count = 1
    with warnings.catch_warnings(action="ignore"):
        try:
            while True:
                pages.seek(count)
                count += 1
        except EOFError:
            pass
        except (OSError, SyntaxError, TypeError):  # a cut: reading that page will say so, after the good ones
            count += 1
    return Stack([path], count, read)


def open_array(path: Path) -> Stack:
    """(height, width), (height, width, 3) or a stack of either."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError):
        raise InputError(f"{path}: is cut short, or is not an array of numbers from numpy.save") from None
    if (
        not isinstance(array, np.ndarray)
        or array.dtype.kind not in "uif"
        or not 2 <= array.ndim <= 4
        or not array.size
    ):
        raise InputError(f"{path}: must hold numbers, as (frames, height, width) or (height, width)")
    single = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    shape = array.shape if single else array.shape[1:]
    check_size(path, shape[1], shape[0])

    def read(number: int) -> Image:
        # Mapped afresh, since the pages of one long-lived map would all count as the program's memory.
        frames = np.load(path, mmap_mode="r")
        frame = _native(np.array(frames if single else frames[number]))
        return frame[..., 0] if frame.shape[2:] == (1,) else frame

    return Stack([path], 1 if single else len(array), read)


def _native(image: Image) -> Image:
    """In a type, and with channels, that OpenCV can handle."""
    kept = image.dtype.kind == "u" and image.dtype.itemsize <= 2
    return (image[..., :3] if image.ndim == 3 else image).astype(
        f"u{image.dtype.itemsize}" if kept else np.float32, copy=False
    )
