"""The Bayesian filter of DBF Eqs. 2-7: prior times likelihood, and the peak is the estimate."""

from dataclasses import dataclass, field

import numpy as np

from pitviper.box import Box, centres, overlap
from pitviper.filter.motion import MotionPrior, relative_shifts
from pitviper.filter.result import Candidates, Result, State

MIN_SIDE_PX = 2.0


@dataclass(frozen=True)
class FilterSettings:
    prior: MotionPrior = field(default_factory=lambda: MotionPrior("laplace", (1.0, 1.0), 0.1))
    widening: float = 0.1  # growth of the prior's scale for each frame without the target
    tail_growth: float = 0.015
    tail_max: float = 0.3
    unrest_gain: float = 3.0
    lost_below: float = 0.15
    refound: float = 0.1
    tracking_from: float = 0.5
    size_rate: float = 0.1  # the share of a measured change of size that is taken each frame
    aspect_rate: float = 0.1
    anchor: float = 0.01
    anchor_clip: float = 0.3
    surge: float = 0.5
    sharp_px: float = 30
    velocity_rate: float = 0.1
    coast: float = 0.95
    merge_overlap: float = 0.6
    power: float = 1.0
    weak_rate: float = 1.0


class BayesFilter:
    """Follows one box. It sees only candidates, never pictures."""

    def __init__(self, box: Box, frame_size: tuple[int, int], settings: FilterSettings) -> None:
        self.box = box
        self._settings = settings
        self._frame_size = np.array(frame_size, float)
        self.missed = 0
        self._first = np.array(box[2:])
        self._velocity = np.zeros(2)
        self._unrest = 0.1

    def predict(self, camera_shift) -> Box:
        self._place(self.box.centre + self._velocity + camera_shift, np.array(self.box[2:]))
        return self.box

    def _place(self, centre, sides):
        self.box = Box.around(
            *np.clip(centre, 0, self._frame_size), *np.clip(sides, MIN_SIDE_PX, self._frame_size)
        )

    def update(self, candidates: Candidates) -> Result:
        s = self._settings
        boxes, likelihoods = candidates
        shifts = relative_shifts(self.box, boxes)
        prior = s.prior.plausibility(shifts, 1 + s.widening * self.missed + s.unrest_gain * self._unrest)
        tail = min(s.tail_max, s.tail_growth * self.missed)
        posterior = (tail + (1 - tail) * prior) * likelihoods
        peak = posterior.argmax()
        if posterior[peak] < s.lost_below + s.refound * min(1, self.missed / 10):
            self.missed += 1
            self._velocity *= s.coast
            return Result(self.box, float(posterior[peak]), State.LOST)
        weights = posterior**2 * (overlap(boxes, boxes[peak]) > s.merge_overlap)
        measured = weights @ boxes / weights.sum()
        confidence = float(likelihoods[peak])
        innovation = centres(measured) - self.box.centre
        gain = min(1, confidence / s.tracking_from) ** s.weak_rate
        if np.abs(innovation).max() > self.box.size:
            gain = 1
        if not self.missed:
            self._velocity += (
                s.velocity_rate * confidence * innovation.clip(-0.3 * self.box.size, 0.3 * self.box.size)
            )
            self._unrest += 0.1 * (min(1, np.abs(shifts[peak]).sum()) - self._unrest)
        self.missed = 0

        def rated(change, a, b):
            return change.mean() * a + (change - change.mean()) * b

        change = rated(np.log(measured[2:] / self.box[2:]), s.size_rate, s.aspect_rate) * confidence**s.power
        change *= min(1, self.box.size / s.sharp_px) ** 2
        change += s.anchor * np.log(self._first / self.box[2:]).clip(-s.anchor_clip, s.anchor_clip)
        raw = np.log(measured[2:] / self.box[2:]); change += s.surge * raw * abs(raw).clip(0, .5) * confidence**s.power
        self._place(self.box.centre + gain * innovation, self.box[2:] * np.exp(change))
        return Result(
            self.box, confidence, State.TRACKING if confidence >= s.tracking_from else State.UNCERTAIN
        )
