"""`pitviper track` and `pitviper demo`."""

import re
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pitviper.box import Box, overlap
from pitviper.cli.console import ModelOption, WeightsOption, progress_bar
from pitviper.demo import write_scene
from pitviper.errors import InputError
from pitviper.filter.result import State
from pitviper.media.pairing import Footage
from pitviper.models import DEFAULT_MODEL
from pitviper.pipeline import track_footage
from pitviper.tracker import Tracker

SOURCE_HELP = "video file, folder of frames or quoted glob pattern."


def track(
    box: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H",
            help="The object in the first frame (the visible one of a pair). Repeat for more objects.",
        ),
    ] = None,
    thermal: Annotated[Path | None, typer.Option(help=f"A thermal {SOURCE_HELP}")] = None,
    visible: Annotated[Path | None, typer.Option(help=f"A visible {SOURCE_HELP}")] = None,
    model: ModelOption = DEFAULT_MODEL,
    weights: WeightsOption = None,
    threads: Annotated[int, typer.Option(help="Cores for the network.")] = 1,
    out: Annotated[Path, typer.Option(help="Where the tracks go, as CSV.")] = Path("tracks.csv"),
    video: Annotated[
        Path | None, typer.Option(help="Also write the streams side by side, with boxes.")
    ] = None,
) -> None:
    """Follow objects through footage.

    \b
    pitviper track --thermal ir.mp4 --box 200,100,20,45
    pitviper track --thermal ir/ --visible rgb/ --box 200,100,20,45 --video out.mp4
    """
    footage = Footage.open(thermal=thermal, visible=visible)
    if not box:
        raise InputError("give the object's place in the first frame with --box x,y,w,h")
    boxes, began = [parse_box(text) for text in box], time.perf_counter()
    with progress_bar("Tracking") as progress:
        states = track_footage(
            footage, boxes, out, video, partial(Tracker, model, weights=weights, threads=threads), progress
        )
    frames = states.total() // len(boxes)
    shares = ", ".join(f"{states[state] / states.total():.0%} {state}" for state in State)
    typer.echo(
        f"{frames} frames at {frames / (time.perf_counter() - began):.0f} a second: {shares}.", err=True
    )
    typer.echo(f"Wrote {out}{f' and {video}' if video else ''}.", err=True)


def parse_box(text: str) -> Box:
    try:
        return Box(*map(float, re.split(r"\s*[,;\s]\s*", text.strip(" ()[]"))))
    except (TypeError, ValueError):
        raise InputError(f"--box must be four numbers x,y,w,h, not {text!r}") from None


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("pitviper-demo"),
    model: ModelOption = DEFAULT_MODEL,
) -> None:
    """Generate a visible and thermal scene, and track a walker through it."""
    scene, tracks = out / "demo-scene", out / "tracks.csv"
    Tracker(model)  # a wrong name should fail before the wait
    typer.echo(f"Generating a synthetic scene in {scene}.", err=True)
    truth = write_scene(scene)
    box = ",".join(f"{value:.0f}" for value in truth[0])
    thermal, visible = scene / "infrared.mp4", scene / "visible.mp4"
    typer.echo(f"Running: pitviper track --thermal {thermal} --visible {visible} --box {box}", err=True)
    track([box], thermal, visible, model, out=tracks, video=out / "tracked.mp4")
    found = np.loadtxt(tracks, delimiter=",", skiprows=1, usecols=range(2, 6))
    typer.echo(f"Mean overlap with the synthetic truth: {overlap(found, truth).mean():.2f}.", err=True)
