"""How sure the filter is that it has the right object."""

from dataclasses import dataclass

from pitviper.filter.result import State

FIRST_USUAL = 0.75
PATIENCE_FRAMES, MAX_DOUBT_FRAMES = 20.0, 40.0


@dataclass(frozen=True)
class BeliefSettings:
    """Shares are of the likelihood that this target usually has, which differs much between targets."""

    lost_below: float = 0.15  # of prior times likelihood
    refind_margin: float = 0.1  # added to that while in doubt
    tracking_from: float = 0.45  # likelihood
    weak_share: float = 0.75  # a frame below this adds to the doubt
    firm_share: float = 0.88  # a frame above this halves it
    returning_share: float = 0.73  # what is asked of a match far away, after a long loss
    proven_share: float = 0.97  # after a jump, the state is unsure until a frame reaches this
    tolerated_frames: float = 4.0  # of doubt, before the state says so and the whole frame is searched
    usual_rate: float = 0.03  # how fast the usual likelihood follows the present one
    first_usual_frames: float = 4.0  # the weight of FIRST_USUAL against the first sightings
    doubting_rate: float = 0.004  # the same in doubt: slow, so that a wrong object does not become usual


class Belief:
    """Doubt builds up over frames where the target is unseen or faint, and melts when it shows clearly."""

    def __init__(self, settings: BeliefSettings) -> None:
        self._settings = settings
        self._usual, self._sightings = FIRST_USUAL, 0
        self.doubt_frames = 0.0
        self.unproven = False  # after a jump, until the new object matches about as the target used to

    @property
    def doubtful(self) -> bool:
        return self.doubt_frames > self._settings.tolerated_frames

    @property
    def convincing(self) -> float:
        """The likelihood at which a candidate is taken for the target on its looks alone.

        It falls with doubt, since a target looks less like its usual self the longer it has been away.
        """
        settings, patience = self._settings, min(1, self.doubt_frames / PATIENCE_FRAMES)
        return (
            settings.firm_share + patience * (settings.returning_share - settings.firm_share)
        ) * self._usual

    def accepts(self, evidence: float) -> bool:
        return evidence >= self._settings.lost_below + self._settings.refind_margin * self.doubtful

    def miss(self) -> State:
        self.doubt_frames = min(self.doubt_frames + 1, MAX_DOUBT_FRAMES)
        return State.LOST

    def see(self, likelihood: float) -> State:
        settings = self._settings
        self.unproven &= likelihood < settings.proven_share * self._usual
        if likelihood >= settings.firm_share * self._usual:
            self.doubt_frames /= 2
        elif likelihood >= settings.weak_share * self._usual:
            self.doubt_frames *= 0.95
        else:
            self.miss()
        self._sightings += 1
        rate = max(settings.usual_rate, 1 / (self._sightings + settings.first_usual_frames))
        if not self.unproven:
            self._usual += (settings.doubting_rate if self.doubtful else rate) * (likelihood - self._usual)
        return self.state(likelihood)

    def state(self, likelihood: float) -> State:
        unsure = self.doubtful or self.unproven or likelihood < self._settings.tracking_from
        return State.UNCERTAIN if unsure else State.TRACKING
