"""`pitviper view`, `pitviper batch` and `pitviper vot`."""

from collections.abc import Callable
from pathlib import Path

import click

from pitviper.cli import options
from pitviper.cli.console import progress_bar, say
from pitviper.cli.options import FORMAT, PATH, option
from pitviper.errors import InputError
from pitviper.exports.formats import FormatName
from pitviper.tracker import MultiTracker, Tracker


@click.command()
@options.footage
@options.align
@option(
    "--work", type=PATH, help="The file that keeps your work.", show_default="here, named for the footage"
)
@option("--port", type=click.IntRange(0, 65535), default=0, show_default="any that is free")
@option("--browser/--no-browser", default=True, help="Open the page.")
@options.tracker
def view(
    open_footage: options.OpenFootage,
    get_tracker: Callable[[], MultiTracker],
    align: str | None,
    work: Path | None,
    port: int,
    browser: bool,
) -> None:
    """Draw boxes, watch them tracked, correct them and export, in your browser.

    \b
    pitviper view --thermal ir.mp4 --visible rgb.mp4
    pitviper view --thermal y16:0
    """
    import webbrowser

    from pitviper.web.server import serving

    with serving(open_footage(), work, get_tracker, align, port) as (server, saved_in):
        address = f"http://127.0.0.1:{server.port}/"
        print(
            f"Open {address}\nYour work is saved in {saved_in} as you go. Ctrl-C stops the page.", flush=True
        )
        if browser:
            webbrowser.open(address)
        server.serve_forever()


@click.command()
@click.argument("manifest", type=PATH)
@option("--out", type=PATH, default="tracks", help="The folder for the tracks.")
@option("--format", type=FORMAT, default="csv")
@options.together(options.model, options.weights, options.workers, options.ray)
def batch(
    manifest: Path,
    out: Path,
    format: FormatName,
    model: str | None,
    weights: Path | None,
    workers: int | None,
    ray: str | None,
) -> None:
    """Track many videos. Run it again to do only what is missing or has changed.

    MANIFEST is a table with a row for each target, under a header such as thermal,visible,x,y,w,h.

    \b
    pitviper batch videos.csv --out tracks/
    pitviper batch videos.csv --out /shared/tracks --ray auto
    """
    from pitviper.batch import track_batch

    with progress_bar("Tracking") as progress:
        tracked, skipped, failed = track_batch(
            manifest, out, model, weights=weights, format=format, workers=workers, ray=ray, progress=progress
        )
    say(f"Tracked {len(tracked)} videos into {out}; {len(skipped)} were there already.")
    for name, reason in failed.items():
        say(f"{name}: {reason}")
    if failed:
        raise InputError(f"{len(failed)} failed, first {next(iter(failed))}; run this again to retry them")


@click.command()
@option(
    "--channels", type=click.Choice(["color,ir", "ir", "color"]), default="color,ir", help="Of the sequences."
)
@options.together(options.model, options.weights, options.threads, options.device)
def vot(channels: str, model: str | None, weights: Path | None, threads: int, device: str) -> None:
    """Serve the VOT toolkit over TraX. In its trackers.ini:

    \b
    [pitviper]
    protocol = trax
    command = pitviper vot --channels color,ir
    """
    from pitviper.integrations.vot import serve

    serve(Tracker(model, weights=weights, threads=threads, device=device), channels.split(","))
