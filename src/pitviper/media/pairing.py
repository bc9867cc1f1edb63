"""Reading one or two streams together."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from pitviper.errors import InputError
from pitviper.media.frames import SENSORS, Frames, Image, Sensor
from pitviper.media.sources import Source, VideoFile, open_source


@dataclass(frozen=True)
class Footage:
    """Streams that start at the same moment. The first, visible if there is one, sets the frame rate."""

    sources: Mapping[Sensor, Source]

    @classmethod
    def open(cls, *, thermal: Path | str | None = None, visible: Path | str | None = None) -> "Footage":
        paths = {sensor: path for sensor, path in zip(SENSORS, (visible, thermal), strict=True) if path}
        if not paths:
            raise InputError("give thermal footage, visible footage or both")
        return cls({sensor: open_source(Path(path)) for sensor, path in paths.items()})

    @property
    def lead(self) -> Source:
        return next(iter(self.sources.values()))

    @property
    def files(self) -> list[Path]:
        return [file for source in self.sources.values() for file in source.files]

    def __iter__(self) -> Iterator[Frames]:
        """A stream that has ended, or has no new frame, is left out of a moment."""
        for moment in zip_longest(*map(self._in_step, self.sources.values())):
            yield {
                sensor: frame for sensor, frame in zip(self.sources, moment, strict=True) if frame is not None
            }

    def _in_step(self, source: Source) -> Iterator[Image | None]:
        """Frames pair by order, unless they are videos that differ in both rate and length."""
        lead = self.lead
        timed = isinstance(lead, VideoFile) and isinstance(source, VideoFile)
        if (
            not timed
            or math.isclose(source.fps, lead.fps)
            or (source.length and source.length == lead.length)
        ):
            yield from source
            return
        given = 0
        for number, frame in enumerate(source):
            due = math.floor(number * lead.fps / source.fps + min(0.5, lead.fps / source.fps / 2))
            if due >= given:
                yield from [None] * (due - given)
                yield frame
                given = due + 1
