"""Tables with named columns, as people type them or spreadsheets save them."""

import csv
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pitviper.datasets.boxfile import BOX_NAMES, read_text
from pitviper.errors import InputError

SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 50
OTHER_NAMES = BOX_NAMES | {"infrared": "thermal", "class": "label"}


@dataclass(frozen=True)
class Row:
    place: str  # the file and line, for messages
    cells: dict[str, str]  # by lower-case column name, without the empty ones

    def number(self, column: str) -> float:
        text = self.cells.get(column, "")
        if re.fullmatch(r"[1-9]\d?,\d{3}", text):
            raise InputError(
                f"{self.place}: cannot tell decimals from thousands in {text}; save it without grouping"
            )
        try:
            if math.isfinite(value := float(text.replace(",", ".").replace("\u2212", "-"))):
                return value
        except ValueError:
            pass
        raise InputError(f"{self.place}: {column} must be a number, not {text[:40]!r}")

    def count(self, column: str) -> int | None:
        if column not in self.cells:
            return None
        if not (value := self.number(column)).is_integer() or not 0 <= value < 2**31:
            raise InputError(f"{self.place}: {column} must be a whole number from 0 up, not {value:g}")
        return int(value)


def read_table(path: Path, required: Collection[str], optional: Collection[str] = ()) -> list[Row] | None:
    """The rows under the first line that names the required columns, or None if no line does."""
    lines = read_text(path).splitlines(keepends=True)
    lacking = ""
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            names = [_column_name(cell) for cell in next(_cells([line], separator, path), (0, []))[1]]
            if set(required) <= set(names):
                _check_names(names, [*required, *optional], f"{path}, line {start + 1}")
                rows = _cells(lines[start + 1 :], separator, path)
                named = (
                    _row(f"{path}, line {start + 1 + n}", names, cells) for n, cells in rows if any(cells)
                )
                return [row for row in named if row]
            if 1 < len(set(required) & set(names)) >= len(list(filter(None, names))) / 2:
                absent = ", ".join(column for column in required if column not in names)
                lacking = f"{path}, line {start + 1}: has no column {absent}"
    if lacking:
        raise InputError(lacking)
    return None


def _cells(lines: list[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from None


def _column_name(cell: str) -> str:
    name = re.sub(r"[\s-]+", "_", cell.strip("# ").casefold())
    return OTHER_NAMES.get(name, name)


def _check_names(names: list[str], known: list[str], place: str) -> None:
    """Other columns are the user's own, unless one looks like a slip for a column that is missing."""
    from difflib import get_close_matches

    for name in filter(None, names):
        if name in known and names.count(name) > 1:
            raise InputError(f"{place}: has two columns named {name}")
        if name not in known and (meant := get_close_matches(name, set(known) - set(names), 1, 0.75)):
            raise InputError(f"{place}: has a column {name}; name it {meant[0]}, or something less like that")


def _row(place: str, names: list[str], cells: list[str]) -> Row | None:
    if cells[0].startswith("# ") or [_column_name(cell) for cell in cells] == names:
        return None
    if "\ufffd" in "".join(cells):
        raise InputError(f"{place}: is not UTF-8 text; save it as UTF-8")
    if any(cells[len(names) :]):
        raise InputError(f"{place}: has more cells than there are columns")
    return Row(place, {name: cell for name, cell in zip(names, cells, strict=False) if cell})
