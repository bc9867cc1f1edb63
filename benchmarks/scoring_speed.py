"""Scoring one tracker on LasHeR's test set, beside the `rgbt` package (`pip install rgbt`).

python benchmarks/scoring_speed.py ANNOTATIONS RESULTS
"""

import sys
import time

from rgbt import LasHeR

from pitviper.evaluation import score


def ours(annotations, results):
    scores = score(annotations, results, "LasHeR")
    return [scores[metric] for metric in scores.metrics]


def theirs(annotations, results):
    toolkit = LasHeR()  # reads its own copy of the annotations
    toolkit(tracker_name="tracker", result_path=results, bbox_type="ltwh")
    return [metric("tracker")[0] for metric in (toolkit.SR, toolkit.PR, toolkit.NPR)]


if __name__ == "__main__":
    for scorer in ours, theirs, ours, theirs:
        began = time.perf_counter()
        figures = scorer(*sys.argv[1:])
        print(
            f"{scorer.__name__}: {time.perf_counter() - began:.2f} s,", *(f"{value:.4f}" for value in figures)
        )
