"""Options that several commands share."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from pitviper.exports.formats import FORMATS
from pitviper.media.frames import SENSORS
from pitviper.media.halves import Side
from pitviper.models import MODELS, find_model
from pitviper.tracker import MultiTracker

if TYPE_CHECKING:
    from pitviper.media.pairing import Footage

OpenFootage = Callable[[], "Footage"]
Command = Callable[..., None]
PATH, FROM_0, FROM_1 = click.Path(path_type=Path), click.IntRange(0), click.IntRange(1)
SENSOR, FORMAT = click.Choice(SENSORS), click.Choice(list(FORMATS))
option = partial(click.option, show_default=True)

model = option("--model", help=f"{', '.join(MODELS)}.", show_default="hybrid, or what --weights are for")
weights = option("--weights", type=PATH, help="A folder that `pitviper train` wrote.", show_default="shipped")
threads = option("--threads", default=1, help="Cores for the network.")
device = option("--device", default="cpu", help="cpu, cuda or cuda:N.")
prior = option("--prior", help="laplace, gaussian, flat, or a file from `pitviper fit-motion`.")
extractor = option("--extractor", help="For dbf: descriptors, alexnet or a timm model.")
sensor = option("--sensor", type=SENSOR, help="Use one stream of a pair, and its truth, alone.")
workers = option("--workers", type=FROM_1, help="Processes.", show_default="one a core")
ray = option("--ray", metavar="ADDRESS", help="Run on this Ray cluster; auto finds the one on this machine.")
align = option(
    "--align",
    metavar="auto|none|FILE",
    help="How a pair lines up: estimate it, take the views to be the same, or read it from a file.",
    show_default="auto, if they differ in size or view",
)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for each in reversed(options):
            command = each(command)
        return command

    return add


def footage(command: Command) -> Command:
    """The options that name streams. The command gets `open_footage`."""

    @together(
        option(
            "--thermal",
            metavar="SRC",
            help="A file, a folder of frames, a quoted glob pattern, camera:N, y16:N or an rtsp:// address.",
        ),
        option("--visible", metavar="SRC", help="The same, for visible light."),
        option("--both", metavar="SRC", help="One stream with both cameras side by side."),
        option(
            "--thermal-side",
            type=click.Choice(get_args(Side)),
            help="Of --both.",
            show_default="the grey one",
        ),
        option(
            "--thermal-delay", "thermal_delay_s", default=0.0, help="Seconds by which thermal began later."
        ),
        option("--thermal-fps", type=float, show_default="as recorded"),
        option("--visible-fps", type=float, show_default="as recorded"),
    )
    @wraps(command)
    def named(**given: Any) -> None:
        names = "thermal", "visible", "both", "thermal_side", "thermal_delay_s", "thermal_fps", "visible_fps"
        command(open_footage=partial(_open_footage, *map(given.pop, names)), **given)

    return named


def _open_footage(*settings: Any) -> "Footage":
    from pitviper.media.pairing import Footage  # PyAV is imported only now, while the network loads

    return Footage.open(*settings)


def tracker(command: Command) -> Command:
    """The options that choose a tracker. The command gets `get_tracker`, which waits for it to load."""

    @together(model, weights, threads, device, prior, extractor)
    @wraps(command)
    def chosen(**given: Any) -> None:
        found = find_model(given.pop("model"), given["weights"], given.pop("prior"), given.pop("extractor"))
        settings = {name: given.pop(name) for name in ("weights", "threads", "device")}
        with ThreadPoolExecutor(1) as pool:
            command(get_tracker=pool.submit(MultiTracker, found, **settings).result, **given)

    return chosen
