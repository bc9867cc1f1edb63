"""Tracking from footage to files."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from pitviper.aligning import find_alignment
from pitviper.datasets.first_boxes import FirstBox, schedule
from pitviper.errors import InputError, one_line
from pitviper.exports.formats import FormatName, write_tracks
from pitviper.exports.temperature import temperatures
from pitviper.exports.tracks import Sighting, Tracks, csv_journal, read_journal, write_json_lines
from pitviper.exports.video import check_video_name, video_writer
from pitviper.filter.result import Result, State
from pitviper.media.alignment import Alignment
from pitviper.media.frames import Frames, Image, Sensor, size_of
from pitviper.media.pairing import Footage
from pitviper.progress import Progress, silent
from pitviper.storage import check_outputs
from pitviper.threads import read_ahead, write_behind
from pitviper.tracker import MultiTracker


@dataclass(frozen=True)
class Job:
    boxes: list[FirstBox]
    out: Path | None  # None for JSON lines on standard output
    format: FormatName = "csv"
    video: Path | None = None
    start: int = 0
    stop: int | None = None
    align: Alignment | Path | str | None = None
    pixels: Sensor | None = None  # the camera that boxes are given and written in; None for the first
    other_inputs: tuple[Path, ...] = ()  # which no output may overwrite
    overlapped: bool = True  # decode on another thread


@dataclass
class Tally:
    frames: int = 0
    states: Counter[State] = field(default_factory=Counter)


class _Step(NamedTuple):
    number: int
    time_s: float
    frames: Frames
    results: dict[int, Result]


def track_footage(
    footage: Footage,
    job: Job,
    new_tracker: Callable[[], MultiTracker] = MultiTracker,
    progress: Progress = silent,
) -> Tally:
    """Follow each box, writing as it goes. After a fault or Ctrl-C the outputs hold all that came before."""
    if job.video:
        check_video_name(job.video)
    if job.pixels not in (None, *footage.sensors):
        raise InputError(f"boxes cannot be in {job.pixels} pixels, as there is no such stream")
    due = schedule(job.boxes, job.start, job.stop)
    labels = {i: each.label for boxes in due.values() for i, each in boxes.items() if each.label}
    decoded = ((m.number, m.time_s, m.frames()) for m in footage.moments(min(due), job.stop))
    with ExitStack() as stack:
        overlapped = job.overlapped and not all(source.runs_ahead for source in footage.sources.values())
        moments = stack.enter_context(read_ahead(decoded)) if overlapped else decoded
        # A camera cannot be open twice, so a live one is not read until it has been aligned.
        head = [] if footage.live else list(islice(moments, 1))
        alignment = find_alignment(footage, job.align, job.start, head[0][2] if head else None)
        if alignment and job.pixels == "thermal":
            due = {
                n: {i: replace(e, box=alignment.to_visible(e.box)) for i, e in due[n].items()} for n in due
            }
        tracker = new_tracker()
        tracker.alignment = alignment
        steps = _follow(chain(head, moments), due, tracker)
        return _write(steps, footage, job, labels, alignment, progress)


def _write(
    steps: Iterator[_Step],
    footage: Footage,
    job: Job,
    labels: dict[int, str],
    alignment: Alignment | None,
    progress: Progress,
) -> Tally:
    first, tally = next(steps), Tally()
    # Outputs open only now, so that a run that cannot start leaves earlier ones as they were.
    check_outputs([path for path in (job.out, job.video) if path], [*footage.files, *job.other_inputs])
    shown = alignment if job.pixels == "thermal" else None
    size = (shown and shown.thermal_size) or size_of(next(iter(first.frames.values())))

    def finished(journal: Path) -> Tracks:
        frames = range(first.number, first.number + tally.frames)
        length = footage.lead.length or frames.stop + (frames.stop == job.stop)
        rows = read_journal(journal, footage.in_celsius)
        return Tracks(rows, size, frames, labels, footage.file_namer(job.pixels), length)

    with ExitStack() as stack:
        write = stack.enter_context(_rows_writer(job, footage.in_celsius, finished, tally))
        if job.video:
            render = stack.enter_context(video_writer(job.video, footage.fps, first.frames, alignment))
            draw = stack.enter_context(write_behind(render))
        heat: Image | None = None
        try:
            for number, time_s, frames, results in chain([first], steps):
                heat = frames.get("thermal", heat) if footage.in_celsius else None
                sightings = [
                    Sighting(
                        number,
                        identity,
                        replace(result, box=shown.to_thermal(result.box)) if shown else result,
                        temperatures(heat, result, alignment) if footage.in_celsius else (),
                    )
                    for identity, result in sorted(results.items())
                ]
                write(sightings, time_s)
                tally.frames += 1
                tally.states.update(result.state for result in results.values())
                if job.video:
                    draw(frames, results)
                progress(number + 1, job.stop or footage.lead.length)
        except (InputError, OSError, KeyboardInterrupt) as error:
            if tally.frames and job.out:
                error.add_note(f"results up to frame {first.number + tally.frames - 1} are kept")
            raise
    return tally


def _follow(
    moments: Iterable[tuple[int, float, Frames]], due: dict[int, dict[int, FirstBox]], tracker: MultiTracker
) -> Iterator[_Step]:
    waiting, last_frames = dict(due), {}
    for number, time_s, frames in moments:
        thermal, visible = frames.get("thermal"), frames.get("visible")
        results = tracker.update(thermal=thermal, visible=visible, timestamp=time_s)
        for identity, each in waiting.pop(number, {}).items():
            results[identity] = tracker.add(
                identity, each.box, thermal=thermal, visible=visible, timestamp=time_s
            )
            last_frames[identity] = each.last
        yield _Step(number, time_s, frames, results)
        for identity in results:
            if last_frames[identity] == number:
                tracker.remove(identity)
    if waiting:
        raise InputError(f"the footage ends before frame {min(waiting)}, where a target starts")


@contextmanager
def _rows_writer(
    job: Job, in_celsius: bool, finished: Callable[[Path], Tracks], tally: Tally
) -> Iterator[Callable[[list[Sighting], float], None]]:
    """Formats that need every row are made at the end, from a CSV file that outlives a failure to do so."""
    if job.out is None:
        yield lambda sightings, time_s: write_json_lines(sys.stdout, sightings, time_s)
        return
    journal = job.out if job.format == "csv" else job.out.with_name(f"{job.out.name}.partial.csv")
    try:
        with csv_journal(journal, in_celsius) as append:
            yield lambda sightings, _: append(sightings)
    finally:
        if job.format != "csv" and tally.frames:
            try:
                write_tracks(finished(journal), job.out, job.format)
            except OSError as error:
                raise InputError(f"{one_line(error)}; the results are kept in {journal}") from None
            journal.unlink()
