import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from pitviper import InputError, Tracker
from pitviper.training import checkpoint, curves, loop
from pitviper.training.batches import Batches
from pitviper.training.corpus import Corpus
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


def test_train_refuses_missing_data_and_finished_weights(pitviper, make):
    make({"empty/notes.txt": "", "done/model.json": "{}"})
    assert "no labelled clips" in pitviper("train", "--data", "empty", "--out", "run", fails=True)
    assert "already holds weights" in pitviper("train", "--data", "empty", "--out", "done", fails=True)
