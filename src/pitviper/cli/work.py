"""`pitviper view`, `pitviper batch` and `pitviper vot`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from pitviper.cli import footage as source
from pitviper.cli.console import (
    DeviceOption,
    ModelOption,
    RayOption,
    ThreadsOption,
    WeightsOption,
    WorkersOption,
    progress_bar,
)
from pitviper.errors import InputError
from pitviper.exports.formats import FormatName
from pitviper.media.pairing import Footage
from pitviper.tracker import MultiTracker, Tracker


def view(
    thermal: source.Thermal = None,
    visible: source.Visible = None,
    work: Annotated[
        Path | None,
        typer.Option(help="The file that keeps your work.", show_default="here, named for the footage"),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, show_default="any that is free")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    model: ModelOption = None,
    weights: WeightsOption = None,
    threads: ThreadsOption = 1,
    device: DeviceOption = "cpu",
    both: source.Both = None,
    thermal_side: source.ThermalSide = None,
    thermal_delay: source.Delay = 0.0,
    thermal_fps: source.Fps = None,
    visible_fps: source.Fps = None,
    align: source.Align = None,
) -> None:
    """Draw boxes, watch them tracked, correct them and export, in your browser.

    \b
    pitviper view --thermal ir.mp4 --visible rgb.mp4
    pitviper view --thermal y16:0
    """
    import webbrowser

    from pitviper.web.server import serving

    footage = Footage.open(thermal, visible, both, thermal_side, thermal_delay, thermal_fps, visible_fps)
    new_tracker = partial(MultiTracker, model, weights=weights, threads=threads, device=device)
    with serving(footage, work, new_tracker, align, port) as (server, saved_in):
        address = f"http://127.0.0.1:{server.port}/"
        print(
            f"Open {address}\nYour work is saved in {saved_in} as you go. Ctrl-C stops the page.", flush=True
        )
        if browser:
            webbrowser.open(address)
        server.serve_forever()


def batch(
    manifest: Annotated[
        Path, typer.Argument(help="A table with a row for each target: thermal,visible,x,y,w,h.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the tracks.")] = Path("tracks"),
    format: FormatName = "csv",
    model: ModelOption = None,
    weights: WeightsOption = None,
    workers: WorkersOption = None,
    ray: RayOption = None,
) -> None:
    """Track many videos. Run it again to do only what is missing or has changed.

    \b
    pitviper batch videos.csv --out tracks/
    pitviper batch videos.csv --out /shared/tracks --ray auto
    """
    from pitviper.batch import track_batch

    with progress_bar("Tracking") as progress:
        tracked, skipped, failed = track_batch(
            manifest, out, model, weights=weights, format=format, workers=workers, ray=ray, progress=progress
        )
    typer.echo(f"Tracked {len(tracked)} videos into {out}; {len(skipped)} were there already.", err=True)
    for name, reason in failed.items():
        typer.echo(f"{name}: {reason}", err=True)
    if failed:
        raise InputError(f"{len(failed)} failed, first {next(iter(failed))}; run this again to retry them")


def vot(
    channels: Annotated[
        Literal["color,ir", "ir", "color"], typer.Option(help="What the experiment's sequences have.")
    ] = "color,ir",
    model: ModelOption = None,
    weights: WeightsOption = None,
    threads: ThreadsOption = 1,
    device: DeviceOption = "cpu",
) -> None:
    """Serve the VOT toolkit over TraX. In its trackers.ini:

    \b
    [pitviper]
    protocol = trax
    command = pitviper vot --channels color,ir
    """
    from pitviper.integrations.vot import serve

    serve(Tracker(model, weights=weights, threads=threads, device=device), channels.split(","))
