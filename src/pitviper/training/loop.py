"""The training loop, for either paper's network."""

import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import torch
from torch.utils.data import DataLoader, Dataset

from pitviper.errors import InputError
from pitviper.evaluation.bench import bench
from pitviper.progress import Progress, silent
from pitviper.runtime.weights import WeightRecord, check_no_weights
from pitviper.tracker import Tracker
from pitviper.training import checkpoint
from pitviper.training.corpus import Corpus
from pitviper.training.curves import Curves
from pitviper.training.dbf import DbfCourse
from pitviper.training.optimiser import Optimiser
from pitviper.training.precision import has_bfloat16, spare_slow_layers
from pitviper.training.settings import AnyRecipe, DbfRecipe
from pitviper.training.team import Team, joined_team
from pitviper.training.transformer import TransformerCourse

CHECKPOINT_EVERY_S = 60
GPU_WORKERS = 8
Course = TransformerCourse | DbfCourse


def train(
    recipe: AnyRecipe,
    data: Iterable[Path | tuple[Path, float]],
    out: Path,
    progress: Progress = silent,
    *,
    init: Path | None = None,
    threads: int = 1,
    device: str | None = None,
    workers: int | None = None,
    pretrained: bool = True,
) -> WeightRecord:
    """Train, export to `out` and validate. Where `out` has a checkpoint, go on from it.

    A folder in `data` may come with its weight. `workers` is the number of processes that make batches.
    """
    resuming = (out / checkpoint.CHECKPOINT).exists()
    if not resuming:
        check_no_weights(out)
    torch.set_num_threads(threads)
    with joined_team(device) as team:
        progress(0, None, "reading the data")
        corpus = Corpus.load(data, recipe.hold_out)
        torch.manual_seed(recipe.seed)
        start = team, None if resuming else init, pretrained and not (resuming or init)
        course = (
            DbfCourse(recipe, corpus, *start)
            if isinstance(recipe, DbfRecipe)
            else TransformerCourse(recipe, corpus, *start)
        )
        course.network.to(team.device).to(memory_format=torch.channels_last)
        optimiser = course.optimiser()
        done = checkpoint.restore(out, recipe, course.network, optimiser) if resuming else 0
        team.check_agreement(done, f"{out}: every machine must see the same checkpoint; share the folder")
        if done > recipe.steps:
            raise InputError(f"{out}: has already trained for {done} steps; ask for at least that many")
        workers = GPU_WORKERS * (team.device.type == "cuda") if workers is None else workers
        batches = DataLoader(
            cast(Dataset[Any], course), None, sampler=range(done, recipe.steps), num_workers=workers
        )
        _fit(course, recipe, optimiser, enumerate(batches, done), team, out, progress)

    facts: dict[str, Any] = {
        "recipe": {key: value for key, value in asdict(recipe).items() if key != "network"},
        "scenes": {kind: len(scenes) for kind, scenes in corpus.tracks.items()},
    }
    record = WeightRecord(recipe.network, facts, recipe.model)
    if not team.leads:
        return record
    progress(0, None, "exporting")
    course.network.cpu()
    course.export(record, out)
    if corpus.held_out:
        tracker = Tracker(weights=out, threads=threads, device=str(team.device))
        [measured] = bench({"": corpus.held_out}, {"": tracker}, progress)
        facts["validation"] = {
            "clips": [s.name for s in corpus.held_out],
            "success": round(measured.success, 4),
        }
        record.write(out)
    return record


def _fit(
    course: Course,
    recipe: AnyRecipe,
    optimiser: Optimiser,
    batches: Iterable[tuple[int, Any]],
    team: Team,
    out: Path,
    progress: Progress,
) -> None:
    mixed = has_bfloat16(team.device)
    if team.device.type == "cpu":
        spare_slow_layers(course.network)
    objective = team.synchronised(course.objective.train())
    curves = Curves(out) if team.leads else None
    torch.set_flush_denormal(True)
    saved_at = stepped_at = time.monotonic()
    try:
        for step, batch in batches:
            waited_s = time.monotonic() - stepped_at
            # Dropout depends on the step alone, so that a resumed run needs no saved random state.
            torch.manual_seed(team.random(recipe.seed, step).integers(2**63))
            with torch.autocast(team.device.type, torch.bfloat16, enabled=mixed):
                terms = objective(type(batch)(*(part.to(team.device) for part in batch)))
            optimiser.step(terms["total"], step)
            if curves:
                curves.add(terms, waited_s, time.monotonic() - stepped_at)
                note = curves.note
                if time.monotonic() - saved_at > CHECKPOINT_EVERY_S or step + 1 == recipe.steps:
                    checkpoint.save(out, step + 1, recipe, course.network, optimiser)
                    curves.write(step + 1, optimiser.rate(step))
                    saved_at = time.monotonic()
                progress(step + 1, recipe.steps, note)
            stepped_at = time.monotonic()
    finally:
        torch.set_flush_denormal(False)
        if curves:
            curves.close()
