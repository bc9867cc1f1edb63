"""The papers' ablations and our own: sets of trackers that differ in one part."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.errors import InputError
from pitviper.filter.fitting import NAMED_PRIORS
from pitviper.filter.size import SizeSettings
from pitviper.models import Model, find_model
from pitviper.tracker import Tracker

Variants = Iterator[tuple[str, Tracker]]
EXTRACTORS = "descriptors", "alexnet", "vgg16", "resnet18"
THRESHOLDS = 0.75, 0.8, 0.85, 0.9, 0.95  # RGB-T Table I
log = logging.getLogger(__name__)


def priors(model: Model, weights: Path | None) -> Variants:
    """DBF Table VI, and no prior at all."""
    return ((name, Tracker(model, weights=weights, prior=prior)) for name, prior in NAMED_PRIORS.items())


def extractors(model: Model, names: list[str]) -> Variants:
    """DBF Table III. A name may be a weights folder. With no names, those that cannot be had are left out."""
    for name in names or EXTRACTORS:
        try:
            yield (
                name,
                Tracker(model, weights=name) if Path(name).is_dir() else Tracker(model, extractor=name),
            )
        except InputError as error:
            if names or name == EXTRACTORS[0]:
                raise
            log.warning("Left out: %s", error)


def memory_thresholds(model: Model, weights: Path | None) -> Variants:
    if model.dbf or not model.memory.consult_below:
        raise InputError(f"{model.name} has no recent frame; use --model transformer or transformer-paper")
    for threshold in THRESHOLDS:
        changed = replace(model, memory=replace(model.memory, replace_above=threshold))
        yield f"{threshold:.2f}", Tracker(changed, weights=weights)


def parts(model: Model, weights: Path | None) -> Variants:
    def with_filter(**changes: Any) -> Model:
        return replace(model, filter=replace(model.filter, **changes))

    without = {
        "no online classifier": replace(model, classifier=None),
        "flat prior": find_model(model, prior="flat"),
        "no velocity": with_filter(velocity_rate=0),
        "no camera motion": replace(model, follows_camera=False),
        "no whole-frame search": replace(model, finder_window=0),
        "no size smoothing": with_filter(size=SizeSettings(rate=1, surge=0, sharp_px=1, pull=0)),
        "margin not kept": replace(model, memory=replace(model.memory, keeps_margin=False)),
    }
    yield model.name, Tracker(model, weights=weights)
    yield from ((name, Tracker(each, weights=weights)) for name, each in without.items() if each != model)
