"""The feature extractor that both sensors share."""

from typing import Any, Self

import timm
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from pitviper.errors import InputError
from pitviper.networks.settings import NetworkSettings

# Added to a crop's deviation, so that the noise in a blank crop is not blown up into texture.
CONTRAST_FLOOR = 3.0


def imagenet_normalised(crops: Tensor) -> Tensor:
    pixels = crops.float() / 255
    return (pixels - pixels.new_tensor(IMAGENET_DEFAULT_MEAN)) / pixels.new_tensor(IMAGENET_DEFAULT_STD)


class Backbone(nn.Module):
    """A timm network, cut off after stride 16."""

    def __init__(self, settings: NetworkSettings, pretrained: bool) -> None:
        super().__init__()
        self.normalise_contrast = settings.normalise_contrast
        if not timm.is_model(settings.backbone):
            raise InputError(f"unknown backbone {settings.backbone!r}; give a timm model's name")
        body: Any = timm.create_model(settings.backbone, pretrained=pretrained)
        self.body = body
        levels = {level["reduction"]: (i, level["num_chs"]) for i, level in enumerate(self.body.feature_info)}
        (fine, self.fine_channels), (coarse, self.coarse_channels) = levels[8], levels[16]
        self.levels = [fine, coarse]
        self.body.prune_intermediate_layers(self.levels, prune_head=True)
        if unknown := set(settings.frozen_layers) - dict(self.body.named_modules()).keys():
            raise InputError(f"frozen_layers: {settings.backbone} has no {', '.join(sorted(unknown))}")
        self.frozen = [self.body.get_submodule(name).requires_grad_(False) for name in settings.frozen_layers]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self.frozen:
            layer.eval()
        return self

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """(N, side, side, 3) uint8 RGB to features at strides 8 and 16, each (N, C, h, w)."""
        if self.normalise_contrast:
            pixels = crops.float()
            pixels = pixels - pixels.mean((1, 2, 3), keepdim=True)
            pixels = pixels * (1 / ((pixels * pixels).mean((1, 2, 3), keepdim=True).sqrt() + CONTRAST_FLOOR))
        else:
            pixels = imagenet_normalised(crops)
        fine, coarse = self.body.forward_intermediates(
            pixels.permute(0, 3, 1, 2), indices=self.levels, stop_early=True, intermediates_only=True
        )
        return fine, coarse
