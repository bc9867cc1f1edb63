"""How a model copes with a hidden target and a dead camera, and whether its states can be believed.

python benchmarks/robustness.py DATA [MODEL]
"""

import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from pitviper import Box, State, Tracker
from pitviper.box import overlap
from pitviper.evaluation.bench import bench, find_sets
from pitviper.evaluation.curves import score_run
from pitviper.evaluation.protocols import PROTOCOLS, SUCCESS
from pitviper.evaluation.running import Clip, follow
from pitviper.evaluation.starts import runs_of
from pitviper.models import DEFAULT_MODEL

LEAD_IN, HIDDEN, TO_FIND = 20, 40, 15  # frames
ON_TARGET = 0.3  # overlap


def best_overlap(trace, truths):
    return np.max([overlap(trace.boxes(), truth[: len(trace.results)]) for truth in truths], 0)


def is_tracking(trace):
    return np.array([result.state == State.TRACKING for result in trace.results])


def painted_out(frame, box):
    x, y, w, h = (round(value) for value in Box.around(*box.centre, box.w * 1.2 + 4, box.h * 1.2 + 4))
    mask = np.zeros(frame.shape[:2], np.uint8)
    mask[max(y, 0) : y + h, max(x, 0) : x + w] = 1
    return cv2.inpaint(frame, mask, 3, cv2.INPAINT_TELEA)


def hide_and_shift(tracker, clip, run):
    """Which hidden frames were not `tracking`, and the states in which the target was then found in time."""
    back, end = LEAD_IN + HIDDEN, LEAD_IN + HIDDEN + TO_FIND
    moments = list(islice(clip.frames(run), end))
    truths = dict(zip(run.sequence.truth, (truth[:end].copy() for truth in run.truths), strict=True))
    for sensor, truth in truths.items():
        height, width = moments[0][sensor].shape[:2]
        shift = width // 4 * (1 if Box(*run.truths[0][back]).centre[0] < width / 2 else -1)
        move = np.array([[1.0, 0, shift], [0, 1, 0]])
        for moment, box in zip(moments[LEAD_IN:back], truth[LEAD_IN:], strict=False):
            moment[sensor] = painted_out(moment[sensor], Box(*box))
        for moment in moments[back:]:
            moment[sensor] = cv2.warpAffine(
                moment[sensor], move, (width, height), borderMode=cv2.BORDER_REPLICATE
            )
        truth[back:, 0] += shift
    trace = follow(tracker, run, iter(moments))
    on_target = best_overlap(trace, truths.values())[back:] >= ON_TARGET
    states = {result.state for result, hit in zip(trace.results[back:], on_target, strict=True) if hit}
    return ~is_tracking(trace)[LEAD_IN:back], states


class BlackVisible(Tracker):
    def init(self, box, *, thermal, visible):
        return super().init(box, thermal=thermal, visible=np.zeros_like(visible))

    def update(self, *, thermal, visible):
        return super().update(thermal=thermal, visible=np.zeros_like(visible))


def main(data, model=DEFAULT_MODEL):
    cv2.setNumThreads(1)
    sets, tracker = find_sets(Path(data)), Tracker(model)
    tracking, on_target, honest, found, one_pass = [], [], [], [], {}
    for name, sequences in sets.items():
        for sequence in sequences:
            clip = Clip(sequence, seekable=True)
            for run in runs_of(sequence, four_starts=True):
                trace = follow(tracker, run, clip.frames(run))
                overlaps = best_overlap(trace, run.truths)
                tracking.extend(is_tracking(trace)[1:])
                on_target.extend(overlaps[1:] >= ON_TARGET)
                if not run.start:
                    curves = score_run(trace.boxes(), run.truths, PROTOCOLS["plain"]).curves
                    one_pass[f"{name}/{sequence.name}"] = SUCCESS.summarise(curves["success"])
                hidden, refound = hide_and_shift(tracker, clip, run)
                honest.extend(hidden)
                found.append(refound)
    tracking, on_target = np.array(tracking), np.array(on_target)
    print(f"tracking frames that are on target: {on_target[tracking].mean():.3f}")
    print(f"on-target frames that are tracking: {tracking[on_target].mean():.3f}")
    print(f"hidden frames that are not tracking: {np.mean(honest):.3f}")
    print(
        f"found within {TO_FIND} frames: {sum(bool(each - {State.LOST}) for each in found)} of {len(found)}"
    )
    print(f"and `tracking` by then: {sum(State.TRACKING in each for each in found)}")
    print("one-pass success:", ", ".join(f"{name} {success:.3f}" for name, success in one_pass.items()))
    for name in (name for name in sets if f"{name}-thermal" in sets):
        [black] = bench({name: sets[name]}, {model: BlackVisible(model)})
        [alone] = bench({name: sets[f"{name}-thermal"]}, {model: tracker})
        print(f"{name}: {black.success:.3f} with black visible frames, {alone.success:.3f} on thermal alone")


if __name__ == "__main__":
    main(*sys.argv[1:])
