import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from pycocotools.coco import COCO

from pitviper.exports.formats import write_tracks
from pitviper.exports.tracks import Tracks, row_type

LABEL = 'cat <&"> ü'
ROWS = [
    (0, 1, 10, 20, 30, 40, 1, "tracking"),
    (1, 1, 11, 20, 30, 40, 0.4, "uncertain"),
    (1, 2, 90, 70, 20, 20, 1, "tracking"),
    (2, 1, 12, 20, 30, 40, 0.1, "lost"),
    (3, 1, 13.5, 20, 30, 40, 0.9, "tracking"),
]
TRACKS = Tracks(np.array(ROWS, row_type(False)), (100, 80), range(4), {1: LABEL})
SHOWN = [[0, 1, 10, 20, 30, 40], [1, 1, 11, 20, 30, 40], [1, 2, 90, 70, 10, 10], [3, 1, 13.5, 20, 30, 40]]
READ_WITH_DATUMARO = """
import json, sys, datumaro, pandas
def read(path, name, first):
    dataset = datumaro.Dataset.import_from(path, name)
    labels = dataset.categories()[datumaro.AnnotationType.label]
    return sorted(
        [int(item.attributes.get("frame", item.id)) - first, box.attributes["track_id"],
         *map(float, box.get_bbox()),
         labels[box.label].name if name == "cvat" else "", bool(box.attributes.get("occluded"))]
        for item in dataset for box in item.annotations if not box.attributes.get("outside")
    )
tables = pandas.read_csv("a.csv"), pandas.DataFrame(json.load(open("a.json"))["tracks"])
print(json.dumps([read("a.xml", "cvat", 0), read("mot", "mot_seq", 1), *(t.values.tolist() for t in tables)]))
"""


def test_pycocotools_reads_coco(tmp_path):
    write_tracks(TRACKS, tmp_path / "a.json", "coco")
    coco = COCO(tmp_path / "a.json")
    assert [image["file_name"] for image in coco.imgs.values()] == [f"frame_00000{n}.png" for n in range(4)]
    assert [[a["image_id"] - 1, a["attributes"]["track_id"], *a["bbox"]] for a in coco.anns.values()] == SHOWN
    assert [coco.cats[a["category_id"]]["name"] for a in coco.anns.values()] == [
        LABEL,
        LABEL,
        "object",
        LABEL,
    ]


@pytest.mark.skipif(not os.environ.get("PITVIPER_READERS"), reason="scripts/check installs datumaro apart")
def test_datumaro_and_pandas_read_the_other_formats(tmp_path):
    (tmp_path / "mot/gt").mkdir(parents=True)
    for name, path in {"cvat": "a.xml", "mot": "mot/gt/gt.txt", "csv": "a.csv", "json": "a.json"}.items():
        write_tracks(TRACKS, tmp_path / path, name)
    environment = os.environ | {"PYTHONPATH": os.environ["PITVIPER_READERS"]}
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", READ_WITH_DATUMARO], cwd=tmp_path, env=environment
    )
    cvat, mot, from_csv, from_json = json.loads(printed.splitlines()[-1])
    assert [row[:6] for row in cvat] == [row[:6] for row in mot] == SHOWN
    assert [row[6:] for row in cvat] == [[LABEL, False], [LABEL, True], ["object", False], [LABEL, False]]
    assert from_csv == from_json == [list(row) for row in ROWS]


def test_a_cvat_track_is_closed_when_it_is_lost_or_ends_early(tmp_path, pitviper, clips):
    write_tracks(TRACKS, tmp_path / "a.xml", "cvat")
    tracks = ElementTree.parse(tmp_path / "a.xml").iter("track")
    outside = [[box.get("frame") for box in track if box.get("outside") == "1"] for track in tracks]
    assert outside == [["2"], ["2"]]
    pitviper(
        "track", "--thermal", clips / "a/infrared.mp4", "--box=76,278,29,84", "--stop=3", "--format=cvat"
    )
    assert [box.get("outside") for box in ElementTree.parse("tracks.xml").iter("box")] == list("0001")
