"""A linear classifier, learned while tracking, that tells this target from its own surroundings."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pitviper.box import Box, Floats
from pitviper.cores import one_blas_thread


@dataclass(frozen=True)
class ClassifierSettings:
    weight: float = 0.6  # its share of the likelihood; the transformer has the rest
    # One frame cannot tell the target from scenery in its box, so that share is earned by tracking it.
    earned_in_frames: int = 8
    samples: int = 20  # frames that it learns from, the first frame's crops among them
    sample_every: int = 4  # frames
    first_steps: int = 10
    steps: int = 2  # for each new sample
    ridge: float = 0.01  # for each sample and filter cell
    sigma_cells: float = 1.0  # of the Gaussian label
    emphasis: float = 3.0  # extra weight of errors on the target
    extent: float = 0.8  # the filter's sides over the target's


class Classifier:
    """A filter of the target's shape over one sensor's descriptor maps, fitted by steepest descent.

    Maps are flattened and laid end to end, so that filtering them all is one product and one strided sum.
    """

    def __init__(self, samples: list[tuple[Floats, Box]], settings: ClassifierSettings) -> None:
        """`samples` are the first frame's (channels, side, side) maps with the target's box in cells."""
        self._settings = settings
        maps, box = samples[0]
        channels, self._side, _ = maps.shape
        self._shape = tuple(
            int(np.clip(2 * round((side * settings.extent - 1) / 2) + 1, 3, 9)) for side in (box.h, box.w)
        )
        self._pad = self._padding(self._side)
        length = settings.samples * self._side**2
        self._maps = np.zeros((channels, length + 2 * self._pad), np.float32)
        self._labels, self._weights = np.zeros((2, length), np.float32)
        self._filter = np.zeros((self._shape[0] * self._shape[1], channels), np.float32)
        self._kept, self._added = len(samples), 0
        for sample in samples:
            self._add(*sample)
        self._fit(settings.first_steps)

    def score(self, maps: Floats) -> Floats:
        """(cells,) about 1 on the target and 0 or less elsewhere."""
        side = maps.shape[-1]
        pad = self._padding(side)
        padded = np.zeros((len(maps), side**2 + 2 * pad), np.float32)
        padded[:, pad:-pad] = maps.reshape(len(maps), -1)
        with one_blas_thread():
            return self._apply(self._filter, padded, side)

    def _padding(self, side: int) -> int:
        return self._shape[0] // 2 * side + self._shape[1] // 2

    def learn(self, maps: Floats, box: Box) -> None:
        self._add(maps, box)
        self._fit(self._settings.steps)

    def _add(self, maps: Floats, box: Box) -> None:
        """Store a sample in place of the oldest that is not from the first frame."""
        s, cells = self._settings, self._side**2
        slot = (
            self._added
            if self._added < s.samples
            else self._kept + (self._added - s.samples) % (s.samples - self._kept)
        )
        self._added += 1
        axis = np.arange(self._side) + 0.5
        across, down = (np.exp(-0.5 * ((axis - at) / s.sigma_cells) ** 2) for at in box.centre)
        label = np.outer(down, across).ravel()
        place = slice(slot * cells, (slot + 1) * cells)
        self._maps[:, self._pad :][:, place] = maps.reshape(-1, cells)
        self._labels[place], self._weights[place] = label, 1 + s.emphasis * label

    def _fit(self, steps: int) -> None:
        count = min(self._added, self._settings.samples)
        length = count * self._side**2
        maps, labels = self._maps[:, : length + 2 * self._pad], self._labels[:length]
        ridge = self._settings.ridge * count * len(self._filter)
        with one_blas_thread():
            scores = self._apply(self._filter, maps, self._side)
            for _ in range(steps):
                weights = self._weights[:length] * (
                    (labels > 0.05) | (scores > 0)
                )  # the hinge of RGB-T Eq. 13
                gradient = self._correlate(weights * (scores - labels), maps) + ridge * self._filter
                change, slope = self._apply(gradient, maps, self._side), float(np.vdot(gradient, gradient))
                step = slope / (float(weights @ change**2) + ridge * slope + 1e-12)
                self._filter -= step * gradient
                scores -= step * change

    def _apply(self, kernel: Floats, maps: Floats, side: int) -> Floats:
        products = kernel @ maps
        (rows, columns), length, item = self._shape, maps.shape[1], products.itemsize
        strides = (columns * length + side) * item, (length + 1) * item, item
        return np.asarray(
            as_strided(products, (rows, columns, length - 2 * self._padding(side)), strides).sum((0, 1))
        )

    def _correlate(self, errors: Floats, maps: Floats) -> Floats:
        """The transpose of `_apply`."""
        padded, item = np.pad(errors, 2 * self._pad), errors.itemsize
        shifted = as_strided(
            padded[2 * self._pad :], (*self._shape, maps.shape[1]), (-self._side * item, -item, item)
        )
        return np.asarray(shifted.reshape(len(self._filter), -1) @ maps.T)
