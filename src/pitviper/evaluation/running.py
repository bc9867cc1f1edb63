"""Taking a tracker through a labelled sequence."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pitviper.box import Box, Floats, has_area
from pitviper.datasets.sequence import Sequence
from pitviper.errors import InputError
from pitviper.evaluation.starts import Run
from pitviper.filter.result import Result, State
from pitviper.media.frames import Frames, Image
from pitviper.media.seeking import frame_loaders
from pitviper.media.sources import open_source


class AnyTracker(Protocol):
    def init(self, box: Box, *, thermal: Image | None = None, visible: Image | None = None) -> object: ...

    def update(self, *, thermal: Image | None = None, visible: Image | None = None) -> Result: ...


@dataclass(frozen=True)
class Trace:
    """What a tracker said on each frame of a run."""

    results: list[Result]
    update_seconds: list[float]

    def boxes(self, declare_absence: bool = False) -> Floats:
        return np.array(
            [
                [np.nan] * 4 if declare_absence and each.state == State.LOST else each.box
                for each in self.results
            ]
        )


def check_footage(sequence: Sequence) -> str | None:
    """What is wrong with a sequence's frame and label counts, if anything."""
    if not sequence.footage:
        return f"{sequence.name} has labels but no footage"
    counts = {}
    for sensor, path in sequence.footage.items():
        source = open_source(path)
        counts[f"{sensor} frames"] = source.length or sum(1 for _ in source)
    labels = {f"{sensor} labels": len(truth) for sensor, truth in sequence.truth.items()}
    if len({-(-count // sequence.label_step) for count in counts.values()} | set(labels.values())) == 1:
        return None
    return f"{sequence.name} has " + ", ".join(f"{count} {what}" for what, count in (counts | labels).items())


def check_all_footage(sequences: list[Sequence]) -> None:
    if problems := [problem for sequence in sequences if (problem := check_footage(sequence))]:
        raise InputError("frames and labels disagree: " + "; ".join(problems))


class Clip:
    """A sequence's frames. One pass decodes as it goes; runs that go back need the frames stored."""

    def __init__(self, sequence: Sequence, seekable: bool) -> None:
        self._sources = {sensor: open_source(path) for sensor, path in sequence.footage.items()}
        self._loaders = (
            {s: frame_loaders(source) for s, source in self._sources.items()} if seekable else None
        )

    def frames(self, run: Run) -> Iterator[Frames]:
        if self._loaders is None:
            for moment in zip(*self._sources.values(), strict=False):
                yield dict(zip(self._sources, moment, strict=True))
        else:
            for number in run.frames(min(map(len, self._loaders.values()))):
                yield {sensor: loaders[number]() for sensor, loaders in self._loaders.items()}


def follow(tracker: AnyTracker, run: Run, frames: Iterator[Frames]) -> Trace:
    """The tracker is given the first box that shows the target, and no truth after it."""
    boxes = run.truths[0]
    first = int(has_area(boxes).argmax())
    box, trace = Box(*boxes[first].tolist()), Trace([], [])
    for number, moment in enumerate(frames, -first * run.sequence.label_step):
        thermal, visible = moment.get("thermal"), moment.get("visible")
        if number > 0:
            began = time.perf_counter()
            trace.results.append(tracker.update(thermal=thermal, visible=visible))
            trace.update_seconds.append(time.perf_counter() - began)
        elif number == 0:
            try:
                tracker.init(box, thermal=thermal, visible=visible)
            except InputError as error:
                raise InputError(f"{run.sequence.name}: {error}") from None
            trace.results.append(Result(box, 1.0, State.TRACKING))
        else:
            trace.results.append(Result(box, 0.0, State.LOST))
    return trace
