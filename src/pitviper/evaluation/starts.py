"""Where runs start: once at the first frame, or four times."""

from dataclasses import dataclass

import numpy as np

from pitviper.box import Floats, has_area
from pitviper.datasets.sequence import Sequence
from pitviper.errors import InputError

EXTRA_STARTS = ("middle-forward", "middle-backward", "last-backward")


@dataclass(frozen=True)
class Run:
    sequence: Sequence
    start: str  # "" for the first frame, or one of EXTRA_STARTS: also the results' sub-folder
    labels: range  # the rows of the truth that the run passes, in order

    @property
    def truths(self) -> list[Floats]:
        return [truth[self.labels.start :: self.labels.step] for truth in self.sequence.truth.values()]

    def frames(self, length: int) -> range:
        """The frame numbers that it passes, in footage of this length."""
        step = self.sequence.label_step
        stop = min(length, self.labels.stop * step) if self.labels.step > 0 else -1
        return range(self.labels.start * step, stop, self.labels.step)


def runs_of(sequence: Sequence, four_starts: bool) -> list[Run]:
    """The first run covers every label. The others start at the nearest frame that shows the target."""
    counts = {len(truth) for truth in sequence.truth.values()}
    if len(counts) > 1:
        raise InputError(f"{sequence.name}: its two label files have {min(counts)} and {max(counts)} rows")
    count, shown = counts.pop(), np.flatnonzero(has_area(sequence.boxes))
    if not len(shown):
        raise InputError(f"{sequence.name}: no label shows the target")
    middle, last = int(shown[np.abs(shown - count // 2).argmin()]), int(shown[-1])
    orders = [range(count), range(middle, count), range(middle, -1, -1), range(last, -1, -1)]
    runs = [Run(sequence, start, order) for start, order in zip(("", *EXTRA_STARTS), orders, strict=True)]
    return runs if four_starts else runs[:1]
