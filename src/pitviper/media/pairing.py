"""Reading one or two streams together."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pitviper.errors import InputError
from pitviper.media.frames import SENSORS, Frames, Image, Sensor
from pitviper.media.live import SILENCE_S, Live
from pitviper.media.source import Shot, Source
from pitviper.media.sources import open_source

Side = Literal["left", "right", "top", "bottom"]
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
            return cls({"visible": source}, thermal_side or _grey_side(source), stated_fps=rates)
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
            _retimed(shots, self.stated_fps.get(sensor), self.thermal_delay_s * (sensor == "thermal"))
            for sensor, shots in streams.items()
        )
        rows = _nearest(lead, other[0], 1 / self.fps) if other and by_time else _in_order(lead, *other)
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
            whole = _Halves(loaders["visible"], self.thermal_side)
            loaders = {sensor: partial(whole.take, sensor) for sensor in SENSORS}
        return Moment(number, next(filter(None, shots)).time_s, loaders)


def _retimed(shots: Iterable[Shot], fps: float | None, delay_s: float) -> Iterator[Shot]:
    return (Shot((n / fps if fps else shot.time_s) + delay_s, shot.load) for n, shot in enumerate(shots))


def _in_order(*streams: Iterator[Shot]) -> Iterator[list[Shot | None]]:
    while any(row := [next(stream, None) for stream in streams]):
        yield row


def _nearest(lead: Iterator[Shot], other: Iterator[Shot], interval_s: float) -> Iterator[list[Shot | None]]:
    """Each of the other stream's frames goes with the lead's nearest, which keeps the nearest of them."""
    waiting, held = _Ahead(other), _Ahead(lead)
    since_s = -math.inf
    while shot := held.take():
        since_s = shot.time_s - interval_s / 2 if since_s == -math.inf else since_s
        until_s = (shot.time_s + held.next.time_s) / 2 if held.next else shot.time_s + interval_s / 2
        best = None
        while waiting.next and waiting.next.time_s < until_s - 1e-6 and (found := waiting.take()):
            if found.time_s >= since_s - 1e-6 and (
                not best or abs(found.time_s - shot.time_s) < abs(best.time_s - shot.time_s)
            ):
                best = found
        yield [shot, best]
        waiting.raise_fault()
        since_s = until_s
    held.raise_fault()
    since_s += 0.4 * interval_s  # the other stream goes on alone, no faster than the lead did
    while found := waiting.take():
        if found.time_s >= since_s - 1e-6:
            yield [None, found]
            since_s = found.time_s + 0.9 * interval_s
    waiting.raise_fault()


class _Ahead:
    """Looks one frame ahead. A fault there is kept back until the frames before it have been used."""

    def __init__(self, shots: Iterator[Shot]) -> None:
        self._shots = shots
        self._fault: InputError | None = None
        self.next: Shot | None = None
        self.take()

    def take(self) -> Shot | None:
        taken = self.next
        try:
            self.next = next(self._shots, None)
        except InputError as error:
            self.next, self._fault = None, error
        return taken

    def raise_fault(self) -> None:
        if self._fault:
            raise self._fault


class _Halves:
    """One frame that shows both cameras. It is converted once, and let go when both halves are taken."""

    def __init__(self, load: Callable[[], Image], thermal_side: Side) -> None:
        self._load, self._side = load, thermal_side
        self._left: dict[Sensor, Image] = {}

    def take(self, sensor: Sensor) -> Image:
        if (half := self._left.pop(sensor, None)) is not None:
            return half
        first, second = _halves(self._load(), self._side in ("left", "right"))
        pair = (second, first) if self._side in ("left", "top") else (first, second)
        halves = dict(zip(SENSORS, pair, strict=True))
        half, self._left = halves.pop(sensor), halves
        return half


def _halves(frame: Image, across: bool) -> tuple[Image, Image]:
    half = frame.shape[across] // 2
    parts = (frame[:, :half], frame[:, -half:]) if across else (frame[:half], frame[-half:])
    return np.ascontiguousarray(parts[0]), np.ascontiguousarray(parts[1])


def _grey_side(source: Source) -> Side:
    """The thermal half is the grey one, where just one is."""
    frame = next(iter(source))
    across = frame.shape[1] >= frame.shape[0]
    if frame.ndim == 3:
        first, second = (np.ptp(half[::8, ::8], axis=2).mean() for half in _halves(frame, across))
        if min(first, second) < 2 and max(first, second) > 6:
            sides: tuple[Side, Side] = ("left", "right") if across else ("top", "bottom")
            return sides[int(second < first)]
    raise InputError("cannot tell which half of the picture is thermal; say so with --thermal-side")
