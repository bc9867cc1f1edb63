"""Recognising a data set from its folders, as each benchmark distributes it."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pitviper.box import Floats
from pitviper.datasets.boxfile import enclosing_boxes, read_box_rows, read_boxes, read_rows, read_text
from pitviper.datasets.folders import MAX_DEPTH, find_footage, listing
from pitviper.datasets.mot import read_tracks
from pitviper.datasets.sequence import Dataset, Sequence
from pitviper.datasets.voc import read_xml_tracks
from pitviper.errors import InputError
from pitviper.media.frames import Sensor

# The label files of a sequence's folder, in lower case. The first layout with a file there wins.
LABEL_FILES: list[tuple[str, dict[str, Sensor]]] = [
    ("gtot", {"groundtruth_v.txt": "visible", "groundtruth_i.txt": "thermal"}),
    ("vtuav", {"rgb.txt": "visible", "ir.txt": "thermal"}),
    ("anti-uav", {"ir_label.json": "thermal", "infrared.json": "thermal"}),
    ("ptb-tir", {"groundtruth_rect.txt": "thermal"}),
    # Some copies of RGBT234 have a wrong row in afterrain's visible.txt, and the right file beside it.
    (
        "plain",
        {
            "visible.txt": "visible",
            "visible-o.txt": "visible",
            "infrared.txt": "thermal",
            "thermal.txt": "thermal",
        },
    ),
    ("vot-tir", {"groundtruth.txt": "thermal"}),
]
TOOLKIT_FOLDERS = {"anno": "lsotb-tir", "tiranno": "ptb-tir", "annos": "lasher", "groundtruth": None}
NAMED_IN_PATHS = {"lasher": "lasher", "rgbt234": "rgbt234", "lsotb": "lsotb-tir", "ptb": "ptb-tir"}
VTUAV_LABEL_STEP = 10
TEST_LISTS = "testingsetlist.txt", "testing_set.txt"
# LaSOT and GOT-10k are visible, and flag the frames that do not show the target. The last is GOT-10k's too.
ABSENCE_FILES = "full_occlusion.txt", "out_of_view.txt", "absence.label"
log = logging.getLogger(__name__)


def read_dataset(root: Path, benchmark: str | None = None) -> Dataset:
    """Every sequence in or under `root`. `benchmark` settles the layouts that look alike."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    dataset = _read(root, benchmark)
    if not dataset.sequences:
        dataset = Dataset(root, benchmark or _toolkit_benchmark(root), _annotation_files(root, benchmark))
    if not dataset.sequences:
        raise InputError(
            f"{root}: no labelled sequences found; each is a folder such as infrared.mp4 + infrared.txt"
        )
    if twins := [name for name, count in Counter(s.name for s in dataset.sequences).items() if count > 1]:
        raise InputError(f"{root}: holds more than one sequence named {twins[0]}; give one data set's folder")
    return dataset


def find_sequences(root: Path) -> list[Sequence]:
    """The sequences under `root` that have footage, whatever their layouts and splits."""
    return [sequence for _, sequence in _walk(root, MAX_DEPTH) if sequence.footage]


def training_sequences(root: Path) -> list[Sequence]:
    """`find_sequences` and MOT tracks, less those that a LasHeR or LaSOT list in `root` keeps for testing."""
    lists = [path for name, path in listing(root).items() if name in TEST_LISTS]
    kept = {name for path in lists for name in read_text(path).split()}
    many = [track for file in sorted(root.rglob("gt.txt")) for track in read_tracks(file)]
    return [sequence for sequence in find_sequences(root) if sequence.name not in kept] + many


def _read(root: Path, benchmark: str | None) -> Dataset:
    found = list(_walk(root, MAX_DEPTH))
    if not found:
        return Dataset(root, benchmark, [])
    layouts = Counter(layout for layout, _ in found)
    if len(layouts) > 1 and not benchmark:
        raise InputError(f"{root}: mixes the layouts of {' and '.join(layouts)}; give one data set's folder")
    benchmark = benchmark or _refine(next(iter(layouts)), root, found[0][1])
    sequences = [sequence for _, sequence in found]
    _name_unlabelled(root, {sequence.name for sequence in sequences})
    return Dataset(root, benchmark, _lasher_test(root, sequences) if benchmark == "lasher" else sequences)


def _walk(folder: Path, depth: int) -> Iterator[tuple[str, Sequence]]:
    entries = listing(folder)
    if "groundtruth.txt" in entries and (flags := [entries[n] for n in ABSENCE_FILES if n in entries]):
        yield "plain", _flagged(_sequence(folder, "plain", {"visible": entries["groundtruth.txt"]}), flags)
        return
    for layout, files in LABEL_FILES:
        if labels := {sensor: entries[name] for name, sensor in files.items() if name in entries}:
            yield layout, _sequence(folder, layout, labels)
            return
    if "annotations" in entries and "trainingdata" in entries:
        yield from (
            ("lsotb-tir", s) for s in read_xml_tracks(entries["annotations"], entries["trainingdata"])
        )
    elif depth:
        for child in entries.values():
            if child.is_dir():
                yield from _walk(child, depth - 1)


