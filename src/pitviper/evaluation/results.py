"""Result files, named and laid out as each benchmark wants them."""

import json
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np

from pitviper.box import Floats
from pitviper.datasets.boxfile import enclosing_boxes, read_box_rows
from pitviper.datasets.folders import listing
from pitviper.datasets.matlab import read_mat, write_mat
from pitviper.errors import InputError
from pitviper.evaluation.protocols import Protocol
from pitviper.storage import replacing

SUFFIXES = (".txt", ".csv", ".mat", ".json")
NAMES_LISTED = 8


def find_results(folder: Path, sequences: Collection[str]) -> dict[str, dict[str, Path]]:
    """Each tracker in a folder, with its file for every sequence.

    Files are `<sequence>`, `<tracker>_<sequence>` or `<sequence>_<tracker>`. One that is missing is an error.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    known = {name.lower(): name for name in sequences}
    readings = {
        path: _readings(path.stem, known)
        for path in listing(folder).values()
        if path.suffix.lower() in SUFFIXES
    }
    # Names hold underscores too, so a file may read in several ways: take the pattern that most share.
    votes = Counter(pattern for options in readings.values() for pattern in options)
    found: dict[tuple[str, str], dict[str, Path]] = {}
    for path, options in readings.items():
        pattern = max(options, key=lambda each: (votes[each], -len("".join(each))), default=None)
        # Toolkits write `<sequence>_time.txt` and the like beside the boxes.
        if pattern is None or (pattern[1] and path.suffix.lower() != ".mat"):
            continue
        if (other := found.setdefault(pattern, {}).setdefault(options[pattern], path)) != path:
            raise InputError(
                f"{folder}: {other.name} and {path.name} are both results for {options[pattern]}"
            )
    if not found:
        raise InputError(f"{folder}: no result files, such as {next(iter(sequences))}.txt")
    # Results for sequences that the truth lacks, such as red_car beside car, can look like another tracker's.
    fullest, most = max(found.items(), key=lambda item: len(item[1]))
    for pattern in [each for each, files in found.items() if len(files) <= len(most) / 2]:
        if pattern[0].startswith(fullest[0]) and pattern[1] == fullest[1]:
            del found[pattern]
    own_name = folder.resolve().name.removesuffix("_tracking_result")
    trackers = {"".join(pattern) or own_name: files for pattern, files in found.items()}
    for tracker, files in trackers.items():
        if missing := [name for name in sequences if name not in files]:
            more = f" and {len(missing) - NAMES_LISTED} more" if len(missing) > NAMES_LISTED else ""
            raise InputError(
                f"{folder}: {tracker} has no result file for {', '.join(missing[:NAMES_LISTED])}{more}"
            )
    return trackers


def _readings(stem: str, known: dict[str, str]) -> dict[tuple[str, str], str]:
    """The sequence that `stem` names, for each (prefix, suffix) that leaves one."""
    options = {("", ""): stem}
    for cut in (i for i, letter in enumerate(stem) if letter == "_"):
        options |= {(stem[:cut], ""): stem[cut + 1 :], ("", stem[cut + 1 :]): stem[:cut]}
    return {pattern: known[name.lower()] for pattern, name in options.items() if name.lower() in known}


def read_result(path: Path, protocol: Protocol) -> Floats:
    rows = _mat_rows(path) if path.suffix.lower() == ".mat" else read_box_rows(path)
    if rows.shape[1] == 4:
        return rows
    if not protocol.rounds_corners:
        return enclosing_boxes(rows)
    boxes = np.column_stack([rows[:, 0], rows[:, 1], rows[:, 2] - rows[:, 0], rows[:, 5] - rows[:, 1]])
    return np.asarray(np.trunc(boxes + np.copysign(0.5, boxes)))  # halves away from zero, as MATLAB rounds


def _mat_rows(path: Path) -> Floats:
    results = read_mat(path).get("results")
    first = results[0] if isinstance(results, list) else results
    if (
        not isinstance(first, dict)
        or first.get("type") != "rect"
        or np.shape(first.get("res", ()))[-1:] != (4,)
    ):
        raise InputError(f"{path}: needs results{{1}}.res with a box on each row, and type 'rect'")
    return np.asarray(first["res"], float).reshape(-1, 4)


def write_result(path: Path, boxes: Floats, protocol: Protocol) -> None:
    """A row of NaN declares that the target is absent."""
    path.parent.mkdir(parents=True, exist_ok=True)
    boxes = boxes.round(3)
    with replacing(path) as scratch:
        if protocol.result_format == "mat":
            record = {
                "res": boxes,
                "type": "rect",
                "len": float(len(boxes)),
                "annoBegin": 1.0,
                "startFrame": 1.0,
            }
            write_mat(scratch, {"results": np.array([record], object)})
        elif protocol.result_format == "json":
            scratch.write_text(
                json.dumps({"res": [[] if np.isnan(box[0]) else box for box in boxes.tolist()]})
            )
        elif protocol.result_format == "corners":
            x, y, w, h = boxes.T
            np.savetxt(scratch, np.column_stack([x, y, x + w, y, x + w, y + h, x, y + h]), "%.3f")
        else:
            np.savetxt(scratch, boxes, "%.3f", ",")
