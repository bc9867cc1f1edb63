"""Tracking every video of a manifest."""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pitviper.datasets.first_boxes import BOX_COLUMNS, OTHER_COLUMNS, FirstBox
from pitviper.datasets.tables import Row, read_table
from pitviper.errors import InputError
from pitviper.exports.formats import FORMATS, FormatName
from pitviper.fingerprint import fingerprint
from pitviper.jobs import run_jobs
from pitviper.media.frames import SENSORS
from pitviper.media.pairing import Footage
from pitviper.models import Model, find_model
from pitviper.pipeline import Job, track_footage
from pitviper.progress import Progress, silent
from pitviper.storage import read_record, write_record
from pitviper.tracker import MultiTracker

FORMAT_VERSION = 1
RECORDS = ".pitviper-batch"  # holds, for each finished video, what it was tracked from


@dataclass(frozen=True)
class Video:
    thermal: Path | None
    visible: Path | None
    align: Path | str | None
    boxes: list[FirstBox] = field(default_factory=list, compare=False)


class Summary(NamedTuple):
    tracked: list[str]
    skipped: list[str]  # they were done already
    failed: dict[str, str]  # with the reason


def read_manifest(path: Path) -> dict[str, Video]:
    """A row for each target. Rows with the same name, or else the same footage, are tracked together."""
    rows = read_table(path, BOX_COLUMNS, [*OTHER_COLUMNS, *SENSORS, "name", "align"])
    if not rows:
        raise InputError(f"{path}: needs a header such as thermal,visible,x,y,w,h and a row for each target")
    videos: dict[str, Video] = {}
    spellings: dict[str, str] = {}  # names that differ in case alone are one file on some systems
    for row in rows:
        video = _video(row, path.absolute().parent)
        name = row.cells.get("name") or re.sub(
            r"\.\w+$", "", row.cells.get("visible") or row.cells["thermal"]
        )
        name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name)).strip("._")[-150:] or "video"
        name = spellings.setdefault(name.casefold(), name)
        if videos.setdefault(name, video) != video:
            raise InputError(
                f"{row.place}: other footage already goes by {name}; give each its own in a name column"
            )
        videos[name].boxes.append(FirstBox.of(row))
    return videos


def _video(row: Row, folder: Path) -> Video:
    files = {c: folder / row.cells[c].replace("\\", "/") for c in (*SENSORS, "align") if c in row.cells}
    if not files.keys() & set(SENSORS):
        raise InputError(f"{row.place}: names no footage in a thermal or visible column")
    how = row.cells.get("align", "").lower()
    return Video(
        files.get("thermal"), files.get("visible"), how if how in ("auto", "none") else files.get("align")
    )


def track_batch(
    manifest: Path | str,
    out: Path | str,
    model: str | Model | None = None,
    *,
    weights: Path | str | None = None,
    format: FormatName = "csv",
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Write each video's tracks to `out`. Those that are there from the same inputs are not made again."""
    videos, out, model = read_manifest(Path(manifest)), Path(out).absolute(), find_model(model, weights)
    weights = weights and Path(weights).absolute()
    settings, jobs = fingerprint(model, weights), {}
    for name, video in sorted(
        videos.items(), key=lambda item: -_bytes(item[1])
    ):  # long ones first, to end together
        target = out / f"{name}{FORMATS[format].suffix}"
        record = out / RECORDS / f"{target.name}.json"
        inputs = hashlib.sha256(f"{settings} {video} {_stamps(video)}".encode()).hexdigest()
        if target.exists() and not record.exists():
            raise InputError(
                f"{target}: was not made by a batch, and would be overwritten; choose another folder"
            )
        if not target.exists() or _recorded(record) != inputs:
            job = Job(video.boxes, target, format, align=video.align, overlapped=False)
            jobs[name] = partial(
                _track, video, job, partial(MultiTracker, model, weights=weights), record, inputs
            )
    (out / RECORDS).mkdir(parents=True, exist_ok=True)
    failed = run_jobs(jobs, workers, ray, progress)
    return Summary([n for n in jobs if n not in failed], [n for n in videos if n not in jobs], failed)


def _existing(video: Video) -> list[Path]:
    return [
        path
        for path in (video.thermal, video.visible, video.align)
        if isinstance(path, Path) and path.exists()
    ]


def _bytes(video: Video) -> int:
    return sum(path.stat().st_size for path in _existing(video))


def _stamps(video: Video) -> list[tuple[int, int]]:
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in _existing(video)]


def _recorded(record: Path) -> object:
    with read_record(record, FORMAT_VERSION) as content:
        return content["inputs"]


def _track(
    video: Video, job: Job, new_tracker: Callable[[], MultiTracker], record: Path, inputs: str
) -> None:
    write_record(record, FORMAT_VERSION, {"inputs": None})
    footage = Footage.open(thermal=video.thermal, visible=video.visible)
    track_footage(footage, job, new_tracker)
    write_record(record, FORMAT_VERSION, {"inputs": inputs})
