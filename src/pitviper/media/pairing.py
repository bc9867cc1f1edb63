"""Reading one or two streams together."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pitviper.errors import InputError
from pitviper.media.frames import SENSORS, Frames, Image, Sensor
from pitviper.media.halves import Halves, Side, grey_side
from pitviper.media.live import SILENCE_S, Live
from pitviper.media.source import Shot, Source
from pitviper.media.sources import open_source
from pitviper.media.timing import in_order, nearest, retimed

Name = Path | str | None


class Moment(NamedTuple):
    """A stream that has ended, or has no new frame, is left out."""

    number: int
    time_s: float
    loaders: Mapping[Sensor, Callable[[], Image]]

    def frames(self) -> Frames:
        return {sensor: load() for sensor, load in self.loaders.items()}


@dataclass(frozen=True)
class Footage:
    """The first stream, visible if there is one, sets the moments and their numbers."""

    sources: Mapping[Sensor, Source]
    thermal_side: Side | None = None  # where one stream holds both cameras
    thermal_delay_s: float = 0.0  # by which the thermal recording began later
    stated_fps: Mapping[Sensor, float] = field(default_factory=dict)  # in place of the streams' own times

    @classmethod
    def open(
        cls,
        thermal: Name = None,
        visible: Name = None,
        both: Name = None,
        thermal_side: Side | None = None,
        thermal_delay_s: float = 0.0,
        thermal_fps: float | None = None,
        visible_fps: float | None = None,
    ) -> "Footage":
        rates = {
            s: fps for s, fps in zip(SENSORS, (visible_fps, thermal_fps), strict=True) if fps is not None
        }
        if not all(0 < fps < math.inf for fps in rates.values()) or not math.isfinite(thermal_delay_s):
            raise InputError("a frame rate must be above 0, and a delay must be finite")
        if both:
            if thermal or visible:
                raise InputError("give one stream that holds both cameras, or separate ones, not both")
            source = open_source(both)
            return cls({"visible": source}, thermal_side or grey_side(source), stated_fps=rates)
        names = {sensor: name for sensor, name in zip(SENSORS, (visible, thermal), strict=True) if name}
        if not names:
            raise InputError("give thermal footage, visible footage or both")
        footage = cls({s: open_source(name, s) for s, name in names.items()}, None, thermal_delay_s, rates)
        if len({source.live for source in footage.sources.values()}) > 1:
            raise InputError("a live stream cannot be paired with a recording")
        if footage.live and (thermal_delay_s or rates):
            raise InputError("live frames pair as they arrive, so they take no rate or delay")
        if len(names) > 1 and (thermal_delay_s or rates) and not footage._timed:
            raise InputError("frame folders have no times of their own; give the rate of each")
        return footage

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return SENSORS if self.thermal_side else tuple(self.sources)

    @property
    def lead(self) -> Source:
        return next(iter(self.sources.values()))

    @property
    def fps(self) -> float:
        return self.stated_fps.get(self.sensors[0], self.lead.fps)

    @property
    def live(self) -> bool:
        return self.lead.live

    @property
    def in_celsius(self) -> bool:
        return "thermal" in self.sources and self.sources["thermal"].in_celsius

    @property
    def files(self) -> list[Path]:
        return [file for source in self.sources.values() for file in source.files]

    def file_namer(self, sensor: Sensor | None = None) -> Callable[[int], str]:
        """What each frame is called: its own file's name, or else the one that CVAT gives it."""
        source = self.sources.get(sensor, self.lead) if sensor else self.lead
        names = [file.name for file in source.files] if len(source.files) > 1 else []
        return lambda number: names[number] if number < len(names) else f"frame_{number:06d}.png"

    def __iter__(self) -> Iterator[Frames]:
        return (moment.frames() for moment in self.moments())

    def moments(self, start: int = 0, stop: int | None = None) -> Iterator[Moment]:
        """For reading in order."""
        joined = self._live() if self.live else self._joined({s: x.shots() for s, x in self.sources.items()})
        return islice(joined, start, stop)

    def index(self) -> list[Moment]:
        """For reading a recording in any order."""
        return list(self._joined({sensor: source.index() for sensor, source in self.sources.items()}))

    @property
    def _timed(self) -> bool:
        return all(source.timed or sensor in self.stated_fps for sensor, source in self.sources.items())

    def _joined(self, streams: Mapping[Sensor, Iterable[Shot]]) -> Iterator[Moment]:
        """By time, unless there is none, or the streams are equally long and so are frame for frame."""
        lengths = {source.length for source in self.sources.values()}
        told = self.thermal_delay_s or self.stated_fps
        by_time = self._timed and (told or len(lengths) > 1 or lengths == {None})
        lead, *other = (
            retimed(shots, self.stated_fps.get(sensor), self.thermal_delay_s * (sensor == "thermal"))
            for sensor, shots in streams.items()
        )
        rows = nearest(lead, other[0], 1 / self.fps) if other and by_time else in_order(lead, *other)
        return (self._moment(number, shots) for number, shots in enumerate(rows))

    def _live(self) -> Iterator[Moment]:
        with ExitStack() as stack:
            feeds = [
                stack.enter_context(closing(s.feed())) for s in self.sources.values() if isinstance(s, Live)
            ]
            # A camera that the first moment lacked would never be used.
            shots = [next(filter(None, iter(partial(feed.take, SILENCE_S), ()))) for feed in feeds]
            began_s, number = shots[0].time_s, 0
            row: list[Shot | None] = list(shots)
            while True:
                if any(row):
                    moment = self._moment(number, row)
                    yield moment._replace(time_s=moment.time_s - began_s)
                    number += 1
                row = [feed.take(0.1 * (feed is feeds[0])) for feed in feeds]

    def _moment(self, number: int, shots: list[Shot | None]) -> Moment:
        loaders = {sensor: shot.load for sensor, shot in zip(self.sources, shots, strict=True) if shot}
        if self.thermal_side:
            whole = Halves(loaders["visible"], self.thermal_side)
            loaders = {sensor: partial(whole.take, sensor) for sensor in SENSORS}
        return Moment(number, next(filter(None, shots)).time_s, loaders)
