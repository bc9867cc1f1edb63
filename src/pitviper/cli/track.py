"""`pitviper track` and `pitviper demo`."""

import re
import shlex
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pitviper.box import Box, overlap
from pitviper.cli import footage as source
from pitviper.cli.console import (
    DeviceOption,
    ExtractorOption,
    ModelOption,
    PriorOption,
    ThreadsOption,
    WeightsOption,
    progress_bar,
)
from pitviper.datasets.first_boxes import FirstBox, read_first_boxes
from pitviper.errors import InputError
from pitviper.exports.formats import FORMATS, FormatName, format_of
from pitviper.filter.result import State
from pitviper.media.frames import Sensor
from pitviper.media.pairing import Footage
from pitviper.models import find_model
from pitviper.pipeline import Job, track_footage
from pitviper.tracker import MultiTracker


def track(
    box: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H",
            help="The object in the first frame (the visible one of a pair). Repeat for more objects.",
        ),
    ] = None,
    boxes: Annotated[
        Path | None, typer.Option(help="A table of them: x,y,w,h, and if need be id, frame, last and label.")
    ] = None,
    thermal: source.Thermal = None,
    visible: source.Visible = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Where the tracks go; - streams JSON lines.", show_default="tracks.csv"),
    ] = None,
    format: Annotated[FormatName | None, typer.Option(show_default="by --out's ending")] = None,
    video: Annotated[
        Path | None, typer.Option(help="Also write the streams side by side, with boxes.")
    ] = None,
    start: Annotated[int, typer.Option(min=0, help="The first frame to track, which --box is in.")] = 0,
    stop: Annotated[int | None, typer.Option(min=1, help="The frame to stop before.")] = None,
    model: ModelOption = None,
    weights: WeightsOption = None,
    threads: ThreadsOption = 1,
    device: DeviceOption = "cpu",
    prior: PriorOption = None,
    extractor: ExtractorOption = None,
    both: source.Both = None,
    thermal_side: source.ThermalSide = None,
    thermal_delay: source.Delay = 0.0,
    thermal_fps: source.Fps = None,
    visible_fps: source.Fps = None,
    align: source.Align = None,
    pixels: Annotated[
        Sensor | None,
        typer.Option(help="The camera that boxes are given and written in.", show_default="visible"),
    ] = None,
) -> None:
    """Follow objects through footage.

    \b
    pitviper track --thermal ir.mp4 --box 200,100,20,45
    pitviper track --thermal ir/ --visible rgb/ --box 200,100,20,45 --video out.mp4
    pitviper track --thermal flight.seq --boxes boxes.csv --format cvat
    pitviper track --thermal y16:0 --box 300,240,40,40 --out -
    """
    footage = Footage.open(thermal, visible, both, thermal_side, thermal_delay, thermal_fps, visible_fps)
    if not box and not boxes:
        raise InputError(
            "give the object's place with --box x,y,w,h, or draw it: run `pitviper view` on this footage"
        )
    streaming = str(out) == "-"
    if streaming and format not in (None, "json"):
        raise InputError("--out - streams JSON lines; give a file for other formats")
    out = out or Path(f"tracks{FORMATS[format or 'csv'].suffix}")
    job = Job(
        [FirstBox(parse_box(text)) for text in box or []] + (read_first_boxes(boxes) if boxes else []),
        None if streaming else out,
        format or format_of(out),
        video,
        start,
        stop,
        align,
        pixels,
        tuple(Path(each) for each in (boxes, align, prior) if each and Path(each).is_file()),
    )
    chosen = find_model(model, weights, prior, extractor)
    new_tracker, began = (
        partial(MultiTracker, chosen, weights=weights, threads=threads, device=device),
        time.perf_counter(),
    )
    with progress_bar("Tracking", shown=not streaming) as progress:
        tally = track_footage(footage, job, new_tracker, progress)
    shares = ", ".join(f"{tally.states[state] / tally.states.total():.0%} {state}" for state in State)
    rate = tally.frames / (time.perf_counter() - began)
    typer.echo(f"{tally.frames} frames at {rate:.0f} a second: {shares}.", err=True)
    if written := [str(path) for path in (job.out, video) if path]:
        typer.echo(f"Wrote {' and '.join(written)}.", err=True)


def parse_box(text: str) -> Box:
    try:
        return Box(*map(float, re.split(r"\s*[,;\s]\s*", text.strip(" ()[]"))))
    except (TypeError, ValueError):
        raise InputError(f"--box must be four numbers x,y,w,h, not {text!r}") from None


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("pitviper-demo"),
    model: ModelOption = None,
) -> None:
    """Generate a visible and thermal scene, and track a walker through it."""
    from pitviper.demo import write_scene

    scene, tracks = out / "demo-scene", out / "tracks.csv"
    MultiTracker(model)  # a wrong name should fail before the wait
    typer.echo(f"Generating a synthetic scene in {scene}.", err=True)
    truth = write_scene(scene)
    box = ",".join(f"{value:.0f}" for value in truth[0])
    thermal, visible = str(scene / "infrared.mp4"), str(scene / "visible.mp4")
    streams = shlex.join(["--thermal", thermal, "--visible", visible])
    typer.echo(f"Running: pitviper track {streams} --box {box}", err=True)
    track([box], None, thermal, visible, tracks, video=out / "tracked.mp4", model=model)
    found = np.loadtxt(tracks, delimiter=",", skiprows=1, usecols=range(2, 6))
    typer.echo(f"Mean overlap with the synthetic truth: {overlap(found, truth).mean():.2f}.", err=True)
    typer.echo(f"To draw a box of your own: pitviper view {streams}", err=True)
