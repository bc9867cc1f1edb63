"""The transformer's candidates, scored by an online classifier as well."""

import numpy as np

from pitviper.box import Box
from pitviper.filter.result import Candidates, Result, State
from pitviper.media.view import View
from pitviper.observers.classifier import Classifier, ClassifierSettings
from pitviper.observers.transformer import TransformerObserver


class HybridObserver:
    def __init__(self, transformer: TransformerObserver, settings: ClassifierSettings) -> None:
        self._transformer, self._settings = transformer, settings

    def start(self, view: View, box: Box) -> None:
        searches = self._transformer.start(view, box)
        self._classifiers = {
            sensor: Classifier(
                [(each.descriptors[sensor], each.in_cells(box)) for each in searches], self._settings
            )
            for sensor in searches[0].descriptors
        }
        self._age = 0
        self._trust = dict.fromkeys(self._classifiers, 0.7)

    def observe(self, view: View, around: Box) -> Candidates:
        s = self._settings
        search = self._last = self._transformer.search(view, around)
        self._each = {
            sensor: self._classifiers[sensor].score(maps) for sensor, maps in search.descriptors.items()
        }
        learned = np.average(list(self._each.values()), 0, [self._trust[k] ** 2 for k in self._each]).clip(
            0, 1
        )
        if s.mode == "sum":
            scores = (1 - s.weight) * search.scores + s.weight * learned
        else:
            scores = search.scores ** (1 - s.weight) * learned**s.weight
        return self._transformer.candidates(search._replace(scores=scores))

    def learn(self, view: View, result: Result) -> None:
        s = self._settings
        self._transformer.learn(view, result)
        self._age += 1
        box = self._last.in_cells(result.box)
        if (
            result.state == State.LOST
            or result.confidence < s.learn_from
            or not all(2 < c < 18 for c in box.centre)
        ):
            return
        cell = int(box.centre[1]) * 20 + int(box.centre[0])
        for k, scores in self._each.items():
            self._trust[k] += 0.1 * (max(scores[cell], 0.05) - self._trust[k])
        if self._age >= s.sample_every:
            self._age = 0
            for sensor, maps in self._last.descriptors.items():
                self._classifiers[sensor].add(maps, box)
                self._classifiers[sensor].fit(s.steps)
