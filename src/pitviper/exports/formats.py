"""Tracks in the formats that other tools read. A lost target has no box in those that cannot say "lost"."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from pitviper.box import Box
from pitviper.exports.tracks import Rows, Tracks, csv_line, json_row
from pitviper.filter.result import State
from pitviper.storage import replacing

FormatName = Literal["csv", "json", "mot", "cvat", "coco"]
JSON_FORMAT_VERSION = 1
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class _Shown(NamedTuple):
    frame: int
    identity: int
    box: Box  # cut to the frame
    confidence: float
    state: str


def _shown(rows: Rows, size: tuple[int, int]) -> Iterator[_Shown]:
    for frame, identity, x, y, w, h, confidence, state, *_ in (row.item() for row in rows):
        if state != State.LOST and (box := Box(x, y, w, h).inside(size)):
            yield _Shown(frame, identity, box, confidence, state)


def _json_lists(head: dict[str, Any], **lists: Iterable[Any]) -> Iterator[str]:
    """An object with these long lists, an item to a line and never all in memory."""
    yield json.dumps(head)[:-1]
    for name, items in lists.items():
        yield f',\n"{name}": ['
        yield from ("," * bool(index) + "\n" + json.dumps(item) for index, item in enumerate(items))
        yield "\n]"
    yield "}\n"


def _csv(tracks: Tracks) -> Iterator[str]:
    yield ",".join(tracks.rows.dtype.names or ()) + "\n"
    yield from (csv_line(row.item()) for row in tracks.rows)


def _json(tracks: Tracks) -> Iterator[str]:
    head = {
        "format_version": JSON_FORMAT_VERSION,
        "width": tracks.size[0],
        "height": tracks.size[1],
        "targets": [{"id": identity, "label": tracks.label(identity)} for identity in tracks.identities()],
    }
    return _json_lists(head, tracks=(json_row(row.item()) for row in tracks.rows))


def _mot(tracks: Tracks) -> Iterator[str]:
    for frame, identity, (x, y, w, h), confidence, _ in _shown(tracks.rows, tracks.size):
        yield f"{frame + 1},{identity},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{confidence:.3f},-1,-1,-1\n"


def _coco(tracks: Tracks) -> Iterator[str]:
    categories = {label: n for n, label in enumerate(sorted(set(map(tracks.label, tracks.identities()))), 1)}
    head = {
        "info": {},
        "licenses": [],
        "categories": [{"id": n, "name": name} for name, n in categories.items()],
    }
    width, height = tracks.size
    images = (
        {"id": n + 1, "file_name": tracks.file_name(n), "width": width, "height": height}
        for n in tracks.frames
    )
    annotations = (
        {
            "id": number,
            "image_id": frame + 1,
            "category_id": categories[tracks.label(identity)],
            "bbox": [round(value, 2) for value in box],
            "area": round(box.w * box.h, 2),
            "segmentation": [],
            "iscrowd": 0,
            "score": round(confidence, 3),
            "attributes": {"track_id": identity, "occluded": state == State.UNCERTAIN},
        }
        for number, (frame, identity, box, confidence, state) in enumerate(
            _shown(tracks.rows, tracks.size), 1
        )
    )
    return _json_lists(head, images=images, annotations=annotations)


def _cvat(tracks: Tracks) -> Iterator[str]:
    """CVAT for video 1.1. Every box is a keyframe, or CVAT would put its own interpolation in their place."""
    labels = {identity: _NOT_IN_XML.sub(" ", tracks.label(identity)) for identity in tracks.identities()}
    count, (width, height) = max(tracks.frames.stop, tracks.length), tracks.size
    yield (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n<meta><task>\n'
        f"<size>{count}</size><mode>interpolation</mode>"
        f"<start_frame>0</start_frame><stop_frame>{count - 1}</stop_frame>\n"
        f"<original_size><width>{width}</width><height>{height}</height></original_size>\n<labels>\n"
    )
    yield from (
        f"<label><name>{escape(n)}</name><attributes/></label>\n" for n in sorted(set(labels.values()))
    )
    yield "</labels>\n</task></meta>\n"
    by_target = tracks.rows[np.argsort(tracks.rows["id"], kind="stable")]
    for rows in np.split(by_target, np.flatnonzero(np.diff(by_target["id"])) + 1):
        if shown := list(_shown(rows, tracks.size)):
            identity = shown[0].identity
            yield f'<track id="{identity}" label="{escape(labels[identity])}" source="semi-auto">\n'
            for each, next_frame in zip(shown, [*(later.frame for later in shown[1:]), count], strict=True):
                yield _cvat_box(each, outside=False)
                if each.frame + 1 < next_frame:  # a track goes on until a box says that it is outside
                    yield _cvat_box(each._replace(frame=each.frame + 1), outside=True)
            yield "</track>\n"
    yield "</annotations>\n"


def _cvat_box(shown: _Shown, outside: bool) -> str:
    (x, y, w, h), occluded = shown.box, shown.state == State.UNCERTAIN
    return (
        f'<box frame="{shown.frame}" keyframe="1" outside="{outside:d}" occluded="{occluded:d}" '
        f'xtl="{x:.2f}" ytl="{y:.2f}" xbr="{x + w:.2f}" ybr="{y + h:.2f}" z_order="0"/>\n'
    )


class Format(NamedTuple):
    suffix: str
    text: Callable[[Tracks], Iterator[str]]


FORMATS: dict[str, Format] = {
    "csv": Format(".csv", _csv),
    "json": Format(".json", _json),
    "mot": Format(".txt", _mot),
    "cvat": Format(".xml", _cvat),
    "coco": Format(".coco.json", _coco),
}


def format_of(path: Path) -> FormatName:
    endings: dict[FormatName, str] = {"coco": ".coco.json", "json": ".json", "cvat": ".xml"}
    return next((name for name, ending in endings.items() if path.name.lower().endswith(ending)), "csv")


def write_tracks(tracks: Tracks, path: Path, name: FormatName) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(FORMATS[name].text(tracks))
