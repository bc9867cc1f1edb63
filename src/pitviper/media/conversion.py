"""Turning decoded frames into arrays."""

import threading
from fractions import Fraction

import av
import numpy as np
from av.filter import Graph

from pitviper.media.frames import Image

UNSPECIFIED = 2  # in ITU-T H.273


class Converter:
    """Gives one stream's frames upright, in grey or RGB, at their own depth.

    A filter graph reuses its buffers. At 4K, fresh memory would cost twice as much as the conversion itself.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._made_for: tuple[object, ...] = ()

    def __call__(self, frame: av.VideoFrame) -> Image:
        # Levels are taken as they are, and FFmpeg would refuse the reserved codes that some cameras write.
        frame.color_trc = frame.color_primaries = UNSPECIFIED
        kind = frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range
        with self._lock:
            if self._made_for != kind:
                self._graph, self._made_for = _graph(frame), kind
            self._graph.vpush(frame)
            pixels = self._graph.vpull().to_ndarray()
        return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _graph(frame: av.VideoFrame) -> Graph:
    name, deep = frame.format.name, frame.format.components[0].bits > 8
    if name.startswith("gray"):
        form = "grayf32le" if "f32" in name else "gray16le" if deep else "gray"
    else:
        form = "rgb48le" if deep else "rgb24"
    graph = Graph()
    graph.threads = 1
    graph.link_nodes(
        graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)),
        graph.add("scale", "flags=bilinear"),
        graph.add("format", form),
        graph.add("buffersink"),
    ).configure()
    return graph
