"""Telling what kind of footage a name stands for."""

import glob
import logging
import re
from collections import Counter
from pathlib import Path

from pitviper.errors import InputError, naming_extras
from pitviper.media.frames import Sensor
from pitviper.media.live import open_live
from pitviper.media.source import Source
from pitviper.media.stills import JPEG_SUFFIXES, ImageFiles, flir_data, open_array, open_tiff
from pitviper.media.video import VideoFile

TIFF_SUFFIXES, FLIR_SUFFIXES = {".tif", ".tiff"}, {".fff", ".seq", ".csq"}
FRAME_SUFFIXES = {".bmp", ".fff", ".npy", ".pgm", ".png", ".ppm", ".webp", *JPEG_SUFFIXES, *TIFF_SUFFIXES}
_FROM_MAKER = "export it as 16-bit TIFF frames from"
UNREAD = {
    ".ats": f"a FLIR ATS recording; {_FROM_MAKER} FLIR Research Studio",
    ".sfmov": f"a FLIR SAF movie; {_FROM_MAKER} FLIR Research Studio",
    ".is2": f"a Fluke image; {_FROM_MAKER} SmartView",
    ".is3": f"a Fluke recording; {_FROM_MAKER} SmartView",
    ".irb": f"an InfraTec recording; {_FROM_MAKER} IRBIS",
    ".ravi": f"an Optris recording; {_FROM_MAKER} PIX Connect",
    ".bmt": f"a Testo image; {_FROM_MAKER} IRSoft",
    ".tmc": f"a TeAx recording; {_FROM_MAKER} ThermoViewer",
    ".npz": "a NumPy archive; write the frames with numpy.save",
    ".raw": "raw pixels of unknown size; read them with numpy.fromfile, reshape, and write with numpy.save",
    **dict.fromkeys(
        [".bag", ".mcap", ".db3"], "a ROS bag; write its images to a folder, with rosbags for one"
    ),
}
log = logging.getLogger(__name__)


def open_source(name: Path | str, sensor: Sensor | None = None) -> Source:
    """A video or camera file, a folder of frames, a glob pattern that matches frames, or a live address.

    Radiometric JPEGs give their temperatures if `sensor` is thermal, and otherwise their picture.
    """
    if isinstance(name, str) and (live := open_live(name)):
        return live
    path = Path(name)
    files = [path] if path.is_file() else _frame_files(path)
    suffix, alone = files[0].suffix.lower(), len(files) == 1
    if suffix in UNREAD:
        raise InputError(f"{path}: cannot be read, as it is {UNREAD[suffix]}")
    if suffix in FLIR_SUFFIXES:
        return _open_flir(files)
    if suffix in JPEG_SUFFIXES and sensor == "thermal" and flir_data(files[0]):
        try:
            return _open_flir(files)
        except InputError as error:
            log.warning("%s: tracking its picture, not its temperatures: %s", path, error)
    if alone and suffix == ".npy":
        return open_array(files[0])
    if alone and suffix in TIFF_SUFFIXES:
        return open_tiff(files[0])
    return ImageFiles(files) if suffix in FRAME_SUFFIXES else VideoFile(path)


def _open_flir(files: list[Path]) -> Source:
    with naming_extras():
        from pitviper.media.flir import open_flir
    return open_flir(files)


def _frame_files(path: Path) -> list[Path]:
    matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path)))  # noqa: PTH207
    if not (images := list(filter(is_image, matches))):
        raise InputError(f"{path}: the folder holds no images" if path.is_dir() else f"{path}: no such file")
    # A picture with no number among numbered frames, such as preview.jpg, is a stray.
    numbered = [image for image in images if re.search(r"\d", image.stem)]
    images = numbered if len(numbered) > len(images) / 2 else images
    if twins := [
        stem for stem, count in Counter(image.with_suffix("") for image in images).items() if count > 1
    ]:
        raise InputError(
            f"{path}: holds {twins[0].name} in two formats; choose one, as in '{path}/*{images[0].suffix}'"
        )
    return sorted(images, key=natural_order)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in FRAME_SUFFIXES and not path.name.startswith(".")


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts 2.png before 10.png."""
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", str(path)))]
