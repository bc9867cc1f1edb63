"""How long jobs tell a caller how far they are."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, done: int, total: int | None, note: str = "") -> None: ...


def silent(done: int, total: int | None, note: str = "") -> None:
    """The `Progress` that shows nothing."""
