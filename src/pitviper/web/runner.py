"""Tracking in the background, around the user's keyframes."""

import threading
from collections.abc import Collection
from itertools import count

from pitviper.errors import InputError, one_line
from pitviper.tracker import MultiTracker
from pitviper.web.reel import Reel
from pitviper.web.work import Mark, Work

LIVE_STRIDE, LIVE_LAG = 3, 6  # a run this many frames behind a live source looks at every third, to catch up


class Runner:
    """A run goes on to the end of the footage, or to a keyframe or absence beyond which the work is done."""

    def __init__(self, reel: Reel, work: Work, tracker: MultiTracker) -> None:
        self._reel, self._work, self._tracker = reel, work, tracker
        self._thread, self._stopping = threading.Thread(), threading.Event()
        self.frame: int | None = None  # the last that a run reached
        self.problem = ""

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def start(self, targets: Collection[int], frame: int, step: int) -> None:
        self.stop()
        marks = {
            t: mark for t, mark in self._work.at(frame).items() if t in targets and mark.kind != "absent"
        }
        if not marks:
            raise InputError("there is no box on this frame to track from; draw one")
        self._stopping.clear()
        self.frame, self.problem = frame, ""
        self._thread = threading.Thread(target=self._run, args=(marks, frame, step), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self.running:
            self._thread.join()

    def _run(self, marks: dict[int, Mark], start: int, step: int) -> None:
        try:
            self._track(marks, start, step)
        except (InputError, OSError) as error:
            self.problem = one_line(error)

    def _track(self, marks: dict[int, Mark], start: int, step: int) -> None:
        reel, work, tracker = self._reel, self._work, self._tracker
        tracker.clear()
        self._add(tracker, marks, start)
        following, recorded = set(marks), False
        for number in count(start + step, step):
            while reel.live and step > 0 and not (reel.wait_for(number, 0.1) or self._stopping.is_set()):
                pass
            if self._stopping.is_set() or not following or number not in reel.numbers:
                return
            moment = reel.moment(number)
            behind = reel.live and step > 0 and reel.numbers.stop - number > LIVE_LAG
            if behind and recorded and number % LIVE_STRIDE:
                continue
            frames = moment.frames()
            results = tracker.update(
                thermal=frames.get("thermal"), visible=frames.get("visible"), timestamp=moment.time_s * step
            )
            fixed = {
                t: mark for t, mark in work.at(number).items() if t in following and mark.kind != "tracked"
            }
            if found := {target: result for target, result in results.items() if target not in fixed}:
                work.record(number, found, new_step=not recorded)
                recorded = True
            beyond = work.at(number + step) if fixed else {}
            for target, mark in fixed.items():
                if mark.kind == "key" and (target not in beyond or beyond[target].kind == "key"):
                    self._add(tracker, {target: mark}, number)
                else:
                    tracker.remove(target)
                    following.remove(target)
            self.frame = number

    def _add(self, tracker: MultiTracker, marks: dict[int, Mark], number: int) -> None:
        frames = {sensor: self._reel.picture(number, sensor) for sensor in self._reel.sensors}
        for target, mark in marks.items():
            tracker.add(target, mark.result.box, thermal=frames.get("thermal"), visible=frames.get("visible"))
