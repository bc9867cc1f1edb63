"""Scoring folders of results against a data set."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pitviper.box import Floats
from pitviper.datasets.attributes import read_attributes
from pitviper.datasets.layouts import read_dataset
from pitviper.datasets.sequence import Dataset
from pitviper.errors import InputError
from pitviper.evaluation.curves import RunScore, score_run
from pitviper.evaluation.protocols import PROTOCOLS, Protocol, benchmark_key
from pitviper.evaluation.results import find_results, read_result
from pitviper.evaluation.scores import Scores
from pitviper.evaluation.starts import EXTRA_STARTS, Run, runs_of
from pitviper.media.frames import Sensor


@dataclass(frozen=True)
class Benchmark:
    """A data set, with the rules that it is scored by."""

    dataset: Dataset
    protocol: Protocol

    @classmethod
    def open(cls, folder: Path | str, name: str | None = None, sensor: Sensor | None = None) -> "Benchmark":
        """`name` is needed only where the layout does not tell. `sensor` keeps one stream and its truth."""
        dataset = read_dataset(Path(folder), benchmark_key(name) if name else None)
        if dataset.benchmark is None:
            raise InputError(
                f"{folder}: cannot tell whose data this is; give a benchmark: {', '.join(PROTOCOLS)}"
            )
        protocol = PROTOCOLS[dataset.benchmark]
        if sensor:
            dataset = replace(dataset, sequences=[sequence.only(sensor) for sequence in dataset.sequences])
        return cls(dataset, protocol)

    def find(self, folders: Iterable[Path], start: str = "") -> dict[str, dict[str, Path]]:
        """Each tracker's result file for each sequence."""
        names = [sequence.name for sequence in self.dataset.sequences]
        trackers: dict[str, dict[str, Path]] = {}
        for folder in folders:
            for tracker, files in find_results(folder / start, names).items():
                trackers[f"{tracker} ({folder})" if tracker in trackers else tracker] = files
        return trackers

    def score(self, folders: Iterable[Path], four_starts: bool = False) -> list[Scores]:
        folders, attributes = list(folders), read_attributes(self.dataset)
        by_start = [self.find(folders, start) for start in ("", *EXTRA_STARTS)[: 4 if four_starts else 1]]
        if len({len(trackers) for trackers in by_start}) > 1:
            raise InputError(
                f"{', '.join(EXTRA_STARTS)}: these folders must hold the same trackers as their parent"
            )
        scores = []
        for tracker, *files in zip(by_start[0], *(trackers.values() for trackers in by_start), strict=True):
            runs = {
                sequence.name: [
                    self._score_file(run, of_start[sequence.name])
                    for run, of_start in zip(runs_of(sequence, four_starts), files, strict=True)
                ]
                for sequence in self.dataset.sequences
            }
            scores.append(Scores.of(tracker, self.protocol, runs, attributes))
        return scores

    def labelled_rows(self, run: Run, path: Path) -> tuple[Floats, list[Floats]]:
        """A result file's boxes and the truths, row for row."""
        rows, truths, step = read_result(path, self.protocol), run.truths, run.sequence.label_step
        if self.protocol.short_versions.get(run.sequence.name) == len(run.labels) == len(rows) + 1:
            truths = [truth[1:] for truth in truths]
        needed = (len(truths[0]) - 1) * step + 1
        if len(rows) < needed:
            raise InputError(f"{path}: has {len(rows)} rows, and {run.sequence.name} needs {needed}")
        return rows[:needed:step], truths

    def _score_file(self, run: Run, path: Path) -> RunScore:
        return score_run(*self.labelled_rows(run, path), self.protocol)


def score(
    truth: Path | str,
    results: Path | str,
    benchmark: str | None = None,
    *,
    four_starts: bool = False,
    sensor: Sensor | None = None,
) -> Scores:
    """Score one tracker's folder of results. `Benchmark.score` takes several."""
    scores = Benchmark.open(truth, benchmark, sensor).score([Path(results)], four_starts)
    if len(scores) > 1:
        raise InputError(
            f"{results}: holds several trackers ({', '.join(s.tracker for s in scores)}); use Benchmark.score"
        )
    return scores[0]
