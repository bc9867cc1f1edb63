"""Tracks as rows: written as they are found, and held as a table for the formats that need them all."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from pitviper.filter.result import Result

COLUMNS = "frame", "id", "x", "y", "w", "h", "confidence", "state"
HEAT_COLUMNS = "mean_celsius", "max_celsius"
DEFAULT_LABEL = "object"
Rows = NDArray[np.void]


class Sighting(NamedTuple):
    frame: int
    identity: int
    result: Result
    celsius: tuple[float, ...] = ()  # mean and maximum, where the footage has temperatures

    def values(self) -> tuple[Any, ...]:
        result = self.result
        return self.frame, self.identity, *result.box, result.confidence, str(result.state), *self.celsius


def row_type(in_celsius: bool) -> np.dtype[np.void]:
    kinds = {"frame": "i8", "id": "i8", "state": "U9"}
    return np.dtype([(name, kinds.get(name, "f8")) for name in COLUMNS + HEAT_COLUMNS * in_celsius])


@dataclass(frozen=True)
class Tracks:
    rows: Rows  # of `row_type`, by frame and then id
    size: tuple[int, int]  # of the frames that the boxes are in
    frames: range  # those that were looked at
    labels: Mapping[int, str] = field(default_factory=dict)
    file_name: Callable[[int], str] = "frame_{:06d}.png".format
    length: int = 0  # of the footage, where it goes on past `frames`

    def label(self, identity: int) -> str:
        return self.labels.get(identity) or DEFAULT_LABEL

    def identities(self) -> list[int]:
        return [int(identity) for identity in np.unique(self.rows["id"])]


def csv_line(values: tuple[Any, ...]) -> str:
    frame, identity, x, y, w, h, confidence, state, *celsius = values
    heat = "".join(f",{value:.2f}" for value in celsius)
    return f"{frame},{identity},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{confidence:.3f},{state}{heat}\n"


def json_row(values: tuple[Any, ...]) -> dict[str, Any]:
    return {
        name: (round(value, 3) if math.isfinite(value) else None) if isinstance(value, float) else value
        for name, value in zip(COLUMNS + HEAT_COLUMNS, values, strict=False)
    }


def write_json_lines(stream: TextIO, sightings: list[Sighting], time_s: float) -> None:
    stream.writelines(
        json.dumps(json_row(each.values()) | {"time": round(time_s, 4)}) + "\n" for each in sightings
    )
    stream.flush()


@contextmanager
def csv_journal(path: Path, in_celsius: bool) -> Iterator[Callable[[list[Sighting]], None]]:
    """A frame's rows reach the file at once and whole, so a kill or a full disk keeps those before."""
    with path.open("wb", buffering=0) as file:
        kept = 0

        def append(text: str) -> None:
            nonlocal kept
            left = text.encode()
            try:
                while left:
                    left = left[file.write(left) :]
            except OSError as error:
                with suppress(OSError):  # a device or a pipe cannot be cut
                    file.truncate(kept)
                raise OSError(error.errno, error.strerror, str(path)) from None
            kept += len(text)

        append(",".join(COLUMNS + HEAT_COLUMNS * in_celsius) + "\n")
        yield lambda sightings: append("".join(csv_line(each.values()) for each in sightings))


def read_journal(path: Path, in_celsius: bool) -> Rows:
    return np.loadtxt(path, row_type(in_celsius), delimiter=",", skiprows=1, ndmin=1)
