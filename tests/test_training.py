import json
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pitviper import InputError, Tracker
from pitviper.box import centres
from pitviper.networks.export import load_network
from pitviper.networks.transformer import RgbtTransformer
from pitviper.runtime.weights import SHIPPED
from pitviper.training import checkpoint, curves, loop, overrides
from pitviper.training.batches import Batches
from pitviper.training.corpus import Corpus
from pitviper.training.presets import find_recipe
from pitviper.training.settings import Recipe, SampleSettings
from pitviper.training.team import Team

TINY = Recipe(
    steps=40, thermal_per_batch=2, visible_per_batch=1, pairs_per_batch=1, warm_up_steps=2, hold_out=("b",)
)


@pytest.fixture(scope="module")
def data(clips, tmp_path_factory):
    """The generated clips, and a COCO still of an outlined disc."""
    root = shutil.copytree(clips, tmp_path_factory.mktemp("train") / "data")
    (root / "stills/visible").mkdir(parents=True)
    picture = cv2.circle(np.zeros((200, 200, 3), np.uint8), (100, 100), 20, (255, 255, 255), -1)
    cv2.imwrite(str(root / "stills/visible/1.png"), picture)
    outline = cv2.ellipse2Poly((100, 100), (20, 20), 0, 0, 360, 20).ravel().tolist()
    label = {"image_id": 1, "bbox": [80, 80, 41, 41], "segmentation": [outline]}
    (root / "stills/annotations.json").write_text(
        json.dumps({"images": [{"id": 1, "file_name": "1.png"}], "annotations": [label]})
    )
    return root


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
        record = loop.train(TINY, [data], out, pretrained=False)
    losses = np.loadtxt(out / curves.LOG, delimiter=",", skiprows=1)[:, -1]
    return out, record, losses


def test_training_lowers_the_loss_validates_and_writes_weights_that_track(trained, scene):
    out, record, losses = trained
    assert losses[-10:].mean() < 0.8 * losses[:5].mean()
    assert record.training["validation"]["clips"] == ["b"]
    assert record.training["scenes"] == {"visible stills": 1, "paired video": 1}
    tracker = Tracker(weights=out)
    tracker.init(scene[1][0], **scene[0][0])
    assert np.isfinite(tracker.update(**scene[0][1]).box).all()


def test_a_killed_run_resumes_to_the_same_weights(trained, data, tmp_path, monkeypatch):
    def kill(done, total, note=""):
        if done == 17:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        loop.train(TINY, [data], tmp_path, kill, pretrained=False)
    with pytest.raises(InputError, match="another seed"):
        loop.train(replace(TINY, seed=1), [data], tmp_path)
    loop.train(TINY, [data], tmp_path)
    assert (tmp_path / "network.safetensors").read_bytes() == (
        trained[0] / "network.safetensors"
    ).read_bytes()


def test_a_checkpoint_that_would_run_code_is_refused(data, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"format_version": 1, "trap": Trap()}, tmp_path / checkpoint.CHECKPOINT)
    with pytest.raises(InputError, match="not a pitviper checkpoint"):
        loop.train(TINY, [data], tmp_path)
    assert not (tmp_path / "ran").exists()


def test_labels_lie_on_the_object(data):
    clean = SampleSettings(staged=0, look_alikes=0, occluded=0, absent=0, loose_box=0)
    recipe = replace(TINY, samples=clean, thermal_per_batch=0, visible_per_batch=16, pairs_per_batch=0)
    batch = Batches(Corpus.load([data / "stills"], ()), recipe, Team())[0]
    for crop, (x, y, w, h) in zip(batch.test.numpy().mean(-1), batch.boxes[2].tolist(), strict=True):
        rows, columns = np.nonzero(crop > (crop.min() + crop.max()) / 2)
        if min(x, y) > 0 and max(x + w, y + h) < len(crop):
            assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((x + w / 2, y + h / 2), abs=1.5)
            assert len(rows) == pytest.approx(np.pi / 4 * w * h, rel=0.25)


