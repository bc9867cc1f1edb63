"""Boxes and positions as maps over a crop's cells. Cells run row by row; boxes are in crop pixels."""

import math

import torch
from torch import Tensor

LABEL_SIGMA = 0.25  # of the target's size


def cell_centres(cells: int, stride_px: int, device: torch.device | None = None) -> Tensor:
    """(cells * cells, 2) x, y."""
    axis = (torch.arange(cells, device=device) + 0.5) * stride_px
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)


def centre_offsets(boxes: Tensor, points: Tensor) -> Tensor:
    """(B, 4) boxes and (P, 2) points to (B, P, 2) steps from each point to the box's centre."""
    return (boxes[:, :2] + boxes[:, 2:] / 2)[:, None] - points


def gaussian_label(boxes: Tensor, points: Tensor, target_px: float) -> Tensor:
    """(B, P): the v of RGB-T Eq. 1, of height 1 at the box's centre."""
    return (centre_offsets(boxes, points).square().sum(-1) / (-2 * (LABEL_SIGMA * target_px) ** 2)).exp()


def edge_distances(boxes: Tensor, points: Tensor) -> Tensor:
    """(B, P, 4) left, top, right, bottom: RGB-T Eq. 3 in pixels, with all four positive inside the box."""
    corner = boxes[:, None, :2]
    return torch.cat([points - corner, corner + boxes[:, None, 2:] - points], -1)


def position_code(cells: int, search_cells: int, width: int, device: torch.device) -> Tensor:
    """(cells * cells, width) sines and cosines at linearly spaced frequencies.

    Crops of every size share their centre and cell pitch, so one code fits memory and search crops.
    """
    places = (cell_centres(cells, 1, device) - cells / 2) / search_cells + 0.5
    count = width // 4
    angles = (
        places[:, :, None] * torch.arange(1, count + 1, device=device) * (math.pi * search_cells / count)
    ).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], -1)
