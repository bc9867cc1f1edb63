"""What the frame loop asks of an observation model."""

from collections.abc import Callable
from typing import Literal, Protocol

from pitviper.box import Box
from pitviper.filter.result import Candidates, Result
from pitviper.media.view import View

Reach = Literal["spot", "near", "wide"]
"""How far to look: at a suggested place, around a target that moves as expected, or one that does not."""


class Observer(Protocol):
    def start(self, view: View, box: Box) -> object:
        """Learn the target."""

    def observe(self, view: View, around: Box, reach: Reach) -> Callable[[], Candidates]:
        """Score the places near `around`, which has the target's expected size.

        The answer is put off until it is called for, so that many targets can share one run of a network.
        """

    def learn(self, view: View, result: Result) -> None:
        """Take in the filter's verdict on the place that was observed last."""
