"""The graphs, run on the CPU by ONNX Runtime."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import onnxruntime

from pitviper.box import Floats
from pitviper.errors import InputError
from pitviper.media.frames import Image
from pitviper.runtime.weights import MEMORY_GRAPH, SEARCH_GRAPH, graph_path

GRAPHS = SEARCH_GRAPH, MEMORY_GRAPH
SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # than the nodes that they replace


class OnnxEngine:
    def __init__(self, folder: Path, threads: int) -> None:
        paths = [graph_path(folder, graph) for graph in GRAPHS]
        with ThreadPoolExecutor() as pool:
            sessions = pool.map(lambda path: _session(path, path.stat().st_mtime_ns, threads), paths)
        self._sessions = dict(zip(GRAPHS, sessions, strict=True))
        self.flexible = isinstance(self._sessions[SEARCH_GRAPH].get_inputs()[0].shape[1], str)

    def run(self, graph: str, inputs: Mapping[str, Image]) -> list[Floats]:
        outputs: list[Floats] = self._sessions[graph].run(None, inputs)
        return outputs


@lru_cache(maxsize=8)
def _session(path: Path, modified_ns: int, threads: int) -> onnxruntime.InferenceSession:
    """Trackers share sessions. `modified_ns` is in the key so that retrained weights are loaded afresh."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors reach the caller as exceptions
    try:
        return onnxruntime.InferenceSession(
            path.read_bytes(), options, ["CPUExecutionProvider"], disabled_optimizers=SLOWER_FUSIONS
        )
    except Exception:  # ONNX Runtime's errors have no base class of their own
        raise InputError(f"{path}: damaged; make it again with `pitviper export`") from None
