"""Changing a recipe from a TOML file or the command line."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pitviper.datasets.boxfile import read_text
from pitviper.errors import InputError, first_problem
from pitviper.training.settings import AnyRecipe

R = TypeVar("R", bound=AnyRecipe)


def changed(recipe: R, changes: Mapping[str, Any], source: str) -> R:
    merged = json.dumps(_merged(asdict(recipe), changes), default=str)
    try:
        return TypeAdapter(type(recipe)).validate_json(merged, strict=True, extra="forbid")
    except ValidationError as error:
        raise InputError(f"{source}: {first_problem(error)}") from None


def _merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    nested = {
        key: _merged(values[key], change)
        for key, change in changes.items()
        if isinstance(change, dict) and isinstance(values.get(key), dict)
    }
    return {**values, **changes, **nested}


def with_file(recipe: R, path: Path) -> R:
    try:
        return changed(recipe, tomllib.loads(read_text(path)), str(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML ({error})") from None


def with_assignment(recipe: R, assignment: str) -> R:
    """`network.width=64`. The value is TOML, or else text."""
    key, _, value = assignment.partition("=")
    for written in value, json.dumps(value):
        try:
            return changed(recipe, tomllib.loads(f"{key} = {written}"), f"--set {assignment}")
        except tomllib.TOMLDecodeError:
            continue
    raise InputError(f"--set takes KEY=VALUE, not {assignment!r}")
