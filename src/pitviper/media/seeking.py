"""Every frame of a short clip, at once and many times over."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from pitviper.media.frames import Image
from pitviper.media.source import Stack


def frame_loaders(frames: Iterable[Image]) -> list[Callable[[], Image]]:
    """A call that gives each frame. Seeking in video is slow, so it is decoded to a scratch file."""
    if isinstance(frames, Stack):
        return [shot.load for shot in frames.shots()]
    with tempfile.TemporaryFile() as scratch:
        places = []
        for frame in frames:
            places.append((frame.shape, frame.dtype, scratch.tell()))
            scratch.write(np.ascontiguousarray(frame).data)
        scratch.flush()
        stored = np.memmap(scratch, np.uint8, "r")
    return [partial(np.asarray, np.ndarray(shape, dtype, stored, offset)) for shape, dtype, offset in places]
