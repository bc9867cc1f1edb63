"""DBF's observation model (section III-D): candidates, their features, and a classifier learned online."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from pitviper.box import Box, Floats, boxes_around, centres
from pitviper.filter.motion import MotionPrior, relative_shifts
from pitviper.filter.result import Candidates, Result, State
from pitviper.media.frames import Sensor
from pitviper.media.view import View
from pitviper.networks.settings import VGG_M, ForegroundSettings
from pitviper.observers import draws
from pitviper.observers.observer import Reach
from pitviper.observers.pooling import Features, Look
from pitviper.observers.regression import BoxRegressor

if TYPE_CHECKING:
    from pitviper.networks.dbf import DbfNetwork

FIRST_LOOKS = 5  # crops of the first frame around the target, and as many again elsewhere in it
LONG_FRAMES, SHORT_FRAMES = 100, 30  # good frames whose samples are kept
FAILURE_WIDENING, MAX_WIDENING = 1.1, 2.5


@dataclass(frozen=True)
class DbfSettings:
    """Defaults are the paper's, or MDNet's where it gives none."""

    extractor: str = VGG_M
    crops_each: bool = True  # Fig. 2; otherwise features are computed once and candidates pooled from them
    foreground: ForegroundSettings = field(default_factory=ForegroundSettings)
    candidates: int = 256
    kept: int = 96  # the best of them, for the filter to choose from
    spread: float = 6.0  # of the candidates, over the system model's scale
    zoom: float = 1.05  # the most by which a candidate's size differs
    alpha: float = 20.0  # Eq. 14's weight at the centre; near 1, no score could outweigh the prior
    alpha_width: float = 3.0  # its deviation, in box sides
    first_positives: int = 500
    first_negatives: int = 5000
    positives: int = 50  # from each good frame
    negatives: int = 200
    update_every: int = 20  # frames
    failure_update_every: int = 1  # failed frames
    ridge: float = 0.3  # of box regression, over the features' variance
    anchored: float = 0.0  # the least share of an update's positives that are from the first frame
    regression_rate: float = 0.3  # the share of the regressor's correction that is taken
    temperature: float = 1.0  # divides the log odds


@dataclass
class _Witness:
    """What has been learned of the target in one sensor."""

    classify: Callable[[Floats], Floats]
    fit: Callable[[Floats, Floats], None]
    regressor: BoxRegressor
    first_positives: Floats
    positives: deque[Floats]
    negatives: deque[Floats]


class DbfObserver:
    def __init__(self, network: "DbfNetwork", settings: DbfSettings, prior: MotionPrior) -> None:
        self._network, self._settings, self._prior = network, settings, prior
        self._features = Features(network, settings.crops_each)

    def start(self, view: View, box: Box) -> None:
        self._rng = np.random.default_rng(0)
        self._age = self._failures = 0
        self._witnesses = self._meet(view, box)

    def _meet(self, view: View, box: Box) -> dict[Sensor, _Witness]:
        s, rng = self._settings, self._rng
        near = boxes_around(box, rng.uniform(-0.2, 0.2, (FIRST_LOOKS, 2)), np.ones((FIRST_LOOKS, 1)))
        looks = [self._features.look(view, Box(*at)) for at in near]
        positives = _joined(
            [self._sample(k, draws.POSITIVES, box, s.first_positives // FIRST_LOOKS) for k in looks]
        )
        nearby = [draws.FOR_REGRESSION.around(rng, box, 2 * s.first_positives // FIRST_LOOKS) for _ in looks]
        nearby_features = _joined(
            [self._outlines(look, boxes) for look, boxes in zip(looks, nearby, strict=True)]
        )
        count = s.first_negatives // FIRST_LOOKS // 2
        far = [Box.around(x, y, box.w, box.h) for x, y in rng.random((FIRST_LOOKS, 2)) * view.size]
        negatives = _joined(
            [self._sample(look, draws.FIRST_NEGATIVES, box, count) for look in looks]
            + [self._features.look(view, at)(draws.FIRST_NEGATIVES.around(rng, box, count, at)) for at in far]
        )
        return {
            sensor: _Witness(
                *self._network.learn(positives[sensor], negatives[sensor]),
                BoxRegressor(nearby_features[sensor], np.concatenate(nearby), box, s.ridge),
                positives[sensor],
                deque([rng.permutation(positives[sensor])[: s.positives]], LONG_FRAMES),
                deque([rng.permutation(negatives[sensor])[: s.negatives]], SHORT_FRAMES),
            )
            for sensor in positives
        }

    def observe(self, view: View, around: Box, reach: Reach) -> Callable[[], Candidates]:
        s = self._settings
        if new := [sensor for sensor in view.frames if sensor not in self._witnesses]:
            self._witnesses |= self._meet(view.only(new), around)  # it had no frame when the target was added
        look = self._last = self._features.look(view, around)
        widening = s.spread * min(FAILURE_WIDENING ** min(self._failures, 99), MAX_WIDENING)
        shifts = self._prior.draw(self._rng, s.candidates, widening, Features.REACH)
        boxes = boxes_around(
            around, shifts, s.zoom ** self._rng.normal(0, 0.5, (s.candidates, 1)).clip(-1, 1)
        )
        log_odds = np.mean(
            [self._witnesses[sensor].classify(each) for sensor, each in look(boxes).items()], 0
        )
        best = np.argsort(log_odds, kind="stable")[-s.kept :]
        boxes, scores = (
            boxes[best],
            0.5 + 0.5 * np.tanh(log_odds[best].astype(float) / s.temperature / 2),
        )  # the sigmoid
        outlines = self._outlines(look, boxes)
        regressed = np.mean(
            [self._witnesses[sensor].regressor(each, boxes) for sensor, each in outlines.items()], 0
        )
        boxes += s.regression_rate * (scores[:, None] > 0.5) * (regressed - boxes)
        return lambda: Candidates(boxes, self._likelihoods(scores, relative_shifts(around, boxes)))

    def _outlines(self, look: Look, boxes: Floats) -> dict[Sensor, Floats]:
        """Features for box regression, which has to see the target's edges."""
        sides = boxes[:, 2:] * self._network.extractor.outline
        return look(np.hstack([centres(boxes) - sides / 2, sides]))

    def _likelihoods(self, scores: Floats, shifts: Floats) -> Floats:
        """Eq. 14, rescaled so that its peak keeps its own score: the filter judges a loss by that."""
        s = self._settings
        # Alpha is a prior of its own, so "no prior" drops it too.
        nearness = MotionPrior("flat" if self._prior.family == "flat" else "gaussian", (s.alpha_width,) * 2)
        weighted = s.alpha * nearness.plausibility(shifts) * scores
        return np.asarray(np.exp(weighted - weighted.max()) * scores[weighted.argmax()])

    def learn(self, view: View, result: Result) -> None:
        s, self._age = self._settings, self._age + 1
        if result.state == State.TRACKING:
            self._failures = 0
            positives = self._sample(self._last, draws.POSITIVES, result.box, s.positives)
            negatives = self._sample(self._last, draws.NEGATIVES, result.box, s.negatives)
            for sensor in positives:
                self._witnesses[sensor].positives.append(positives[sensor])
                self._witnesses[sensor].negatives.append(negatives[sensor])
            if self._age >= s.update_every:
                self._update(LONG_FRAMES)
        else:
            if self._failures % s.failure_update_every == 0:
                self._update(SHORT_FRAMES)
            self._failures += 1

    def _update(self, frames: int) -> None:
        self._age = 0
        for witness in self._witnesses.values():
            recent, share = np.concatenate(list(witness.positives)[-frames:]), self._settings.anchored
            first = self._rng.choice(witness.first_positives, round(len(recent) * share / (1 - share)))
            witness.fit(np.concatenate([first, recent]), np.concatenate(witness.negatives))

    def _sample(self, look: Look, draw: draws.Draw, target: Box, count: int) -> dict[Sensor, Floats]:
        return look(draw.around(self._rng, target, count))


def _joined(parts: list[dict[Sensor, Floats]]) -> dict[Sensor, Floats]:
    return {sensor: np.concatenate([part[sensor] for part in parts]) for sensor in parts[0]}
