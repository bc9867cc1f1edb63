"""Letting decoding and encoding run beside tracking."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")
DEPTH = 4  # frames in flight


@contextmanager
def read_ahead(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """The same items and errors in the same order, made by another thread."""
    pool = ThreadPoolExecutor(1)
    coming = deque(pool.submit(next, items, None) for _ in range(DEPTH))

    def ready() -> Iterator[T]:
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item

    try:
        yield ready()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def write_behind(write: Callable[P, None]) -> Iterator[Callable[P, None]]:
    """The same calls in the same order, made by another thread. An error comes out of a later call."""
    waiting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as pool:

        def later(*arguments: P.args, **named: P.kwargs) -> None:
            waiting.append(pool.submit(write, *arguments, **named))
            if len(waiting) > DEPTH:
                waiting.popleft().result()

        yield later
    for each in waiting:
        each.result()
