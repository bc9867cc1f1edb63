"""The features of DBF's boxes: pooled from one pass over a region, or from a crop of each."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from pitviper.box import Box, Floats
from pitviper.media.frames import Sensor, to_rgb
from pitviper.media.view import View
from pitviper.networks.settings import CROP_OVER_TARGET

if TYPE_CHECKING:
    from pitviper.networks.dbf import DbfNetwork

CROPS_AT_ONCE = 64

Look = Callable[[Floats], dict[Sensor, Floats]]
"""(K, 4) boxes near one place, to each sensor's (K, features)."""


class Features:
    REACH = 1.35  # in box sides: how far from its centre a look covers

    def __init__(self, network: "DbfNetwork", crops_each: bool) -> None:
        self._network, self._crops_each = network, crops_each

    def look(self, view: View, around: Box) -> Look:
        if self._crops_each:
            return lambda boxes: self._from_crops(view, boxes)
        extractor, factor = self._network.extractor, 2 * self.REACH + CROP_OVER_TARGET
        side_px = 16 * round(extractor.target_px * factor / 16)
        # A target is squared, as a candidate's own crop would be, unless the extractor learned true shapes.
        side = max(around.size, 0.6 * max(around[2:]))
        region = (
            Box.around(*around.centre, *[side * factor] * 2)
            if extractor.keeps_shape
            else around.grown(factor, factor)
        )
        crops = view.crops(region, side_px)
        maps = self._network.maps(np.array([to_rgb(image) for image in crops.values()]))
        zoom = side_px / np.tile(region[2:], 2)

        def pooled(boxes: Floats) -> dict[Sensor, Floats]:
            inside = (boxes - (region.x, region.y, 0, 0)) * zoom
            return {s: self._network.pool(maps[i : i + 1], inside) for i, s in enumerate(crops)}

        return pooled

    def _from_crops(self, view: View, boxes: Floats) -> dict[Sensor, Floats]:
        side_px = round(self._network.extractor.target_px * CROP_OVER_TARGET)
        middle = Box(0, 0, side_px, side_px).square(1 / CROP_OVER_TARGET)
        parts: dict[Sensor, list[Floats]] = {sensor: [] for sensor in view.frames}
        for some in np.array_split(boxes, -(-len(boxes) // CROPS_AT_ONCE)):
            crops = [view.crops(Box(*box).grown(CROP_OVER_TARGET, CROP_OVER_TARGET), side_px) for box in some]
            for sensor, features in parts.items():
                maps = self._network.maps(np.array([to_rgb(each[sensor]) for each in crops]))
                features.append(self._network.pool(maps, np.tile(middle, (len(some), 1))))
        return {sensor: np.concatenate(features) for sensor, features in parts.items()}
