import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper import Box, InputError, MultiTracker, Tracker
from pitviper.box import overlap
from pitviper.datasets.first_boxes import FirstBox, read_first_boxes

WINDOW = Box(10, 120, 84, 90)


def test_targets_that_are_far_apart_get_what_they_would_alone(scene):
    frames, truth = scene
    many, alone = MultiTracker(), {1: Tracker(), 5: Tracker()}
    for identity, box in (1, truth[0]), (5, WINDOW):
        assert many.add(identity, box, **frames[0]) == alone[identity].init(box, **frames[0])
    for moment in frames[1:10]:
        for identity, result in many.update(**moment).items():
            assert result.box == pytest.approx(tuple(alone[identity].update(**moment).box), abs=1)
    many.remove(1)
    assert list(many.update(**frames[10])) == [5]
    with pytest.raises(InputError, match="no target 1"):
        many.remove(1)


def twins(*centres):
    picture = np.full((160, 320), 60, np.uint8)
    for x, y in centres:
        cv2.ellipse(picture, ((x, y), (16, 36), 0), 210, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (0, 0), 1), [Box.around(x + 0.5, y + 0.5, 17, 37) for x, y in centres]


@pytest.mark.parametrize(
    ("speeds", "gap"), [((2, -2), 0), ((1, -1), 5), ((3, 1), 0), ((2, 0), 3), ((5, -4), 0)]
)
def test_identical_targets_that_cross_keep_their_identities(speeds, gap):
    tracker, half = MultiTracker(), 60 // (speeds[0] - speeds[1])
    for number in range(-half, half):
        frame, boxes = twins((160 + speeds[0] * number, 80), (160 + speeds[1] * number, 80 + gap))
        results = tracker.update(thermal=frame)
        for identity, box in enumerate(boxes if number == -half else []):
            tracker.add(identity, box, thermal=frame)
    assert overlap([result.box for result in results.values()], boxes).min() > 0.6


def test_timestamps_carry_a_fast_target_over_dropped_frames():
    tracker, numbers = Tracker(), [*range(30), 42, 43]
    for number in numbers:
        frame, [box, _] = twins((20 + 6 * number, 80), (20 + 6 * 30, 80) if number > 30 else (-99, 0))
        step = tracker.update if number else lambda box=box, **given: tracker.init(box, **given)
        result = step(thermal=frame, timestamp=100 + number / 30)
    assert overlap(result.box, box) > 0.6
    with pytest.raises(InputError, match="timestamp"):
        tracker.update(thermal=frame, timestamp=float("nan"))


def test_a_boxes_file_adds_and_removes_targets(pitviper, clips, make, scene):
    make({"b.csv": f"id,frame,last,x,y,w,h\n7,,4,10,120,84,90\n2,3,,{','.join(map(str, scene[1][3]))}\n"})
    pitviper("track", "--thermal", clips / "a/infrared.mp4", "--boxes", "b.csv")
    rows = [(int(r["frame"]), r["id"]) for r in csv.DictReader(Path("tracks.csv").read_text().splitlines())]
    assert rows == sorted([(n, "7") for n in range(5)] + [(n, "2") for n in range(3, 12)])
    assert "is an input" in pitviper(
        "track", "--thermal", clips / "a/infrared.mp4", "--boxes", "b.csv", "--out", "b.csv", fails=True
    )


@given(
    st.sampled_from(",;\t|"),
    st.permutations(range(5)),
    st.sampled_from([str.upper, str.title, " {} ".format]),
    st.sampled_from(["", "\ufeff", "Boxes, first try\n\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path_factory, separator, order, case, title, end):
    half = "1.5" if separator == "," else "1,5"
    rows = [list(map(case, ["x", "y", "width", "h", "label"])), [half, "2", "3", "4", '"a, b"'], [""] * 5]
    path = tmp_path_factory.mktemp("table") / "boxes.csv"
    path.write_bytes((title + end.join(separator.join(row[i] for i in order) for row in rows)).encode())
    assert read_first_boxes(path) == [FirstBox(Box(1.5, 2, 3, 4), label="a, b")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,w,h\n1,2,3,oops", "line 2: h must be a number"),
        ("id,x,y,w\n1,2,3,4", "has no column h"),
        ("x,y,w,h\n1,5,2,3,4", "more cells"),
        ("x,y,w,h,frames\n1,2,3,4,5", "name it frame"),
        ("x,y,w,h,id\n1,2,3,4,1.5", "whole number"),
    ],
)
def test_a_bad_table_names_its_fault(make, text, message):
    with pytest.raises(InputError, match=message):
        read_first_boxes(make({"b.csv": text}) / "b.csv")


def test_a_cleared_tracker_starts_afresh_on_other_cameras(scene):
    (frames, truth), used, fresh = scene, MultiTracker(), MultiTracker()
    used.add(7, truth[0], thermal=frames[0]["thermal"])
    used.clear()
    for tracker in used, fresh:
        tracker.add(1, truth[0], visible=frames[0]["visible"])
    assert used.update(visible=frames[1]["visible"]) == fresh.update(visible=frames[1]["visible"])
