"""Stills labelled in COCO's JSON format."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.media.frames import SENSOR_NAMES, Sensor


@dataclass(frozen=True)
class Thing:
    box: Box
    category: str
    outlines: list[list[float]]  # polygons of x, y, x, y, ...; often none


@dataclass(frozen=True)
class Still:
    files: Mapping[Sensor, Path]
    things: list[Thing]


def find_annotations(root: Path) -> list[Path]:
    """Each `annotations.json`, and the training split of COCO as it is distributed."""
    return sorted([*root.rglob("annotations.json"), *root.rglob("instances_train*.json")])


def read_stills(annotations: Path) -> list[Still]:
    """Images lie beside the file, in a folder for each sensor. Those in no such folder are visible."""
    root = annotations.parent
    if split := annotations.stem.partition("instances_")[2]:
        root = next((d for d in (root.parent / split, root.parent / "images" / split) if d.is_dir()), root)
    folders = {
        SENSOR_NAMES[d.name.lower()]: d for d in sorted(root.iterdir()) if d.name.lower() in SENSOR_NAMES
    }
    folders = folders or {"visible": root / "images" if (root / "images").is_dir() else root}
    try:
        coco = json.loads(annotations.read_bytes())
        categories = {category["id"]: category["name"] for category in coco.get("categories", [])}
        things = defaultdict(list)
        for label in coco.get("annotations", []):
            if not label.get("iscrowd"):
                outlines = label.get("segmentation")
                category = categories.get(label.get("category_id"), "")
                thing = Thing(Box(*label["bbox"]), category, outlines if isinstance(outlines, list) else [])
                things[label["image_id"]].append(thing)
        return [
            Still({sensor: d / image["file_name"] for sensor, d in folders.items()}, things[image["id"]])
            for image in coco["images"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{annotations}: not COCO JSON ({type(error).__name__}: {error})") from None
