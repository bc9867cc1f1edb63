import json

import numpy as np
import pytest
import scipy.io

from pitviper import InputError
from pitviper.datasets.attributes import read_attributes
from pitviper.datasets.layouts import read_dataset
from pitviper.datasets.mot import read_tracks
from pitviper.evaluation import evaluate, score
from pitviper.evaluation.running import check_footage

BOXES = "10,20,8,12\n11,20,8,12\n12,20,8,12\n"
CORNERS = "10 20 18 32\n11 20 19 32\n12 20 20 32\n"
LISTED = [[10, 20, 8, 12], [11, 20, 8, 12], [12, 20, 8, 12]]
PAIR_LABELS = {f"s/{name}.txt": BOXES for name in ("visible", "infrared", "init")}
XML = (
    "<annotation><object><trackid>0</trackid><bndbox><xmin>{}</xmin><ymin>20</ymin>"
    "<xmax>{}</xmax><ymax>32</ymax></bndbox></object></annotation>"
)
# The benchmark, its files, its sensors, and the result file that it wants.
LAYOUTS = [
    (
        "rgbt234",
        PAIR_LABELS | {"s/visible/{:05}v.jpg": 3, "s/infrared/{:05}i.jpg": 3},
        2,
        "transformer_s.txt",
    ),
    ("lasher", PAIR_LABELS | {"s/visible/v{:03}.jpg": 3, "s/infrared/i{:03}.jpg": 3}, 2, "s.txt"),
    (
        "gtot",
        {"s/groundTruth_v.txt": CORNERS, "s/groundTruth_i.txt": CORNERS, "s/v/{}.png": 3, "s/i/{}.bmp": 3},
        2,
        "transformer_s.txt",
    ),
    (
        "ptb-tir",
        {"tirsequences/s/groundtruth_rect.txt": BOXES, "tirsequences/s/img/{:08}.jpg": 3},
        1,
        "s_transformer.mat",
    ),
    (
        "lsotb-tir",
        {"anno/cat_H_001.txt": BOXES, "sequences/cat_H_001/img/{:04}.jpg": 3},
        1,
        "cat_H_001_transformer.mat",
    ),
    (
        "lsotb-tir",
        {"a_D_002/groundtruth_rect.txt": BOXES, "a_D_002/img/{:04}.jpg": 3},
        1,
        "a_D_002_transformer.mat",
    ),
    (
        "lsotb-tir",
        {f"Annotations/TIR_training_001/s/{i + 1:08}.xml": XML.format(10 + i, 18 + i) for i in range(3)}
        | {"TrainingData/TIR_training_001/s/{:08}.jpg": 3},
        1,
        "s-0_transformer.mat",
    ),
    ("vot-tir", {"s/groundtruth.txt": BOXES, "s/{:08}.png": 3}, 1, "s.txt"),
    (
        "anti-uav",
        {"test/s/IR_label.json": json.dumps({"exist": [1] * 3, "gt_rect": LISTED}), "test/s/{}.jpg": 3},
        1,
        "s.txt",
    ),
    ("plain", {"Mine/Thermal.TXT": BOXES, "Mine/THERMAL/{}.PNG": 3}, 1, "Mine.txt"),
]


@pytest.mark.parametrize(("benchmark", "files", "sensors", "result"), LAYOUTS)
def test_each_layout_is_recognised_tracked_and_scored(make, benchmark, files, sensors, result):
    root = make({f"a/b/data/{name}": content for name, content in files.items()}) / "a/b/data"
    dataset = read_dataset(root)
    [sequence] = dataset.sequences
    assert (dataset.benchmark, len(sequence.footage), sequence.boxes.tolist()) == (benchmark, sensors, LISTED)
    out = root.parent / "out"
    scores = evaluate(root, out, "transformer", workers=1)
    assert (out / result).exists()
    assert scores["success"] == score(root, out)["success"] > 0.6


