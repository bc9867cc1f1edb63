"""The processes that train together. There is one, unless `torchrun` started more."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import distributed, nn

from pitviper.errors import InputError
from pitviper.networks.devices import find_device

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    device: torch.device = torch.device("cpu")  # noqa: RUF009
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone writes files."""
        return self.rank == 0

    def share(self, samples: Sequence[T]) -> Sequence[T]:
        """This process's part of a batch, so that a recipe means the same on any number of them."""
        if len(samples) < self.size:
            raise InputError(f"a batch of {len(samples)} cannot be shared between {self.size} processes")
        return samples[self.rank :: self.size]

    def random(self, seed: int, step: int) -> np.random.Generator:
        return np.random.default_rng([seed, step, self.rank])

    def synchronised(self, module: nn.Module) -> nn.Module:
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True)

    def check_agreement(self, value: object, problem: str) -> None:
        if self.size > 1:
            values: list[object] = [None] * self.size
            distributed.all_gather_object(values, value)
            if any(each != value for each in values):
                raise InputError(problem)


@contextmanager
def joined_team(device_name: str | None) -> Iterator[Team]:
    """With no device named, a GPU is used if there is one."""
    name = device_name or ("cuda" if torch.cuda.is_available() else "cpu")
    device = find_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if name == "cuda" else name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not distributed.is_torchelastic_launched():
        yield Team(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
