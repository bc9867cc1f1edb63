"""Estimating the alignment of two cameras from their pictures.

Heat and light agree on little but where edges are and which way they run, so that is what is matched.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.box import Box, Floats
from pitviper.errors import InputError
from pitviper.media.alignment import Alignment
from pitviper.media.frames import Frames, Image, size_of, to_grey
from pitviper.media.palettes import heat_picture
from pitviper.media.tone import to_8_bit

COARSE_PX, FINE_PX = 96, 320  # the width at which the narrower view is matched
ZOOMS = 1.05 ** np.arange(-24, 11)  # the thermal view's width over the visible one's: 0.31 to 1.6
MAX_SHIFT = 0.25  # of the narrower view, past the wider one's edge
TILES, TILE_PX, TILE_REACH_PX, AGREEING_PX = 7, 56, 12, 2.0
MIN_AGREEING = 0.3  # the share of tiles that must fit one mapping


class _Pair(NamedTuple):
    visible: Image
    thermal: Image


def estimate(moments: Sequence[Frames]) -> Alignment:
    """From some moments that both cameras saw. It is an error if they do not support one alignment."""
    pairs = [_pair(frames) for frames in moments]
    matrix, agreeing = _coarse(pairs)[0], 0.0
    for _ in range(3):
        matrix, agreeing = _refined(pairs, matrix)
    if agreeing < MIN_AGREEING:
        raise InputError(
            f"the two streams cannot be aligned: only {agreeing:.0%} of the picture matches, as when one "
            "is dark or bare; give --align a file of point pairs, or --align none if they already are aligned"
        )
    return Alignment(_in_frame_pixels(matrix, pairs[0], moments[0]), *map(size_of, moments[0].values()))


def looks_misaligned(frames: Frames) -> bool:
    """A quick look at one moment: does some other mapping fit far better than the same field of view?"""
    pair = _pair(frames, 2 * COARSE_PX)
    same = [_edges(_resized(image, COARSE_PX, pair.thermal)) for image in pair]
    fit = float(np.vdot(*same) / (np.linalg.norm(same[0]) * np.linalg.norm(same[1]) + 1e-6))
    return fit < 0.3 and _coarse([pair])[1] > max(2 * fit, 0.15)


def overlay(frames: Frames, alignment: Alignment | None) -> Image:
    """The visible picture in grey with the thermal one's edges in orange, to check an alignment by."""
    size, visible = size_of(frames["visible"]), to_grey(to_8_bit(frames["visible"]))
    heat = heat_picture(frames["thermal"])
    matrix = alignment.homography if alignment else _scaling(visible, heat)
    smooth = cv2.GaussianBlur(cv2.normalize(heat, heat.copy(), 0, 255, cv2.NORM_MINMAX), (0, 0), 1)
    warped = _warped(smooth, matrix, size, cv2.BORDER_REPLICATE)
    covered = _warped(np.ones_like(heat), matrix, size, cv2.BORDER_CONSTANT) > 0
    strong = np.percentile(np.abs(cv2.Sobel(warped, cv2.CV_32F, 1, 0))[covered], 96) if covered.any() else 255
    picture = np.dstack([np.where(covered, visible - visible // 3, visible // 3)] * 3)
    picture[(cv2.Canny(warped, strong / 2, strong) > 0) & covered] = 255, 140, 0
    return picture


def _pair(frames: Frames, widest_px: int = 3 * FINE_PX) -> _Pair:
    images = to_grey(to_8_bit(frames["visible"])), heat_picture(frames["thermal"])
    return _Pair(*(_resized(image, min(widest_px, image.shape[1])) for image in images))


def _resized(image: Image, width: float, shaped_like: Image | None = None) -> Image:
    rows, columns = (image if shaped_like is None else shaped_like).shape
    size = max(8, round(width)), max(8, round(width * rows / columns))
    return cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    )


def _scaling(source: Image, target: Image) -> Floats:
    return np.diag([*np.divide(size_of(target), size_of(source)), 1])


def _in_frame_pixels(matrix: Floats, pair: _Pair, frames: Frames) -> Floats:
    return _scaling(pair.thermal, frames["thermal"]) @ matrix @ _scaling(frames["visible"], pair.visible)


def _shift(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _warped(image: Image, lookup: Floats, size: tuple[int, int], border: int) -> Image:
    """`lookup` takes the result's places to the image's. OpenCV counts from pixel centres, not corners."""
    matrix = _shift(-0.5, -0.5) @ lookup @ _shift(0.5, 0.5)
    return cv2.warpPerspective(
        image, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def _edges(image: Image) -> Image:
    """(h, w, 2) gradients at twice their angle, so that which side is brighter does not matter."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.8)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    power = dx * dx + dy * dy
    # Every clear edge counts alike, and noise for little.
    weight = 1 / (power + 0.5 * power.mean() + 30)
    doubled = cv2.merge([(dx * dx - dy * dy) * weight, 2 * dx * dy * weight])
    # A whole region of parallel lines would match anywhere.
    return np.asarray(doubled - cv2.blur(doubled, (15, 15)), np.float32)


def _coarse(pairs: Sequence[_Pair]) -> tuple[Floats, float]:
    """The best zoom and shift from visible to thermal, and its correlation."""
    best, matrix = -np.inf, np.eye(3)

    @lru_cache(maxsize=4)  # the narrower view is as wide at every zoom
    def edges(sensor: int, width: int) -> list[Image]:
        return [_edges(_resized(pair[sensor], width)) for pair in pairs[::3]]

    for zoom in ZOOMS:
        width = COARSE_PX / min(zoom, 1)
        resized = list(map(_Pair, edges(0, round(width)), edges(1, round(width * zoom))))
        (vw, vh), (tw, th) = map(size_of, resized[0])
        pad_x, pad_y = (max(t - v, 0) + round(MAX_SHIFT * min(t, v)) for t, v in ((tw, vw), (th, vh)))
        fit = np.mean([_correlation(*each, pad_x, pad_y) for each in resized], 0)
        _, peak, _, (x, y) = cv2.minMaxLoc(fit)
        if peak > best:
            first, small = pairs[0], resized[0]
            to_thermal = _scaling(small.thermal, first.thermal) @ _shift(pad_x - x, pad_y - y)
            best, matrix = peak, to_thermal @ _scaling(first.visible, small.visible)
    return matrix, best


def _correlation(scene: Image, pattern: Image, pad_x: int, pad_y: int) -> Image:
    """At each place in the padded scene. Edges' two channels go through the FFT as one complex number."""
    (width, height), (inner_width, inner_height) = size_of(scene), size_of(pattern)
    # The FFT wraps round, so the padding on one side serves for both.
    shape = cv2.getOptimalDFTSize(height + pad_y), cv2.getOptimalDFTSize(width + pad_x), 2
    planes = np.zeros((2, *shape), np.float32)
    planes[0, pad_y : pad_y + height, pad_x : pad_x + width] = scene
    planes[1, :inner_height, :inner_width] = pattern
    sums = cv2.idft(
        cv2.mulSpectrums(cv2.dft(planes[0]), cv2.dft(planes[1]), 0, conjB=True), flags=cv2.DFT_SCALE
    )
    norm = (
        cv2.norm(scene)
        * cv2.norm(pattern)
        * min(scene.size, pattern.size)
        / (scene.size * pattern.size) ** 0.5
    )
    rows, columns = height + 2 * pad_y - inner_height + 1, width + 2 * pad_x - inner_width + 1
    return np.asarray(sums[:rows, :columns, 0] / (norm + 1e-6))


def _refined(pairs: Sequence[_Pair], matrix: Floats) -> tuple[Floats, float]:
    """Match tiles on their own, and fit the mapping that most of them agree on. Also returns that share."""
    visible, thermal = pairs[0]
    view = Alignment(matrix).to_visible(Box(0, 0, *size_of(thermal)))
    low, high = np.maximum(view[:2], 0), np.minimum(np.add(view[:2], view[2:]), size_of(visible))
    if (high - low).min() < 8:
        return matrix, 0.0
    pixel = (high - low).max() / FINE_PX
    width, height = np.maximum((high - low) / pixel, TILE_PX + 2 * TILE_REACH_PX).astype(int).tolist()
    to_visible = _shift(*low) @ np.diag([pixel, pixel, 1])
    edges = [
        [
            _edges(_warped(image, lookup, (width, height), cv2.BORDER_REPLICATE))
            for image, lookup in zip(pair, (to_visible, matrix @ to_visible), strict=True)
        ]
        for pair in pairs
    ]
    places, found, reach = [], [], TILE_REACH_PX
    for top in np.linspace(reach, height - TILE_PX - reach, TILES).astype(int):
        for left in np.linspace(reach, width - TILE_PX - reach, TILES).astype(int):
            tile = np.s_[top : top + TILE_PX, left : left + TILE_PX]
            around = np.s_[top - reach : top + TILE_PX + reach, left - reach : left + TILE_PX + reach]
            fit = np.sum(
                [cv2.matchTemplate(heat[around], light[tile], cv2.TM_CCORR) for light, heat in edges], 0
            )
            if (peak := _peak(fit)) is not None:
                places.append((left + TILE_PX / 2, top + TILE_PX / 2))
                found.append(places[-1] + peak - reach)
    if len(places) < 3:
        return matrix, 0.0
    affine, agree = cv2.estimateAffine2D(np.array(places), np.array(found), ransacReprojThreshold=AGREEING_PX)
    if affine is None or not 0.6 < np.linalg.det(affine[:, :2]) < 1.6:
        return matrix, 0.0
    corrected = matrix @ to_visible @ np.vstack([affine, [0, 0, 1]]) @ np.linalg.inv(to_visible)
    return corrected, float(agree.sum()) / TILES**2


def _peak(fit: Image) -> Floats | None:
    """To a fraction of a pixel. One on the border is no peak."""
    x, y = cv2.minMaxLoc(fit)[3]
    if not (0 < x < fit.shape[1] - 1 and 0 < y < fit.shape[0] - 1):
        return None
    lines = fit[y, x - 1 : x + 2], fit[y - 1 : y + 2, x]
    return np.asarray(np.add((x, y), [(c - a) / (2 * (2 * b - a - c) + 1e-9) for a, b, c in lines]))
