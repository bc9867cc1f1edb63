"""The error that bad input raises."""


class InputError(ValueError):
    """A file, box or setting that cannot be used. The message is one line, written for the user."""
