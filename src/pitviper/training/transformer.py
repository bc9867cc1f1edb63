"""What the training loop needs to teach the RGB-T transformer."""

from pathlib import Path

import torch
from torch import Tensor, nn

from pitviper.networks.export import export, load_parameters
from pitviper.networks.transformer import RgbtTransformer
from pitviper.runtime.weights import WeightRecord
from pitviper.training.batches import Batch, Batches
from pitviper.training.corpus import Corpus
from pitviper.training.losses import losses
from pitviper.training.optimiser import Optimiser, transformer_optimiser
from pitviper.training.settings import Recipe
from pitviper.training.team import Team


class Objective(nn.Module):
    """A batch to its losses, in the one `forward` that distributed training needs."""

    def __init__(self, network: RgbtTransformer, recipe: Recipe) -> None:
        super().__init__()
        self.network, self._recipe = network, recipe

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        memories = [
            self.network.remember(crops, batch.slots, boxes)
            for crops, boxes in zip(batch.memories, batch.boxes, strict=False)
        ]
        prediction = self.network(batch.test, batch.slots, memories[0], memories[-1])
        with torch.autocast(batch.test.device.type, enabled=False):
            return losses(prediction, batch, self._recipe)

    def train(self, mode: bool = True) -> "Objective":
        super().train(mode)
        if self._recipe.frozen_statistics:
            self.network.backbone.eval()
        return self


class TransformerCourse:
    def __init__(self, recipe: Recipe, corpus: Corpus, team: Team, init: Path | None, pretrained: bool):
        self._recipe, self._batches = recipe, Batches(corpus, recipe, team)
        self.network = RgbtTransformer(recipe.network, pretrained)
        if init:
            load_parameters(self.network, init)
        self.objective = Objective(self.network, recipe)

    def optimiser(self) -> Optimiser:
        return transformer_optimiser(self.network, self._recipe)

    def __getitem__(self, step: int) -> Batch:
        return self._batches[step]

    def export(self, record: WeightRecord, folder: Path) -> None:
        export(self.network, record, folder)
