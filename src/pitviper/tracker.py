"""The frame loop: prior, observers, posterior, state, learning."""

from collections.abc import Iterable
from pathlib import Path

from pitviper.box import checked_box
from pitviper.errors import InputError
from pitviper.filter.bayes import BayesFilter
from pitviper.filter.result import Candidates, Result, State
from pitviper.media.camera_watch import CameraWatch
from pitviper.media.frames import Image
from pitviper.media.view import View
from pitviper.models import DEFAULT_MODEL, Model, build_observer, find_model
from pitviper.observers.finder import Finder


class Tracker:
    """Follows one object. Frames are NumPy arrays, grey or RGB; give either sensor or both.

    `weights` is a folder that `pitviper train` wrote. `threads` is how many cores the network may use.
    """

    def __init__(
        self,
        model: str | Model = DEFAULT_MODEL,
        *,
        weights: Path | str | None = None,
        threads: int = 1,
        device: str = "cpu",
    ) -> None:
        if device != "cpu":
            raise InputError(f"device must be 'cpu', not {device!r}")
        self._model = find_model(model)
        self._observer = build_observer(self._model, weights, threads)
        self._filter: BayesFilter | None = None

    def init(
        self, box: Iterable[float], *, thermal: Image | None = None, visible: Image | None = None
    ) -> Result:
        """Start on the object in `box`: x, y, w, h in the visible frame's pixels, or else the thermal's."""
        view = View.first(visible, thermal)
        start = checked_box(box, view.size)
        self._sensors, self._size = tuple(view.frames), view.size
        self._observer.start(view, start)
        self._camera = CameraWatch(view, start)
        self._finder = Finder(view, start)
        self._filter = BayesFilter(start, view.size, self._model.filter)
        return Result(start, 1.0, State.TRACKING)

    def update(self, *, thermal: Image | None = None, visible: Image | None = None) -> Result:
        """Find the object in the next frames. A missing one is None; one that `init` lacked is unused."""
        if self._filter is None:
            raise RuntimeError("call init() before update()")
        view = View.next(visible, thermal, self._sensors, self._size)
        if not view.frames:
            self._filter.predict()
            return self._filter.update(Candidates.none())
        view, shift = self._camera.step(view, self._filter.box)
        places = [self._filter.predict(shift if self._model.follows_camera else 0)]
        if self._model.searches_frame and self._filter.belief.doubtful:
            places.insert(0, self._finder.suggest(view, places[0]))
        result = self._filter.update(Candidates.joined([self._observer.observe(view, at) for at in places]))
        self._observer.learn(view, result)
        self._finder.learn(view, result)
        return result
