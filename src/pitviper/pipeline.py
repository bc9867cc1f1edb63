"""Tracking from files to files."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from pitviper.errors import InputError
from pitviper.exports.tracks import csv_writer
from pitviper.exports.video import check_video_name, video_writer
from pitviper.filter.result import State
from pitviper.media.pairing import Footage
from pitviper.progress import Progress, silent
from pitviper.storage import check_outputs
from pitviper.tracker import Tracker

MAX_TARGETS = 256


def track_footage(
    footage: Footage,
    boxes: Sequence[Iterable[float]],
    out: Path,
    video: Path | None = None,
    new_tracker: Callable[[], Tracker] = Tracker,
    progress: Progress = silent,
) -> Counter[State]:
    """Follow each box from the first frame, writing as it goes. Returns how many results had each state."""
    if not 0 < len(boxes) <= MAX_TARGETS:
        raise InputError(f"give between 1 and {MAX_TARGETS} boxes, not {len(boxes)}")
    if video:
        check_video_name(video)
    moments = iter(footage)
    first = next(moments)
    trackers = [new_tracker() for _ in boxes]
    results = [
        tracker.init(box, thermal=first.get("thermal"), visible=first.get("visible"))
        for tracker, box in zip(trackers, boxes, strict=True)
    ]
    # Outputs open only now, so that a run that cannot start leaves earlier ones as they were.
    check_outputs([out, video] if video else [out], footage.files)
    states: Counter[State] = Counter()
    with ExitStack() as stack:
        writers = [stack.enter_context(csv_writer(out))]
        if video:
            writers.append(stack.enter_context(video_writer(video, footage.lead.fps, first)))
        for number, frames in enumerate(chain([first], moments)):
            if number:
                results = [
                    t.update(thermal=frames.get("thermal"), visible=frames.get("visible")) for t in trackers
                ]
            for write in writers:
                write(number, frames, results)
            states.update(result.state for result in results)
            progress(number + 1, footage.lead.length)
    return states
