import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pitviper import Box, InputError, Tracker
from pitviper.box import overlap
from pitviper.datasets.layouts import training_sequences
from pitviper.filter.fitting import Fit, find_prior, label_shifts
from pitviper.filter.motion import MotionPrior
from pitviper.models import MODELS
from pitviper.networks.extractors import LocalNorm, named_extractor
from pitviper.networks.settings import ForegroundSettings
from pitviper.observers import draws
from pitviper.observers.regression import BoxRegressor
from pitviper.training.settings import DbfRecipe


def follow(tracker, box, moments):
    return [tracker.init(box, **moments[0]), *(tracker.update(**frames) for frames in moments[1:])]


@pytest.mark.parametrize("sensors", [["thermal"], ["visible"], ["thermal", "visible"]])
def test_dbf_tracks_each_choice_of_sensors_the_same_every_time(scene, sensors):
    frames, truth = scene
    moments, tracker = [{sensor: each[sensor] for sensor in sensors} for each in frames[:25]], Tracker("dbf")
    results = follow(tracker, truth[0], moments)
    assert overlap([result.box for result in results], truth[:25]).min() > 0.55
    assert follow(tracker, truth[0], moments[:3]) == results[:3]


@pytest.mark.parametrize(("prior", "holds"), [("laplace", True), ("gaussian", True), ("flat", False)])
def test_the_prior_holds_the_target_when_an_identical_object_appears_beside_it(prior, holds):
    def frame(*places):
        picture = np.full((200, 240), 60, np.uint8)
        for x in places:
            cv2.circle(picture, (x, 100), 11, 200, -1)
            cv2.circle(picture, (x - 3, 97), 4, 120, -1)
        return {"thermal": picture}

    box = Box(89, 89, 23, 23)
    results = follow(Tracker("dbf", prior=prior), box, [frame(100)] * 3 + [frame(100, 126)] * 30)
    assert (overlap([result.box for result in results], box).min() > 0.5) == holds


def test_vgg_m_pools_from_one_pass_what_it_computes_on_the_candidates_own_crop():
    torch.manual_seed(0)
    network, region = named_extractor("vgg-m"), torch.randint(256, (1, 171, 171, 3), dtype=torch.uint8)
    own = network(region[:, 16:123, 32:139])
    box = torch.tensor([Box(32, 16, 107, 107).square(1 / 1.3)])
    assert own.shape == (1, 512, 3, 3)
    assert torch.allclose(network.pool(network(region), torch.zeros(1), box), own.flatten(1), atol=1e-3)


