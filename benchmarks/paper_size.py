"""Whether the paper-size transformer learns one synthetic clip, and how fast it then tracks.

python benchmarks/paper_size.py learn FOLDER
python benchmarks/paper_size.py speed FOLDER
"""

import sys
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import torch

from pitviper import Tracker, models
from pitviper.box import overlap
from pitviper.cli.train import export, train
from pitviper.datasets.layouts import find_sequences
from pitviper.demo import write_scene
from pitviper.evaluation.running import Clip, follow
from pitviper.evaluation.starts import runs_of
from pitviper.networks.torch_engine import TorchEngine

FRAMES = 24
# What a few hundred steps on one core need. The network and losses are the paper's.
CHANGES = ["pairs_per_batch=1", "network.dropout=0", "samples.scale_jitter=0.1", "samples.near_centre=1"]
SCHEDULE = ["warm_up_steps=20", "decay_share=0.5", "rate_cuts=[]"]


def track(folder, tracker):
    [sequence] = find_sequences(folder / "clip")
    [run] = runs_of(sequence, four_starts=False)
    trace = follow(tracker, run, Clip(sequence, seekable=False).frames(run))
    return trace.boxes()[1:], sequence.boxes[1:], np.median(trace.update_seconds)


def learn(folder):
    write_scene(folder / "clip", FRAMES)
    changes = [f"--set={change}" for change in CHANGES + SCHEDULE]
    run = [f"--data={folder / 'clip'}", f"--out={folder / 'run'}", "--preset=transformer-r50", "--steps=300"]
    train.main(run + changes, standalone_mode=False)
    boxes, truth, _ = track(folder, Tracker(weights=folder / "run"))
    print(f"Mean overlap with the synthetic truth: {overlap(boxes, truth).mean():.3f}")


def eager_engine(folder, threads, device):
    """Plain PyTorch, whose pass for boxes updates three frames of tokens, with the recent one hidden."""
    torch.set_num_threads(threads)
    engine = TorchEngine(folder, device)
    predictor, encode = engine.network.predictor, engine.network.predictor._encode

    def encode_in_full(memory, test, code):
        count = test.shape[1]
        if memory.shape[1] > count:
            return encode(memory, test, code)
        tokens, code = torch.cat([memory, memory, test], 1), torch.cat([code[:count], code])
        for layer in predictor.encoder:
            tokens = layer(tokens, code, lambda own: own[:, count:], code[count:])
        return tokens[:, count:]

    predictor._encode = encode_in_full
    return engine


def speed(folder):
    if not (folder / "int8").exists():
        export.callback(folder / "run", folder / "int8", folder / "clip")
    with patch.object(models, "_engine", eager_engine):
        eager, _, eager_s = track(folder, Tracker(weights=folder / "run"))
    exact, _, exact_s = track(folder, Tracker(weights=folder / "run"))
    rough, _, rough_s = track(folder, Tracker(weights=folder / "int8"))
    gap_px = abs(exact - eager).max()
    print(f"eager PyTorch: {eager_s * 1000:.0f} ms")
    print(f"float32: {exact_s * 1000:.0f} ms, {eager_s / exact_s:.2f}x, within {gap_px:.3f} px")
    print(
        f"int8: {rough_s * 1000:.0f} ms, {eager_s / rough_s:.2f}x, overlap {overlap(rough, exact).mean():.3f}"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    {"learn": learn, "speed": speed}[sys.argv[1]](Path(sys.argv[2]))
