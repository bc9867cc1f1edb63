"""The transformer as tracking uses it: crops in, scored boxes out, with searches gathered into batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from pitviper.box import Box, Floats
from pitviper.media.frames import SENSORS, Frames, Image, to_rgb
from pitviper.networks.settings import TOKEN_STRIDE_PX
from pitviper.runtime.weights import MEMORY_GRAPH, SEARCH_GRAPH, transformer_settings

MAX_BATCH = 8  # larger ones are no faster, and take more memory


class Engine(Protocol):
    """What runs the two graphs."""

    @property
    def flexible(self) -> bool:
        """Whether they take any batch and crop size. Those of format version 1 do not."""

    def run(self, graph: str, inputs: Mapping[str, Image]) -> list[Floats]: ...


class Memory(NamedTuple):
    tokens: Floats
    pattern: Floats


class Response(NamedTuple):
    scores: Floats  # (cells,) 0..1, row by row
    boxes: Floats  # (cells, 4) in crop pixels
    descriptors: Floats  # (sensors, channels, rows, columns)


@dataclass
class Request:
    crops: Frames
    first: Memory
    recent: Memory
    response: Response | None = None

    @property
    def side_px(self) -> int:
        return len(next(iter(self.crops.values())))


class Network:
    def __init__(self, folder: Path, engine: Engine) -> None:
        self.settings, self._engine = transformer_settings(folder), engine
        self._waiting: list[Request] = []

    def search_px(self, factor: float | None) -> int:
        """The side of a crop that is about `factor` times the target, at most the network's own."""
        sizes = self.settings
        if not (factor and self._engine.flexible):
            return sizes.search_px
        return min(
            TOKEN_STRIDE_PX * max(2, round(factor * sizes.target_px / TOKEN_STRIDE_PX)), sizes.search_px
        )

    def remember(self, crops: Frames, box: Box) -> Memory:
        """Encode memory crops whose target is at `box`, in crop pixels."""
        return Memory(
            *self._engine.run(MEMORY_GRAPH, stacked([crops]) | {"box": np.array([box], np.float32)})
        )

    def search(self, crops: Frames, first: Memory, recent: Memory) -> Callable[[], Response]:
        """A call that gives the response. Searches that are asked for before any is called run together."""
        request = Request(crops, first, recent)
        self._waiting.append(request)

        def response() -> Response:
            if request.response is None:
                self._answer_all()
            assert request.response is not None
            return request.response

        return response

    def _answer_all(self) -> None:
        waiting, self._waiting = sorted(self._waiting, key=lambda each: each.side_px), []
        most = MAX_BATCH if self._engine.flexible else 1
        for _, alike in groupby(waiting, key=lambda each: each.side_px):
            requests = list(alike)
            for start in range(0, len(requests), most):
                self._answer(requests[start : start + most])

    def _answer(self, batch: list[Request]) -> None:
        scores, boxes, descriptors = self._engine.run(SEARCH_GRAPH, search_inputs(batch))
        scores, boxes = scores.reshape(len(batch), -1), boxes.reshape(len(batch), -1, 4)
        spans = pairwise(accumulate((len(each.crops) for each in batch), initial=0))
        for index, (request, (start, stop)) in enumerate(zip(batch, spans, strict=True)):
            request.response = Response(scores[index], boxes[index], descriptors[start:stop])


def search_inputs(batch: Sequence[Request]) -> dict[str, Image]:
    inputs = stacked([each.crops for each in batch])
    for name, memories in ("first", [e.first for e in batch]), ("recent", [e.recent for e in batch]):
        tokens, patterns = zip(*memories, strict=True)
        inputs |= {f"{name}_tokens": np.concatenate(tokens), f"{name}_pattern": np.concatenate(patterns)}
    return inputs


def stacked(targets: Sequence[Frames]) -> dict[str, Image]:
    """The graphs' `crops` and `slots` inputs, from each target's crops."""
    images: list[Image] = []
    slots = np.full((len(targets), len(SENSORS)), -1, np.int64)
    for target, crops in enumerate(targets):
        for sensor, image in crops.items():
            slots[target, SENSORS.index(sensor)] = len(images)
            images.append(to_rgb(image))
    return {"crops": np.array(images), "slots": slots}
