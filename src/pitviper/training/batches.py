"""Batches of samples. Each depends only on the seed and its step, so a resumed run sees the same ones."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pitviper.media.frames import SENSORS, Sensor, to_rgb
from pitviper.training.corpus import Corpus
from pitviper.training.samples import Sampler
from pitviper.training.scenes import FIRST, RECENT, TEST
from pitviper.training.settings import Recipe
from pitviper.training.team import Team


class Batch(NamedTuple):
    memories: Tensor  # (1 or 2, N, side, side, 3) uint8: the first frame, and perhaps a recent one
    test: Tensor  # (N, side, side, 3)
    slots: Tensor  # (B, 2)
    boxes: Tensor  # (2 or 3, B, 4): in the memories, then in the test crop
    present: Tensor  # (B,) whether the target shows in the test crop


class Batches:
    def __init__(self, corpus: Corpus, recipe: Recipe, team: Team) -> None:
        self.recipe, self.team = recipe, team
        self.sampler = Sampler(corpus, recipe.samples, recipe.network)
        sensors: list[tuple[Sensor, ...]] = []
        sensors += [("thermal",)] * recipe.thermal_per_batch
        sensors += [("visible",)] * recipe.visible_per_batch
        sensors += [SENSORS] * recipe.pairs_per_batch
        self.sensors = team.share(sensors)

    def __getitem__(self, step: int) -> Batch:
        rng = self.team.random(self.recipe.seed, step)
        recipe = self.recipe
        search_px = recipe.search_px if step % recipe.full_size_every else recipe.network.search_px
        wanted = (FIRST, TEST) if rng.random() < recipe.first_alone else (FIRST, RECENT, TEST)
        samples = [self.sampler.sample(rng, sensors, search_px, wanted) for sensors in self.sensors]
        views = list(zip(*samples, strict=True))
        *memories, test = (
            np.stack([to_rgb(image) for view in same for image in view.crops.values()]) for same in views
        )
        used = torch.tensor([[sensor in sensors for sensor in SENSORS] for sensors in self.sensors])
        slots = torch.where(used, used.flatten().cumsum(0).view(-1, 2) - 1, -1)
        boxes = torch.tensor([[view.box for view in same] for same in views], dtype=torch.float32)
        present = torch.tensor([view.present for view in views[-1]])
        return Batch(torch.from_numpy(np.stack(memories)), torch.from_numpy(test), slots, boxes, present)
