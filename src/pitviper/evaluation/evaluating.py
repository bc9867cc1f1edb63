"""Running a tracker over a whole data set, across cores, picking up where an earlier run stopped."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pitviper.datasets.folders import listing
from pitviper.errors import InputError
from pitviper.evaluation.protocols import Protocol
from pitviper.evaluation.results import write_result
from pitviper.evaluation.running import Clip, check_all_footage, follow
from pitviper.evaluation.scores import Scores
from pitviper.evaluation.scoring import Benchmark
from pitviper.evaluation.starts import Run, runs_of
from pitviper.fingerprint import fingerprint
from pitviper.jobs import run_jobs
from pitviper.media.frames import Sensor
from pitviper.models import Model, find_model
from pitviper.progress import Progress, silent
from pitviper.storage import read_record, write_record
from pitviper.tracker import Tracker

RUN_RECORD = ".pitviper-run.json"
RUN_FORMAT_VERSION = 1


def evaluate(
    dataset: Path | str,
    out: Path | str,
    model: str | Model | None = None,
    *,
    weights: Path | str | None = None,
    benchmark: str | None = None,
    four_starts: bool = False,
    sensor: Sensor | None = None,
    workers: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> Scores:
    """Track every sequence, write results to `out` in the benchmark's own format, and score them."""
    opened, out = Benchmark.open(Path(dataset).absolute(), benchmark, sensor), Path(out).absolute()
    model, weights = find_model(model, weights), weights and Path(weights).absolute()
    new_tracker = partial(Tracker, model, weights=weights, device=device)
    new_tracker()  # one that cannot be made should say so once, not for every sequence
    sequences, protocol = opened.dataset.sequences, opened.protocol
    check_all_footage(sequences)
    identity = {
        "model": fingerprint(model, weights),
        "data set": str(Path(dataset).resolve()),
        "sensor": sensor,
    }
    _claim(out, identity | {"benchmark": protocol.title})

    jobs = {}
    for sequence in sorted(sequences, key=lambda each: -len(each.boxes)):  # long ones first, to end together
        name = protocol.result_file.format(sequence=sequence.name, tracker=model.name)
        paths = [(run, out / run.start / name) for run in runs_of(sequence, four_starts)]
        if missing := [(run, path) for run, path in paths if not path.exists()]:
            jobs[sequence.name] = partial(_track, missing, new_tracker, protocol)
    if failed := run_jobs(jobs, workers or (None if device == "cpu" else 1), ray, progress):
        reasons = "; ".join(f"{name}: {reason.removeprefix(f'{name}: ')}" for name, reason in failed.items())
        raise InputError(
            f"{len(failed)} of {len(sequences)} sequences failed, and the rest are kept. {reasons}"
        )
    return opened.score([out], four_starts)[0]


def _claim(out: Path, identity: dict[str, str | None]) -> None:
    """Resume only our own run: results from another tracker or data set must not be mixed in or replaced."""
    record = out / RUN_RECORD
    if record.exists():
        with read_record(record, RUN_FORMAT_VERSION) as earlier:
            changed = [key for key, value in identity.items() if earlier.get(key) != value]
        if changed:
            raise InputError(f"{out}: holds results for another {' and '.join(changed)}; choose a new folder")
    elif out.is_dir() and listing(out):
        raise InputError(f"{out}: is not empty; choose a new folder for the results")
    else:
        out.mkdir(parents=True, exist_ok=True)
        write_record(record, RUN_FORMAT_VERSION, identity)


def _track(runs: list[tuple[Run, Path]], new_tracker: Callable[[], Tracker], protocol: Protocol) -> None:
    clip = Clip(runs[0][0].sequence, seekable=any(run.start for run, _ in runs))
    tracker = new_tracker()
    for run, path in runs:
        write_result(path, follow(tracker, run, clip.frames(run)).boxes(protocol.scores_absence), protocol)
