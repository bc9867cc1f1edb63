"""The state from which a killed run goes on."""

import json
import pickle
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from pitviper.errors import InputError
from pitviper.storage import replacing
from pitviper.training.optimiser import Optimiser
from pitviper.training.overrides import changed
from pitviper.training.settings import AnyRecipe

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.pt"


def save(folder: Path, step: int, recipe: AnyRecipe, network: nn.Module, optimiser: Optimiser) -> None:
    state = {
        "format_version": FORMAT_VERSION,
        "step": step,
        "recipe": json.dumps(asdict(recipe)),
        "network": network.state_dict(),
        "optimisers": [part.state_dict() for part in optimiser.parts],
    }
    with replacing(folder / CHECKPOINT) as scratch:
        torch.save(state, scratch)


def restore(folder: Path, recipe: AnyRecipe, network: nn.Module, optimiser: Optimiser) -> int:
    """Load the folder's checkpoint, and return the number of steps that it has done."""
    path = folder / CHECKPOINT
    try:
        state = torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(f"{path}: damaged, or not a pitviper checkpoint") from None
    if state.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path}: format version {state.get('format_version')} needs a newer pitviper")
    _check_same_run(path, json.loads(state["recipe"]), recipe)
    try:
        network.load_state_dict(state["network"])
    except RuntimeError:
        raise InputError(f"{path}: is from a run on other data; choose a new --out folder") from None
    for part, saved in zip(optimiser.parts, state["optimisers"], strict=True):
        part.load_state_dict(saved)
    return int(state["step"])


def _check_same_run(path: Path, saved: dict[str, object], recipe: AnyRecipe) -> None:
    """Only the length of a run may change. Settings that are newer than the checkpoint had their defaults."""
    try:
        earlier = asdict(changed(type(recipe)(), saved, str(path)))
        differences = [
            key for key, value in asdict(recipe).items() if key != "steps" and earlier[key] != value
        ]
    except InputError:
        differences = ["preset"]
    if differences:
        raise InputError(
            f"{path}: is from a run with another {', '.join(differences)}; choose a new --out folder"
        )
