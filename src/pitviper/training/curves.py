"""A run's mean losses between checkpoints, as CSV and for TensorBoard."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

LOG, BOARD = "losses.csv", "tensorboard"


class Curves:
    def __init__(self, folder: Path) -> None:
        self._log, self._board = folder / LOG, SummaryWriter(str(folder / BOARD))
        self._losses: dict[str, list[float]] = defaultdict(list)
        self._waited_s = self._stepped_s = 0.0

    def add(self, losses: Mapping[str, Tensor], waited_s: float, stepped_s: float) -> None:
        for name, value in losses.items():
            self._losses[name].append(value.item())
        self._waited_s += waited_s
        self._stepped_s += stepped_s

    @property
    def note(self) -> str:
        return f"loss {fmean(self._losses['total']):.3f}"

    def write(self, step: int, rate: float) -> None:
        means = {name: fmean(values) for name, values in self._losses.items()}
        with self._log.open("a") as log:
            if not log.tell():
                print("step", *means, sep=",", file=log)
            print(step, *(f"{mean:.4f}" for mean in means.values()), sep=",", file=log)
        scalars = {f"loss/{name}": mean for name, mean in means.items()} | {
            "learning rate": rate,
            "time/seconds a step": self._stepped_s / len(self._losses["total"]),
            "time/share waiting for data": self._waited_s / self._stepped_s,
        }
        for name, value in scalars.items():
            self._board.add_scalar(name, value, step)
        self._board.flush()
        self._losses.clear()
        self._waited_s = self._stepped_s = 0.0

    def close(self) -> None:
        self._board.close()
