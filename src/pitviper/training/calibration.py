"""Typical inputs of the search graph, for choosing int8 ranges."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pitviper.media.frames import SENSORS, Image
from pitviper.runtime.network import Network, Request, search_inputs
from pitviper.runtime.onnx_engine import OnnxEngine
from pitviper.training.corpus import Corpus
from pitviper.training.presets import PAPER_SAMPLES
from pitviper.training.samples import Sampler

EXAMPLES = 24


def examples(weights: Path, corpus: Corpus) -> Iterator[Mapping[str, Image]]:
    network, rng = Network(weights, OnnxEngine(weights, threads=1)), np.random.default_rng(0)
    sampler = Sampler(corpus, replace(PAPER_SAMPLES, scale_jitter=0.2), network.settings)
    for number in range(EXAMPLES):
        first, recent, test = sampler.sample(
            rng, (SENSORS, SENSORS[:1], SENSORS[1:])[number % 3], network.settings.search_px
        )
        memories = [network.remember(shot.crops, shot.box) for shot in (first, recent)]
        yield search_inputs([Request(test.crops, memories[0], memories[1])])
