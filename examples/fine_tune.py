"""Fine-tune the shipped model on labelled clips, and track with the result.

python examples/fine_tune.py CLIPS OUT STEPS
"""

import sys
from dataclasses import replace
from pathlib import Path

from pitviper.evaluation import evaluate
from pitviper.runtime.weights import SHIPPED
from pitviper.training.loop import train
from pitviper.training.presets import find_recipe

clips, out, steps = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
train(replace(find_recipe("fine-tune", SHIPPED), steps=steps), [clips], out, init=SHIPPED)
# Score on other clips than these to learn what was gained.
print(f"success {evaluate(clips, out / 'results', weights=out, workers=1)['success']:.2f}")
