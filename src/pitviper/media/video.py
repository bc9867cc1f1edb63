"""Video files."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from pitviper.errors import InputError
from pitviper.media.conversion import Converter
from pitviper.media.frames import MAX_PIXELS, Image, check_size
from pitviper.media.source import DEFAULT_FPS, Shot, Source

# The decoder itself refuses a frame that is too large, with room for the padding that it adds.
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS + 2**21)}
SLOW_PIXELS, DECODER_THREADS = 10**6, 3  # a larger frame takes longer to decode than to track
KEPT_PIXELS = 2**27  # of decoded frames, for stepping backward


def open_container(address: str, options: dict[str, str], timeout_s: float | None = None) -> InputContainer:
    container = av.open(address, options=DECODER_OPTIONS | options, timeout=timeout_s)
    for stream in container.streams.video:
        if stream.codec_context:
            stream.codec_context.thread_count, stream.codec_context.options = 1, dict(DECODER_OPTIONS)
    return container


class VideoFile(Source):
    timed = True

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path]
        try:
            with self._open(probes=False) as container:  # its size and rate need no decoding
                streams = container.streams.video
                # FFmpeg would play a text file as a video of its letters.
                if not streams or container.format.name == "tty" or not streams[0].codec_context:
                    raise InputError(f"{path}: holds no video")
                stream, codec = streams[0], streams[0].codec_context
                check_size(path, codec.width, codec.height)
                # In other containers, FFmpeg learns the order of frames by decoding some as it opens them.
                self._described = "mp4" in container.format.name
                self.runs_ahead = codec.width * codec.height > SLOW_PIXELS
                self.fps, self.length = float(stream.average_rate or DEFAULT_FPS), stream.frames or None
        except av.FFmpegError as error:
            raise InputError(
                f"{path}: cannot be decoded as a video ({error.strerror}); if it is a camera maker's own "
                "format, export it as 16-bit TIFF or MP4 from their software"
            ) from None

    def _open(self, probes: bool) -> InputContainer:
        options = {"protocol_whitelist": "file", "skip_frame": "default" if probes else "all"}
        return open_container(str(self.path.absolute()), options)

    def open(self) -> InputContainer:
        container = self._open(probes=not self._described)
        if self.runs_ahead:
            codec = container.streams.video[0].codec_context
            codec.thread_type, codec.thread_count = "AUTO", DECODER_THREADS
        return container

    def shots(self) -> Iterator[Shot]:
        count, first_s, reached_s, convert = 0, None, 0.0, Converter()
        try:
            with self.open() as container:
                stream = container.streams.video[0]
                stated_s = _stated_seconds(container)
                for frame in container.decode(stream):
                    time_s = count / self.fps if frame.time is None else frame.time
                    first_s = time_s if first_s is None else first_s
                    reached_s = max(reached_s, time_s - first_s)
                    yield Shot(reached_s, partial(self._pixels, convert, frame, count))
                    count += 1
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: frame {count} cannot be decoded ({error.strerror})") from None
        if not count:
            raise InputError(f"{self.path}: holds no frames")
        # An edited file may hide some of its frames, so the count alone does not show a cut.
        if (
            count < (self.length or np.inf)
            and first_s is not None
            and first_s + reached_s < stated_s - 2.5 / self.fps
        ):
            raise InputError(
                f"{self.path}: is cut short, at frame {count} of {self.length or round(stated_s * self.fps)}"
            )

    def _pixels(self, convert: Converter, frame: av.VideoFrame, number: int) -> Image:
        if frame.is_corrupt:
            raise InputError(f"{self.path}: frame {number} is damaged; --start can go on from a later one")
        return convert(frame)

    def index(self) -> list[Shot]:
        seeker = _Seeker(self)
        return [Shot(time_s, partial(seeker.read, number)) for number, time_s in enumerate(seeker.times_s)]


def _stated_seconds(container: InputContainer) -> float:
    """Matroska states only the whole file's duration, which is the video's if there is nothing else."""
    stream = container.streams.video[0]
    if stream.frames:
        return float((stream.duration or 0) * (stream.time_base or 0))
    alone = "matroska" in container.format.name and len(container.streams) == 1
    return (container.duration or 0) / av.time_base if alone else 0.0


class _Seeker:
    """Reads any frame by decoding on from the key frame before it."""

    def __init__(self, video: VideoFile) -> None:
        self._video, self._lock, self._convert = video, threading.Lock(), Converter()
        self._container = video.open()
        self._stream = self._container.streams.video[0]
        packets = []
        with suppress(av.FFmpegError):  # a damaged tail leaves the frames before it
            for packet in self._container.demux(self._stream):
                if packet.size and not packet.is_discard:
                    packets.append((packet.pts, packet.is_keyframe))
        # Without true stamps, as in a raw stream or an AVI, frames can only be counted from the start.
        self._stamped = self._container.format.name != "avi" and all(pts is not None for pts, _ in packets)
        order = (
            sorted((pts or 0, key) for pts, key in packets)
            if self._stamped
            else list(enumerate(k for _, k in packets))
        )
        self._stamps = [stamp for stamp, _ in order]
        self._keys = [0] + [number for number, (_, key) in enumerate(order) if key and self._stamped]
        unit_s = float(self._stream.time_base or 0) if self._stamped else 1 / video.fps
        self.times_s = [(stamp - self._stamps[0]) * unit_s for stamp in self._stamps]
        self._kept: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._next, self._decoded = len(order), self._decode_from(0)

    def read(self, number: int) -> Image:
        with self._lock:
            nearest = bisect_right(self._keys, number) - 1
            if number not in self._kept and self._keys[nearest] <= self._next <= number:
                self._decode_to(number)
            # Some containers seek by decoding time, and land after the key frame that was asked for.
            for key in self._keys[max(nearest - 2, 0) : nearest + 1][::-1]:
                if number not in self._kept:
                    self._decoded = self._decode_from(key)
                    self._decode_to(number)
            if number not in self._kept:
                raise InputError(f"{self._video.path}: frame {number} cannot be decoded")
            return self._convert(self._kept[number])

    def _decode_to(self, number: int) -> None:
        self._next = len(self._stamps)  # until it has gone well
        with suppress(av.FFmpegError):
            for reached, frame in self._decoded:
                self._kept[reached] = frame
                self._kept.move_to_end(reached)
                if len(self._kept) > max(2, KEPT_PIXELS // (frame.width * frame.height)):
                    self._kept.popitem(last=False)
                if reached >= number:
                    self._next = reached + 1
                    break

    def _decode_from(self, key: int) -> Iterator[tuple[int, av.VideoFrame]]:
        if key:
            self._container.seek(self._stamps[key], stream=self._stream)
        else:
            self._container.close()
            self._container = self._video.open()
            self._stream = self._container.streams.video[0]
        for count, frame in enumerate(self._container.decode(self._stream)):
            yield bisect_right(self._stamps, frame.pts or 0) - 1 if self._stamped else count, frame
