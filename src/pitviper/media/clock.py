"""How much time a step covers, when frames come late or are dropped."""

import math
from collections import deque
from numbers import Real
from statistics import median_low

from pitviper.errors import InputError

INTERVALS_KEPT = 15
MAX_FRAMES = 30.0  # a velocity says nothing about longer gaps


class Clock:
    def __init__(self, time_s: float | None) -> None:
        self._last_s: float | None = None
        self._intervals: deque[float] = deque(maxlen=INTERVALS_KEPT)
        self.tick(time_s)

    def tick(self, time_s: float | None) -> float:
        """The time since the last tick, in usual intervals. With no times, or a clock set back, 1."""
        if time_s is not None and not (isinstance(time_s, Real) and math.isfinite(time_s)):
            raise InputError(f"timestamp must be a finite number of seconds, not {time_s!r}")
        last_s, self._last_s = self._last_s, time_s
        if time_s is None or last_s is None or time_s <= last_s:
            return 1.0
        self._intervals.append(time_s - last_s)
        # Rounded, so that jitter in a steady camera's times changes nothing.
        return min(max(1, round((time_s - last_s) / median_low(self._intervals))), MAX_FRAMES)
