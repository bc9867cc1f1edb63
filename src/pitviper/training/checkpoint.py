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
from pitviper.training.settings import Recipe

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.pt"


def save(folder: Path, step: int, network: nn.Module, optimiser: Optimiser) -> None:
    state = {
        "format_version": FORMAT_VERSION,
        "step": step,
        "recipe": json.dumps(asdict(optimiser.recipe)),
        "network": network.state_dict(),
        "optimisers": [part.state_dict() for part in optimiser.parts],
        "random": torch.get_rng_state(),
    }
    with replacing(folder / CHECKPOINT) as scratch:
        torch.save(state, scratch)


def restore(folder: Path, network: nn.Module, optimiser: Optimiser) -> int:
    """Load the folder's checkpoint, and return the number of steps that it has done."""
    path = folder / CHECKPOINT
    try:
        state = torch.load(path, weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(f"{path}: damaged, or not a pitviper checkpoint") from None
    if state.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path}: format version {state.get('format_version')} needs a newer pitviper")
    _check_same_run(path, json.loads(state["recipe"]), optimiser.recipe)
    network.load_state_dict(state["network"])
    for part, saved in zip(optimiser.parts, state["optimisers"], strict=True):
        part.load_state_dict(saved)
    torch.set_rng_state(state["random"])
    return int(state["step"])


def _check_same_run(path: Path, saved: dict[str, object], recipe: Recipe) -> None:
    """Only the length of a run may change."""
    wanted = json.loads(json.dumps(asdict(recipe)))
    if changed := [key for key in saved if key != "steps" and saved[key] != wanted.get(key)]:
        raise InputError(
            f"{path}: is from a run with another {', '.join(changed)}; choose a new --out folder"
        )
