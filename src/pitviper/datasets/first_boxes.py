"""The boxes that tracking starts from, in a file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pitviper.box import Box
from pitviper.datasets.boxfile import read_boxes
from pitviper.datasets.tables import Row, read_table
from pitviper.errors import InputError

BOX_COLUMNS, OTHER_COLUMNS = ("x", "y", "w", "h"), ("id", "frame", "last", "label")


@dataclass(frozen=True)
class FirstBox:
    """A second one with the same identity corrects the first from its own frame on."""

    box: Box
    identity: int | None = None  # None for the next one free
    frame: int | None = None  # None for the first that is tracked
    last: int | None = None  # the frame after which the target is dropped
    label: str = ""

    @classmethod
    def of(cls, row: Row) -> "FirstBox":
        box = Box(*map(row.number, BOX_COLUMNS))
        return cls(box, row.count("id"), row.count("frame"), row.count("last"), row.cells.get("label", ""))


def read_first_boxes(path: Path) -> list[FirstBox]:
    """A table with a header, or bare rows of x, y, w, h."""
    if (rows := read_table(path, BOX_COLUMNS, OTHER_COLUMNS)) is None:
        return [FirstBox(Box(*box)) for box in read_boxes(path).tolist()]
    return [FirstBox.of(row) for row in rows]


def schedule(boxes: Iterable[FirstBox], start: int, stop: int | None) -> dict[int, dict[int, FirstBox]]:
    """By frame, and then by identity."""
    boxes = list(boxes)
    by_frame: dict[int, dict[int, FirstBox]] = {}
    free = max((each.identity or 0 for each in boxes), default=0) + 1
    for each in boxes:
        if each.identity is None:
            each, free = replace(each, identity=free), free + 1
        frame, identity = start if each.frame is None else each.frame, each.identity or 0
        if frame < start or (stop is not None and frame >= stop):
            raise InputError(
                f"target {identity} starts on frame {frame}, which is outside the frames asked for"
            )
        if each.last is not None and each.last < frame:
            raise InputError(
                f"target {identity} ends on frame {each.last}, before it starts on frame {frame}"
            )
        if by_frame.setdefault(frame, {}).setdefault(identity, each) is not each:
            raise InputError(f"target {identity} has two boxes on frame {frame}")
    if not by_frame:
        raise InputError("there is no box to start from")
    return by_frame
