"""What the frame loop asks of an observation model."""

from typing import Protocol

from pitviper.box import Box
from pitviper.filter.result import Candidates, Result
from pitviper.media.view import View


class Observer(Protocol):
    def start(self, view: View, box: Box) -> object:
        """Forget any earlier target and learn this one."""

    def observe(self, view: View, around: Box) -> Candidates:
        """Score the places near `around`, which has the target's expected size."""

    def learn(self, view: View, result: Result) -> None:
        """Take in the filter's verdict on the view that was just observed."""
