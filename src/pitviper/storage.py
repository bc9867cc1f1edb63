"""Writing files without losing any."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pitviper.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` if the block succeeds."""
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_record(path: Path, version: int, content: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"format_version": version, **content}, indent=2) + "\n")


@contextmanager
def read_record(path: Path, newest_version: int) -> Iterator[dict[str, Any]]:
    """One of our JSON files. If the block finds its content wrong, the error names the file."""
    try:
        content = json.loads(path.read_bytes())
        if (version := content["format_version"]) in range(1, newest_version + 1):
            yield content
            return
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged ({type(error).__name__}: {error})") from None
    raise InputError(f"{path}: format version {version} needs a newer pitviper")


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path] = ()) -> None:
    """Make the outputs' folders, and refuse outputs that would overwrite an input or each other."""
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise InputError(f"{outputs[-1]}: is given for two outputs")
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output}: is a folder; give a file name")
        if output.exists() and any(output.samefile(each) for each in inputs):
            raise InputError(f"{output}: is an input, and would be overwritten")
        output.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(output if output.exists() else output.parent, os.W_OK):
            raise InputError(f"{output}: cannot be written")
