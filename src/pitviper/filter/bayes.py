"""The Bayesian filter of DBF Eqs. 2-7: prior times likelihood, and the peak is the estimate."""

from dataclasses import dataclass, field

import numpy as np

from pitviper.box import Box, Floats, centres, overlap
from pitviper.filter.belief import Belief, BeliefSettings
from pitviper.filter.motion import MotionPrior, relative_shifts
from pitviper.filter.result import Candidates, Result, State
from pitviper.filter.size import SizeSettings, next_sides

MIN_SIDE_PX = 2.0
SAME_PEAK_OVERLAP = 0.6  # candidates this near the peak are averaged into the estimate
MAX_PUSH = 0.3  # in target sizes: one jump must not become a velocity
COASTING = 0.95  # the share of its velocity that an unseen target keeps each frame
UNREST_RATE = 0.1
CALM_UNREST = 0.2
MERGED_TRUST = 0.15  # in what is seen while another target passes


@dataclass(frozen=True)
class FilterSettings:
    prior: MotionPrior = field(default_factory=MotionPrior)
    # Labels move by far less than an observer can resolve, so their fitted scale alone would freeze the box.
    slack: float = 39.0  # the prior is taken to the power of one over this
    tail: float = 0.1  # the least that any shift is believed, relative to standing still
    velocity_rate: float = 0.1  # the share of each surprise that goes into the velocity
    warm_frames: float = 14.0  # over which that share falls to its value
    unrest_widening: float = 3.0  # of the prior's scale, for each box side of recent surprise
    doubt_widening: float = 0.05  # the same, for each frame of doubt
    anywhere_rate: float = 0.025  # the prior that each frame of doubt gives to a firm match, however far
    anywhere_limit: float = 0.9
    probation_frames: int = 60  # after a jump, in which a better match is still looked for
    peak_only: bool = False  # the best candidate is the estimate, with no averaging or smoothing
    belief: BeliefSettings = field(default_factory=BeliefSettings)
    size: SizeSettings = field(default_factory=SizeSettings)


class BayesFilter:
    """Follows one box. It sees candidates, never pictures. Each frame, call `predict` and then `update`."""

    def __init__(self, box: Box, frame_size: tuple[int, int], settings: FilterSettings) -> None:
        self.box = self._first = box
        self.belief = Belief(settings.belief)
        self._settings, self._frame_size = settings, frame_size
        self.velocity = np.zeros(2)  # pixels a frame, apart from the camera's motion
        self._unrest = 0.1  # the running size of surprises, in box sides
        self._elapsed_frames, self._sightings = 1.0, 0
        self.probation = 0  # frames left
        self.left_behind: Box | None = None  # where the target was expected before it jumped

    @property
    def certain(self) -> bool:
        """Whether the target has lately been just where it was expected."""
        return self._unrest * self._elapsed_frames < CALM_UNREST and self.belief.doubt_frames < 0.9

    def predict(self, camera_shift: Floats | float = 0.0, elapsed_frames: float = 1.0) -> Box:
        """The peak of the prior."""
        self._elapsed_frames = elapsed_frames
        self.probation = max(0, self.probation - 1)
        if not self.probation:
            self.left_behind, self.belief.unproven = None, False
        if left := self.left_behind:
            self.left_behind = left.moved(*np.broadcast_to(camera_shift, 2).tolist())
        self._place(self.velocity * elapsed_frames + camera_shift, self.box[2:])
        return self.box

    def posterior(self, candidates: Candidates) -> Floats:
        """Eq. 7 without its constant, so that a low peak shows that no candidate is good."""
        settings, doubt = self._settings, self.belief.doubt_frames
        widening = 1 + settings.doubt_widening * doubt + settings.unrest_widening * self._unrest
        brownian = self._elapsed_frames**0.5  # DBF section III-C
        widening *= settings.prior.tempered(settings.slack) * brownian
        prior = settings.prior.plausibility(relative_shifts(self.box, candidates.boxes), widening)
        prior = settings.tail + (1 - settings.tail) * prior
        # After a jump, the place that was jumped to is no likelier than any other.
        anywhere = 1 if self.probation else min(settings.anywhere_rate * doubt, settings.anywhere_limit)
        firm = candidates.likelihoods >= self.belief.convincing
        return np.asarray(np.maximum(prior, anywhere * firm) * candidates.likelihoods)

    def update(self, candidates: Candidates, merging: float = 0.0) -> Result:
        """`merging` is 0..1: how far another target is mixed into the picture, so that motion must lead."""
        posterior = self.posterior(candidates)
        evidence = float(posterior.max(initial=0))
        if not self.belief.accepts(evidence):
            self.velocity *= COASTING
            return Result(self.box, evidence, State.UNCERTAIN if merging else self.belief.miss())
        peak = posterior.argmax()
        best, confidence = candidates.boxes[peak], float(candidates.likelihoods[peak])
        if self._settings.peak_only:
            self._place(centres(best) - self.box.centre, best[2:])
        else:
            weights = posterior**2 * (overlap(candidates.boxes, best) > SAME_PEAK_OVERLAP)
            trust = confidence * (1 - (1 - MERGED_TRUST) * merging)
            self._move_to(weights @ candidates.boxes / weights.sum(), trust)
        if merging:
            return Result(
                self.box, confidence, State.UNCERTAIN if merging == 1 else self.belief.state(confidence)
            )
        return Result(self.box, confidence, self.belief.see(confidence))

    def _move_to(self, measured: Floats, confidence: float) -> None:
        surprise, size = centres(measured) - self.box.centre, self.box.size
        jumped = np.abs(surprise).max() > size
        if jumped and (self.belief.doubtful or self.probation):
            self.probation, self.left_behind = self._settings.probation_frames, self.left_behind or self.box
            self.belief.unproven = True
        elif not self.belief.doubtful:
            push = (surprise / self._elapsed_frames).clip(-MAX_PUSH * size, MAX_PUSH * size)
            self._sightings += 1
            # The first few sightings are all that there is to go by, so they count for more.
            haste = max(1, self._settings.warm_frames / (self._sightings + 2))
            self.velocity += self._settings.velocity_rate * haste * confidence * push
            self._unrest += UNREST_RATE * (min(1, np.abs(surprise / self.box[2:]).sum()) - self._unrest)
        # A faint match moves the box only part of the way, unless that would leave it on nothing.
        share = 1 if jumped else min(1, 2 * confidence)
        sides = next_sides(self.box, self._first, measured[2:], confidence, self._settings.size)
        self._place(share * surprise, sides)

    def _place(self, shift: Floats, sides: Floats | tuple[float, ...]) -> None:
        (x, y), (w, h), (width, height) = (self.box.centre + shift).tolist(), sides, self._frame_size
        w, h = min(max(w, MIN_SIDE_PX), width), min(max(h, MIN_SIDE_PX), height)
        self.box = Box.around(min(max(x, 0), width), min(max(y, 0), height), w, h)
