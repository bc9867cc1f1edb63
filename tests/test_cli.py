import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pitviper.box import overlap
from pitviper.media.sources import open_source

BOX = "76,278,29,84"


def read_tracks(path="tracks.csv"):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def boxes_of(rows):
    return [[float(row[key]) for key in "xywh"] for row in rows]


def test_track_writes_a_row_for_each_frame_and_target_and_a_video(pitviper, clips):
    streams = "--thermal", clips / "a/infrared.mp4", "--visible", clips / "a/visible.mp4"
    pitviper("track", *streams, "--box", BOX, "--box", "10 120 84 90", "--video", "new/out.mp4")
    rows = read_tracks()
    assert list(rows[0]) == ["frame", "id", "x", "y", "w", "h", "confidence", "state"]
    assert [(row["frame"], row["id"]) for row in rows] == [(str(n), i) for n in range(12) for i in "12"]
    assert overlap(boxes_of(rows[::2]), np.loadtxt(clips / "a/visible.txt", delimiter=",")).min() > 0.6
    assert [frame.shape for frame in open_source(Path("new/out.mp4"))] == [(512, 1280, 3)] * 12
    pitviper("track", *streams, "--box", BOX, "--box", "10 120 84 90", "--out", "again.csv")
    assert read_tracks("again.csv") == rows


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"--thermal": "missing.mp4"}, "missing.mp4: no such file"),
        ({"--thermal": "junk.mp4"}, "junk.mp4: cannot be decoded"),
        ({"--thermal": "junk.png"}, "junk.png: cannot be decoded"),
        ({"--thermal": "empty"}, "holds no images"),
        ({"--thermal": None}, "give thermal footage"),
        ({"--box": None}, "--box x,y,w,h"),
        ({"--box": "1,2,3"}, "four numbers"),
        ({"--box": "1,2,0,4"}, "empty"),
        ({"--box": "700,2,10,10"}, "outside the 640x512 frame"),
        ({"--model": "best"}, "unknown model"),
        ({"--weights": "empty"}, "not a weights folder"),
        ({"--threads": 0}, "threads must be"),
        ({"--video": "out.gif"}, "must end in"),
        ({"--video": "in.mp4"}, "is an input"),
        ({"--out": "in.mp4"}, "is an input"),
        ({"--out": "empty"}, "is a folder"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(pitviper, clips, make, change, message):
    root = make({"junk.mp4": "not a video", "junk.png": "", "empty/notes.txt": "", "tracks.csv": "earlier"})
    shutil.copy(clips / "a/infrared.mp4", "in.mp4")
    options = {"--thermal": "in.mp4", "--box": BOX} | change
    assert message in pitviper(
        "track", *(x for pair in options.items() if pair[1] is not None for x in pair), fails=True
    )
    assert (root / "tracks.csv").read_text() == "earlier"
    assert (root / "in.mp4").read_bytes() == (clips / "a/infrared.mp4").read_bytes()


def test_a_corrupt_frame_keeps_the_results_before_it(pitviper, make):
    make({"f/{}.png": 3, "f/4.png": "broken"})
    assert "4.png" in pitviper(
        "track", "--thermal", "f", "--box", "10,20,8,12", "--video", "o.mp4", fails=True
    )
    assert len(read_tracks()) == len(list(open_source(Path("o.mp4")))) == 3


def test_the_demo_follows_its_walker_to_the_end(pitviper):
    pitviper("demo")
    truth = np.loadtxt("pitviper-demo/demo-scene/visible.txt", delimiter=",")
    overlaps = overlap(boxes_of(read_tracks("pitviper-demo/tracks.csv")), truth)
    assert overlaps.mean() > 0.7
    assert overlaps[-1] > 0.5
    assert open_source(Path("pitviper-demo/tracked.mp4")).length == len(truth)


def test_bench_runs_csrt_beside_ours_on_pairs_and_on_thermal_alone(pitviper, clips):
    measured = json.loads(pitviper("bench", clips / "a", "--model", "transformer", "--json"))
    assert [(each["set_name"], each["tracker"]) for each in measured] == [
        (name, tracker) for name in ("a", "a-thermal") for tracker in ("transformer", "CSRT")
    ]
    assert min(each["success"] for each in measured) > 0.6


def test_tracking_needs_no_torch_and_training_says_how_to_get_it(clips, tmp_path):
    def without_torch(*arguments):
        program = "import sys; sys.modules['torch'] = None; from pitviper.cli.main import main; main()"
        return subprocess.run(
            [sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    assert without_torch("track", "--thermal", clips / "a/infrared.mp4", "--box", BOX).returncode == 0
    refused = without_torch("train", "--data", clips, "--out", "run")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "pip install '.[torch]'" in refused.stderr
