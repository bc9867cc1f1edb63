"""One object under the frame loop."""

from collections.abc import Callable, Sequence

from pitviper.box import Box, Floats
from pitviper.filter import crowding
from pitviper.filter.bayes import BayesFilter
from pitviper.filter.result import Candidates, Result, State
from pitviper.media.tone import Contrast
from pitviper.media.view import View
from pitviper.models import Model
from pitviper.observers.finder import Finder
from pitviper.observers.observer import Observer, Reach

LOOK_BACK_EVERY = 4  # frames


class Target:
    """Each frame, every target is asked to `search`, then to `weigh`, and then to `settle`."""

    def __init__(self, view: View, box: Box, model: Model, observer: Observer) -> None:
        self.filter = BayesFilter(box, view.size, model.filter)
        self._contrast = Contrast()
        view = view.of(box, self._contrast, measure=True)
        self._observer = observer
        observer.start(view, box)
        self._finder = Finder(view, box, model.finder_window) if model.finder_window else None

    def search(self, view: View, camera_shift: Floats | float, elapsed_frames: float) -> None:
        """Move the prior on, and ask the observer about the places where the target may be."""
        expected = self.filter.predict(camera_shift, elapsed_frames)
        if self._finder:
            self._finder.pan(camera_shift)
        self._view = view = view.of(expected, self._contrast)
        self._answers: list[Callable[[], Candidates]] = []
        if view.frames:
            if elsewhere := self._other_place(expected):
                self._answers.append(self._observer.observe(view, elsewhere, "spot"))
            # Never both a second place and a wide look, so that no frame costs much more than the rest.
            reach: Reach = "near" if elsewhere or self.filter.certain else "wide"
            self._answers.append(self._observer.observe(view, expected, reach))

    def _other_place(self, expected: Box) -> Box | None:
        """One more place a frame, while the target is in doubt or may have been mistaken for another."""
        if not self._finder or not (self.filter.belief.doubtful or self.filter.probation):
            return None
        if self.filter.left_behind and self.filter.probation % LOOK_BACK_EVERY == 0:
            return self.filter.left_behind
        return self._finder.suggest(self._view, expected)

    def weigh(self, everyone: Sequence[BayesFilter]) -> None:
        """Collect the candidates, and discount those that belong to other targets."""
        rivals = crowding.rivals(self.filter, everyone)
        answers = [answer() for answer in self._answers]
        if self._finder and len(answers) > 1:
            elsewhere, here = (each.likelihoods.max() for each in answers)
            if elsewhere < max(here, self.filter.belief.convincing):
                self._finder.dismiss()
        candidates = Candidates.joined(answers)
        self._candidates = crowding.unclaimed(candidates, self.filter, rivals)
        self._merging = crowding.merging(self.filter, rivals)

    def settle(self) -> Result:
        """Take the posterior's peak, and learn from it."""
        result = self.filter.update(self._candidates, self._merging)
        if self._view.frames and not (self._merging or self.filter.probation):
            self._observer.learn(self._view, result)
            if self._finder:
                self._finder.learn(self._view, result)
            if result.state != State.LOST:
                self._view.of(result.box, self._contrast, measure=True)
        return result
