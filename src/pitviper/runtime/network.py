"""The transformer, run by ONNX Runtime."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from pitviper.box import Box, Floats
from pitviper.errors import InputError
from pitviper.media.frames import SENSORS, Frames, Image, to_rgb
from pitviper.runtime.weights import MEMORY_GRAPH, SEARCH_GRAPH, WeightRecord, graph_path

MAX_THREADS = 256


class Memory(NamedTuple):
    tokens: Floats
    pattern: Floats


class Response(NamedTuple):
    scores: Floats  # (cells,) 0..1, row by row
    boxes: Floats  # (cells, 4) in crop pixels
    descriptors: Floats  # (sensors, channels, rows, columns)


class Network:
    def __init__(self, folder: Path, threads: int) -> None:
        if not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {threads}")
        self.settings = WeightRecord.read(folder).network
        self._folder, self._threads = folder, threads
        self._sessions: dict[tuple[str, int], onnxruntime.InferenceSession] = {}

    def remember(self, crops: Frames, box: Box) -> Memory:
        """Encode memory crops whose target is at `box`, in crop pixels."""
        return Memory(*self._run(MEMORY_GRAPH, crops, box=np.array([box], np.float32)))

    def search(self, crops: Frames, first: Memory, recent: Memory) -> Response:
        return Response(
            *self._run(
                SEARCH_GRAPH,
                crops,
                first_tokens=first.tokens,
                first_pattern=first.pattern,
                recent_tokens=recent.tokens,
                recent_pattern=recent.pattern,
            )
        )

    def _run(self, graph: str, crops: Frames, **inputs: Floats) -> list[Floats]:
        key = graph, len(crops)
        if key not in self._sessions:
            path = graph_path(self._folder, graph)
            self._sessions[key] = _session(path, path.stat().st_mtime_ns, len(crops), self._threads)
        stacked, slots = stack_crops(crops)
        outputs: list[Floats] = self._sessions[key].run(None, {"crops": stacked, "slots": slots, **inputs})
        return outputs


def stack_crops(crops: Frames) -> tuple[Image, Image]:
    """The graphs' `crops` and `slots` inputs."""
    order = list(crops)
    slots = [order.index(sensor) if sensor in crops else -1 for sensor in SENSORS]
    return np.stack([to_rgb(image) for image in crops.values()]), np.array([slots], np.int64)


@lru_cache(maxsize=8)
def _session(path: Path, modified_ns: int, sensors: int, threads: int) -> onnxruntime.InferenceSession:
    """Trackers share sessions. `modified_ns` is in the key so that retrained weights are loaded afresh."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors reach the caller as exceptions
    # With every shape known, the graph's shape arithmetic folds away.
    options.add_free_dimension_override_by_name("sensors", sensors)
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
    except Exception:  # ONNX Runtime's errors have no base class of their own
        raise InputError(f"{path}: damaged; make it again with `pitviper export`") from None
