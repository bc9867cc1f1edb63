"""Four-start success of the default model with one part changed at a time, as a Markdown table.

python benchmarks/ablation.py DATA [NAME ...]
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2

from pitviper import Tracker
from pitviper.evaluation.bench import bench, find_sets
from pitviper.filter.motion import MotionPrior
from pitviper.filter.size import SizeSettings
from pitviper.models import MODELS

HYBRID = MODELS["hybrid"]


def with_filter(**changes):
    return replace(HYBRID, filter=replace(HYBRID.filter, **changes))


VARIANTS = {
    "hybrid": HYBRID,
    "no online classifier": replace(HYBRID, classifier=None),
    "flat prior": with_filter(prior=MotionPrior("flat")),
    "no velocity": with_filter(velocity_rate=0),
    "no camera motion": replace(HYBRID, follows_camera=False),
    "no whole-frame search": replace(HYBRID, searches_frame=False),
    "no size smoothing": with_filter(size=SizeSettings(rate=1, surge=0, sharp_px=1, pull=0)),
    "margin not kept": replace(HYBRID, memory=replace(HYBRID.memory, keeps_margin=False)),
}


def main(data, *names):
    cv2.setNumThreads(1)
    sets, rows = find_sets(Path(data)), {name: [] for name in names or VARIANTS}
    for measured in bench(sets, {name: Tracker(VARIANTS[name]) for name in rows}):
        rows[measured.tracker].append(measured.success)
    print("|", *sets, "mean |", sep=" | ")
    for name, values in rows.items():
        print(
            f"| {name}",
            *(f"{value:.3f}" for value in values),
            f"{sum(values) / len(values):.3f} |",
            sep=" | ",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
