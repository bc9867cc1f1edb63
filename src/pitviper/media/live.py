"""Cameras and network streams. Frames that the reader is too slow for are dropped, to stay current."""

import logging
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

import av
import cv2
import numpy as np

from pitviper.errors import InputError
from pitviper.media.conversion import Converter
from pitviper.media.frames import Image
from pitviper.media.source import Shot, Source
from pitviper.media.video import open_container

SILENCE_S = 5.0  # after which a connection counts as broken
RETRY_EVERY_S, GIVE_UP_AFTER_S = 0.5, 60.0
_CAMERA = re.compile(r"(?:camera|(y16)):(\S+)|(/dev/video\d+)")
_STREAM = re.compile(r"(rtsps?|rtmps?|https?|udp|tcp|srt)://\S+", re.IGNORECASE)
Loaders = Generator[Callable[[], Image]]
log = logging.getLogger(__name__)


def open_live(address: str) -> "Live | None":
    """`camera:0`, `y16:0` for a raw 16-bit camera, `/dev/video0` or a URL. None for anything else."""
    if camera := _CAMERA.fullmatch(address):
        device = camera[2] or camera[3]
        return Live(address, partial(_camera, int(device) if device.isdigit() else device, bool(camera[1])))
    if _STREAM.fullmatch(address):
        # A password or token must not end up in messages or saved work.
        return Live(re.sub(r"(?<=://).*@|\?.*", "", address), partial(_stream, address))
    return None


class Live(Source):
    live = timed = runs_ahead = True

    def __init__(self, name: str, connect: Callable[[], Loaders]) -> None:
        self.name, self._connect = name, connect

    def shots(self) -> Iterator[Shot]:
        with closing(self.feed()) as feed:
            while True:
                if shot := feed.take(wait_s=RETRY_EVERY_S):
                    yield shot

    def feed(self) -> "Feed":
        return Feed(self.name, self._connect)


class Feed:
    """A thread that holds the newest frame, and connects again when the source breaks off."""

    def __init__(self, name: str, connect: Callable[[], Loaders]) -> None:
        self._newest: Shot | None = None
        self._failure: InputError | None = None
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._read, args=(name, connect), daemon=True)
        self._thread.start()

    def take(self, wait_s: float) -> Shot | None:
        """The newest frame, if it has not been taken yet."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._failure, wait_s)
            shot, self._newest = self._newest, None
        if not shot and self._failure:
            raise self._failure
        return shot

    def close(self) -> None:
        self._closed.set()
        self._thread.join(SILENCE_S)

    def _read(self, name: str, connect: Callable[[], Loaders]) -> None:
        heard_at, warned_at = None, None
        while not self._closed.is_set():
            reason = "it ended"
            try:
                with closing(connect()) as loaders:
                    for load in loaders:
                        if self._closed.is_set():
                            return
                        with self._changed:
                            self._newest = Shot(heard_at := time.monotonic(), load)
                            self._changed.notify()
            except (av.FFmpegError, OSError, cv2.error) as error:
                reason = getattr(error, "strerror", None) or "it gives no frames"
            if heard_at is None or time.monotonic() - heard_at > GIVE_UP_AFTER_S:
                what = "cannot be opened" if heard_at is None else f"has been gone for {GIVE_UP_AFTER_S:g} s"
                with self._changed:
                    self._failure = InputError(f"{name}: {what} ({reason})")
                    self._changed.notify()
                return
            if warned_at != heard_at:
                log.warning("%s: broke off (%s); connecting again", name, reason)
                warned_at = heard_at
            self._closed.wait(RETRY_EVERY_S)


def _stream(address: str) -> Loaders:
    options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
    with open_container(address, options, SILENCE_S) as container:
        if not container.streams.video:
            raise OSError(0, "it holds no video")
        convert = Converter()
        for frame in container.decode(video=0):
            if not frame.is_corrupt:
                yield partial(convert, frame)


def _camera(device: int | str, raw: bool) -> Loaders:
    capture = cv2.VideoCapture(device)
    try:
        if raw:
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"Y16 "))
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        while (frame := capture.read()[1]) is not None:
            if raw and frame.dtype != np.uint16:
                raise OSError(0, "it does not give Y16 frames")
            yield (
                partial(np.asarray, frame)
                if frame.ndim == 2
                else partial(cv2.cvtColor, frame, cv2.COLOR_BGR2RGB)
            )
        raise OSError(0, "no such camera, or it is in use")
    finally:
        capture.release()
