"""FLIR's radiometric files, as frames of degrees Celsius. flyr reads and applies their calibration."""

import io
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import flyr
import numpy as np
from flyr import thermal

from pitviper.errors import InputError
from pitviper.media.frames import Image, check_size
from pitviper.media.source import Stack
from pitviper.media.stills import JPEG_SUFFIXES, flir_data

MAGIC = b"FFF\0"
RAW_DATA, CAMERA_INFO = 0x01, 0x20  # record types
PIXELS_AT, FRAME_RATE_AT = 32, 0x464  # within those two records
MAX_RECORDS, MAX_PADDING = 1024, 4096
JPEG_LS, PNG = b"\xff\xd8\xff", b"\x89PNG"
_DAMAGE = ValueError, KeyError, IndexError, AssertionError, struct.error, av.FFmpegError


class _Place(NamedTuple):
    path: Path
    offset: int


def open_flir(files: Sequence[Path]) -> Stack:
    """A JPEG or `.fff` holds one frame. `.seq` and `.csq` hold many of them, end to end."""
    places = [place for path in files for place in (_frames(path) if len(files) == 1 else [_Place(path, 0)])]

    def read(number: int) -> Image:
        try:
            raw, camera = _records(places[number])
            return _celsius(raw, camera, places[number].path)
        except InputError:
            raise
        except _DAMAGE:
            raise InputError(f"{places[number].path}: frame {number} is cut short or damaged") from None

    read(0)
    rate = int.from_bytes(_records(places[0])[1][FRAME_RATE_AT : FRAME_RATE_AT + 2], "little")
    stack = Stack(files, len(places), read, rate if len(files) == 1 else None)
    stack.in_celsius = True
    return stack


def _opened(path: Path) -> BinaryIO:
    return io.BytesIO(flir_data(path)) if path.suffix.lower() in JPEG_SUFFIXES else path.open("rb")


def _directory(file: BinaryIO, offset: int) -> dict[int, tuple[int, int]]:
    """The start and length of each type of record in the frame at `offset`."""
    file.seek(offset)
    header = file.read(32)
    order = "<" if header[20:21] != b"\0" else ">"  # the version, about 100, shows the byte order
    start, count = struct.unpack_from(f"{order}II", header, 24)
    if not header.startswith(MAGIC) or count > MAX_RECORDS:
        raise ValueError
    file.seek(offset + start)
    entries = struct.iter_unpack(f"{order}H10xII12x", file.read(32 * count))
    return {kind: (offset + at, length) for kind, at, length in entries if kind}


def _frames(path: Path) -> Iterator[_Place]:
    offset = 0
    with _opened(path) as file:
        while True:
            try:
                directory = _directory(file, offset)
                end = max(at + length for at, length in directory.values())
            except _DAMAGE:
                yield _Place(path, offset)  # reading it will say so, after the good frames
                return
            if RAW_DATA in directory or not offset:
                yield _Place(path, offset)
            end = max(end, offset + len(MAGIC))
            file.seek(end)
            if not (ahead := file.read(MAX_PADDING)).strip(b"\0"):
                return
            offset = end + max(ahead.find(MAGIC), 0)


def _records(place: _Place) -> list[bytes]:
    with _opened(place.path) as file:
        directory, size, records = _directory(file, place.offset), file.seek(0, io.SEEK_END), []
        for start, length in directory[RAW_DATA], directory[CAMERA_INFO]:
            if start + length > size + 4:  # the last record may lack its padding
                raise ValueError
            file.seek(start)
            records.append(file.read(length))
        return records


def _celsius(raw: bytes, camera: bytes, path: Path) -> Image:
    if raw[:2] != b"\2\0":
        raise InputError(
            f"{path}: is an old big-endian FLIR file; export it as 16-bit TIFF from FLIR's software"
        )
    width, height = struct.unpack_from("<HH", raw, 2)
    check_size(path, width, height)
    counts: Any
    if raw.startswith(JPEG_LS, PIXELS_AT):
        counts = av.CodecContext.create("jpegls", "r").decode(av.Packet(raw[PIXELS_AT:]))[0].to_ndarray()
    elif raw.startswith(PNG, PIXELS_AT):
        counts = thermal.parse_raw_data(io.BytesIO(raw), (0, 0, 0, len(raw)))[2]
    else:
        counts = np.frombuffer(raw, "<u2", width * height, PIXELS_AT).reshape(height, width)
    calibration = thermal.parse_camera_info(io.BytesIO(camera), (0, 0, 0, 0))
    # Each level is converted once, not each pixel.
    levels = np.arange(counts.min(), int(counts.max()) + 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        table = flyr.FlyrThermogram(levels[None], calibration).celsius[0]
    return np.asarray(table.astype(np.float32)[counts - counts.min()])
