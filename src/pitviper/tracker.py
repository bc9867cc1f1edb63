"""The frame loop: prior, observers, posterior, state, learning."""

from collections.abc import Iterable
from pathlib import Path

from pitviper.box import checked_box
from pitviper.errors import InputError
from pitviper.filter.motion import MotionPrior
from pitviper.filter.result import Result, State
from pitviper.media.alignment import Alignment
from pitviper.media.camera_watch import CameraWatch
from pitviper.media.clock import Clock
from pitviper.media.frames import Image
from pitviper.media.view import View
from pitviper.models import Model, find_model, observer_maker
from pitviper.target import Target

MAX_TARGETS = 256


class _Loop:
    """What one target and many have in common."""

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        weights: Path | str | None = None,
        threads: int = 1,
        device: str = "cpu",
        alignment: Alignment | Path | str | None = None,
        prior: MotionPrior | Path | str | None = None,
        extractor: str | None = None,
    ) -> None:
        """`weights` is a folder that `pitviper train` wrote. `threads` is the cores for the network."""
        self._model = find_model(model, weights, prior, extractor)
        self._new_observer = observer_maker(self._model, weights, threads, device)
        self.alignment = Alignment.load(alignment) if isinstance(alignment, Path | str) else alignment
        self._targets: dict[int, Target] = {}
        self._first: View | None = None

    def clear(self) -> None:
        """Forget every target and camera, but keep the network loaded."""
        self._targets, self._first = {}, None

    def _add(
        self,
        identity: int,
        box: Iterable[float],
        visible: Image | None,
        thermal: Image | None,
        time_s: float | None,
    ) -> Result:
        view = (
            self._first.next(visible, thermal)
            if self._first
            else View.first(visible, thermal, self.alignment)
        )
        if not view.frames:
            raise InputError("a new target needs a frame from a camera that the first target had")
        start = checked_box(box, view.size)
        if not self._targets:
            self._camera, self._clock = CameraWatch(view, start, self._model.follows_camera), Clock(time_s)
        self._targets[identity] = Target(view, start, self._model, self._new_observer())
        self._first = self._first or view
        return Result(start, 1.0, State.TRACKING)

    def _step(self, visible: Image | None, thermal: Image | None, time_s: float | None) -> dict[int, Result]:
        if not (self._first and self._targets):
            return {}
        view, elapsed_frames = self._first.next(visible, thermal), self._clock.tick(time_s)
        filters = [target.filter for target in self._targets.values()]
        view, shift = self._camera.step(view, [each.box for each in filters])
        for target in self._targets.values():
            target.search(view, shift, elapsed_frames)
        for target in self._targets.values():
            target.weigh(filters)
        return {identity: target.settle() for identity, target in self._targets.items()}


class Tracker(_Loop):
    """Follows one object. Frames are NumPy arrays, grey or RGB; give either sensor or both."""

    def init(
        self,
        box: Iterable[float],
        *,
        thermal: Image | None = None,
        visible: Image | None = None,
        timestamp: float | None = None,
    ) -> Result:
        """Start on the object in `box`: x, y, w, h in the visible frame's pixels, or else the thermal's."""
        self.clear()
        return self._add(1, box, visible, thermal, timestamp)

    def update(
        self, *, thermal: Image | None = None, visible: Image | None = None, timestamp: float | None = None
    ) -> Result:
        """Find the object in the next frames. A missing one is None; one that `init` lacked is unused.

        `timestamp` is in seconds. With it, the object is expected farther on after dropped frames.
        """
        if not self._targets:
            raise RuntimeError("call init() before update()")
        return self._step(visible, thermal, timestamp)[1]


class MultiTracker(_Loop):
    """Follows many objects, which may come and go on any frame. It takes what `Tracker` takes."""

    def add(
        self,
        identity: int,
        box: Iterable[float],
        *,
        thermal: Image | None = None,
        visible: Image | None = None,
        timestamp: float | None = None,
    ) -> Result:
        """Start on an object in the latest frames. An identity that is in use starts afresh."""
        if len(self._targets.keys() | {identity}) > MAX_TARGETS:
            raise InputError(f"at most {MAX_TARGETS} targets can be followed at once")
        return self._add(identity, box, visible, thermal, timestamp)

    def remove(self, identity: int) -> None:
        if self._targets.pop(identity, None) is None:
            raise InputError(f"there is no target {identity}")

    def update(
        self, *, thermal: Image | None = None, visible: Image | None = None, timestamp: float | None = None
    ) -> dict[int, Result]:
        """Each object's result in the next frames, by identity."""
        return self._step(visible, thermal, timestamp)