def test_vtuav_labels_every_tenth_frame(make):
    labels = "10 20 8 12\n20 20 8 12\n30 20 8 12\n"
    files = {"rgb.txt": labels, "ir.txt": labels, "rgb/{:06}.jpg": 25, "ir/{:06}.jpg": 25}
    root = make({f"data/test_ST_001/s/{name}": content for name, content in files.items()})
    assert evaluate(root / "data", root / "out", "transformer", workers=1, four_starts=True)["success"] > 0.7
    assert len((root / "out/transformer_s.txt").read_text().splitlines()) == 25


def test_lasher_is_scored_on_its_test_split_against_its_one_truth(make):
    files = {
        "testingsetList.txt": "s\n",
        "annos/s.txt": "1,2,3,4\n" * 3,
        "TrainingSet/trainingset/t/visible.txt": BOXES,
    }
    [sequence] = read_dataset(
        make(PAIR_LABELS | files | {"s/visible/{}.jpg": 3, "s/infrared/{}.jpg": 3})
    ).sequences
    assert (sequence.name, [truth[0].tolist() for truth in sequence.truth.values()]) == ("s", [[1, 2, 3, 4]])


@pytest.mark.parametrize(
    ("folder", "benchmark", "first_box"),
    [
        ("RGBT234", "rgbt234", [394, 60, 20, 47]),
        ("GTOT", "gtot", [199, 108, 17, 45]),
        ("VOT-TIR", "vot-tir", [257.53, 159, 55.78, 59.89]),
    ],
)
def test_real_samples_of_layouts(shared, folder, benchmark, first_box):
    dataset = read_dataset(shared / "data/layouts" / folder)
    assert dataset.benchmark == benchmark
    assert dataset.sequences[0].boxes[0] == pytest.approx(first_box)
    assert check_footage(dataset.sequences[0]) is None


def test_every_sequence_whose_counts_disagree_is_named(make):
    counts = {"good": 3, "short": 2, "long": 4}
    root = make(
        {f"data/{n}/thermal.txt": BOXES for n in counts}
        | {f"data/{n}/thermal/{{}}.png": c for n, c in counts.items()}
    )
    with pytest.raises(
        InputError, match=r"long has 4 thermal frames, 3 thermal labels; short has 2"
    ) as raised:
        evaluate(root / "data", root / "out")
    assert "good" not in str(raised.value)


def test_a_folder_of_several_data_sets_is_refused(make):
    with pytest.raises(InputError, match="mixes"):
        read_dataset(make({"a/groundtruth.txt": BOXES, "b/rgb.txt": BOXES}))


def test_attributes_from_flag_files_and_matlab_structs(make):
    root = make(
        {
            "x/annos/test/att/s.txt": "0,1,0,0,0,0,0,0,0,1",
            "x/test/s/IR_label.json": json.dumps({"gt_rect": LISTED}),
        }
    )
    assert read_attributes(read_dataset(root / "x/test")) == {"OV": {"s"}, "NS": {"s"}}
    make({"y/s/rgb.txt": BOXES, "y/t/rgb.txt": BOXES})
    scipy.io.savemat(
        root / "y/AttrMat_ST.mat", {"attrs": {"seqName": np.array(["t", "s"], object), "BC": [1, 0]}}
    )
    assert read_attributes(read_dataset(root / "y")) == {"BC": {"t"}}


def test_mot_objects_become_tracks(make):
    root = make({"m/gt/gt.txt": "1,7,1,2,3,4,1\n3,7,5,6,7,8,1\n1,9,1,1,1,1,0\n", "m/img1/{}.jpg": 3})
    [track] = read_tracks(root / "m/gt/gt.txt")
    assert track.boxes.tolist() == [[1, 2, 3, 4], [0, 0, 0, 0], [5, 6, 7, 8]]


def test_a_clip_whose_label_file_is_misnamed_is_named(make, caplog):
    clips = {
        "a/infrared.txt": BOXES,
        "a/infrared/{}.jpg": 3,
        "b/infrared.txt.txt": BOXES,
        "b/infrared/{}.jpg": 3,
    }
    root = make({**clips, "plots/{}.jpg": 1})
    assert [sequence.name for sequence in read_dataset(root).sequences] == ["a"]
    [message] = caplog.messages
    assert message.startswith(f"Left out {root / 'b'}:")
