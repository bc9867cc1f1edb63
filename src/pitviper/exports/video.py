"""Writing H.264 video."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av

from pitviper.errors import InputError
from pitviper.exports.drawing import SideBySide
from pitviper.filter.result import Result
from pitviper.media.alignment import Alignment
from pitviper.media.frames import Frames, Image, to_rgb

SUFFIXES = (".mp4", ".mkv", ".mov", ".avi")


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a video's name must end in {', '.join(SUFFIXES)}")


@contextmanager
def video_file(path: Path, fps: float) -> Iterator[Callable[[Image], None]]:
    """A call that appends an 8-bit picture with even sides. The file is playable however the block ends."""
    with av.open(path.absolute(), "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"preset": "superfast", "crf": "21"})
        codec = stream.codec_context
        codec.pix_fmt, codec.thread_count = "yuv420p", 1

        def append(picture: Image) -> None:
            if not codec.is_open:
                codec.height, codec.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(to_rgb(picture), format="rgb24")))

        try:
            yield append
        finally:
            container.mux(stream.encode())


@contextmanager
def video_writer(
    path: Path, fps: float, first: Frames, alignment: Alignment | None
) -> Iterator[Callable[[Frames, Mapping[int, Result]], None]]:
    """The streams side by side, with boxes."""
    compose = SideBySide(first, alignment)
    with video_file(path, fps) as append:
        yield lambda frames, results: append(compose(frames, results))