@pytest.fixture
def cut_outs(tmp_path):
    """One white disc in two poses: lying and standing."""
    folder = tmp_path / "cut-outs/disc/one"
    folder.mkdir(parents=True)
    for name, axes in ("1.png", (30, 10)), ("2.PNG", (10, 30)):
        picture = cv2.ellipse(np.zeros((80, 80, 4), np.uint8), (40, 40), axes, 0, 0, 360, (255,) * 4, -1)
        cv2.imwrite(str(folder / name), picture)
    return folder


def test_cut_outs_are_staged_in_their_several_poses(data, cut_outs):
    corpus = Corpus.load([data / "stills", cut_outs.parents[1]], ())
    [poses] = corpus.posed
    assert [pose.aspect for pose in poses] == pytest.approx([61 / 21, 21 / 61], rel=0.15)
    staged = SampleSettings(staged=1, posed=1, cluttered=0.5, loose_box=0)
    batch = Batches(corpus, replace(TINY, samples=staged, visible_per_batch=30, first_alone=1), Team())[0]
    assert len(batch.memories) == 1
    first_lies, test_lies = batch.boxes[..., 2] > batch.boxes[..., 3]
    assert 0.2 < (first_lies != test_lies).float().mean() < 0.8


def test_a_damaged_cut_out_is_named(data, cut_outs):
    (cut_outs / "3.png").write_text("junk")
    with pytest.raises(InputError, match=r"3\.png"):
        Corpus.load([data / "stills", cut_outs.parents[2]], ())


@pytest.mark.parametrize(("sloppy", "least", "most"), [(0, 0, 0.7), (1, 1.2, 4)])
def test_a_sloppy_first_box_is_off_its_object(data, sloppy, least, most):
    samples = SampleSettings(staged=0, look_alikes=0, occluded=0, loose_box=0, sloppy=sloppy)
    recipe = replace(TINY, samples=samples, thermal_per_batch=0, visible_per_batch=16, pairs_per_batch=0)
    batch = Batches(Corpus.load([data / "stills"], ()), recipe, Team())[0]
    crops = batch.memories[0].numpy().mean(-1)
    places = [np.argwhere(crop > (crop.min() + crop.max()) / 2).mean(0)[::-1] + 0.5 for crop in crops]
    assert least <= np.median(np.linalg.norm(places - centres(batch.boxes[0].numpy()), axis=1)) < most


def test_train_refuses_missing_data_and_finished_weights(pitviper, make):
    make({"empty/notes.txt": "", "done/model.json": "{}"})
    assert "no labelled clips" in pitviper("train", "--data", "empty", "--out", "run", fails=True)
    assert "already holds weights" in pitviper("train", "--data", "empty", "--out", "done", fails=True)


def test_a_checkpoint_of_the_first_release_resumes(trained, data, tmp_path):
    state = torch.load(trained[0] / checkpoint.CHECKPOINT, weights_only=True)
    recipe = json.loads(state["recipe"])
    for part, keys in (
        (recipe, ["model", "frozen_statistics", "rate_cuts"]),
        (recipe["samples"], ["near_centre", "as_filmed"]),
        (recipe["network"], ["decoder_self_attention"]),
    ):
        for key in keys:
            del part[key]
    torch.save(
        state | {"recipe": json.dumps(recipe), "random": torch.get_rng_state()},
        tmp_path / checkpoint.CHECKPOINT,
    )

    def stop(done, total, note=""):
        if done:
            raise KeyboardInterrupt(done)

    with pytest.raises(KeyboardInterrupt, match=str(TINY.steps + 1)):
        loop.train(replace(TINY, steps=99), [data], tmp_path, stop)


def test_tensorboard_reads_the_curves(trained):
    board = EventAccumulator(str(trained[0] / curves.BOARD)).Reload()
    assert [event.value for event in board.Scalars("loss/total")] == pytest.approx(trained[2], abs=1e-3)


