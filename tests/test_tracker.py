import gc
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pitviper import Box, InputError, State, Tracker
from pitviper.box import overlap
from pitviper.evaluation import evaluate
from pitviper.models import MODELS
from pitviper.observers.classifier import Classifier, ClassifierSettings

every_model = pytest.mark.parametrize("model", ["hybrid", "transformer", "fast"])


def follow(tracker, box, moments):
    return [tracker.init(box, **moments[0]), *(tracker.update(**frames) for frames in moments[1:])]


def overlaps(results, truth):
    return overlap([result.box for result in results], truth)


@every_model
@pytest.mark.parametrize("sensors", [["thermal"], ["visible"], ["thermal", "visible"]])
def test_one_set_of_weights_tracks_each_choice_of_sensors(scene, model, sensors):
    frames, truth = scene
    moments, tracker = [{sensor: each[sensor] for sensor in sensors} for each in frames], Tracker(model)
    results = follow(tracker, truth[0], moments)
    assert overlaps(results, truth).min() > 0.6
    assert {result.state for result in results} == {"tracking"}
    assert follow(tracker, truth[0], moments) == results


FAULTS = {
    "visible missing": lambda i, now, first: now | {"visible": None} if i > 5 else now,
    "thermal at a third of the rate": lambda i, now, first: now | {"thermal": None} if i % 3 else now,
    "thermal joins late": lambda i, now, first: now if i else {"visible": now["visible"]},
    "visible black": lambda i, now, first: now | {"visible": now["visible"] * 0},
    "lights come on": lambda i, now, first: now | {"visible": now["visible"] // 40} if i < 9 else now,
    "thermal frozen": lambda i, now, first: now | {"thermal": first["thermal"]},
    "thermal gain jumps": lambda i, now, first: {"thermal": now["thermal"] // (1 + i // 20 * 2)},
    "thermal at half size": lambda i, now, first: now | {"thermal": now["thermal"][::2, ::2]},
    "16 bits": lambda i, now, first: {"thermal": now["thermal"].astype(np.uint16) * 2 + 29000},
    "float, one channel": lambda i, now, first: {"thermal": now["thermal"][..., None] / 100 + 290},
    "a NaN pixel": lambda i, now, first: {"thermal": np.where(now["thermal"] == 100, np.nan, now["thermal"])},
    "RGBA": lambda i, now, first: {"visible": cv2.cvtColor(now["visible"], cv2.COLOR_RGB2RGBA)},
}


@every_model
@pytest.mark.parametrize("fault", FAULTS)
def test_odd_and_failing_cameras(scene, model, fault):
    frames, truth = scene
    moments = [FAULTS[fault](i, now, frames[0]) for i, now in enumerate(frames)]
    assert overlaps(follow(Tracker(model), truth[0], moments), truth).min() > 0.55


@every_model
def test_blank_and_missing_frames_are_lost_with_the_box_kept(scene, model):
    frames, truth = scene
    blank = {sensor: frame * 0 for sensor, frame in frames[0].items()}
    results = follow(Tracker(model), truth[0], [frames[0], *[blank] * 20, {}, {}, *frames[:6]])
    assert {result.state for result in results[1:23]} == {State.LOST}
    assert overlaps(results[:23], truth[0]).min() > 0.9
    assert results[-1].state == State.TRACKING


@pytest.mark.parametrize("box", [(0, 0, 640, 512), (5, 5, 1, 1), (0, 100, 640, 1), (630, 500, 15, 15)])
def test_extreme_boxes_give_finite_results(scene, box):
    noise = np.random.default_rng(0).integers(256, size=(12, 512, 640), dtype=np.uint8)
    results = follow(Tracker(), box, [{"thermal": frame} for frame in (scene[0][0]["thermal"], *noise)])
    assert np.isfinite([result.box for result in results]).all()


def test_a_target_is_found_again_across_the_frame(scene):
    frames, truth = scene
    mask = np.zeros((512, 640), np.uint8)
    mask[265:375, 60:130] = 1
    empty = cv2.inpaint(frames[4]["thermal"], mask, 3, cv2.INPAINT_TELEA)
    elsewhere = empty.copy()
    elsewhere[265:375, 460:530] = frames[4]["thermal"][265:375, 60:130]
    pictures = [each["thermal"] for each in frames[:5]] + [empty] * 30 + [elsewhere] * 15
    results = follow(Tracker(), truth[0], [{"thermal": picture} for picture in pictures])
    assert State.TRACKING not in {result.state for result in results[6:35]}
    assert results[-1].state == State.TRACKING
    assert overlap(results[-1].box, truth[4]._replace(x=truth[4].x + 400)) > 0.6


def test_the_margin_that_the_user_drew_is_kept(scene):
    frames, truth = scene
    loose = [Box.around(*box.centre, box.w * 1.8, box.h * 1.3) for box in truth]
    box = follow(Tracker(), loose[0], frames)[-1].box
    assert box.centre == pytest.approx(loose[-1].centre, abs=2)
    # The walker's stride widens it, but not its true box.
    assert 0.95 < box.w / loose[-1].w < 1.3
    assert 0.95 < box.h / loose[-1].h < 1.15


@every_model
def test_memory_does_not_grow_with_frames(scene, model):
    frames, truth = scene
    tracker, held = Tracker(model), []
    tracker.init(truth[0], **frames[0])
    tracemalloc.start()
    for _ in range(3):
        for moment in frames + frames[::-1]:
            tracker.update(**moment)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[0] < 100_000


def test_the_classifier_has_no_say_until_it_has_seen_the_target_tracked(scene):
    frames, truth = scene
    alone = replace(MODELS["hybrid"], classifier=None)
    with_it, without = (follow(Tracker(model), truth[0], frames[:12]) for model in ("hybrid", alone))
    assert with_it[1].confidence == pytest.approx(without[1].confidence)
    assert with_it[-1].confidence != pytest.approx(without[-1].confidence, abs=0.005)


def test_the_classifier_learns_to_reject_a_neighbour():
    rng = np.random.default_rng(0)
    target, difference = rng.normal(0, 0.25, (2, 16, 3, 3))

    def maps(with_neighbour):
        made = rng.normal(0, 0.05, (16, 20, 20)).astype(np.float32)
        made[:, 9:12, 6:9] += target
        made[:, 3:6, 14:17] += (target + 0.5 * difference) * with_neighbour
        return made

    box = Box(6, 9, 3, 3)
    classifier = Classifier([(maps(False), box)], ClassifierSettings())
    assert classifier.score(maps(True)).reshape(20, 20)[4, 15] > 0.5
    for _ in range(20):
        classifier.learn(maps(True), box)
    scores = classifier.score(maps(True)).reshape(20, 20)
    assert scores[10, 7] > 2 * scores[4, 15]
    assert scores.argmax() == 10 * 20 + 7


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ({}, "needs a thermal frame"),
        ({"thermal": "a.png"}, "thermal must be a NumPy array"),
        ({"visible": np.zeros((3, 50, 50))}, r"not \(3, 50, 50\)"),
        ({"thermal": np.zeros((50, 50), complex)}, "integers or floats"),
    ],
)
def test_bad_frames_are_refused_by_name(frames, message):
    with pytest.raises(InputError, match=message):
        Tracker().init((1, 1, 9, 9), **frames)


def test_misuse_is_explained():
    with pytest.raises(RuntimeError, match="init"):
        Tracker().update(thermal=np.zeros((9, 9)))
    with pytest.raises(InputError, match="device must be"):
        Tracker(device="gpu")
    with pytest.raises(InputError, match=r"finds \w+ CUDA GPUs"):
        Tracker(device="cuda:99")
    with pytest.raises(InputError, match="for the dbf model"):
        Tracker(extractor="vgg16")


@every_model
def test_real_thermal_footage_is_tracked_better_than_by_opencv(shared, tmp_path, model):
    assert evaluate(shared / "data/eval/thermal-ground", tmp_path, model, four_starts=True)["success"] > 0.57


@every_model
def test_a_black_visible_stream_changes_nothing(scene, model):
    frames, truth = scene
    alone = follow(Tracker(model), truth[0], [{"thermal": each["thermal"]} for each in frames])
    assert (
        follow(Tracker(model), truth[0], [each | {"visible": each["visible"] * 0} for each in frames])
        == alone
    )
