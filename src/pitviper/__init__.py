"""Follow an object through thermal video, visible video or both."""

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.filter.result import Result, State
from pitviper.tracker import Tracker

__all__ = ["Box", "InputError", "Result", "State", "Tracker"]
