"""Explicit matching at stride 8, which spares a small transformer from learning to compare features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pitviper.networks import grid
from pitviper.networks.settings import FINE_STRIDE_PX, NetworkSettings

CUES = 5  # maps for each memory frame; the first is the rigid correlation


class Matcher(nn.Module):
    """Compares each cell of a search crop with each cell of a memory crop, one sensor at a time."""

    def __init__(self, settings: NetworkSettings, fine_channels: int, coarse_channels: int) -> None:
        super().__init__()
        self.settings = settings
        self.from_fine = nn.Conv2d(fine_channels, settings.fine_width, 1, bias=False)
        self.from_coarse = nn.Conv2d(coarse_channels, settings.fine_width * 4, 1, bias=False)
        self.norm = nn.BatchNorm2d(settings.fine_width)
        self.log_sharpness = nn.Parameter(torch.tensor(2.3))

    def describe(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """Backbone features to (N, D, h, w) descriptors of unit length."""
        summed = self.norm(self.from_fine(fine) + 0.5 * F.pixel_shuffle(self.from_coarse(coarse), 2))
        unit: Tensor = summed * ((summed * summed).sum(1, keepdim=True) + 1e-6).rsqrt()
        return unit

    def pattern(self, descriptors: Tensor, boxes: Tensor) -> Tensor:
        """(N, cells, D + 3): each memory cell's descriptor, share of the target, and step to its centre."""
        points = grid.cell_centres(self.settings.memory_px // FINE_STRIDE_PX, FINE_STRIDE_PX, boxes.device)
        depth_inside = grid.edge_distances(boxes, points).amin(-1, keepdim=True)
        inside = (depth_inside / FINE_STRIDE_PX + 0.6).clamp(0, 1)
        steps = inside * grid.centre_offsets(boxes, points) * (2 / self.settings.target_px)
        # Reversed, because folding is a convolution and matching is a correlation.
        return torch.cat([descriptors.flatten(2).transpose(1, 2), inside, steps], -1).flip(1)

    def forward(self, descriptors: Tensor, first: Tensor, recent: Tensor) -> Tensor:
        """(N, 2 * CUES, h, w) for two patterns. Where they are the same, as in `hybrid`, one is matched."""
        differs = (first - recent).abs().amax((1, 2)) > 0
        again = differs.nonzero()[:, 0]
        own = torch.arange(first.shape[0], device=first.device)
        cues = self._cues(descriptors[torch.cat([own, again])], torch.cat([first, recent[again]]))
        of_recent = torch.where(differs, first.shape[0] - 1 + differs.cumsum(0), own)
        return cues[torch.stack([own, of_recent], 1)].flatten(1, 2)

    def _cues(self, descriptors: Tensor, pattern: Tensor) -> Tensor:
        """(N, CUES, h, w): how well the target fits as a whole, and what each cell's best matches say."""
        side, kernel = descriptors.shape[-1], self.settings.memory_px // FINE_STRIDE_PX
        remembered, meaning = pattern[..., :-3], pattern[..., -3:]
        cells = descriptors.flatten(2)
        inside = meaning[..., :1]
        on_target = (remembered * inside) @ cells
        rigid = F.fold(on_target, (side + 1, side + 1), kernel, padding=kernel // 2 - 1)
        # An even kernel lands on cell corners; averaging four of them gives the cell's centre.
        rigid = F.avg_pool2d(rigid, 2, 1).flatten(2) / (inside.sum(1, keepdim=True) + 1e-3)
        similarity = cells.transpose(1, 2) @ (remembered * self.log_sharpness.exp()).transpose(1, 2)
        votes = (F.softmax(similarity, -1) @ meaning).transpose(1, 2)
        cues = torch.cat([rigid, on_target.amax(1, keepdim=True), votes], 1)
        return torch.unflatten(cues, 2, (side, side))
