"""Fine-tuning on synthetic clips of a kind that the shipped model does badly on: a spinning, flashing rod.

python benchmarks/fine_tuning.py FOLDER
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from pitviper.cli.train import train
from pitviper.evaluation import evaluate
from pitviper.exports.video import video_file

WIDTH, HEIGHT, FRAMES = 320, 256, 90


def write_clip(folder, seed):
    rng = np.random.default_rng(seed)
    clouds = sum(cv2.resize(rng.normal(0, 12, (cells, cells)), (WIDTH, HEIGHT)) for cells in (6, 20, 60))
    scenery = (128 + clouds).clip(0, 255).astype(np.uint8)
    for x, y, size in rng.integers((0, 0, 3), (WIDTH, HEIGHT, 9), (40, 3)):
        cv2.circle(scenery, (int(x), int(y)), int(size), int(rng.choice([50, 210])), -1, cv2.LINE_AA)
    reach, spin, (a, b, c) = rng.uniform(14, 22), rng.uniform(0.08, 0.2), rng.uniform(0, 2 * np.pi, 3)
    folder.mkdir(parents=True, exist_ok=True)
    boxes = []
    with video_file(folder / "infrared.mp4", 30) as append:
        for n in range(FRAMES):
            centre = np.array([160 + 100 * np.sin(a + n / 35), 128 + 70 * np.sin(b + n / 28)])
            arm, frame = reach * np.array([np.cos(c + spin * n), np.sin(c + spin * n)]), scenery.copy()
            ends = np.round([centre - arm, centre + arm]).astype(int).tolist()
            cv2.line(frame, *ends, (200, 60)[n // 7 % 2], 2, cv2.LINE_AA)
            append(frame)
            boxes.append([*centre - reach, 2 * reach, 2 * reach])
    np.savetxt(folder / "infrared.txt", boxes, "%.2f", ",")


def main(folder):
    for seed in range(12):
        write_clip(folder / ("train" if seed < 6 else "test") / f"clip{seed}", seed)
    before = evaluate(folder / "test", folder / "before", four_starts=True, workers=1)
    print(f"Four-start success on other synthetic clips, as shipped: {before['success']:.3f}", flush=True)
    began = time.process_time()
    train.main(
        ["--init=shipped", f"--data={folder / 'train'}", f"--out={folder / 'run'}"], standalone_mode=False
    )
    minutes = (time.process_time() - began) / 60
    after = evaluate(folder / "test", folder / "after", weights=folder / "run", four_starts=True, workers=1)
    print(f"After {minutes:.1f} minutes of one core: {after['success']:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
