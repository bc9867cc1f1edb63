"""The progress bar, tables and remarks. Rich is imported late, as it is slow to load."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pitviper.progress import Progress, silent


def say(remark: str) -> None:
    """On standard error, which leaves standard output to results."""
    print(remark, file=sys.stderr)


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
