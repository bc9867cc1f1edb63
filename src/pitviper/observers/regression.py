"""Box regression: from a candidate's features, how far it is from fitting the target."""

import numpy as np

from pitviper.box import Box, Floats, centres
from pitviper.cores import one_blas_thread

MAX_STEP = 0.3  # in box sides, and in logs of them: it was fitted on nothing farther


class BoxRegressor:
    """Ridge regression, fitted once. Its targets are the centre's shift over size, and log size ratios."""

    def __init__(self, features: Floats, boxes: Floats, target: Box, ridge: float) -> None:
        steps = np.hstack(
            [(target.centre - centres(boxes)) / boxes[:, 2:], np.log(target[2:] / boxes[:, 2:])]
        )
        self._mean, self._offset = features.mean(0), steps.mean(0)
        centred = features - self._mean
        with one_blas_thread():
            kernel = (centred @ centred.T).astype(float)  # the dual form: features may outnumber samples
            kernel += (ridge * kernel.diagonal().mean() + 1e-6) * np.eye(len(kernel))
            self._weights = centred.T @ np.linalg.solve(kernel, steps - self._offset).astype(np.float32)

    def __call__(self, features: Floats, boxes: Floats) -> Floats:
        with one_blas_thread():
            steps = ((features - self._mean) @ self._weights + self._offset).clip(-MAX_STEP, MAX_STEP)
        sides = boxes[:, 2:] * np.exp(steps[:, 2:])
        return np.hstack([centres(boxes) + steps[:, :2] * boxes[:, 2:] - sides / 2, sides])
