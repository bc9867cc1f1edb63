"""Saving and loading the network, and turning it into the two ONNX graphs that tracking runs."""

import logging
import warnings
from pathlib import Path

import onnx_ir.passes.common
import safetensors.torch
import torch
from torch import Tensor, nn

from pitviper.errors import InputError
from pitviper.networks import grid
from pitviper.networks.transformer import Memory, RgbtTransformer
from pitviper.runtime.weights import MEMORY_GRAPH, PARAMETERS, SEARCH_GRAPH, WeightRecord
from pitviper.storage import replacing


def load_network(folder: Path) -> RgbtTransformer:
    network = RgbtTransformer(WeightRecord.read(folder).network)
    try:
        network.load_state_dict(safetensors.torch.load_file(folder / PARAMETERS))
    except (safetensors.SafetensorError, RuntimeError):
        raise InputError(f"{folder / PARAMETERS}: damaged, or made for other settings") from None
    return network.eval()


def export(network: RgbtTransformer, record: WeightRecord, folder: Path) -> None:
    """Write a complete weights folder. Leaves the network in evaluation mode."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = network.eval().settings
    slots, box = torch.tensor([[0, 1]]), torch.tensor([[20.0, 20.0, 40.0, 40.0]])
    memory_crops, search_crops = (
        torch.zeros(2, side, side, 3, dtype=torch.uint8) for side in (settings.memory_px, settings.search_px)
    )
    with torch.no_grad():
        first, recent = (network.remember(memory_crops, slots, box) for _ in range(2))
    memory_inputs = {"crops": memory_crops, "slots": slots, "box": box}
    _write_graph(_Remember(network), memory_inputs, ["tokens", "pattern"], folder / MEMORY_GRAPH)
    search_inputs = {"crops": search_crops, "slots": slots}
    for name, memory in ("first", first), ("recent", recent):
        search_inputs |= {f"{name}_tokens": memory.tokens, f"{name}_pattern": memory.pattern}
    _write_graph(_Search(network), search_inputs, ["scores", "boxes", "descriptors"], folder / SEARCH_GRAPH)
    with replacing(folder / PARAMETERS) as scratch:
        scratch.write_bytes(
            safetensors.torch.save({k: v.contiguous() for k, v in network.state_dict().items()})
        )
    record.write(folder)


class _Remember(nn.Module):
    def __init__(self, network: RgbtTransformer) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor, slots: Tensor, box: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network.remember(crops, slots, box))


class _Search(nn.Module):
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
        points = grid.cell_centres(settings.search_px // settings.score_stride_px, settings.score_stride_px)
        before, after = found.distances[0, :, :2], found.distances[0, :, 2:]
        scores = found.scores[0].sigmoid() if settings.score_logits else found.scores[0].clamp(0, 1)
        return scores, torch.cat([points - before, before + after], -1), found.descriptors


def _write_graph(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    per_sensor = [{0: "sensors"} if name.endswith(("crops", "pattern")) else None for name in inputs]
    for chatty in "torch.onnx", "onnxscript":
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=per_sensor,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    # The exporter notes each node's stack trace, which would publish the paths of whoever trained it.
    onnx_ir.passes.common.ClearMetadataAndDocStringPass()(program.model)
    with replacing(path) as scratch:
        program.save(scratch, external_data=False)
