"""What all footage has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pitviper.media.frames import Image

DEFAULT_FPS = 30.0


class Shot(NamedTuple):
    """A frame that is not converted until it is wanted."""

    time_s: float
    load: Callable[[], Image]


class Source(ABC):
    """Frames in order. Unless it is live, it can be read from the start any number of times."""

    files: Sequence[Path] = ()
    fps: float = DEFAULT_FPS
    length: int | None = None  # the number of frames, where it is stated
    timed = False  # whether the times are the recording's own, and not a guess
    in_celsius = False
    live = False
    runs_ahead = False  # whether it has threads of its own that prepare the coming frames

    @abstractmethod
    def shots(self) -> Iterable[Shot]:
        """The frames, for reading in order."""

    def index(self) -> list[Shot]:
        """The frames, for reading in any order."""
        return list(self.shots())

    def __iter__(self) -> Iterator[Image]:
        return (shot.load() for shot in self.shots())


class Stack(Source):
    """Frames that can each be read alone."""

    def __init__(
        self, files: Sequence[Path], length: int, read: Callable[[int], Image], fps: float | None = None
    ) -> None:
        self.files, self.length, self.read = files, length, read
        self.fps, self.timed = fps or DEFAULT_FPS, bool(fps)

    def shots(self) -> Iterator[Shot]:
        return (Shot(number / self.fps, partial(self.read, number)) for number in range(self.length or 0))
