"""The training loop."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from pitviper.errors import InputError
from pitviper.evaluation.bench import bench
from pitviper.networks.export import export
from pitviper.networks.transformer import RgbtTransformer
from pitviper.progress import Progress, silent
from pitviper.runtime.weights import WeightRecord, check_no_weights
from pitviper.tracker import Tracker
from pitviper.training import checkpoint
from pitviper.training.batches import Batches
from pitviper.training.corpus import Corpus
from pitviper.training.losses import losses
from pitviper.training.optimiser import Optimiser
from pitviper.training.precision import has_bfloat16, spare_slow_layers
from pitviper.training.settings import Recipe

CHECKPOINT_EVERY_S = 60
LOG = "losses.csv"


def train(
    recipe: Recipe,
    data: Iterable[Path],
    out: Path,
    progress: Progress = silent,
    *,
    threads: int = 1,
    pretrained: bool = True,
) -> WeightRecord:
    """Train, export to `out` and validate. Where `out` has a checkpoint, go on from it."""
    resuming = (out / checkpoint.CHECKPOINT).exists()
    if not resuming:
        check_no_weights(out)
    torch.set_num_threads(threads)
    progress(0, None, "reading the data")
    corpus = Corpus.load(data, recipe.hold_out)
    torch.manual_seed(recipe.seed)
    network = RgbtTransformer(recipe.network, pretrained and not resuming)
    network.to(memory_format=torch.channels_last)
    optimiser = Optimiser(network, recipe)
    done = checkpoint.restore(out, network, optimiser) if resuming else 0
    if done > recipe.steps:
        raise InputError(f"{out}: has already trained for {done} steps; ask for at least that many")
    out.mkdir(parents=True, exist_ok=True)
    _fit(network, optimiser, Batches(corpus, recipe), done, out, progress)

    progress(0, None, "exporting")
    facts: dict[str, Any] = {
        "recipe": asdict(recipe),
        "scenes": {k: len(v) for k, v in corpus.tracks.items()},
    }
    del facts["recipe"]["network"]
    record = WeightRecord(recipe.network, facts)
    export(network, record, out)
    if corpus.held_out:
        [measured] = bench({"": corpus.held_out}, {"": Tracker("transformer", weights=out)}, progress)
        facts["validation"] = {
            "clips": [s.name for s in corpus.held_out],
            "success": round(measured.success, 4),
        }
        record.write(out)
    return record


def _fit(
    network: RgbtTransformer, optimiser: Optimiser, batches: Batches, done: int, out: Path, progress: Progress
) -> None:
    recipe, mixed = optimiser.recipe, has_bfloat16()
    spare_slow_layers(network.train())
    torch.set_flush_denormal(True)
    history: dict[str, list[float]] = defaultdict(list)
    saved_at = time.monotonic()
    try:
        for step in range(done, recipe.steps):
            batch = batches[step]
            with torch.autocast("cpu", enabled=mixed):
                first = network.remember(batch.first, batch.slots, batch.boxes[0])
                recent = network.remember(batch.recent, batch.slots, batch.boxes[1])
                prediction = network(batch.test, batch.slots, first, recent)
            terms = losses(prediction, batch, recipe)
            optimiser.step(terms["total"], step)
            for name, value in terms.items():
                history[name].append(value.item())
            note = f"loss {fmean(history['total']):.3f}"
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S or step + 1 == recipe.steps:
                checkpoint.save(out, step + 1, network, optimiser)
                _log(out / LOG, step + 1, history)
                history.clear()
                saved_at = time.monotonic()
            progress(step + 1, recipe.steps, note)
    finally:
        torch.set_flush_denormal(False)


def _log(path: Path, step: int, history: dict[str, list[float]]) -> None:
    with path.open("a") as log:
        if not log.tell():
            print("step", *history, sep=",", file=log)
        print(step, *(f"{fmean(values):.4f}" for values in history.values()), sep=",", file=log)