@pytest.mark.parametrize("name", ["alexnet", "vgg16", "resnet18"])
def test_named_extractors_give_their_stated_channels_and_stride(name):
    network = named_extractor(name, pretrained=False).eval()
    small, large = (network(torch.zeros(1, side, side, 3, dtype=torch.uint8)) for side in (64, 96))
    assert (small.shape[1], large.shape[2] - small.shape[2]) == (network.channels, 32 // network.stride_px)


def test_local_norm_is_pytorchs():
    maps = torch.rand(2, 6, 3, 3) * 200
    assert torch.allclose(LocalNorm()(maps), torch.nn.LocalResponseNorm(2)(maps), rtol=1e-5)


@given(st.floats(2, 500), st.floats(2, 500), st.sampled_from([draws.POSITIVES, draws.NEGATIVES]))
def test_samples_overlap_the_target_as_they_should(w, h, draw):
    target = Box(10, 20, w, h)
    shared = overlap(draw.around(np.random.default_rng(0), target, 50), target)
    assert len(shared) == 50
    assert draw.overlaps[0] <= shared.min() <= shared.max() <= draw.overlaps[1]


def test_box_regression_moves_boxes_on_to_the_target():
    target, rng = Box(50, 50, 20, 40), np.random.default_rng(0)
    boxes = draws.FOR_REGRESSION.around(rng, target, 300)
    features = (boxes / 10).astype(np.float32)
    regressed = BoxRegressor(features[:200], boxes[:200], target, 0.01)(features[200:], boxes[200:])
    assert overlap(regressed, target).mean() > 0.95 > 0.8 > overlap(boxes, target).mean()


def test_offline_training_writes_weights_for_the_pooled_and_the_papers_tracker(pitviper, clips, scene):
    pitviper(
        "train",
        "--preset",
        "dbf-vggm",
        "--data",
        clips,
        "--out",
        "run",
        "--steps",
        3,
        "--set",
        "frames_per_batch=1",
    )
    assert "dbf" in pitviper("export", "--weights", "run", fails=True)
    with pytest.raises(InputError, match="train --preset dbf-vggm"):
        Tracker("dbf-paper")
    few = replace(
        MODELS["dbf-paper"].dbf,
        candidates=32,
        first_positives=15,
        first_negatives=40,
        positives=2,
        negatives=2,
        foreground=ForegroundSettings(first_steps=15, steps=1),
    )
    moments = [{"thermal": each["thermal"]} for each in scene[0][:2]]
    for crops_each in True, False:
        model = replace(MODELS["dbf-paper"], dbf=replace(few, crops_each=crops_each))
        assert overlap(follow(Tracker(model, weights="run"), scene[1][0], moments)[1].box, scene[1][1]) > 0.5


def test_the_papers_rates():
    recipe = DbfRecipe(steps=90)
    assert [recipe.rate(step) for step in (0, 20, 59.999, 60, 89)] == pytest.approx(
        [1e-2, 1e-3, 1e-5, 1e-3, 1e-3], rel=1e-3
    )


def test_lasot_and_got_10k_are_visible_and_their_flags_mark_absence(make):
    boxes = "10,20,8,12\n" * 3
    files = {"lasot/testing_set.txt": "cat-2\n", "got/train/GOT-10k_Train_000001/{:08}.jpg": 3}
    files |= {"got/train/GOT-10k_Train_000001/groundtruth.txt": boxes}
    files |= {"got/train/GOT-10k_Train_000001/absence.label": "0\n1\n0\n"}
    for name in "cat-1", "cat-2":
        folder = f"lasot/cat/{name}"
        files |= {f"{folder}/img/{{:08}}.jpg": 3, f"{folder}/groundtruth.txt": boxes}
        files |= {f"{folder}/full_occlusion.txt": "0,1,0", f"{folder}/out_of_view.txt": "0,0,1"}
    root = make(files)
    [lasot], [got] = training_sequences(root / "lasot"), training_sequences(root / "got")
    assert (lasot.name, list(lasot.footage), lasot.boxes[:, 2].tolist()) == ("cat-1", ["visible"], [8, 0, 0])
    assert (list(got.footage), got.boxes[:, 2].tolist()) == (["visible"], [8, 0, 8])


def test_shifts_are_over_the_mean_size_and_skip_absences():
    track = np.array([[0, 0, 10, 20], [1, 2, 30, 20], [0, 0, 0, 0], [50, 50, 10, 10]], float)
    assert label_shifts([track]).tolist() == [[11 / 20, 0.1]]


@pytest.mark.parametrize(("family", "other"), [("laplace", "gaussian"), ("gaussian", "laplace")])
def test_a_fit_finds_the_distribution_that_made_the_shifts(family, other):
    shifts = MotionPrior(family, (0.05, 0.02)).draw(np.random.default_rng(0), 50_000, 1, 9)
    fit = Fit.of(shifts, family)
    assert fit.prior.scale == pytest.approx((0.05, 0.02), rel=0.03)
    assert min(fit.r_squared) > 0.99 > max(Fit.of(shifts, other).r_squared)


def test_a_fitted_prior_is_taken_by_the_tracker(pitviper, clips, tmp_path):
    pitviper("fit-motion", clips, "--out", "prior.json", "--plot", "motion.png", "--family", "laplace")
    assert find_prior("prior.json").scale[0] == pytest.approx(0.058, abs=0.01)
    assert cv2.imread("motion.png").std() > 10
    track = "track", "--thermal", clips / "a/infrared.mp4", "--box", "76,278,29,84", "--prior", "prior.json"
    pitviper(*track)
    assert (tmp_path / "tracks.csv").read_text().endswith("tracking\n")
    (tmp_path / "prior.json").write_text(
        json.dumps({"format_version": 1, "family": "laplace", "scale": [0, 1]})
    )
    assert "positive" in pitviper(*track, fails=True)


@pytest.mark.parametrize(
    ("study", "rows"), [("priors", ["laplace", "gaussian", "flat"]), ("memory-threshold", ["0.75", "0.95"])]
)
def test_ablations_print_a_row_for_each_variant(pitviper, clips, study, rows):
    printed = pitviper("ablate", study, clips / "a", "--sensor", "thermal", "--model", "transformer")
    found = {line.split()[0]: line.split()[1] for line in printed.splitlines() if len(line.split()) == 4}
    assert min(float(found[row]) for row in rows) > 0.7
