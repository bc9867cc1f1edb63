import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper import InputError
from pitviper.datasets.sequence import Sequence
from pitviper.evaluation import Benchmark, evaluate, score
from pitviper.evaluation.curves import score_run
from pitviper.evaluation.protocols import PROTOCOLS
from pitviper.evaluation.results import find_results, read_result, write_result
from pitviper.evaluation.starts import runs_of

HERE, FAR, NONE = [10, 10, 20, 20], [200, 200, 20, 20], [np.nan] * 4
ROW = "10,10,20,20\n"


def passed(benchmark, boxes, *truths, metric="success"):
    """The share of frames that pass a middling threshold."""
    run = score_run(
        np.array(boxes, float), [np.array(truth, float) for truth in truths], PROTOCOLS[benchmark]
    )
    return run.curves[metric][10]


def test_a_pair_scores_the_better_of_its_truths():
    assert passed("rgbt234", [HERE, FAR], [HERE, HERE], [FAR, FAR]) == 1


def test_only_some_benchmarks_forgive_the_first_frame_and_bad_boxes():
    assert passed("lasher", [FAR, HERE, [1, 1, 0, 5], NONE], [HERE] * 4) == 1
    assert passed("rgbt234", [FAR, HERE, [1, 1, 0, 5], NONE], [HERE] * 4) == 0.25


def test_truth_on_the_edge_fails_overlap_and_passes_distance():
    edge = [0, 10, 20, 20]
    assert passed("ptb-tir", [HERE, edge], [HERE, edge]) == 0.5
    assert passed("ptb-tir", [HERE, FAR], [HERE, edge], metric="precision") == 1
    assert passed("plain", [HERE, edge, FAR], [HERE, edge, [0] * 4]) == 1


def test_anti_uav_rewards_declared_absence_but_not_a_box_of_zeros():
    truth = np.array([HERE, [0] * 4, [0] * 4, HERE, NONE], float)
    extras = score_run(
        np.array([HERE, NONE, [0] * 4, NONE, HERE], float), [truth], PROTOCOLS["anti-uav"]
    ).extras
    assert extras == pytest.approx({"state_accuracy": 0.5, "penalized_state_accuracy": 0.5 - 0.2 * 0.25**0.3})


@given(
    st.sampled_from(list(PROTOCOLS)), st.lists(st.tuples(*[st.integers(1, 500)] * 4), min_size=1, max_size=9)
)
def test_results_survive_each_format_and_the_truth_scores_the_ceiling(tmp_path_factory, benchmark, boxes):
    protocol, boxes = PROTOCOLS[benchmark], np.array(boxes, float)
    path = tmp_path_factory.getbasetemp() / protocol.result_file.format(sequence="s", tracker="t")
    write_result(path, boxes, protocol)
    curves = score_run(read_result(path, protocol), [boxes], protocol).curves
    assert curves["success"].tolist() == [1] * (len(curves["success"]) - 1) + [0]
    assert curves["precision"][1:].min() == 1


def test_four_starts_begin_where_the_target_shows():
    sequence = Sequence("s", {}, {"thermal": np.array([HERE] * 7 + [[0] * 4], float)})
    assert [list(run.labels) for run in runs_of(sequence, True)][1:] == [
        [4, 5, 6, 7],
        [4, 3, 2, 1, 0],
        [6, 5, 4, 3, 2, 1, 0],
    ]


def test_result_names_with_underscores_are_told_apart(make):
    root = make(
        dict.fromkeys(
            ["my_v2_car.txt", "my_v2_red_car.txt", "B_car.txt", "B_Red_Car.txt", "car_time.txt"], ROW
        )
    )
    found = find_results(root, ["car", "red_car"])
    assert {tracker: [files[s].name for s in ("car", "red_car")] for tracker, files in found.items()} == {
        "B": ["B_car.txt", "B_Red_Car.txt"],
        "my_v2": ["my_v2_car.txt", "my_v2_red_car.txt"],
    }


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ({"r/a.txt": ROW * 3}, "no result file for b"),
        ({"r/a.txt": ROW * 3, "r/b.txt": ROW * 2}, r"b.txt: has 2 rows"),
    ],
)
def test_missing_and_short_results_are_errors(make, results, message):
    root = make({"t/a.txt": ROW * 3, "t/b.txt": ROW * 3} | results)
    with pytest.raises(InputError, match=message):
        score(root / "t", root / "r", "RGBT234")


def test_intervals_narrow_with_more_sequences(make):
    widths = []
    for count in 4, 40:
        files = {f"t{count}/{i}.txt": ROW * 2 for i in range(count)}
        root = make(
            files | {f"r{count}/{i}.txt": (ROW if i % 2 else "99,99,9,9\n") * 2 for i in range(count)}
        )
        scores = score(root / f"t{count}", root / f"r{count}", "plain")
        low, high = scores.interval("precision")
        assert low < scores["precision"] == 0.5 < high
        widths.append(high - low)
    assert widths[1] == pytest.approx(2 * 1.96 * 0.5 / 40**0.5, abs=0.04)
    assert widths[0] > widths[1]


def test_evaluation_resumes_and_is_the_same_across_cores(clips, tmp_path):
    out = tmp_path / "out"
    first = evaluate(clips, out, four_starts=True, workers=2)
    kept, lost = out / "a.txt", out / "middle-backward/b.txt"
    stamp, content = kept.stat().st_mtime_ns, lost.read_text()
    lost.unlink()
    assert evaluate(clips, out, four_starts=True, workers=1)["success"] == first["success"] > 0.6
    assert (kept.stat().st_mtime_ns, lost.read_text()) == (stamp, content)
    with pytest.raises(InputError, match="another model"):
        evaluate(clips, out, "transformer")
    (out / ".pitviper-run.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        evaluate(clips, out)


def test_evaluation_leaves_other_peoples_results_alone(clips, make):
    with pytest.raises(InputError, match="not empty"):
        evaluate(clips, make({"a.txt": ROW}))


def test_the_commands_give_json_csv_and_a_report_in_which_names_stay_text(pitviper, clips, make):
    own = json.loads(pitviper("evaluate", clips, "--out", "ours", "--workers", 1, "--json"))
    assert {"success", "precision", "normalized_precision"} <= own.keys()
    name = "=<b>$x^$[red]"
    root = make({f"{name}/{clip}.txt": ROW * 12 for clip in "ab"})
    table = pitviper(
        "score", "--truth", clips, "--results", "ours", "--results", name, "--csv", "s.csv", "--report", "r"
    )
    assert f"{own['success']:.3f}" in table
    assert name in table
    with (root / "s.csv").open() as file:
        overall = {
            row["tracker"]: float(row["success"]) for row in csv.DictReader(file) if row["scope"] == "overall"
        }
    assert overall == pytest.approx({"ours": own["success"], f"'{name}": 0}, abs=1e-6)
    page = (root / "r/report.html").read_text()
    assert "<b>" not in page
    assert "=&lt;b&gt;" in page
    assert page.count('src="') == page.count('src="data:') == 5
    assert (root / "r/success.pdf").read_bytes().startswith(b"%PDF")
    assert len(Benchmark.open(clips).score([root / "ours", root / name])) == 2


def test_results_for_other_sequences_are_not_taken_for_another_tracker(make):
    root = make(dict.fromkeys(["r/car.txt", "r/bus.txt", "r/red_car.txt"], ROW))
    assert list(find_results(root / "r", ["car", "bus"])) == ["r"]
