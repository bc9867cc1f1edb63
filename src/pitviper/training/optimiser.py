"""How weights are updated, and how fast."""

from typing import Any

import torch
from torch import Tensor, nn

from pitviper.training.settings import Recipe

MAX_GRADIENT_NORM = 5.0


class Optimiser:
    """AdamW, with Muon for the weight matrices where the recipe asks for it."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.recipe = recipe
        trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self.weights = list(trained.values())
        self.matrices: list[tuple[Tensor, Tensor]] = []
        groups: dict[tuple[bool, float, float], list[Tensor]] = {}
        for name, weight in trained.items():
            factor = recipe.backbone_rate_factor if name.startswith("backbone.") else 1.0
            by_muon = recipe.muon and weight.ndim > 1 and min(weight.shape[:2]) >= 16
            # Muon takes only matrices, so it is given a flat view of each convolution's kernel.
            updated = _as_matrix(weight.detach()) if by_muon else weight
            if by_muon:
                self.matrices.append((weight, updated))
            groups.setdefault((by_muon, factor, recipe.weight_decay * (weight.ndim > 1)), []).append(updated)

        def settings(muon: bool) -> list[dict[str, Any]]:
            return [
                {"params": weights, "factor": factor, "weight_decay": decay}
                for (by_muon, factor, decay), weights in groups.items()
                if by_muon == muon
            ]

        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(settings(False), fused=True)]
        if recipe.muon:
            self.parts.append(torch.optim.Muon(settings(True), adjust_lr_fn="match_rms_adamw"))

    def rate(self, step: int) -> float:
        recipe = self.recipe
        warmth = (step + 1) / (recipe.warm_up_steps + 1)
        return recipe.learning_rate * min(1, warmth, (1 - step / recipe.steps) / recipe.decay_share)

    def step(self, loss: Tensor, step: int) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self.weights, MAX_GRADIENT_NORM, error_if_nonfinite=True, foreach=True)
        for weight, matrix in self.matrices:
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self.rate(step) * group["factor"]
            part.step()
        for weight in self.weights:
            weight.grad = None


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, given that kernels are stored channels last."""
    return weight.movedim(1, -1).view(len(weight), -1)
