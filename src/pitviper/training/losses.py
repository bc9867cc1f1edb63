"""The losses of RGB-T Eqs. 12-14, and the two that the small model adds."""

import torch
from torch import Tensor
from torch.nn import functional as F

from pitviper.networks import grid
from pitviper.networks.transformer import Prediction
from pitviper.training.batches import Batch
from pitviper.training.settings import Recipe

BACKGROUND_BELOW = 0.05  # tau of Eq. 13
BOX_CELL_REACH_PX = 16


def hinge_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Eq. 13, squared: background cells cost only when they score above zero."""
    return torch.where(labels > BACKGROUND_BELOW, scores - labels, scores.relu()).square().mean()


def focal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy with soft labels, weighted towards the cells that are wrong. Summed over each map."""
    wrongness = (logits.sigmoid() - labels).abs()
    return (wrongness * F.binary_cross_entropy_with_logits(logits, labels, reduction="none")).sum(1).mean()


def generalised_overlap(predicted: Tensor, true: Tensor) -> Tensor:
    """The GIoU of Eq. 14, between (..., 4) edge distances measured from the same points."""

    def area(distances: Tensor) -> Tensor:
        return (distances[..., :2] + distances[..., 2:]).clamp(min=0).prod(-1)

    shared, hull = area(torch.minimum(predicted, true)), area(torch.maximum(predicted, true))
    union = area(predicted) + area(true) - shared
    return shared / union - (hull - union) / hull


def losses(prediction: Prediction, batch: Batch, recipe: Recipe) -> dict[str, Tensor]:
    """Each term, and their weighted sum (Eq. 12) as "total"."""
    network, boxes, present = recipe.network, batch.boxes[-1], batch.present[:, None]
    points = grid.cell_centres(
        round(prediction.scores.shape[1] ** 0.5), network.score_stride_px, boxes.device
    )
    labels = grid.gaussian_label(boxes, points, network.target_px) * present
    if network.score_logits:
        score = focal_loss(prediction.scores, labels / labels.amax(1, keepdim=True).clamp(min=0.5))
    else:
        score = hinge_loss(prediction.scores, labels)

    distances = grid.edge_distances(boxes, points)
    near = (grid.centre_offsets(boxes, points).abs() < BOX_CELL_REACH_PX).all(-1)
    weights = labels * near * (distances > 0).all(-1)
    box = ((1 - generalised_overlap(prediction.distances, distances)) * weights).sum() / (
        weights.sum() + 1e-6
    )

    terms = {"score": score, "box": box}
    total = recipe.score_weight * score + recipe.box_weight * box
    if prediction.correlations is not None:
        # Each sensor's correlation should find the target unaided, which keeps its descriptors useful.
        wanted = labels[(batch.slots >= 0).nonzero()[:, 0]].square()
        wanted = wanted / wanted.sum(1, keepdim=True).clamp(min=1e-6)
        log_chances = F.log_softmax(prediction.correlations.float() * 20, -1)
        terms["matching"] = -(wanted[:, None] * log_chances).sum(-1).mean()
        total = total + recipe.matching_weight * terms["matching"]
    return terms | {"total": total}
