"""Text files with a row of numbers on each line, however they were typed or saved."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from pitviper.box import Floats
from pitviper.errors import InputError

MAX_BYTES = 256 * 2**20
BOX_NAMES = {"left": "x", "top": "y", "width": "w", "height": "h"}
_TO_SPACES = str.maketrans(dict.fromkeys(",;|\"'[]\xa0", " ") | {"\u2212": "-"})
_NUMBER = r"[-+]?(?:nan|inf|\d*\.?\d+\.?(?:e[-+]?\d+)?)"
_STARTS_WITH_NUMBERS = re.compile(rf"\s*{_NUMBER}(\s+{_NUMBER}[ij]?(\s|$)|\s*$)", re.IGNORECASE)
_COMPLEX = re.compile(rf"{_NUMBER}{_NUMBER}[ij]", re.IGNORECASE)
_OTHER_SEPARATOR = re.compile(r"[;|]|\d[ \t]+[-\d]")


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_BYTES // 2**20} MB for a label file")
    # Only titles hold letters, so a byte that is not UTF-8 can spoil nothing that is used.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8")
    return text


def read_rows(path: Path) -> Floats:
    """(rows, columns). Titles above the numbers, `#` comments and empty rows are skipped."""
    return _parse(read_text(path), path)


def _parse(text: str, path: Path) -> Floats:
    plain = text.translate(_TO_SPACES).splitlines()
    first = next((i for i, line in enumerate(plain) if _STARTS_WITH_NUMBERS.match(line)), None)
    if first is None:
        raise InputError(f"{path}: holds no rows of numbers")
    _check_header(plain[:first], path)
    plain[first:] = _with_decimal_points(text.splitlines()[first:], path).translate(_TO_SPACES).splitlines()
    with suppress(ValueError):
        return np.loadtxt(plain[first:], ndmin=2, comments=None)
    return _parse_line_by_line(plain, first, path)


def _with_decimal_points(lines: list[str], path: Path) -> str:
    """A comma between digits is decimal where quotes or another separator part the columns."""
    text = "\n".join(lines)
    if "," not in text or not (_OTHER_SEPARATOR.search(lines[0]) or '"' in text):
        return text
    numbers = re.compile(r"[\d.]+,[\d.,]+" if _OTHER_SEPARATOR.search(lines[0]) else r'"-?[\d.]+,[\d.]+"')
    found = numbers.findall(text)
    if found and ("." in text or all(re.fullmatch(r'"?-?[1-9]\d?,\d{3}"?', each) for each in found)):
        raise InputError(
            f"{path}: cannot tell decimals from thousands in {found[0]}; save it without grouping"
        )
    return numbers.sub(lambda number: number[0].replace(",", "."), text)


def _check_header(titles: list[str], path: Path) -> None:
    """Columns are read by position, so refuse a header that says that they hold something else."""
    for number, line in enumerate(titles, 1):
        names = [BOX_NAMES.get(name, name) for name in line.lower().split()]
        reordered = sorted(names) == list("hwxy") and names != list("xywh")
        if reordered or (len(names) == 4 and {"x2", "xmax", "right"} & set(names)):
            raise InputError(
                f"{path}, line {number}: the columns are {' '.join(names)}; they must be x y w h"
            )
        if sum(bool(re.fullmatch(_NUMBER, name)) for name in names) >= 3 and not line.startswith("# "):
            raise InputError(f"{path}, line {number}: {line.strip()!r} is not a row of numbers")


def _parse_line_by_line(lines: list[str], first: int, path: Path) -> Floats:
    """The slow way, which can name a bad line. Complex values and lone numbers (no box) become NaN."""
    rows: dict[int, list[float]] = {}
    for number, line in enumerate(lines[first:], first + 1):
        words = line.partition("# ")[0].split()
        try:
            if words:
                rows[number] = [np.nan if _COMPLEX.fullmatch(word) else float(word) for word in words]
        except ValueError:
            raise InputError(
                f"{path}, line {number}: {line.strip()[:60]!r} is not a row of numbers"
            ) from None
    width = next((len(row) for row in rows.values() if len(row) > 1), 1)
    for number, row in rows.items():
        if len(row) != width and not (len(row) == 1 and (row[0] in (0, 1, 2) or np.isnan(row[0]))):
            raise InputError(f"{path}, line {number}: has {len(row)} numbers, and other lines have {width}")
    return np.array([row if len(row) == width else [np.nan] * width for row in rows.values()])


def read_box_rows(path: Path) -> Floats:
    """Rows of four or eight numbers, from text or from Anti-UAV's JSON, where "no box" becomes NaN."""
    text = read_text(path)
    rows = _parse_json(text, path) if text.lstrip().startswith("{") else _parse(text, path)
    if rows.shape[1] not in (4, 8):
        raise InputError(f"{path}: has {rows.shape[1]} numbers a row; a box is x,y,w,h or four x,y corners")
    return rows


def _parse_json(text: str, path: Path) -> Floats:
    try:
        content = json.loads(text)
        listed = content["res"] if "res" in content else content["gt_rect"]
        rows = np.array([box if len(box) > 1 else [np.nan] * 4 for box in listed], float).reshape(
            len(listed), 4
        )
        if "exist" in content:
            rows[~rows.any(1)] = np.nan
            rows[np.logical_not(content["exist"])] = 0
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"{path}: not Anti-UAV's JSON ({type(error).__name__}: {error})") from None
    return rows


def enclosing_boxes(rows: Floats) -> Floats:
    """The upright boxes around rows of x, y corners."""
    corners = rows.reshape(len(rows), -1, 2)
    return np.hstack([corners.min(1), np.ptp(corners, axis=1)])


def read_boxes(path: Path) -> Floats:
    rows = read_box_rows(path)
    return rows if rows.shape[1] == 4 else enclosing_boxes(rows)
