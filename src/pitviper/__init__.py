"""Follow an object through thermal video, visible video or both."""

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.filter.result import Result, State
from pitviper.media.alignment import Alignment
from pitviper.tracker import MultiTracker, Tracker

__all__ = ["Alignment", "Box", "InputError", "MultiTracker", "Result", "State", "Tracker"]
