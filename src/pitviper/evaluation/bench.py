"""Accuracy and speed of several trackers, taking turns on the same decoded frames."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pitviper.datasets.folders import listing
from pitviper.datasets.layouts import find_sequences
from pitviper.datasets.sequence import Sequence
from pitviper.errors import InputError
from pitviper.evaluation.curves import RunScore, score_run
from pitviper.evaluation.protocols import PROTOCOLS
from pitviper.evaluation.running import AnyTracker, Clip, check_all_footage, follow
from pitviper.evaluation.scores import Scores
from pitviper.evaluation.starts import runs_of
from pitviper.media.frames import Sensor
from pitviper.progress import Progress, silent


@dataclass(frozen=True)
class Measurement:
    set_name: str
    tracker: str
    success: float  # over four starts
    mean_ms: float  # of whole `update` calls, as are the next two
    median_ms: float
    p99_ms: float


def find_sets(root: Path, sensor: Sensor | None = None) -> dict[str, list[Sequence]]:
    """`root` as one set of sequences, or a folder of sets. A set of pairs is also run on thermal alone.

    With a `sensor`, pairs are run on that alone.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    children = {child.name: find_sequences(child) for child in listing(root).values() if child.is_dir()}
    found = {name: sequences for name, sequences in children.items() if sequences}
    if all(sequences[0].name == name for name, sequences in found.items()):
        found = {root.resolve().name: find_sequences(root)}
    sets = {}
    for name, sequences in found.items():
        if not sequences:
            raise InputError(f"{root}: no labelled footage found")
        check_all_footage(sequences)
        paired = all(len(sequence.footage) > 1 for sequence in sequences)
        if not (paired and sensor):
            sets[name] = sequences
        if paired:
            sets[f"{name}-{sensor or 'thermal'}"] = [each.only(sensor or "thermal") for each in sequences]
    return sets


def bench(
    sets: Mapping[str, list[Sequence]], trackers: Mapping[str, AnyTracker], progress: Progress = silent
) -> Iterator[Measurement]:
    protocol, done, total = PROTOCOLS["plain"], 0, sum(map(len, sets.values()))
    for set_name, sequences in sets.items():
        scored: dict[str, dict[str, list[RunScore]]] = {name: {} for name in trackers}
        seconds: dict[str, list[float]] = {name: [] for name in trackers}
        for sequence in sequences:
            progress(done, total, sequence.name)
            clip = Clip(sequence, seekable=True)
            for run in runs_of(sequence, four_starts=True):
                for name, tracker in trackers.items():
                    trace = follow(tracker, run, clip.frames(run))
                    run_score = score_run(trace.boxes()[:: sequence.label_step], run.truths, protocol)
                    scored[name].setdefault(sequence.name, []).append(run_score)
                    seconds[name] += trace.update_seconds
            done += 1
        for name in trackers:
            ms = np.array(seconds[name] or [np.nan]) * 1000
            success = Scores.of(name, protocol, scored[name], {})["success"]
            yield Measurement(
                set_name, name, success, float(ms.mean()), *np.percentile(ms, [50, 99]).tolist()
            )
    progress(total, total)
