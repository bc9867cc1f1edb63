"""The entry point. Commands import what they need when they run, so that tracking starts quickly."""

import sys
from importlib.metadata import version
from typing import Annotated

import cv2
import typer

from pitviper.cli import measure, track, train
from pitviper.errors import InputError

EXTRA_OF_MODULE = dict.fromkeys(
    ["torch", "torchvision", "timm", "safetensors", "onnx", "onnx_ir", "onnxscript", "cachetools"], "torch"
)
EXTRA_OF_MODULE |= dict.fromkeys(["matplotlib", "jinja2"], "report")

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    track.demo,
    track.track,
    measure.evaluate,
    measure.score,
    measure.bench,
    train.train,
    train.export,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("pitviper"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Follow an object through thermal video, visible video or both. Start with `pitviper demo`."""
    cv2.setNumThreads(1)  # crops are too small to gain from more
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="pitviper")
    except InputError as error:
        sys.exit(f"pitviper: {error}")
    except OSError as error:
        sys.exit(f"pitviper: {error.filename}: {error.strerror}" if error.filename else f"pitviper: {error}")
    except ModuleNotFoundError as error:
        if not (extra := EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])):
            raise
        sys.exit(
            f"pitviper: this needs the {extra} extra; in the pitviper folder, run: pip install '.[{extra}]'"
        )
