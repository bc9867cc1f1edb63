import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import supervision
import trax
import trax.client

from pitviper import MultiTracker, Result, State, Tracker
from pitviper.box import overlap
from pitviper.integrations.opencv import TrackerPitviper
from pitviper.integrations.supervision import to_detections

BOX = 76, 278, 29, 84


def test_a_loop_written_for_opencv_runs_unchanged(scene):
    frames, truth = [cv2.cvtColor(each["visible"], cv2.COLOR_RGB2BGR) for each in scene[0][:6]], scene[1]

    def loop(tracker):
        return tracker.init(frames[0], BOX), *[tracker.update(frame) for frame in frames[1:]][-1]

    ours, plain = TrackerPitviper.create(), Tracker()
    for started, found, box in loop(cv2.TrackerCSRT.create()), loop(ours):
        assert (started, found, type(box), set(map(type, box))) == (None, True, tuple, {int})
        assert overlap(box, truth[5]) > 0.6
    plain.init(BOX, visible=scene[0][0]["visible"])
    assert (
        ours.getTrackingScore() == [plain.update(visible=f["visible"]) for f in scene[0][1:6]][-1].confidence
    )
    assert ours.update(frames[0] * 0)[0] is False


def test_supervision_draws_the_detections(scene):
    tracker = MultiTracker()
    tracker.add(4, BOX, **scene[0][0])
    results = tracker.update(**scene[0][1])
    detections = to_detections(results | {9: Result(results[4].box, 0.1, State.LOST)})
    assert detections.tracker_id.tolist() == [4]
    assert supervision.xyxy_to_xywh(detections.xyxy)[0] == pytest.approx(results[4].box)
    assert supervision.BoxAnnotator().annotate(np.zeros((512, 640, 3), np.uint8), detections).any()
    assert len(to_detections({})) == 0


@pytest.mark.parametrize("channels", ["color,ir", "ir"])
def test_the_trax_client_gets_a_region_for_each_frame(scene, tmp_path, channels):
    def images(number):
        for channel, sensor in ("color", "visible"), ("ir", "thermal"):
            cv2.imwrite(str(tmp_path / f"{channel}{number}.png"), scene[0][number][sensor])
        return {c: trax.FileImage.create(str(tmp_path / f"{c}{number}.png")) for c in channels.split(",")}

    command = [sys.executable, "-m", "pitviper", "vot", "--channels", channels]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | {"TRAX": "1"}
    ) as server:
        client = trax.client.Client((server.stdin.fileno(), server.stdout.fileno()), log=lambda text: None)
        assert sorted(client.channels) == channels.split(",")
        client.initialize(images(0), [(trax.Rectangle.create(*BOX), {})], {})
        for number in range(1, 4):
            [(region, properties)], _ = client.frame(images(number), {}, [])
            assert overlap(region.bounds(), scene[1][number]) > 0.7
            assert float(properties["confidence"]) > 0.5
        client.quit()
    assert server.returncode == 0
