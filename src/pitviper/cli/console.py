"""What the commands share: options, the progress bar and tables."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from pitviper.models import MODELS
from pitviper.progress import Progress, silent

ModelOption = Annotated[
    str | None,
    typer.Option(help=f"The tracker: {', '.join(MODELS)}.", show_default="hybrid, or what --weights are for"),
]
WeightsOption = Annotated[
    Path | None,
    typer.Option(help="A folder that `pitviper train` wrote.", show_default="the shipped weights"),
]

ThreadsOption = Annotated[int, typer.Option(help="Cores for the network.")]
DeviceOption = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]
PriorOption = Annotated[
    str | None,
    typer.Option(
        help="laplace, gaussian, flat, or a file from `pitviper fit-motion`.", show_default="the model's"
    ),
]
ExtractorOption = Annotated[
    str | None,
    typer.Option(help="For dbf: descriptors, alexnet or a timm model.", show_default="descriptors"),
]
SensorOption = Annotated[
    Literal["visible", "thermal"] | None, typer.Option(help="Use one stream of a pair, and its truth, alone.")
]
WorkersOption = Annotated[int | None, typer.Option(min=1, help="Processes.", show_default="one a core")]
RayOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Ray cluster; auto finds the one on this machine."),
]


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Progress]:
    """Drawn on standard error, and only in a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn(title),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, total: int | None, note: str = "") -> None:
            bar.update(task, completed=done, total=total, description=note)

        yield show


def print_table(title: str, headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    print(title)
    Console(markup=False, emoji=False, highlight=False).print(table)
