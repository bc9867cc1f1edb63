"""The frames that the page can show, by number."""

import threading
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from pitviper.errors import InputError, one_line
from pitviper.media.frames import Frames, Image, Sensor
from pitviper.media.pairing import Footage, Moment

LIVE_BYTES = 512 * 2**20  # of the newest frames, which can be gone back to


class Reel:
    """A recording has them all from the start. A live source gains new ones and loses the oldest."""

    def __init__(self, footage: Footage) -> None:
        self.live, self.sensors, self.problem = footage.live, footage.sensors, ""
        self._grown, self._closed = threading.Condition(), False
        self._moments: list[Moment] | deque[Moment]
        if not self.live:
            self._moments = footage.index()
            if not self._moments:
                raise InputError("the footage holds no frames")
            return
        coming = footage.moments()
        first = _decoded(next(coming))
        self._moments = deque([first], max(2, LIVE_BYTES // sum(f.nbytes for f in first.frames().values())))
        self._recorder = threading.Thread(target=self._record, args=(coming,), daemon=True)
        self._recorder.start()

    def _record(self, coming: Iterator[Moment]) -> None:
        try:
            for moment in map(_decoded, coming):
                with self._grown:
                    if self._closed:
                        return
                    self._moments.append(moment)
                    self._grown.notify_all()
        except InputError as error:
            self.problem = one_line(error)

    def close(self) -> None:
        self._closed = True

    @property
    def numbers(self) -> range:
        with self._grown:
            return range(self._moments[0].number, self._moments[-1].number + 1)

    def wait_for(self, number: int, timeout_s: float) -> bool:
        with self._grown:
            return self._grown.wait_for(lambda: self._moments[-1].number >= number, timeout_s)

    def moment(self, number: int) -> Moment:
        with self._grown:
            if number not in (held := self.numbers):
                raise InputError(f"there is no frame {number}; they run from {held.start} to {held.stop - 1}")
            return self._moments[number - held.start]

    def picture(self, number: int, sensor: Sensor) -> Image:
        """The sensor's frame at that moment, or else its nearest before or after."""
        held = self.numbers
        self.moment(number)
        for near in chain(range(number, held.start - 1, -1), range(number, held.stop)):
            if load := self.moment(near).loaders.get(sensor):
                return load()
        raise InputError(f"there is no {sensor} frame")

    def first_frames(self) -> Frames:
        return {sensor: self.picture(self.numbers[-1 if self.live else 0], sensor) for sensor in self.sensors}


def _decoded(moment: Moment) -> Moment:
    return moment._replace(loaders={s: partial(np.asarray, frame) for s, frame in moment.frames().items()})