RANK_SCRIPT = """
import os, sys, torch
from pitviper.cli.main import main
from pitviper.training import loop, transformer
fit = loop._fit
def fit_and_save(course, *rest):
    fit(course, *rest)
    torch.save([dict(course.network.named_parameters()), course[0].test], f"rank{os.environ['RANK']}.pt")
loop._fit, transformer.TransformerCourse.export = fit_and_save, lambda *_: None
main(sys.argv[1:])
"""


def test_two_processes_learn_from_different_samples_and_end_with_equal_weights(clips, tmp_path):
    (tmp_path / "rank.py").write_text(RANK_SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    options = [
        "train",
        "--init",
        "shipped",
        "--data",
        clips,
        "--out",
        "run",
        "--steps",
        "3",
        "--device",
        "cpu",
    ]
    subprocess.run([*launch, f"--master-port={port}", "rank.py", *options], cwd=tmp_path, check=True)
    (first, first_batch), (second, second_batch) = (torch.load(tmp_path / f"rank{n}.pt") for n in (0, 1))
    assert not torch.equal(first_batch[0], second_batch[0])
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert not torch.equal(first["score_bias"], load_network(SHIPPED).score_bias)


def test_the_paper_preset_is_the_papers_network_and_stays_on_its_device(clips):
    recipe = find_recipe("transformer-r50")
    assert recipe.steps * recipe.pairs_per_batch == pytest.approx(300 * 40_000, abs=36)
    assert [recipe.rate(int(recipe.steps * s)) for s in (0, 0.6, 0.9)] == pytest.approx([1e-4, 2e-5, 4e-6])
    batch = Batches(Corpus.load([clips], ()), replace(recipe, pairs_per_batch=1), Team())[1]
    assert batch.memories.shape[1:] == batch.test.shape == (2, 288, 288, 3)
    assert batch.boxes[0, 0, 2:].prod().sqrt() == pytest.approx(288 / 5)
    # The meta device refuses tensors of the CPU, as a GPU does.
    network, ((first, _), test, slots, boxes, _) = (
        RgbtTransformer(recipe.network).to("meta"),
        (b.to("meta") for b in batch),
    )
    memory = network.remember(first, slots, boxes[0])
    assert network(test, slots, memory, memory).scores.shape == (1, 18 * 18)
    assert network.reduction.weight.shape[:2] == (256, 2048)
    assert [layer.weight.shape for layer in network.predictor.extent[::3]] == [(64, 4), (256, 64), (256, 256)]


def test_settings_come_from_the_preset_then_a_file_then_overrides(tmp_path):
    (tmp_path / "a.toml").write_text(
        '\ufeffsteps = 7\nseed = 1\n[samples.mix]\n"paired video" = 9\n', "utf-8"
    )
    recipe = overrides.with_file(find_recipe(None), tmp_path / "a.toml")
    for assignment in "seed=2", "network.backbone=resnet18", "learning_rate=1e-5":
        recipe = overrides.with_assignment(recipe, assignment)
    assert (recipe.steps, recipe.seed, recipe.network.backbone, recipe.learning_rate) == (
        7,
        2,
        "resnet18",
        1e-5,
    )
    assert recipe.samples.mix == Recipe().samples.mix | {"paired video": 9}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("network.widht=64", "no setting network.widht"),
        ("muon=yes", "muon: Input should be a valid boolean"),
        ("samples.staged=2", "less than or equal to 1"),
        ("network.heads=5", "multiple of 4 and of heads"),
        ("samples.mix.video=1", "samples.mix.video"),
        ("=3", "KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_an_error(pitviper, assignment, message):
    assert message in pitviper("train", "--data", "x", "--out", "run", "--set", assignment, fails=True)


def test_weighted_folders_supply_samples_in_proportion(data):
    corpus, rng = Corpus.load([(data / "stills", 3.0), data / "a"], ()), np.random.default_rng(0)
    assert np.mean(["visible stills" in corpus.part(rng).tracks for _ in range(999)]) == pytest.approx(
        0.75, abs=0.05
    )
