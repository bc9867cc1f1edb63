"""What the commands share: options, the progress bar and tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from pitviper.models import MODELS
from pitviper.progress import Progress

ModelOption = Annotated[str, typer.Option(help=f"The tracker: {', '.join(MODELS)}.")]
WeightsOption = Annotated[
    Path | None,
    typer.Option(help="A folder that `pitviper train` wrote.", show_default="the shipped weights"),
]


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Drawn on standard error, and only in a terminal."""
    console = Console(stderr=True)
    columns = (
        bars.TextColumn(title),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, total: int | None, note: str = "") -> None:
            bar.update(task, completed=done, total=total, description=note)

        yield show


def print_table(title: str, headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    table = Table(*headings, box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    print(title)
    Console(markup=False, emoji=False, highlight=False).print(table)
