"""The demo: write a generated scene as ordinary files, and track through them."""

from pathlib import Path

import numpy as np

from pitviper.box import Box
from pitviper.datasets.synthetic import FPS, walking_scene
from pitviper.exports.video import video_file


def write_scene(folder: Path, length: int = 240, seed: int = 0) -> list[Box]:
    """Write the scene as a labelled sequence, and return its true boxes."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = []
    with (
        video_file(folder / "visible.mp4", FPS) as visible,
        video_file(folder / "infrared.mp4", FPS) as thermal,
    ):
        for frames, box in walking_scene(length, seed):
            visible(frames["visible"])
            thermal(frames["thermal"])
            truth.append(box)
    for name in "visible.txt", "infrared.txt":
        np.savetxt(folder / name, truth, "%.2f", ",")
    return truth
