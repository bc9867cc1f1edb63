"""The entry point. Only the command that is run is imported, so that tracking starts quickly."""

import logging
import sys
from importlib import import_module

import click
import cv2

from pitviper.errors import InputError, naming_extras, one_line

MODULE_OF_COMMAND = {
    **{"demo": "track", "view": "work", "track": "track", "align": "track", "batch": "work"},
    **dict.fromkeys(["evaluate", "score", "bench"], "measure"),
    **{"ablate": "studies", "fit-motion": "studies", "train": "train", "export": "train", "vot": "work"},
}
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULE_OF_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = MODULE_OF_COMMAND.get(cmd_name)
        return (
            getattr(import_module(f"pitviper.cli.{module}"), cmd_name.replace("-", "_")) if module else None
        )

    def invoke(self, ctx: click.Context) -> None:
        """End with one line in place of a traceback."""
        try:
            with naming_extras():
                super().invoke(ctx)
        except BrokenPipeError:
            raise  # the reader has had enough, which Click takes quietly
        except (InputError, OSError) as error:
            sys.exit(f"pitviper: {one_line(error)}")
        except KeyboardInterrupt as error:
            print(f"pitviper: {one_line(error)}", file=sys.stderr)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"max_content_width": 110})
@click.version_option(package_name="pitviper", message="%(version)s")
def app() -> None:
    """Follow an object through thermal video, visible video or both.

    \b
    pitviper demo
    pitviper view --thermal ir.mp4 --visible rgb.mp4
    pitviper track --thermal ir.mp4 --box 200,100,20,45
    """
    cv2.setNumThreads(1)  # crops are too small to gain from more
    sys.setswitchinterval(0.0005)  # loading and decoding threads need the interpreter often, but briefly
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    log = logging.getLogger("pitviper")
    log.handlers, log.level = [logging.StreamHandler()], logging.INFO


def main(arguments: list[str] | None = None) -> None:
    app(arguments, prog_name="pitviper")
