"""Mixed precision, where the processor has instructions for it."""

from functools import partial

import torch
from torch import Tensor, nn


def has_bfloat16(device: torch.device) -> bool:
    """float16 is not used in its place on older GPUs: sums of squares over a crop overflow it."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def spare_slow_layers(network: nn.Module) -> None:
    """Keep strided depthwise convolutions in float32: their bfloat16 backward pass is ten times slower."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.stride != (1, 1):
            layer.forward = partial(_in_float32, layer)  # type: ignore[method-assign]


def _in_float32(layer: nn.Conv2d, features: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, features.float()).to(features.dtype)
