"""Choosing the alignment for a pair of streams."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from pitviper.datasets.boxfile import read_rows
from pitviper.datasets.tables import read_table
from pitviper.errors import InputError
from pitviper.media import registration
from pitviper.media.alignment import Alignment
from pitviper.media.frames import Frames, size_of
from pitviper.media.pairing import Footage

POINT_COLUMNS = "visible_x", "visible_y", "thermal_x", "thermal_y"
MOMENTS, MOMENT_GAP = 9, 10  # that an estimate is made from; frames between them
log = logging.getLogger(__name__)


def paired_frames(footage: Footage, count: int, start: int = 0) -> list[Frames]:
    """Some early moments that both cameras saw."""
    found: list[Frames] = []
    due = start
    try:
        for moment in footage.moments(start):
            if len(moment.loaders) > 1 and moment.number >= due:
                found.append(moment.frames())
                due = moment.number + MOMENT_GAP
            if len(found) == count or (found and moment.number > due + MOMENTS * MOMENT_GAP):
                break
    except InputError:
        if not found:  # otherwise tracking reports it, after the frames before it
            raise
    if not found and start and not any(footage.moments(start)):
        raise InputError(f"the footage ends before frame {start}")
    if not found:
        raise InputError("the two streams have no moment in common; check the delay and the first frame")
    return found


def find_alignment(
    footage: Footage, how: Alignment | Path | str | None = None, start: int = 0, first: Frames | None = None
) -> Alignment | None:
    """`how` is "auto", "none" or a file. By default, streams are aligned if they differ in size or view.

    `first` spares decoding the first moment again.
    """
    if len(footage.sensors) < 2:
        if how not in (None, "none"):
            raise InputError("an alignment needs both a thermal and a visible stream")
        return None
    if not first or len(first) < 2:
        [first] = paired_frames(footage, 1, start)
    visible_size, thermal_size = map(size_of, first.values())
    same_view = Alignment(np.diag([*np.divide(thermal_size, visible_size), 1]), visible_size, thermal_size)
    if how == "none" or (
        how is None and visible_size == thermal_size and not registration.looks_misaligned(first)
    ):
        return same_view
    if how not in (None, "auto"):
        given = how if isinstance(how, Alignment) else read_alignment(Path(how))
        return replace(
            given,
            visible_size=given.visible_size or visible_size,
            thermal_size=given.thermal_size or thermal_size,
        )
    try:
        found = registration.estimate(paired_frames(footage, MOMENTS, start))
    except InputError:
        if how is None and visible_size == thermal_size:  # one moment misled the quick look
            return same_view
        raise
    if how is None:
        log.info("Aligned the two streams; `pitviper align` saves that, with a picture to check it by.")
    return found


def read_alignment(path: Path) -> Alignment:
    """A saved alignment, a table of point pairs, or the three rows of a homography."""
    if path.suffix.lower() == ".json":
        return Alignment.load(path)
    table = read_table(path, POINT_COLUMNS)
    rows = read_rows(path) if table is None else np.array([list(map(r.number, POINT_COLUMNS)) for r in table])
    if rows.shape == (3, 3):
        return Alignment(rows)
    if rows.shape[1:] != (4,):
        raise InputError(
            f"{path}: needs rows of {', '.join(POINT_COLUMNS)}, or the three rows of a homography"
        )
    return Alignment.from_points(rows[:, :2], rows[:, 2:])
