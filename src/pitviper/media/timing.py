"""Matching the frames of two streams, by order or by time."""

import math
from collections.abc import Iterable, Iterator

from pitviper.errors import InputError
from pitviper.media.source import Shot


def retimed(shots: Iterable[Shot], fps: float | None, delay_s: float) -> Iterator[Shot]:
    return (Shot((n / fps if fps else shot.time_s) + delay_s, shot.load) for n, shot in enumerate(shots))


def in_order(*streams: Iterator[Shot]) -> Iterator[list[Shot | None]]:
    while any(row := [next(stream, None) for stream in streams]):
        yield row


def nearest(lead: Iterator[Shot], other: Iterator[Shot], interval_s: float) -> Iterator[list[Shot | None]]:
    """Each of the other stream's frames goes with the lead's nearest, which keeps the nearest of them."""
    waiting, held = _Ahead(other), _Ahead(lead)
    since_s = -math.inf
    while shot := held.take():
        since_s = shot.time_s - interval_s / 2 if since_s == -math.inf else since_s
        until_s = (shot.time_s + held.next.time_s) / 2 if held.next else shot.time_s + interval_s / 2
        best = None
        while waiting.next and waiting.next.time_s < until_s - 1e-6 and (found := waiting.take()):
            if found.time_s >= since_s - 1e-6 and (
                not best or abs(found.time_s - shot.time_s) < abs(best.time_s - shot.time_s)
            ):
                best = found
        yield [shot, best]
        waiting.raise_fault()
        since_s = until_s
    held.raise_fault()
    since_s += 0.4 * interval_s  # the other stream goes on alone, no faster than the lead did
    while found := waiting.take():
        if found.time_s >= since_s - 1e-6:
            yield [None, found]
            since_s = found.time_s + 0.9 * interval_s
    waiting.raise_fault()


class _Ahead:
    """Looks one frame ahead. A fault there is kept back until the frames before it have been used."""

    def __init__(self, shots: Iterator[Shot]) -> None:
        self._shots = shots
        self._fault: InputError | None = None
        self.next: Shot | None = None
        self.take()

    def take(self) -> Shot | None:
        taken = self.next
        try:
            self.next = next(self._shots, None)
        except InputError as error:
            self.next, self._fault = None, error
        return taken

    def raise_fault(self) -> None:
        if self._fault:
            raise self._fault
