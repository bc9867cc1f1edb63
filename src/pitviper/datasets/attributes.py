"""Which sequences show which difficulty, from the files that each toolkit keeps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pitviper.datasets.boxfile import read_rows, read_text
from pitviper.datasets.folders import listing
from pitviper.datasets.matlab import read_mat
from pitviper.datasets.sequence import Dataset
from pitviper.errors import InputError

# The flags of `<sequence>.txt`, in file order. LSOTB-TIR's last four are its scenarios.
FLAG_NAMES = {
    "lsotb-tir": "deformation, occlusion, distractor, background clutter, out of view, scale variation, "
    "fast motion, motion blur, thermal crossover, intensity variation, low resolution, "
    "aspect ratio variation, vehicle-mounted, drone-mounted, surveillance, hand-held",
    "ptb-tir": "deformation, occlusion, scale variation, background clutter, low resolution, fast motion, "
    "motion blur, out of view, intensity variation, thermal crossover",
    "lasher": "NO, PO, TO, HO, MB, LI, HI, AIV, LR, DEF, BC, SA, CM, TC, FL, OV, FM, SV, ARC",
    "anti-uav": "TC, OV, SV, FM, OC, DBC, TS, SS, MS, NS",
}
# LasHeR's `annos/att` holds boxes, so the folder with its flags must be tried first.
FOLDERS = ("attriseqstxt", "attributes", "att")

Attributes = dict[str, set[str]]


def read_attributes(dataset: Dataset) -> Attributes:
    """The names of the sequences with each attribute. Empty where the toolkit's files are not near."""
    names = [sequence.name for sequence in dataset.sequences]
    for folder in _nearby_folders(dataset.root.resolve()):
        entries = listing(folder)
        if dataset.benchmark in FLAG_NAMES:
            found = _from_flag_files(folder, entries, names, FLAG_NAMES[dataset.benchmark].split(", "))
        else:
            found = _from_columns(entries, names)
        if found := {key: members & set(names) for key, members in found.items() if members & set(names)}:
            return found
    return {}


def _nearby_folders(root: Path) -> Iterator[Path]:
    bases = [root, root.parent, root / "anno", root / "tiranno", root.parent / "annos" / root.name]
    listings = [listing(base) for base in bases if base.is_dir()]
    yield from (entries[name] for name in FOLDERS for entries in listings if name in entries)
    yield from bases[:2]


def _from_flag_files(
    folder: Path, entries: dict[str, Path], names: list[str], flags: list[str]
) -> Attributes:
    files = {name: entries.get(f"{name.lower()}.txt") for name in names}
    if folder.name.lower() not in FOLDERS or not any(files.values()):
        return {}
    found: Attributes = {flag: set() for flag in flags}
    for name, path in files.items():
        if path is None:
            raise InputError(f"{folder}: has no attributes for {name}")
        values = read_rows(path).ravel()
        if len(values) != len(flags):
            if folder.parent.name.lower() == "annos":
                return {}
            raise InputError(f"{path}: has {len(values)} flags, not {len(flags)}")
        for flag, value in zip(flags, values, strict=True):
            if value:
                found[flag].add(name)
    return found


def _from_columns(entries: dict[str, Path], names: list[str]) -> Attributes:
    """A flag for each sequence of a list, for each attribute: in `<ATTRIBUTE>.txt` or `AttrMat*.mat`."""
    if order := entries.get("sequencesname.txt"):
        files = [p for p in entries.values() if p.suffix == ".txt" and p.stem.isupper() and len(p.stem) <= 3]
        if files:
            return _flagged(order, read_text(order).split(), {p.stem: read_rows(p).ravel() for p in files})
    found: Attributes = {}
    for path in (p for name, p in entries.items() if name.startswith("attrmat") and name.endswith(".mat")):
        content = read_mat(path)
        columns = {**content, **content.get("attrs", {})}
        listed = next((columns[key] for key in columns if key.lower().startswith("seq")), None)
        columns = {key: values for key, values in columns.items() if key.isupper()}
        # Without a list of names, flags can only be in the data set's own order.
        if listed is None and any(len(values) != len(names) for values in columns.values()):
            continue
        for key, members in _flagged(path, names if listed is None else list(listed), columns).items():
            found.setdefault(key, set()).update(members)
    return found


def _flagged(source: Path, names: list[str], columns: dict[str, Any]) -> Attributes:
    if wrong := [key for key, values in columns.items() if len(values) != len(names)]:
        raise InputError(
            f"{source}: lists {len(names)} sequences, but {wrong[0]} has {len(columns[wrong[0]])} flags"
        )
    return {
        key: {n for n, flag in zip(names, values, strict=True) if flag} for key, values in columns.items()
    }
