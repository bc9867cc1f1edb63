"""LSOTB-TIR's training set: a PASCAL VOC XML file for each frame, with several numbered objects."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pitviper.box import Floats
from pitviper.datasets.boxfile import enclosing_boxes
from pitviper.datasets.sequence import Sequence
from pitviper.errors import InputError
from pitviper.media.sources import natural_order


def read_xml_tracks(annotations: Path, frames: Path) -> Iterator[Sequence]:
    """One sequence for each object, named `<clip>-<track id>`."""
    for folder in sorted({path.parent for path in annotations.rglob("*.xml")}):
        files = sorted(folder.glob("*.xml"), key=natural_order)
        corners: dict[str, Floats] = {}
        for index, path in enumerate(files):
            try:
                for thing in ElementTree.parse(path).iter("object"):
                    track = corners.setdefault(
                        thing.findtext("trackid", "0").strip(), np.zeros((len(files), 4))
                    )
                    track[index] = [
                        float(thing.findtext(f"bndbox/{k}", "")) for k in ("xmin", "ymin", "xmax", "ymax")
                    ]
            except (ElementTree.ParseError, ValueError) as error:
                raise InputError(f"{path}: not a VOC annotation ({error})") from None
        clip = frames / folder.relative_to(annotations)
        for identity, track in corners.items():
            yield Sequence(
                f"{folder.name}-{identity}", {"thermal": clip}, {"thermal": enclosing_boxes(track)}
            )
