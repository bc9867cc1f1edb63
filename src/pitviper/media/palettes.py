"""Getting the order of heat back from a false-colour picture."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from pitviper.box import Floats
from pitviper.cores import one_blas_thread
from pitviper.media.frames import Image, to_grey
from pitviper.media.tone import to_8_bit

COLOURED_ABOVE = 12  # the spread of a pixel's channels, which compression alone does not reach
SAMPLES, CLUSTERS = 128, 56  # pixels along a side; colours that trace an unknown palette
MAX_KNOWN_ERROR = 12.0  # the distance from a palette within which four pixels in five lie
MAX_TRACED_ERROR = 0.035  # the same, over the palette's length: true colours do not lie along a line
STRANGE_ERROR = 110.0
RARE = 0.004  # the share of the pixels below which a colour may be a caption's
TABLE_BITS = 6
KNOWN = (
    *(cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_INFERNO, cv2.COLORMAP_MAGMA, cv2.COLORMAP_PLASMA),
    *(cv2.COLORMAP_HOT, cv2.COLORMAP_VIRIDIS, cv2.COLORMAP_RAINBOW),
)


@dataclass(frozen=True, eq=False)
class Palette:
    curve: Floats | None = None  # (256, 3) colours from cold to hot; None where brightness gives the heat

    @classmethod
    def of(cls, frame: Image) -> "Palette | None":
        """The palette that a frame is drawn in, or None if it is too plain to tell."""
        if frame.ndim == 2 or frame.dtype != np.uint8:
            return cls()
        sample = cv2.resize(frame, (SAMPLES, SAMPLES), interpolation=cv2.INTER_NEAREST)
        channels = sample.reshape(-1, 3).T.copy()  # NumPy is slow along a last axis of three
        if np.ptp(channels, axis=1).max() < COLOURED_ABOVE:
            return None
        if np.mean(np.ptp(channels, axis=0) > COLOURED_ABOVE) < 0.2:
            return cls()
        colours = channels.T.astype(np.float32)
        curve = min(map(_known_curve, KNOWN), key=lambda each: _error(colours, each))
        if _error(colours, curve) > MAX_KNOWN_ERROR:
            curve = _traced_curve(colours)
            rising = np.corrcoef(np.arange(256), to_grey(curve[None])[0])[0, 1] > 0.95
            length = np.linalg.norm(np.diff(curve, axis=0), axis=1).sum()
            # Brightness survives compression better than colour does.
            if rising or _error(colours, curve) > MAX_TRACED_ERROR * length:
                return cls()
        return cls(curve)

    def heat(self, image: Image) -> Image:
        if self.curve is None or image.ndim == 2 or image.dtype != np.uint8:
            return to_grey(image)
        red, green, blue = np.moveaxis(image >> (8 - TABLE_BITS), -1, 0)
        return np.asarray(_heat_table(self.curve.tobytes())[red, green, blue])


@lru_cache(maxsize=8)
def _heat_table(curve: bytes) -> Image:
    levels = (np.arange(2**TABLE_BITS, dtype=np.float32) + 0.5) * 2 ** (8 - TABLE_BITS)
    every_colour = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), -1).reshape(-1, 3)
    colours = np.frombuffer(curve, np.float32).reshape(-1, 3)
    heats = _nearest(every_colour, colours)
    # A colour that the traced frame did not show is most likely of something small and hot.
    heats[np.linalg.norm(every_colour - colours[heats], axis=1) > STRANGE_ERROR] = 255
    return heats.astype(np.uint8).reshape((2**TABLE_BITS,) * 3)


def heat_picture(frame: Image) -> Image:
    """One thermal frame on its own, in 8-bit grey."""
    return (Palette.of(frame) or Palette()).heat(to_8_bit(frame))


def _known_curve(colour_map: int) -> Floats:
    """(256, 3) colours from cold to hot."""
    colours = cv2.applyColorMap(np.arange(256, dtype=np.uint8), colour_map).reshape(-1, 3)[:, ::-1]
    return _cold_first(colours.astype(np.float32))


def _cold_first(curve: Floats) -> Floats:
    """The hot end of every common palette is the redder and brighter."""
    warmth = curve @ np.array([1, 0.3, -0.3])
    return curve if warmth[128:].mean() >= warmth[:128].mean() else curve[::-1]


def _nearest(colours: Floats, curve: Floats) -> Image:
    with one_blas_thread():
        parts = np.array_split(colours, -(-len(colours) // 1024))
        return np.concatenate([(part @ curve.T - (curve**2).sum(1) / 2).argmax(1) for part in parts])


def _error(colours: Floats, curve: Floats) -> float:
    return float(np.percentile(np.linalg.norm(colours - curve[_nearest(colours, curve)], axis=1), 80))


def _traced_curve(colours: Floats) -> Floats:
    """A palette's colours lie along one line: the longest path through the tree that joins their clusters."""
    from scipy.sparse import csgraph

    # Each distinct colour counts once, and clusters start far apart: the few hot pixels matter most.
    bins, counts = np.unique(colours // 12, axis=0, return_counts=True)
    distinct = bins[counts >= min(4, counts.max())] * 12 + 6
    nodes, gaps = distinct[:1], np.full(len(distinct), np.inf)
    while len(nodes) < min(CLUSTERS, len(distinct)):
        gaps = np.minimum(gaps, np.linalg.norm(distinct - nodes[-1], axis=1))
        nodes = np.vstack([nodes, distinct[gaps.argmax()]])
    owners = _nearest(colours, nodes)
    used, counts = np.unique(owners, return_counts=True)
    nodes = np.array([colours[owners == i].mean(0) for i in used])
    # A step to a rare colour adds little to a path's worth, so the ends do not wander off into captions.
    worth = np.minimum(counts / len(colours) / RARE, 1)
    tree = csgraph.minimum_spanning_tree(np.linalg.norm(nodes[:, None] - nodes, axis=2) + 1e-3)
    lengths, before = csgraph.shortest_path(tree, directed=False, return_predecessors=True)
    worths = csgraph.shortest_path(tree.multiply(np.minimum.outer(worth, worth)).tocsr(), directed=False)
    start, end = np.unravel_index(worths.argmax(), worths.shape)
    path = [end]
    while path[0] != start:
        path.insert(0, before[start, path[0]])
    along = np.linspace(0, lengths[start, end], 256)
    curve = np.stack([np.interp(along, lengths[start, path], channel) for channel in nodes[path].T], 1)
    return _cold_first(curve.astype(np.float32))