def _name_unlabelled(root: Path, labelled: set[str]) -> None:
    """Footage beside labelled clips was probably meant to count. A folder of mere pictures may be plots."""
    children = [child for child in listing(root).values() if child.is_dir()]
    if any(child.name in labelled for child in children):
        for child in children:
            if child.name not in labelled and set(find_footage(child, "thermal").values()) - {child}:
                log.warning("Left out %s: it has footage, but no label file such as infrared.txt", child)


def _sequence(folder: Path, layout: str, labels: dict[Sensor, Path]) -> Sequence:
    def read(path: Path) -> Floats:
        return enclosing_boxes(read_box_rows(path)) if layout == "gtot" else read_boxes(path)

    truth = {sensor: read(path) for sensor, path in labels.items()}
    footage = find_footage(folder, next(iter(labels)))
    if layout == "anti-uav":  # its visible camera has another field of view
        footage.pop("visible", None)
    if len(footage) == len(truth) == 1:  # a label file's name need not tell the sensor
        truth = dict(zip(footage, truth.values(), strict=True))
    elif footage and len(truth) > len(footage):
        truth = {sensor: truth[sensor] for sensor in footage}
    name = folder.resolve().name if folder.name in ("", "..") else folder.name
    return Sequence(name, footage, truth, VTUAV_LABEL_STEP if layout == "vtuav" else 1)


def _flagged(sequence: Sequence, flags: list[Path]) -> Sequence:
    boxes = sequence.boxes.copy()
    for path in flags:
        if len(absent := read_rows(path).ravel()) != len(boxes):
            raise InputError(f"{path}: has {len(absent)} flags for {len(boxes)} boxes")
        boxes[absent != 0] = 0
    return replace(sequence, truth=dict.fromkeys(sequence.truth, boxes))


def _refine(layout: str, root: Path, sample: Sequence) -> str | None:
    """Tell apart the benchmarks that share a layout."""
    if layout == "ptb-tir":
        return "lsotb-tir" if re.search(r"_[HDSV]_\d+$", sample.name) else layout
    frames = sample.footage.get("visible")
    if layout != "plain" or (sample.footage and not (frames and frames.is_dir())):
        return layout
    if {"testingsetlist.txt", "trainingsetlist.txt"} & listing(root).keys():
        return "lasher"
    if (named := _named_in_path(root)) in ("lasher", "rgbt234"):
        return named
    if frames is None:
        return None
    stem = Path(next(iter(listing(frames)), "")).stem
    if "init.txt" not in listing(frames.parent):
        return layout
    return "rgbt234" if stem.endswith("v") else "lasher" if stem.startswith("v") else None


def _named_in_path(root: Path) -> str | None:
    nearest = [re.sub(r"\W|_", "", part).lower() for part in root.resolve().parts[:-4:-1]]
    return next((name for part in nearest for word, name in NAMED_IN_PATHS.items() if word in part), None)


def _lasher_test(root: Path, sequences: list[Sequence]) -> list[Sequence]:
    """The test split where the folder holds both, with the one truth that LasHeR scores against."""
    entries = listing(root)
    if split := entries.get("testingsetlist.txt"):
        names = set(read_text(split).split())
        sequences = [sequence for sequence in sequences if sequence.name in names] or sequences

    def truth(sequence: Sequence) -> Floats:
        places = [
            root / "annos" / f"{sequence.name}.txt",
            *(p.parent / "init.txt" for p in sequence.footage.values()),
        ]
        return next((read_boxes(place) for place in places if place.is_file()), sequence.boxes)

    return [replace(sequence, truth={"visible": truth(sequence)}) for sequence in sequences]


def _toolkit_benchmark(root: Path) -> str | None:
    names = [root.resolve().name.lower(), *listing(root)]
    return _named_in_path(root) or next((TOOLKIT_FOLDERS[n] for n in names if n in TOOLKIT_FOLDERS), None)


def _annotation_files(root: Path, benchmark: str | None) -> list[Sequence]:
    """A toolkit's folder of `<sequence>.txt`, with the frames that the toolkit keeps beside it, if any."""
    entries = listing(root)
    folder = next((entries[name] for name in TOOLKIT_FOLDERS if name in entries), root)
    beside = listing(folder.resolve().parent)
    frames = listing(found) if (found := beside.get("sequences") or beside.get("tirsequences")) else {}
    sensor: Sensor = "visible" if (benchmark or _toolkit_benchmark(root)) == "lasher" else "thermal"
    sequences = []
    for name, path in listing(folder).items():
        if name.endswith(".txt") and not name.startswith(("readme", "terms", "licen")):
            clip = frames.get(path.stem.lower())
            sequences.append(
                Sequence(path.stem, find_footage(clip, sensor) if clip else {}, {sensor: read_boxes(path)})
            )
    return sequences
