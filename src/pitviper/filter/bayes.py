"""The Bayesian filter of DBF Eqs. 2-7: prior times likelihood, and the peak is the estimate."""

from dataclasses import dataclass, field

import numpy as np

from pitviper.box import Box, Floats, centres, overlap
from pitviper.filter.belief import Belief, BeliefSettings
from pitviper.filter.motion import MotionPrior, relative_shifts
from pitviper.filter.result import Candidates, Result
from pitviper.filter.size import SizeSettings, next_sides

MIN_SIDE_PX = 2.0
SAME_PEAK_OVERLAP = 0.6  # candidates this near the peak are averaged into the estimate
MAX_PUSH = 0.3  # in target sizes: one jump must not become a velocity
COASTING = 0.95  # the share of its velocity that an unseen target keeps each frame
UNREST_RATE = 0.1


@dataclass(frozen=True)
class FilterSettings:
    prior: MotionPrior = field(default_factory=lambda: MotionPrior("laplace", (1.5, 0.85), tail=0.1))
    velocity_rate: float = 0.1  # the share of each surprise that goes into the velocity
    unrest_widening: float = 3.0  # of the prior's scale, for each box side of recent surprise
    doubt_widening: float = 0.05  # the same, for each frame of doubt
    anywhere_rate: float = 0.025  # the prior that each frame of doubt gives to a firm match, however far
    anywhere_limit: float = 0.9
    belief: BeliefSettings = field(default_factory=BeliefSettings)
    size: SizeSettings = field(default_factory=SizeSettings)


class BayesFilter:
    """Follows one box. It sees candidates, never pictures. Each frame, call `predict` and then `update`."""

    def __init__(self, box: Box, frame_size: tuple[int, int], settings: FilterSettings) -> None:
        self.box = self._first = box
        self.belief = Belief(settings.belief)
        self._settings, self._frame_size = settings, frame_size
        self._velocity = np.zeros(2)  # pixels a frame, apart from the camera's motion
        self._unrest = 0.1  # the running size of surprises, in box sides

    def predict(self, camera_shift: Floats | float = 0.0) -> Box:
        """The peak of the prior."""
        self._place(self._velocity + camera_shift, np.array(self.box[2:]))
        return self.box

    def posterior(self, candidates: Candidates) -> Floats:
        """Eq. 7 without its constant, so that a low peak shows that no candidate is good."""
        settings, doubt = self._settings, self.belief.doubt_frames
        widening = 1 + settings.doubt_widening * doubt + settings.unrest_widening * self._unrest
        prior = settings.prior.plausibility(relative_shifts(self.box, candidates.boxes), widening)
        anywhere = min(settings.anywhere_rate * doubt, settings.anywhere_limit)
        firm = candidates.likelihoods >= self.belief.firm_likelihood
        return np.asarray(np.maximum(prior, anywhere * firm) * candidates.likelihoods)

    def update(self, candidates: Candidates) -> Result:
        posterior = self.posterior(candidates)
        evidence = float(posterior.max(initial=0))
        if not self.belief.accepts(evidence):
            self._velocity *= COASTING
            return Result(self.box, evidence, self.belief.miss())
        peak = posterior.argmax()
        weights = posterior**2 * (overlap(candidates.boxes, candidates.boxes[peak]) > SAME_PEAK_OVERLAP)
        confidence = float(candidates.likelihoods[peak])
        self._move_to(weights @ candidates.boxes / weights.sum(), confidence)
        return Result(self.box, confidence, self.belief.see(confidence))

    def _move_to(self, measured: Floats, confidence: float) -> None:
        surprise, size = centres(measured) - self.box.centre, self.box.size
        if not self.belief.doubtful:
            push = surprise.clip(-MAX_PUSH * size, MAX_PUSH * size)
            self._velocity += self._settings.velocity_rate * confidence * push
            self._unrest += UNREST_RATE * (min(1, np.abs(surprise / self.box[2:]).sum()) - self._unrest)
        # A faint match moves the box only part of the way, unless that would leave it on nothing.
        share = 1 if np.abs(surprise).max() > size else min(1, 2 * confidence)
        sides = next_sides(self.box, self._first, measured[2:], confidence, self._settings.size)
        self._place(share * surprise, sides)

    def _place(self, shift: Floats, sides: Floats) -> None:
        x, y = np.clip(self.box.centre + shift, 0, self._frame_size)
        self.box = Box.around(x, y, *np.clip(sides, MIN_SIDE_PX, self._frame_size))
