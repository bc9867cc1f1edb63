"""`pitviper track`, `pitviper align` and `pitviper demo`."""

import re
import shlex
import time
from collections.abc import Callable
from pathlib import Path

import click
import cv2
import numpy as np

from pitviper.box import Box, overlap
from pitviper.cli import options
from pitviper.cli.console import progress_bar, say
from pitviper.cli.options import FORMAT, FROM_0, FROM_1, PATH, SENSOR, option
from pitviper.datasets.first_boxes import FirstBox, read_first_boxes
from pitviper.errors import InputError
from pitviper.exports.formats import FORMATS, FormatName, format_of
from pitviper.filter.result import State
from pitviper.media.frames import Sensor
from pitviper.models import DEFAULT_MODEL
from pitviper.storage import check_outputs
from pitviper.tracker import MultiTracker


@click.command()
@option("--box", multiple=True, metavar="X,Y,W,H", help="The object in the first frame. Repeat for more.")
@option("--boxes", type=PATH, help="A table of them: x,y,w,h, and if need be id, frame, last and label.")
@options.footage
@option("--out", type=PATH, help="Where the tracks go; - streams JSON lines.", show_default="tracks.csv")
@option("--format", type=FORMAT, show_default="by --out's ending")
@option("--video", type=PATH, help="Also write the streams side by side, with boxes.")
@option("--start", type=FROM_0, default=0, help="The first frame to track, which --box is in.")
@option("--stop", type=FROM_1, help="The frame to stop before.")
@options.align
@option(
    "--pixels", type=SENSOR, help="The camera that boxes are given and written in.", show_default="visible"
)
@options.tracker
def track(
    open_footage: options.OpenFootage,
    get_tracker: Callable[[], MultiTracker],
    box: tuple[str, ...],
    boxes: Path | None,
    out: Path | None,
    format: FormatName | None,
    video: Path | None,
    start: int,
    stop: int | None,
    align: str | None,
    pixels: Sensor | None,
) -> None:
    """Follow objects through footage.

    \b
    pitviper track --thermal ir.mp4 --box 200,100,20,45
    pitviper track --thermal ir/ --visible rgb/ --box 200,100,20,45 --video out.mp4
    pitviper track --thermal flight.seq --boxes boxes.csv --format cvat
    pitviper track --thermal y16:0 --box 300,240,40,40 --out -
    """
    from pitviper.pipeline import Job, track_footage

    footage = open_footage()
    if not box and not boxes:
        raise InputError(
            "give the object's place with --box x,y,w,h, or draw it: run `pitviper view` on this footage"
        )
    streaming = str(out) == "-"
    if streaming and format not in (None, "json"):
        raise InputError("--out - streams JSON lines; give a file for other formats")
    out = out or Path(f"tracks{FORMATS[format or 'csv'].suffix}")
    prior = click.get_current_context().params["prior"]
    job = Job(
        [FirstBox(parse_box(text)) for text in box] + (read_first_boxes(boxes) if boxes else []),
        None if streaming else out,
        format or format_of(out),
        video,
        start,
        stop,
        align,
        pixels,
        tuple(Path(each) for each in (boxes, align, prior) if each and Path(each).is_file()),
    )
    began = time.perf_counter()
    with progress_bar("Tracking", shown=not streaming) as progress:
        tally = track_footage(footage, job, get_tracker, progress)
    shares = ", ".join(f"{tally.states[state] / tally.states.total():.0%} {state}" for state in State)
    rate = tally.frames / (time.perf_counter() - began)
    say(f"{tally.frames} frames at {rate:.0f} a second: {shares}.")
    if written := [str(path) for path in (job.out, video) if path]:
        say(f"Wrote {' and '.join(written)}.")


def parse_box(text: str) -> Box:
    try:
        return Box(*map(float, re.split(r"\s*[,;\s]\s*", text.strip(" ()[]"))))
    except (TypeError, ValueError):
        raise InputError(f"--box must be four numbers x,y,w,h, not {text!r}") from None


@click.command()
@option("--out", type=PATH, default="pitviper-demo", help="The folder to write to.")
@option("--model", default=DEFAULT_MODEL)
def demo(out: Path, model: str) -> None:
    """Generate a visible and thermal scene, and track a walker through it."""
    from pitviper.demo import write_scene

    scene, tracks = out / "demo-scene", out / "tracks.csv"
    MultiTracker(model)  # a wrong name should fail before the wait
    say(f"Generating a synthetic scene in {scene}.")
    truth = write_scene(scene)
    box = ",".join(f"{value:.0f}" for value in truth[0])
    streams = ["--thermal", str(scene / "infrared.mp4"), "--visible", str(scene / "visible.mp4")]
    say(f"Running: pitviper track {shlex.join(streams)} --box {box}")
    track.main(
        [*streams, f"--box={box}", f"--out={tracks}", f"--video={out / 'tracked.mp4'}", f"--model={model}"],
        standalone_mode=False,
    )
    found = np.loadtxt(tracks, delimiter=",", skiprows=1, usecols=range(2, 6))
    say(f"Mean overlap with the synthetic truth: {overlap(found, truth).mean():.2f}.")
    say(f"To draw a box of your own: pitviper view {shlex.join(streams)}")


@click.command()
@options.footage
@option(
    "--points", type=PATH, help="Rows of visible_x,visible_y,thermal_x,thermal_y.", show_default="estimate"
)
@option("--start", type=FROM_0, default=0, help="The frame to look from.")
@option("--out", type=PATH, default="alignment.json", help="A PNG to check it by goes beside it.")
def align(open_footage: options.OpenFootage, points: Path | None, start: int, out: Path) -> None:
    """Line up two cameras once, for use with --align.

    \b
    pitviper align --thermal ir.mp4 --visible rgb.mp4 --out rig.json
    pitviper align --thermal ir.mp4 --visible rgb.mp4 --points points.csv --out rig.json
    """
    from pitviper.aligning import find_alignment, paired_frames
    from pitviper.media.registration import overlay

    footage = open_footage()
    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: an alignment's name must end in .json")
    alignment, picture = find_alignment(footage, points or "auto", start), out.with_suffix(".png")
    assert alignment  # with one stream, finding it fails
    check_outputs([out, picture], [*footage.files, *filter(None, [points])])
    alignment.save(out)
    drawn = overlay(paired_frames(footage, 1, start)[0], alignment)
    picture.write_bytes(cv2.imencode(".png", cv2.cvtColor(drawn, cv2.COLOR_RGB2BGR))[1].tobytes())
    say(f"Wrote {out}. In {picture}, the orange thermal edges should lie on the visible ones.")
