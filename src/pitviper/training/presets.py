"""Named recipes."""

from pitviper.training.settings import Recipe

PRESETS = {"transformer": Recipe()}
