"""The RGB-T transformer tracker's network (the paper's Fig. 2).

Crops arrive as one flat batch of N, whatever their sensor, so an absent sensor costs nothing.
`slots` (B, 2) gives the index of each sample's visible and thermal crop in that batch, or -1.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pitviper.networks.backbone import Backbone
from pitviper.networks.matching import CUES, Matcher
from pitviper.networks.predictor import Predictor
from pitviper.networks.settings import NetworkSettings


class Memory(NamedTuple):
    """What is kept of a labelled frame."""

    tokens: Tensor  # (B, M, C)
    pattern: Tensor  # (N, cells, D + 3); unused without the fine branch


class Prediction(NamedTuple):
    scores: Tensor  # (B, cells)
    distances: Tensor  # (B, cells, 4) from each cell's centre to the left, top, right, bottom, in crop pixels
    descriptors: Tensor  # (N, D, h, w)
    correlations: Tensor | None  # (N, 2, cells) with the first and the recent frame


def concatenate_sensors(maps: Tensor, slots: Tensor) -> Tensor:
    """(N, C, h, w) to (B, 2C, h, w), with zeros for an absent sensor."""
    return (maps[slots.clamp(min=0)] * (slots >= 0)[..., None, None, None]).flatten(1, 2)


def convolution(inputs: int, outputs: int, norm: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), norm, nn.ReLU())


class FineBranch(nn.Module):
    """Feeds matching cues to the encoder, and brings its output back up to stride 8."""

    def __init__(self, settings: NetworkSettings, backbone: Backbone) -> None:
        super().__init__()
        fine = settings.fine_width
        self.matcher = Matcher(settings, backbone.fine_channels, backbone.coarse_channels)
        self.from_cues = nn.Sequential(
            nn.Conv2d(4 * CUES, fine, 1, bias=False),
            nn.BatchNorm2d(fine),
        )
        self.from_descriptors = nn.Conv2d(2 * fine, fine, 1, bias=False)
        self.down = nn.Conv2d(fine, settings.width, 2, stride=2)
        self.up = nn.Conv2d(settings.width, 4 * fine, 1)
        self.mix = nn.Sequential(*(convolution(fine, fine, nn.BatchNorm2d(fine)) for _ in range(2)))

    def fuse(self, descriptors: Tensor, cues: Tensor, slots: Tensor) -> Tensor:
        from_cues = self.from_cues(concatenate_sensors(cues, slots))
        return F.relu(from_cues + self.from_descriptors(concatenate_sensors(descriptors, slots)))

    def refine(self, encoded: Tensor, fused: Tensor) -> Tensor:
        summed = F.pixel_shuffle(self.up(encoded), 2) + fused
        refined: Tensor = summed + self.mix(summed)
        return refined


class RgbtTransformer(nn.Module):
    def __init__(self, settings: NetworkSettings, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.backbone = Backbone(settings, pretrained)
        kernel, head = settings.reduction_kernel, settings.fine_width or settings.width
        self.reduction = nn.Conv2d(
            2 * self.backbone.coarse_channels, settings.width, kernel, padding=kernel // 2, bias=False
        )
        self.fine = FineBranch(settings, self.backbone) if settings.fine_width else None
        self.predictor = Predictor(settings)
        self.score_model, self.box_model = nn.Linear(settings.width, head), nn.Linear(settings.width, head)
        self.score_bias = nn.Parameter(torch.tensor(-3.0 if settings.score_logits else 0.0))
        self.box_tower = nn.Sequential(
            *(convolution(head, head, nn.GroupNorm(1, head)) for _ in range(settings.box_layers)),
            nn.Conv2d(head, 4, 3, padding=1),
        )
        # The map that gates the box head starts near one, so that boxes learn from the first step.
        self.gate_bias = nn.Parameter(torch.tensor(1.0))

    def remember(self, crops: Tensor, slots: Tensor, boxes: Tensor) -> Memory:
        """Encode memory crops whose targets are at (B, 4) `boxes`."""
        fine, coarse = self.backbone(crops)
        tokens = self.predictor.label(_to_tokens(self._reduce(coarse, slots)), boxes)
        if self.fine is None:
            return Memory(tokens, coarse.mean((2, 3), keepdim=True).flatten(2))
        owners = (slots == torch.arange(crops.shape[0], device=crops.device)[:, None, None]).any(-1)
        crop_boxes = (owners[..., None] * boxes).sum(1)
        return Memory(tokens, self.fine.matcher.pattern(self.fine.matcher.describe(fine, coarse), crop_boxes))

    def forward(self, crops: Tensor, slots: Tensor, first: Memory, recent: Memory) -> Prediction:
        """Look for the remembered target in search crops."""
        descriptors, coarse = self.backbone(crops)
        test, correlations = self._reduce(coarse, slots), None
        if self.fine is not None:
            descriptors = self.fine.matcher.describe(descriptors, coarse)
            cues = self.fine.matcher(descriptors, first.pattern, recent.pattern)
            correlations = cues[:, ::CUES].flatten(2)
            fused = self.fine.fuse(descriptors, cues, slots)
            test = test + self.fine.down(fused)
        else:
            descriptors = F.normalize(coarse, dim=1)
        for_scores, score_model, for_boxes, box_model = self.predictor(
            first.tokens, recent.tokens, _to_tokens(test), test.shape[-1]
        )
        for_scores, for_boxes = (_to_map(tokens, test.shape[-1]) for tokens in (for_scores, for_boxes))
        if self.fine is not None:
            for_scores = self.fine.refine(for_scores, fused)
            for_boxes = self.fine.refine(for_boxes, fused) if self.settings.joint_encoder else for_scores
        scores = _respond(self.score_model(score_model), for_scores) + self.score_bias  # Eq. 11
        gate = _respond(self.box_model(box_model), for_boxes) + self.gate_bias
        log_distances = _to_tokens(self.box_tower(gate * for_boxes)).float()
        distances = log_distances.clamp(max=3).exp() * (self.settings.target_px / 2)
        return Prediction(scores.flatten(1).float(), distances, descriptors, correlations)

    def _reduce(self, coarse: Tensor, slots: Tensor) -> Tensor:
        """Concatenate the sensors, reduce them, and scale each sample to unit mean square."""
        reduced: Tensor = self.reduction(concatenate_sensors(coarse, slots))
        return reduced * ((reduced * reduced).mean((1, 2, 3), keepdim=True) + 1e-5).rsqrt()


def _to_tokens(features: Tensor) -> Tensor:
    return features.flatten(2).transpose(1, 2)


def _to_map(tokens: Tensor, side: int) -> Tensor:
    return torch.unflatten(tokens.transpose(1, 2), 2, (side, side))


def _respond(model: Tensor, features: Tensor) -> Tensor:
    """Apply a (B, 1, C) target model to (B, C, h, w) features as a 1x1 filter."""
    return (model.transpose(1, 2)[..., None] * features).sum(1, keepdim=True) / math.sqrt(features.shape[1])
