"""The scorer against the figures that the benchmarks' own toolkits give."""

import csv
import tarfile

import numpy as np
import pytest

from pitviper.datasets.attributes import read_attributes
from pitviper.datasets.matlab import read_mat
from pitviper.evaluation import Benchmark, Scores, score
from pitviper.evaluation.protocols import PROTOCOLS

METRICS = {"MPR": "precision", "PR": "precision", "MSR": "success", "SR": "success"}
METRICS |= dict.fromkeys(["NPR", "norm_precision"], "normalized_precision")


@pytest.fixture(scope="module")
def published(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    with tarfile.open(shared / "benchmarks/published-results.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def expected(shared, benchmark, tracker):
    with (shared / "benchmarks/expected.csv").open() as file:
        rows = [
            row for row in csv.DictReader(file) if (row["benchmark"], row["tracker"]) == (benchmark, tracker)
        ]
    assert len(rows) >= 2
    return {METRICS.get(row["metric"], row["metric"]): float(row["reproduced"]) for row in rows}


@pytest.mark.parametrize(
    ("benchmark", "tracker"),
    [
        ("RGBT234", "JMMAC"),
        ("GTOT", "APFNet"),
        ("GTOT", "CAT"),
        ("LasHeR", "APFNet"),
        ("LasHeR", "mfDiMP"),
        ("PTB-TIR", "SiamMSS"),
    ],
)
def test_raw_results_give_the_official_figures(shared, published, benchmark, tracker):
    scores = score(
        published / benchmark / "groundtruth", published / benchmark / "results" / tracker, benchmark
    )
    assert scores.among(scores.sequences) == pytest.approx(expected(shared, benchmark, tracker), abs=1e-6)


@pytest.mark.parametrize("tracker", ["ECO-stir", "ECO", "MDNet", "ECO-TIR"])
def test_lsotb_curves_average_to_the_official_figures(shared, published, tracker):
    curves = {}
    for metric, kind in {
        "success": "overlap",
        "precision": "error",
        "normalized_precision": "norm_error",
    }.items():
        stored = read_mat(published / f"LSOTB-TIR/matlab_reference/aveSuccessRatePlot_37alg_{kind}_OPE.mat")
        curves[metric] = stored["aveSuccessRatePlot"][list(stored["nameTrkAll"]).index(tracker)]
    scores = Scores(tracker, PROTOCOLS["lsotb-tir"], [str(i) for i in range(120)], np.ones(120), curves)
    assert scores.among(scores.sequences) == pytest.approx(expected(shared, "LSOTB-TIR", tracker), abs=1e-6)


@pytest.mark.parametrize(
    ("benchmark", "count", "some"),
    [
        ("LSOTB-TIR", 16, {"deformation": 76, "hand-held": 35}),
        ("PTB-TIR", 10, {"occlusion": 39, "thermal crossover": 22}),
        ("LasHeR", 19, {"NO": 33, "ARC": 109}),
        ("RGBT234", 12, {"BC": 54, "TC": 28}),
        ("GTOT", 7, {"OCC": 26, "DEF": 22}),
    ],
)
@pytest.mark.parametrize("folder", ["groundtruth", "."])
def test_benchmarks_and_attributes_are_found_from_the_folder(published, benchmark, count, some, folder):
    opened = Benchmark.open(published / benchmark / folder)
    attributes = read_attributes(opened.dataset)
    assert (opened.protocol.title, len(attributes)) == (benchmark, count)
    assert {name: len(attributes[name]) for name in some} == some
