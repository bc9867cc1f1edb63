"""DBF's feature extractors, and pooling boxes from their maps."""

from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from torch import Tensor, nn

from pitviper.errors import InputError
from pitviper.networks.backbone import imagenet_normalised
from pitviper.networks.export import load_network
from pitviper.networks.settings import CROP_OVER_TARGET, GRID, VGG_M
from pitviper.runtime.weights import SHIPPED

ALIASES = {"vgg16": "vgg16.tv_in1k", "resnet18": "resnet18.a1_in1k", "resnet50": "resnet50.a1_in1k"}


class Extractor(nn.Module):
    """(N, side, side, 3) uint8 RGB to (N, channels, h, w) maps."""

    channels: int
    target_px = 48.0  # the size at which it is shown a target
    stride_px = 8
    border_px = 0.0  # what its convolutions trim from each side
    keeps_shape = False
    # Of the pooling grid, over the box's sides. Any wider, and the classifier learns the scenery.
    extent = 0.5
    outline = 2.4  # the factor on that which takes in a target's edges

    def pool(self, maps: Tensor, owners: Tensor, boxes: Tensor) -> Tensor:
        """(K, channels * GRID**2) features of (K, 4) boxes, in pixels of the crops that `owners` index."""
        centres, reach = boxes[:, :2] + boxes[:, 2:] / 2 - self.border_px, boxes[:, 2:] * self.extent / 2
        regions = torch.cat([owners[:, None], centres - reach, centres + reach], 1)
        samples = max(1, round(self.extent * self.target_px / self.stride_px / GRID))
        pooled: Tensor = torchvision.ops.roi_align(maps, regions, GRID, 1 / self.stride_px, samples, True)
        return pooled.flatten(1)


class VggM(Extractor):
    """Table I. A 107 px crop gives a 3x3 map, whose cells see all of it."""

    channels, target_px, stride_px, border_px = 512, 107 / CROP_OVER_TARGET, 16, 29.5
    extent, outline = GRID * stride_px / target_px, 1.0

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 96, 7, 2), nn.ReLU(), LocalNorm(), nn.MaxPool2d(3, 2)),
            *(nn.Conv2d(96, 256, 5, 2), nn.ReLU(), LocalNorm(), nn.MaxPool2d(3, 2)),
            *(nn.Conv2d(256, 512, 3), nn.ReLU()),
        )
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.layers(imagenet_normalised(crops).permute(0, 3, 1, 2))
        return maps


class LocalNorm(nn.Module):
    """The values of `nn.LocalResponseNorm(2)`, several times faster.

    The divisor is so near to 1 that gradients treat it as a constant.
    """

    def forward(self, maps: Tensor) -> Tensor:
        values = maps.detach()
        sums = values * values
        sums[:, 1:].addcmul_(values[:, :-1], values[:, :-1])
        inverse_root = sums.mul_(5e-5).add_(1).rsqrt_()
        return maps * inverse_root.mul_(inverse_root.sqrt())


class AlexNet(Extractor):
    """torchvision's, to its third convolution."""

    channels, target_px, stride_px, border_px = 384, 96.0, 16, 7.5

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.layers = torchvision.models.alexnet(weights="DEFAULT" if pretrained else None).features[:8]

    def forward(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.layers(imagenet_normalised(crops).permute(0, 3, 1, 2))
        return maps


class TimmFeatures(Extractor):
    """Any timm network, to its last stage of stride 8."""

    border_px = -3.5  # padded convolutions centre the first cell on the first pixel

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        levels: Any = timm.create_model(name).feature_info
        index = max((i for i, level in enumerate(levels) if level["reduction"] == self.stride_px), default=-1)
        if index < 0:
            raise ValueError(f"it has no features at stride {self.stride_px}")
        self.channels = levels[index]["num_chs"]
        self.body = timm.create_model(name, pretrained=pretrained, features_only=True, out_indices=[index])

    def forward(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.body(imagenet_normalised(crops).permute(0, 3, 1, 2))[0]
        return maps


class Descriptors(Extractor):
    """The stride-8 descriptors of a small transformer, trained to match targets in both sensors."""

    keeps_shape = True

    def __init__(self, folder: Path) -> None:
        super().__init__()
        network = load_network(folder)
        if network.fine is None:
            raise InputError(f"{folder}: this network has no stride-8 descriptors for dbf to use")
        self.backbone, self.matcher = network.backbone, network.fine.matcher
        self.channels, self.target_px = network.settings.fine_width, network.settings.target_px

    def forward(self, crops: Tensor) -> Tensor:
        return self.matcher.describe(*self.backbone(crops))


def named_extractor(name: str, pretrained: bool = True) -> Extractor:
    """Neither library has weights for VGG-M, so it starts untrained."""
    if name == VGG_M:
        return VggM()
    if name == "descriptors":
        return Descriptors(SHIPPED)
    if name != "alexnet" and not timm.is_model(name):
        raise InputError(
            f"unknown extractor {name!r}; give descriptors, vgg-m, alexnet or a timm model's name"
        )
    try:
        return AlexNet(pretrained) if name == "alexnet" else TimmFeatures(ALIASES.get(name, name), pretrained)
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        raise InputError(f"extractor {name}: cannot be had ({str(error).splitlines()[0]})") from None
