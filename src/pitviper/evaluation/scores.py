"""One tracker's scores on a data set: averages, attributes and confidence intervals."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from pitviper.box import Floats
from pitviper.datasets.attributes import Attributes
from pitviper.evaluation.curves import RunScore
from pitviper.evaluation.protocols import Protocol

RESAMPLES = 2000


@dataclass(frozen=True)
class Scores:
    """`scores["success"]` is the benchmark's headline figure; the methods give what lies behind it."""

    tracker: str
    protocol: Protocol
    sequences: list[str]
    frames: Floats  # (sequences,)
    curves: dict[str, Floats]  # (sequences, thresholds) for each metric
    extras: dict[str, Floats] = field(default_factory=dict)  # (sequences,) for each score without a curve
    attributes: Attributes = field(default_factory=dict)

    @classmethod
    def of(
        cls, tracker: str, protocol: Protocol, runs: Mapping[str, list[RunScore]], attributes: Attributes
    ) -> "Scores":
        """`runs` has each sequence's runs, which weigh the same."""
        each = list(runs.values())
        return cls(
            tracker,
            protocol,
            list(runs),
            np.array([sum(run.frames for run in own) for own in each], float),
            {
                m: np.array([np.mean([run.curves[m] for run in own], 0) for own in each])
                for m in protocol.metrics
            },
            {
                m: np.array([np.mean([run.extras[m] for run in own]) for own in each])
                for m in each[0][0].extras
            },
            {k: names for k, names in attributes.items() if len(names) >= protocol.min_attribute_sequences},
        )

    @property
    def metrics(self) -> list[str]:
        return [*self.curves, *self.extras]

    def __getitem__(self, metric: str) -> float:
        return self.among(self.sequences)[metric]

    def curve(self, metric: str) -> Floats:
        return self._average(metric, self.curves[metric], np.ones(len(self.sequences)))

    def per_sequence(self, metric: str) -> Floats:
        if metric in self.extras:
            return self.extras[metric]
        return self.protocol.metrics[metric].summarise(self.curves[metric])

    def among(self, names: Collection[str]) -> dict[str, float]:
        """Every metric, over the named sequences."""
        counts = np.isin(self.sequences, list(names)).astype(float)
        return {
            metric: float(self._average(metric, self.per_sequence(metric), counts)) for metric in self.metrics
        }

    def interval(self, metric: str) -> tuple[float, float]:
        """The 95% bootstrap interval over sequences."""
        counts = _resampled(len(self.sequences))
        low, high = np.percentile(self._average(metric, self.per_sequence(metric), counts), [2.5, 97.5])
        return float(low), float(high)

    def as_dict(self) -> dict[str, Any]:
        table = {metric: self.per_sequence(metric).tolist() for metric in self.metrics}
        return {
            "tracker": self.tracker,
            "benchmark": self.protocol.title,
            **self.among(self.sequences),
            "intervals": {metric: self.interval(metric) for metric in self.metrics},
            "attributes": {k: {"sequences": len(v), **self.among(v)} for k, v in self.attributes.items()},
            "sequences": {name: {m: table[m][i] for m in table} for i, name in enumerate(self.sequences)},
        }

    def _average(self, metric: str, values: Floats, counts: Floats) -> Floats:
        """The protocol's mean of per-sequence `values`, each taken `counts` (..., sequences) times."""
        weights = counts * (self.frames if self.protocol.averaging == "frames" else self.frames > 0)
        if self.protocol.averaging == "nonzero sequences":
            weights = weights * self.curves[metric].any(1)
        return np.asarray(weights @ values / np.maximum(weights.sum(-1), 1e-12))


@lru_cache(maxsize=1)
def _resampled(count: int) -> Floats:
    """(RESAMPLES, count): how often each sequence is drawn."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)
