"""Each benchmark's scoring rules, as data."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from pitviper.box import Floats
from pitviper.errors import InputError


@dataclass(frozen=True)
class Metric:
    """A curve of the share of frames that pass each threshold, and the one number that sums it up."""

    measure: Literal["overlap", "distance", "normalized_distance"]
    passes: Literal[">", "<", "<="]
    top: float
    steps: int
    summary: Literal["mean", "trapezoid"] | float  # a number is the threshold at which the curve is read

    @property
    def thresholds(self) -> Floats:
        """Bit for bit as MATLAB's colon operator gives them: it counts inwards from both ends."""
        k, step = np.arange(self.steps + 1), self.top / self.steps
        return np.where(k <= self.steps // 2, k * step, self.top - (self.steps - k) * step)

    def summarise(self, curves: Floats) -> Floats:
        """(..., thresholds) to (...)."""
        if self.summary == "mean":
            return np.asarray(curves.mean(-1))
        if self.summary == "trapezoid":
            return np.asarray(np.trapezoid(curves, self.thresholds))
        return curves[..., round(self.summary / self.top * self.steps)]


SUCCESS = Metric("overlap", ">", 1, 20, "mean")
PRECISION = Metric("distance", "<=", 50, 50, 20)
NORMALIZED = Metric("normalized_distance", "<=", 0.5, 50, "mean")
_TWO = {"success": SUCCESS, "precision": PRECISION}
_THREE = _TWO | {"normalized_precision": NORMALIZED}


@dataclass(frozen=True)
class Protocol:
    title: str
    metrics: dict[str, Metric]
    first_frame_is_truth: bool = False
    # A result row with no area, or with this many NaNs, is replaced by the row before it.
    repair_at_nans: int | None = None
    # "lenient": truth with any value <= 0 fails every overlap and passes every distance.
    invalid_truth: Literal["scored", "lenient", "skipped"] = "scored"
    centre_inset_px: float = 0.0  # the centre is x + (w - inset) / 2
    rounds_corners: bool = False
    averaging: Literal["sequences", "nonzero sequences", "frames"] = "sequences"
    min_attribute_sequences: int = 1
    scores_absence: bool = False
    result_file: str = "{sequence}.txt"
    result_format: Literal["boxes", "corners", "mat", "json"] = "boxes"
    # Sequences that also circulate without their first frame, by name, with the longer one's length.
    short_versions: dict[str, int] = field(default_factory=dict)


_OTB = Protocol(
    "",
    _TWO,
    first_frame_is_truth=True,
    repair_at_nans=4,
    invalid_truth="lenient",
    centre_inset_px=1,
    averaging="nonzero sequences",
)
_TIR = replace(_OTB, min_attribute_sequences=2, result_file="{sequence}_{tracker}.mat", result_format="mat")
_RGBT = Protocol(
    "", _TWO, rounds_corners=True, result_file="{tracker}_{sequence}.txt", result_format="corners"
)

PROTOCOLS = {
    "lsotb-tir": replace(_TIR, title="LSOTB-TIR", metrics=_THREE),
    "ptb-tir": replace(_TIR, title="PTB-TIR"),
    "vot-tir": replace(_OTB, title="VOT-TIR (one pass, not the challenge's own measures)", metrics=_THREE),
    "lasher": replace(
        _OTB,
        title="LasHeR",
        metrics=_TWO | {"normalized_precision": replace(NORMALIZED, summary=0.2)},
        repair_at_nans=1,
    ),
    "rgbt234": replace(_RGBT, title="RGBT234", short_versions={"orangeman1": 921}),
    "vtuav": replace(_RGBT, title="VTUAV", result_format="boxes"),
    "gtot": replace(
        _RGBT,
        title="GTOT",
        metrics={
            "success": Metric("overlap", ">", 1, 50, "trapezoid"),
            "precision": Metric("distance", "<", 25, 50, 5),
        },
        averaging="frames",
    ),
    "anti-uav": Protocol(
        "Anti-UAV",
        _TWO,
        first_frame_is_truth=True,
        centre_inset_px=1,
        scores_absence=True,
        result_format="json",
    ),
    "plain": Protocol("Labelled clips", _THREE, invalid_truth="skipped"),
}


def benchmark_key(name: str) -> str:
    """The key in PROTOCOLS of a name as people write it: LasHeR, LSOTB_TIR, Anti-UAV410."""
    bare = re.sub(r"[\W_]|410$", "", name.lower())
    for key in PROTOCOLS:
        if bare in (key.replace("-", ""), key.removesuffix("-tir")):
            return key
    raise InputError(f"unknown benchmark {name!r}; choose from {', '.join(PROTOCOLS)}")
