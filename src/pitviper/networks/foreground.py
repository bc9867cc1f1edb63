"""DBF's three-layer classifier (Table II), and how it learns while tracking."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pitviper.networks.extractors import LocalNorm
from pitviper.networks.settings import ForegroundSettings

MAX_GRADIENT_NORM = 10.0


class Hidden(nn.Module):
    """The two layers that every target shares in offline training."""

    def __init__(self, inputs: int, settings: ForegroundSettings, random: torch.Generator) -> None:
        super().__init__()
        self.first = _linear(inputs, settings.width, random)
        self.second = _linear(settings.width, settings.width, random)
        self.norm = LocalNorm() if settings.local_norm else nn.Identity()
        self._kept, self._random = 1 - settings.dropout, random

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.first, self.second:
            features = self.norm(F.relu(layer(features)))
            if self.training and self._kept < 1:  # with its own generator, so that every run is the same
                kept = torch.rand(features.shape, generator=self._random) < self._kept
                features = features * kept.to(features.device) / self._kept
        return features


def _linear(inputs: int, outputs: int, random: torch.Generator, gain: float = 2.0) -> nn.Linear:
    layer: nn.Linear = nn.utils.skip_init(nn.Linear, inputs, outputs)
    nn.init.normal_(layer.weight, 0, math.sqrt(gain / inputs), random)
    nn.init.zeros_(layer.bias)
    return layer


class Foreground(nn.Module):
    """Tells one target from its background, by SGD with hard-negative mining."""

    def __init__(self, inputs: int, settings: ForegroundSettings) -> None:
        super().__init__()
        self._settings, self._random = settings, torch.Generator().manual_seed(0)
        self.hidden = Hidden(inputs, settings, self._random)
        self.last = _linear(settings.width, 2, self._random, 0.05)
        groups = [
            {"params": self.hidden.parameters(), "factor": 1},
            {"params": self.last.parameters(), "factor": 10},
        ]
        self._optimiser = torch.optim.SGD(groups, momentum=0.9, weight_decay=5e-4, fused=True)

    def forward(self, features: Tensor) -> Tensor:
        """(K,) log odds of foreground: the two-way softmax is their sigmoid."""
        logits: Tensor = self.last(self.hidden(features))
        return logits[:, 0] - logits[:, 1]

    @torch.no_grad()
    def log_odds(self, features: Tensor) -> Tensor:
        scored: Tensor = self.eval()(features)
        return scored

    @torch.enable_grad()
    def fit(self, positives: Tensor, negatives: Tensor, first: bool) -> None:
        s = self._settings
        steps, rate = (s.first_steps, s.first_rate) if first else (s.steps, s.rate)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        for _ in range(steps):
            pool = self._some(negatives, s.mined_from)
            hardest = pool[self.log_odds(pool).topk(min(s.batch_negatives, len(pool))).indices]
            chosen = self._some(positives, s.batch_positives)
            odds = self.train()(torch.cat([chosen, hardest]))
            self._optimiser.zero_grad()
            F.softplus(torch.cat([-odds[: len(chosen)], odds[len(chosen) :]])).sum().backward()
            nn.utils.clip_grad_norm_(self.parameters(), MAX_GRADIENT_NORM, foreach=True)
            self._optimiser.step()

    def _some(self, features: Tensor, count: int) -> Tensor:
        return features[torch.randperm(len(features), generator=self._random)[:count]]
