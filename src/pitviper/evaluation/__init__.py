"""Running trackers on labelled footage, and scoring them."""

from pitviper.evaluation.evaluating import evaluate
from pitviper.evaluation.scores import Scores
from pitviper.evaluation.scoring import Benchmark, score

__all__ = ["Benchmark", "Scores", "evaluate", "score"]
