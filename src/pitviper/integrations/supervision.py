"""Results as `supervision.Detections`."""

from collections.abc import Mapping

import numpy as np
from supervision import Detections

from pitviper.filter.result import Result, State


def to_detections(results: Result | Mapping[int, Result]) -> Detections:
    """From one target or many. Lost ones are left out, and `data["state"]` has the others' states."""
    every = {1: results} if isinstance(results, Result) else results
    seen = {identity: result for identity, result in every.items() if result.state != State.LOST}
    boxes = np.array([result.box for result in seen.values()], np.float32).reshape(-1, 4)
    return Detections(
        xyxy=np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
        confidence=np.array([result.confidence for result in seen.values()], np.float32),
        class_id=np.zeros(len(seen), int),
        tracker_id=np.array(list(seen), int),
        data={"state": np.array([str(result.state) for result in seen.values()], str)},
    )
