"""The one scoring routine: a run's boxes and the truth in, a curve for each metric out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pitviper.box import Floats, has_area, overlap
from pitviper.evaluation.protocols import Metric, Protocol

MISS_PENALTY, MISS_POWER = 0.2, 0.3  # of Anti-UAV's penalised state accuracy


@dataclass(frozen=True)
class RunScore:
    frames: int
    curves: dict[str, Floats]
    extras: dict[str, float]  # scores that have no curve


def score_run(boxes: Floats, truths: Iterable[Floats], protocol: Protocol) -> RunScore:
    """`boxes` and each truth are (frames, 4). With two truths each frame takes the better of each measure."""
    truth = np.stack(list(truths))
    extras = _state_accuracy(boxes, truth[0]) if protocol.scores_absence else {}
    boxes = _repaired(boxes, truth[0], protocol)
    if protocol.invalid_truth == "skipped":
        labelled = has_area(truth).any(0)
        boxes, truth = boxes[labelled], np.where(has_area(truth)[..., None], truth, np.nan)[:, labelled]

    def centre(of: Floats) -> Floats:
        return of[..., :2] + (of[..., 2:] - protocol.centre_inset_px) / 2

    def length(offsets: Floats) -> Floats:
        return np.asarray(np.fmin.reduce(np.sqrt(offsets[..., 0] ** 2 + offsets[..., 1] ** 2)))

    with np.errstate(all="ignore"):
        found, true, sides = centre(boxes), centre(truth), truth[..., 2:]
        measures = {
            "overlap": overlap(boxes, truth).max(0),
            "distance": length(found - true),
            "normalized_distance": length(found / sides - true / sides),
        }
    if protocol.invalid_truth == "lenient":
        invalid = ~(truth[0] > 0).all(-1)
        for values in measures.values():
            values[invalid] = -1
    curves = {name: _curve(measures[metric.measure], metric) for name, metric in protocol.metrics.items()}
    return RunScore(len(boxes), curves, extras)


def _repaired(boxes: Floats, truth: Floats, protocol: Protocol) -> Floats:
    boxes = np.nan_to_num(boxes) if protocol.scores_absence else boxes.copy()
    if protocol.repair_at_nans:
        bad = (boxes[:, 2:] <= 0).any(1) | (np.isnan(boxes).sum(1) >= protocol.repair_at_nans)
        boxes = boxes[np.maximum.accumulate(np.where(bad, 0, np.arange(len(boxes))))]
    if protocol.first_frame_is_truth:
        boxes[0] = truth[0]
    return boxes


def _curve(values: Floats, metric: Metric) -> Floats:
    """NaN sorts last, so a distance that is NaN passes no threshold. Overlaps are never NaN."""
    below = np.searchsorted(np.sort(values), metric.thresholds, "left" if metric.passes == "<" else "right")
    return np.asarray((len(values) - below if metric.passes == ">" else below) / max(len(values), 1))


def _state_accuracy(boxes: Floats, truth: Floats) -> dict[str, float]:
    """Anti-UAV: the overlap where the target exists, and otherwise whether its absence was declared."""
    exists, known = has_area(truth), ~np.isnan(truth).any(1)
    overlaps = overlap(boxes, truth)
    accuracy = float(np.where(exists, overlaps, np.isnan(boxes).all(1))[known].mean())
    missed = float((exists & (overlaps < 1e-5))[known].mean())
    return {
        "state_accuracy": accuracy,
        "penalized_state_accuracy": accuracy - MISS_PENALTY * missed**MISS_POWER,
    }
