"""The options that name footage, and `pitviper align`."""

from pathlib import Path
from typing import Annotated

import cv2
import typer

from pitviper.aligning import find_alignment, paired_frames
from pitviper.errors import InputError
from pitviper.media.frames import SENSORS
from pitviper.media.pairing import Footage, Side
from pitviper.media.registration import overlay
from pitviper.storage import check_outputs

_SOURCE = "video or camera file, folder of frames, quoted glob pattern, camera:N, y16:N or rtsp:// address."
Thermal = Annotated[str | None, typer.Option(metavar="SRC", help=f"A thermal {_SOURCE}")]
Visible = Annotated[str | None, typer.Option(metavar="SRC", help="The same, for visible light.")]
Both = Annotated[str | None, typer.Option(metavar="SRC", help="One stream with both cameras side by side.")]
ThermalSide = Annotated[
    Side | None, typer.Option(help="Which half of --both is thermal.", show_default="the grey one")
]
Delay = Annotated[
    float, typer.Option(help="Seconds by which the thermal recording began later; may be negative.")
]
Fps = Annotated[float | None, typer.Option(help="The stream's frame rate.", show_default="as recorded")]
Align = Annotated[
    str | None,
    typer.Option(
        metavar="auto|none|FILE",
        help="How a pair lines up: estimate it, take the views to be the same, or read it from a file.",
        show_default="auto, if they differ in size or view",
    ),
]


def align(
    thermal: Thermal = None,
    visible: Visible = None,
    both: Both = None,
    thermal_side: ThermalSide = None,
    thermal_delay: Delay = 0.0,
    thermal_fps: Fps = None,
    visible_fps: Fps = None,
    points: Annotated[
        Path | None,
        typer.Option(help="Rows of visible_x,visible_y,thermal_x,thermal_y.", show_default="estimate"),
    ] = None,
    start: Annotated[int, typer.Option(min=0, help="The frame to look from.")] = 0,
    out: Annotated[Path, typer.Option(help="Where it goes. A PNG to check it by goes beside it.")] = Path(
        "alignment.json"
    ),
) -> None:
    """Line up two cameras once, for use with --align.

    \b
    pitviper align --thermal ir.mp4 --visible rgb.mp4 --out rig.json
    pitviper align --thermal ir.mp4 --visible rgb.mp4 --points points.csv --out rig.json
    """
    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: an alignment's name must end in .json")
    footage = Footage.open(thermal, visible, both, thermal_side, thermal_delay, thermal_fps, visible_fps)
    if footage.sensors != SENSORS or not (alignment := find_alignment(footage, points or "auto", start)):
        raise InputError("give both a thermal and a visible stream")
    picture = out.with_suffix(".png")
    check_outputs([out, picture], [*footage.files, *filter(None, [points])])
    alignment.save(out)
    drawn = overlay(paired_frames(footage, 1, start)[0], alignment)
    picture.write_bytes(cv2.imencode(".png", cv2.cvtColor(drawn, cv2.COLOR_RGB2BGR))[1].tobytes())
    typer.echo(
        f"Wrote {out}. In {picture}, the orange thermal edges should lie on the visible ones.", err=True
    )
