import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper import Alignment, Box, InputError, Tracker
from pitviper.aligning import find_alignment, read_alignment
from pitviper.box import overlap
from pitviper.exports.video import video_file
from pitviper.media.alignment import mapped
from pitviper.media.pairing import Footage
from pitviper.media.sources import open_source

RIG = Alignment(np.array([[0.6, 0, -10], [0, 0.6, -20], [0, 0, 1]]))
CORNERS = np.array([(100, 100), (500, 100), (500, 400), (100, 400), (300, 150), (200, 300)], float)


def seen_by(rig, frame, size=(320, 256)):
    return cv2.warpPerspective(cv2.GaussianBlur(frame, (0, 0), 1), rig.homography, size)


def record(folder, scene, dim=1, size=(320, 256), rig=RIG):
    with video_file(folder / "v.mp4", 30) as visible, video_file(folder / "t.mp4", 10) as thermal:
        for number, frames in enumerate(scene[0][:21]):
            visible(frames["visible"] // dim)
            if number % 3 == 0:
                thermal(seen_by(rig, frames["thermal"], size))
    return Footage.open(folder / "t.mp4", folder / "v.mp4")


@given(st.floats(0.3, 3), st.floats(-0.5, 0.5), st.floats(-200, 200), st.integers(2, 6))
def test_points_give_the_mapping_and_boxes_come_back(zoom, turn, shift, count):
    cos, sin = zoom * np.cos(turn), zoom * np.sin(turn)
    true = np.array([[cos, -sin, shift], [sin, cos, 7], [0, 0, 1]])
    found, box = Alignment.from_points(CORNERS[:count], mapped(true, CORNERS)[:count]), Box(50, 60, 20, 40)
    assert mapped(found.homography, CORNERS) == pytest.approx(mapped(true, CORNERS), abs=0.01)
    assert found.to_visible(found.to_thermal(box)) == pytest.approx(box, abs=0.01)


def test_point_files_are_read_by_name_and_bad_ones_are_refused(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("My rig\nThermal X;Thermal Y;Visible X;Visible Y\n\n50;40;100;100\n290,0;220;500;400\n")
    assert read_alignment(path).homography == pytest.approx(RIG.homography, abs=1e-4)
    for rows, message in ("1,1,2,2\n2,2,3,3\n3,3,4,4", "one line"), ("1,1,2,2", "at least two"):
        path.write_text(rows)
        with pytest.raises(InputError, match=message):
            read_alignment(path)
    with pytest.raises(InputError, match="disagree"):
        Alignment.from_points(CORNERS[:5], [*CORNERS[:4], (0, 0)])


def test_a_turned_thermal_camera_that_joins_late_carries_the_track_alone(scene):
    frames, truth = scene
    rig = Alignment(np.array([[0.7, -0.1, 60], [0.1, 0.7, -50], [0, 0, 1]]))
    tracker = Tracker(alignment=rig)
    tracker.init(truth[0], visible=frames[0]["visible"], timestamp=0)
    for number in range(1, 30):
        thermal, visible = seen_by(rig, frames[number]["thermal"]), frames[number]["visible"]
        result = tracker.update(
            thermal=thermal, visible=visible if number < 5 else None, timestamp=number / 30
        )
    assert overlap(result.box, truth[29]) > 0.6


def test_cameras_that_differ_are_aligned_with_no_options_and_boxes_come_in_either(pitviper, scene, tmp_path):
    record(tmp_path, scene)
    streams, truth = (
        ("--thermal", "t.mp4", "--visible", "v.mp4"),
        [RIG.to_thermal(box) for box in scene[1][:21]],
    )
    pitviper("align", *streams, "--out", "rig.json")
    assert mapped(Alignment.load("rig.json").homography, CORNERS) == pytest.approx(
        mapped(RIG.homography, CORNERS), abs=2
    )
    assert cv2.imread("rig.png").shape == (512, 640, 3)
    for options in ("--video", "out.mp4"), ("--align", "rig.json"):
        pitviper("track", *streams, "--box", ",".join(map(str, truth[0])), "--pixels", "thermal", *options)
        rows = list(csv.DictReader(Path("tracks.csv").read_text().splitlines()))
        assert overlap([[float(row[key]) for key in "xywh"] for row in rows], truth).min() > 0.65
    with pytest.raises(InputError, match="thermal frames of 320x256, not 640x512"):
        Tracker(alignment="rig.json").init(scene[1][0], **scene[0][0])


def test_another_view_at_the_same_size_is_noticed(scene, tmp_path):
    rig = Alignment(np.array([[1.3, 0, -60], [0, 1.3, -90], [0, 0, 1]]))
    found = find_alignment(record(tmp_path, scene, size=(640, 512), rig=rig))
    assert mapped(found.homography, CORNERS) == pytest.approx(mapped(rig.homography, CORNERS), abs=4)


def test_a_dark_stream_says_that_it_cannot_be_aligned(scene, tmp_path):
    footage = record(tmp_path, scene, dim=250)
    with pytest.raises(InputError, match="cannot be aligned"):
        find_alignment(footage)
    assert find_alignment(footage, "none").to_thermal((100, 100, 20, 20)) == (50, 50, 10, 10)


def test_real_aligned_pairs_are_left_alone_and_unrelated_ones_are_refused(shared):
    root = shared / "data/eval/paired"
    for pair in root.iterdir():
        found = find_alignment(Footage.open(pair / "infrared.mp4", pair / "visible.mp4"))
        assert np.array_equal(found.homography, np.eye(3)), pair
    for thermal, visible in ("cat", "cat"), ("diamond", "aftertree"):
        sources = {"visible": root / visible / "visible.mp4", "thermal": root / thermal / "infrared.mp4"}
        with pytest.raises(InputError, match="cannot be aligned"):
            find_alignment(Footage({sensor: open_source(path) for sensor, path in sources.items()}), "auto")
