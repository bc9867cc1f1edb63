"""Saving and loading the network, and turning it into the two ONNX graphs that tracking runs."""

import logging
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import onnx_ir.passes.common
import safetensors.torch
import torch
from torch import Tensor, nn

from pitviper.errors import InputError
from pitviper.networks import grid
from pitviper.networks.settings import TOKEN_STRIDE_PX
from pitviper.networks.transformer import Memory, RgbtTransformer
from pitviper.runtime.weights import (
    MEMORY_GRAPH,
    PARAMETERS,
    SEARCH_GRAPH,
    WeightRecord,
    transformer_settings,
)
from pitviper.storage import replacing

Module = TypeVar("Module", bound=nn.Module)
CONVENTIONS = "graphs.txt"
_CONVENTIONS = """\
The ONNX graphs (opset 18). Both take any number of targets at once.

crops    uint8 (sensors, side, side, 3): RGB, with thermal grey in all three channels, and no other scaling.
         One for each target and camera. A crop is a square centred on the target, resampled so that
         sqrt(width x height) of the target is {target_px:g} px. Edge pixels repeat outside the frame.
slots    int64 (targets, 2): the index in crops of each target's visible and thermal crop, or -1.
Boxes    float32 x, y, w, h in crop pixels, where pixel i covers [i, i + 1).

memory.onnx: run it on the first frame, and on a recent one if you wish.
  in     crops (side {memory_px}), slots, box (targets, 4)
  out    tokens, pattern

search.onnx: run it on each frame, around the last box.
  in     crops (side {search_px}, or another multiple of 16), slots,
         first_tokens, first_pattern, recent_tokens, recent_pattern (these may repeat the first)
  out    scores (targets x cells): 0..1, row by row, a cell to each {stride_px} px
         boxes (targets x cells, 4): take the one with the best score
         descriptors (sensors, channels, rows, columns): for an online classifier
"""


def load_network(folder: Path) -> RgbtTransformer:
    return load_parameters(RgbtTransformer(transformer_settings(folder)), folder).eval()


def load_parameters(network: Module, folder: Path) -> Module:
    try:
        network.load_state_dict(safetensors.torch.load_file(folder / PARAMETERS))
    except (safetensors.SafetensorError, RuntimeError):
        raise InputError(f"{folder / PARAMETERS}: damaged, or made for other settings") from None
    return network


def save_parameters(network: nn.Module, folder: Path) -> None:
    with replacing(folder / PARAMETERS) as scratch:
        scratch.write_bytes(
            safetensors.torch.save({k: v.contiguous() for k, v in network.state_dict().items()})
        )


def export(network: RgbtTransformer, record: WeightRecord, folder: Path) -> None:
    """Write a complete weights folder. Leaves the network in evaluation mode."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = network.eval().settings
    # Two of everything, since the exporter takes a size of one to be fixed.
    slots, boxes = torch.tensor([[0, 1], [2, 3]]), torch.tensor([[20.0, 20.0, 40.0, 40.0]] * 2)
    memory_crops, search_crops = (
        torch.zeros(4, side, side, 3, dtype=torch.uint8) for side in (settings.memory_px, settings.search_px)
    )
    with torch.no_grad():
        first, recent = (network.remember(memory_crops, slots, boxes) for _ in range(2))
    per_crop, per_target = {0: "sensors"}, {0: "targets"}
    inputs = {"crops": (memory_crops, per_crop), "slots": (slots, per_target), "box": (boxes, per_target)}
    _write_graph(Remember(network), inputs, ["tokens", "pattern"], folder / MEMORY_GRAPH)
    inputs = {"crops": (search_crops, per_crop | {1: "side", 2: "side"}), "slots": (slots, per_target)}
    for name, memory in ("first", first), ("recent", recent):
        inputs |= {
            f"{name}_tokens": (memory.tokens, per_target),
            f"{name}_pattern": (memory.pattern, per_crop),
        }
    _write_graph(Search(network), inputs, ["scores", "boxes", "descriptors"], folder / SEARCH_GRAPH)
    conventions = _CONVENTIONS.format(**asdict(settings), stride_px=settings.score_stride_px)
    with replacing(folder / CONVENTIONS) as scratch:
        scratch.write_text(conventions)
    save_parameters(network, folder)
    record.write(folder)


class Remember(nn.Module):
    def __init__(self, network: RgbtTransformer) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor, slots: Tensor, box: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network.remember(crops, slots, box))


class Search(nn.Module):
    def __init__(self, network: RgbtTransformer) -> None:
        super().__init__()
        self.network = network

    def forward(
        self,
        crops: Tensor,
        slots: Tensor,
        first_tokens: Tensor,
        first_pattern: Tensor,
        recent_tokens: Tensor,
        recent_pattern: Tensor,
    ) -> tuple[Tensor, ...]:
        settings = self.network.settings
        found = self.network(
            crops, slots, Memory(first_tokens, first_pattern), Memory(recent_tokens, recent_pattern)
        )
        points = grid.cell_centres(found.descriptors.shape[-1], settings.score_stride_px, crops.device)
        before, after = found.distances[..., :2], found.distances[..., 2:]
        scores = found.scores.sigmoid() if settings.score_logits else found.scores.clamp(0, 1)
        boxes = torch.cat([points - before, before + after], -1)
        return scores.flatten(), boxes.flatten(0, 1), found.descriptors


def _write_graph(
    module: nn.Module, inputs: dict[str, tuple[Tensor, dict[int, str]]], outputs: list[str], path: Path
) -> None:
    """Each input is an example, and the names of its free dimensions."""
    examples, names = zip(*inputs.values(), strict=True)
    cells = torch.export.Dim("cells", min=2, max=64)
    free = {"side": TOKEN_STRIDE_PX * cells} | {
        name: torch.export.Dim(name) for name in ("sensors", "targets")
    }
    for chatty in "torch.onnx", "onnxscript":
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            examples,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=[{axis: free[name] for axis, name in each.items()} for each in names],
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    for value, each in zip(program.model.graph.inputs, names, strict=True):
        value.shape = onnx_ir.Shape([each.get(axis, size) for axis, size in enumerate(value.shape or ())])
    # The exporter notes each node's stack trace, which would publish the paths of whoever trained it.
    onnx_ir.passes.common.ClearMetadataAndDocStringPass()(program.model)
    with replacing(path) as scratch:
        program.save(scratch, external_data=False)
