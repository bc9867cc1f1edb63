"""The entry point. Commands import what they need when they run, so that tracking starts quickly."""

import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated

import cv2
import typer

from pitviper.cli import footage, measure, studies, track, train, work
from pitviper.errors import InputError, naming_extras, one_line

INTERRUPTED = 130


def _explaining(command: Callable[..., None]) -> Callable[..., None]:
    """End with one line in place of a traceback."""

    @wraps(command)
    def explained(**options: object) -> None:
        try:
            with naming_extras():
                command(**options)
        except BrokenPipeError:
            raise  # the reader has had enough, which Typer takes quietly
        except (InputError, OSError) as error:
            sys.exit(f"pitviper: {one_line(error)}")
        except KeyboardInterrupt as error:
            print(f"pitviper: {one_line(error)}", file=sys.stderr)
            sys.exit(INTERRUPTED)

    return explained


app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    track.demo,
    work.view,
    track.track,
    footage.align,
    work.batch,
    measure.evaluate,
    measure.score,
    measure.bench,
    studies.ablate,
    studies.fit_motion,
    train.train,
    train.export,
    work.vot,
):
    app.command()(_explaining(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("pitviper"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Follow an object through thermal video, visible video or both. Start with `pitviper demo`."""
    cv2.setNumThreads(1)  # crops are too small to gain from more
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    log = logging.getLogger("pitviper")
    log.handlers, log.level = [logging.StreamHandler()], logging.INFO


def main(arguments: list[str] | None = None) -> None:
    app(arguments, prog_name="pitviper")
