"""How weights are updated."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from pitviper.errors import InputError
from pitviper.training.settings import Recipe

MAX_GRADIENT_NORM = 5.0


@dataclass
class Optimiser:
    """PyTorch optimisers that step together. Each group's rate is its "factor" times the schedule's."""

    parts: list[torch.optim.Optimizer]
    weights: list[nn.Parameter]
    rate: Callable[[int], float]
    max_gradient_norm: float
    matrices: list[tuple[Tensor, Tensor]] = field(default_factory=list)  # weights, and Muon's views of them

    def step(self, loss: Tensor, step: int) -> None:
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.weights, self.max_gradient_norm, foreach=True).isfinite():
            raise InputError(f"training diverged at step {step}; lower learning_rate")
        for weight, matrix in self.matrices:
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self.rate(step) * group["factor"]
            part.step()
        for weight in self.weights:
            weight.grad = None


def transformer_optimiser(network: nn.Module, recipe: Recipe) -> Optimiser:
    """AdamW, with Muon for the weight matrices where the recipe asks for it."""
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    matrices: list[tuple[Tensor, Tensor]] = []
    groups: dict[tuple[bool, float, float], list[Tensor]] = {}
    for name, weight in trained.items():
        factor = recipe.backbone_rate_factor if name.startswith("backbone.") else 1.0
        by_muon = recipe.muon and weight.ndim > 1 and min(weight.shape[:2]) >= 16
        # Muon takes only matrices, so it is given a flat view of each convolution's kernel.
        updated = _as_matrix(weight.detach()) if by_muon else weight
        if by_muon:
            matrices.append((weight, updated))
        groups.setdefault((by_muon, factor, recipe.weight_decay * (weight.ndim > 1)), []).append(updated)

    def settings(muon: bool) -> list[dict[str, Any]]:
        return [
            {"params": weights, "factor": factor, "weight_decay": decay}
            for (by_muon, factor, decay), weights in groups.items()
            if by_muon == muon
        ]

    parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(settings(False), fused=True)]
    if recipe.muon:
        parts.append(torch.optim.Muon(settings(True), adjust_lr_fn="match_rms_adamw"))
    return Optimiser(parts, list(trained.values()), recipe.rate, MAX_GRADIENT_NORM, matrices)


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, given that kernels are stored channels last."""
    return weight.movedim(1, -1).reshape(len(weight), -1)
