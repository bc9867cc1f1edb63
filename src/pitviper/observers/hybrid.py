"""The transformer's candidates, scored by an online classifier for each sensor as well."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pitviper.box import Box, Floats
from pitviper.filter.result import Candidates, Result, State
from pitviper.media.frames import Sensor
from pitviper.media.view import View
from pitviper.observers.classifier import Classifier, ClassifierSettings
from pitviper.observers.observer import Reach
from pitviper.observers.tones import cell_tones
from pitviper.observers.transformer import Search, TransformerObserver

FIRST_TRUST, LEAST_TRUST, TRUST_RATE = 0.7, 0.05, 0.1
EDGE_CELLS = 2  # a target nearer than this to the crop's edge is not wholly in it


@dataclass
class _Witness:
    """One sensor's classifier, and how well it has been seeing the target."""

    classifier: Classifier
    trust: float = FIRST_TRUST  # its running score on the target
    scores: Floats = field(default_factory=lambda: np.zeros(0))  # of the last search


class HybridObserver:
    def __init__(self, transformer: TransformerObserver, settings: ClassifierSettings) -> None:
        self._transformer, self._settings = transformer, settings

    def start(self, view: View, box: Box) -> None:
        searches = [_with_tones(search) for search in self._transformer.start(view, box)]
        self._witnesses: dict[Sensor, _Witness] = {}
        for sensor in view.frames:
            if samples := [
                (s.descriptors[sensor], s.in_cells(box)) for s in searches if sensor in s.descriptors
            ]:
                self._witnesses[sensor] = _Witness(Classifier(samples, self._settings))
        self._age, self._sightings, self._side = 0, 0, searches[0].side_cells

    def observe(self, view: View, around: Box, reach: Reach) -> Callable[[], Candidates]:
        found = self._transformer.search(view, around, reach)
        return lambda: self._judge(_with_tones(found()))

    def _judge(self, search: Search) -> Candidates:
        self._last = search
        heard = []
        for sensor, maps in search.descriptors.items():
            if witness := self._witnesses.get(sensor):
                witness.scores = witness.classifier.score(maps)
                heard.append(witness)
        if heard:
            weights = [each.trust**2 for each in heard]
            learned = np.average([each.scores for each in heard], 0, weights).clip(0, 1)
            share = self._settings.weight * min(1, self._sightings / self._settings.earned_in_frames)
            search = search._replace(scores=search.scores + share * (learned - search.scores))
        return self._transformer.candidates(search)

    def learn(self, view: View, result: Result) -> None:
        self._transformer.learn(view, result)
        self._age += 1
        self._sightings += result.state == State.TRACKING
        box, side = self._last.in_cells(result.box), self._last.side_cells
        if result.state != State.TRACKING or not all(
            EDGE_CELLS < at < side - EDGE_CELLS for at in box.centre
        ):
            return
        column, row = map(int, box.centre)
        due = self._age >= self._settings.sample_every
        # Samples are all of the first frame's size, so a wider search is cut down around the target.
        left, top = (min(max(round(at - self._side / 2), 0), side - self._side) for at in box.centre)
        box = box.moved(-left, -top)
        for sensor, whole in self._last.descriptors.items():
            maps = whole[:, top : top + self._side, left : left + self._side]
            if not (witness := self._witnesses.get(sensor)):  # it was blind in the first frame
                self._witnesses[sensor] = _Witness(Classifier([(maps, box)], self._settings), LEAST_TRUST)
                continue
            witness.trust += TRUST_RATE * (
                max(witness.scores[row * side + column], LEAST_TRUST) - witness.trust
            )
            if due:
                witness.classifier.learn(maps, box)
        if due:
            self._age = 0


def _with_tones(search: Search) -> Search:
    descriptors = {
        sensor: np.concatenate([maps, cell_tones(search.crops[sensor], search.side_cells)])
        for sensor, maps in search.descriptors.items()
    }
    return search._replace(descriptors=descriptors)
