"""Tracks as CSV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from pitviper.filter.result import Result
from pitviper.media.frames import Frames

HEADER = "frame,id,x,y,w,h,confidence,state"


class Writer(Protocol):
    def __call__(self, number: int, frames: Frames, results: Sequence[Result]) -> None:
        """Take one frame's results, a result for each target."""


@contextmanager
def csv_writer(path: Path) -> Iterator[Writer]:
    """Each line reaches the file at once, so a run that is killed keeps what it found."""
    with path.open("w", buffering=1, encoding="utf-8", newline="") as file:
        print(HEADER, file=file)

        def write(number: int, frames: Frames, results: Sequence[Result]) -> None:
            for identity, result in enumerate(results, 1):
                box = ",".join(f"{value:.2f}" for value in result.box)
                file.write(f"{number},{identity},{box},{result.confidence:.3f},{result.state}\n")

        yield write
