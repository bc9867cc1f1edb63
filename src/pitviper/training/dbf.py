"""DBF's offline training: each target has its own last layer, over layers that all of them share."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.media.crop import crop
from pitviper.media.frames import SENSORS, Sensor, to_rgb
from pitviper.networks.dbf import SharedLayers
from pitviper.networks.export import load_parameters, save_parameters
from pitviper.networks.settings import CROP_OVER_TARGET
from pitviper.observers.draws import OFFLINE_NEGATIVES, OFFLINE_POSITIVES
from pitviper.runtime.weights import WeightRecord
from pitviper.training.corpus import Corpus, Track
from pitviper.training.optimiser import Optimiser
from pitviper.training.settings import DbfRecipe
from pitviper.training.team import Team

MAX_GRADIENT_NORM = 1.0


class DomainBatch(NamedTuple):
    crops: Tensor  # (N, side, side, 3) uint8
    domains: Tensor  # (N,)
    signs: Tensor  # (N,) 1 for foreground and -1 for background


class MultiDomain(nn.Module):
    def __init__(self, recipe: DbfRecipe, domains: int, pretrained: bool) -> None:
        super().__init__()
        self.shared = SharedLayers(recipe.network, pretrained)
        self.heads = nn.Parameter(torch.zeros(domains, recipe.network.foreground.width))
        self.common_head = nn.Linear(recipe.network.foreground.width, 1)

    def forward(self, batch: DomainBatch) -> dict[str, Tensor]:
        extractor, (count, side, *_) = self.shared.extractor, batch.crops.shape
        maps = extractor(batch.crops).float()
        boxes = maps.new_tensor([Box(0, 0, side, side).square(1 / CROP_OVER_TARGET)] * count)
        features = extractor.pool(maps, maps.new_tensor(range(count)), boxes)
        hidden = self.shared.hidden(features)
        # A head is its target's difference from the common one, so that a rarely seen target starts well.
        odds = ((hidden * self.heads[batch.domains]).sum(1) + self.common_head(hidden)[:, 0]).float()
        margins = odds * batch.signs
        return {"errors": (margins < 0).float().mean(), "total": F.softplus(-margins).mean()}


class DbfCourse:
    """A filmed target is a domain, and so is each class of object in stills."""

    def __init__(self, recipe: DbfRecipe, corpus: Corpus, team: Team, init: Path | None, pretrained: bool):
        self._recipe, self._team = recipe, team
        self._domains: dict[Sensor, list[list[Track]]] = {}
        for sensor, steps in zip(SENSORS, (recipe.visible_steps, recipe.thermal_steps), strict=True):
            self._domains[sensor] = _domains(corpus, sensor) if steps else []
            if steps and not self._domains[sensor]:
                raise InputError(
                    f"the data has no {sensor} targets; add some, or set visible_share to 0 or 1"
                )
        self.network = self.objective = MultiDomain(recipe, sum(map(len, self._domains.values())), pretrained)
        if init:
            load_parameters(self.network.shared, init)
        self._side_px = round(self.network.shared.extractor.target_px * CROP_OVER_TARGET)

    def optimiser(self) -> Optimiser:
        recipe, weights = self._recipe, [w for w in self.network.parameters() if w.requires_grad]
        sgd = torch.optim.SGD(
            [{"params": weights, "factor": 1}], momentum=0.9, weight_decay=recipe.weight_decay
        )
        return Optimiser([sgd], weights, recipe.rate, MAX_GRADIENT_NORM)

    def __getitem__(self, step: int) -> DomainBatch:
        recipe, rng = self._recipe, self._team.random(self._recipe.seed, step)
        sensor: Sensor = "visible" if step < recipe.visible_steps else "thermal"
        crops, domains, signs = [], [], []
        for _ in self._team.share(range(recipe.frames_per_batch)):
            domain = int(rng.integers(len(self._domains[sensor])))
            tracks = self._domains[sensor][domain]
            track = tracks[rng.integers(len(tracks))]
            moment = rng.integers(len(track.boxes))
            frames, mirror = track.pictures[moment](), rng.choice([-1, 1])
            (height, width), frame = next(iter(frames.values())).shape[:2], frames[sensor]
            target = Box(*track.boxes[moment]).scaled(frame.shape[1] / width, frame.shape[0] / height)
            for sign, draw, count in (
                (1, OFFLINE_POSITIVES, recipe.positives_per_frame),
                (-1, OFFLINE_NEGATIVES, recipe.negatives_per_frame),
            ):
                for box in draw.around(rng, target, count):
                    region = Box(*box).grown(CROP_OVER_TARGET * mirror, CROP_OVER_TARGET)
                    crops.append(to_rgb(crop(frame, region, self._side_px)))
                    domains.append(domain + len(self._domains["visible"]) * (sensor == "thermal"))
                    signs.append(sign)
        return DomainBatch(torch.from_numpy(np.stack(crops)), torch.tensor(domains), torch.tensor(signs))

    def export(self, record: WeightRecord, folder: Path) -> None:
        save_parameters(self.network.shared, folder)
        record.write(folder)


def _domains(corpus: Corpus, sensor: Sensor) -> list[list[Track]]:
    domains: dict[object, list[Track]] = {}
    for kind, scenes in corpus.tracks.items():
        if kind.startswith((sensor, "paired")):
            for track in (track for scene in scenes for track in scene):
                domains.setdefault(track.category if kind.endswith("stills") else id(track), []).append(track)
    return list(domains.values())
