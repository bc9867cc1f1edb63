"""Four-start success when clips are rewritten as cameras really give them, tracked with no options.

python benchmarks/real_footage.py forms DATA     thermal clips as 16-bit, black-hot and false colour
python benchmarks/real_footage.py rigs DATA      pairs whose thermal camera differs, aligned automatically
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pitviper import InputError, Tracker
from pitviper.aligning import find_alignment
from pitviper.datasets.layouts import find_sequences
from pitviper.evaluation.curves import score_run
from pitviper.evaluation.protocols import PROTOCOLS
from pitviper.evaluation.running import Clip, follow
from pitviper.evaluation.starts import runs_of
from pitviper.exports.video import video_file
from pitviper.media.alignment import mapped
from pitviper.media.frames import size_of, to_grey
from pitviper.media.pairing import Footage
from pitviper.media.sources import open_source


def success(tracker, run, frames):
    boxes = follow(tracker, run, iter(frames)).boxes()
    return np.mean(score_run(boxes, run.truths, PROTOCOLS["plain"]).curves["success"])


def sixteen_bit(grey):
    """A narrow range on a high offset, with hot and dead pixels."""
    counts, rng = grey.astype(np.uint16) * 2 + 29_000, np.random.default_rng(0)
    counts.flat[rng.integers(counts.size, size=60)] = rng.choice([0, 65_535], 60)
    return counts


def painted(*corners):
    stops = np.linspace(0, 255, len(corners))
    table = np.stack([np.interp(np.arange(256), stops, channel) for channel in np.transpose(corners)], 1)
    return lambda grey: table.astype(np.uint8)[grey]


FORMS = {
    "original": lambda grey: grey,
    "16-bit": sixteen_bit,
    "black-hot": lambda grey: 255 - grey,
    "ironbow": painted(
        (0, 0, 10), (60, 0, 150), (185, 10, 145), (235, 90, 10), (255, 190, 0), (255, 255, 240)
    ),
    "jet": lambda grey: cv2.applyColorMap(grey, cv2.COLORMAP_JET)[..., ::-1],
    "rainbow": painted((0, 0, 0), (0, 0, 255), (0, 200, 0), (255, 255, 0), (255, 0, 0), (255, 255, 255)),
}


def forms(sequences, scratch):
    """All but the 16-bit form go through H.264, which blurs colour."""
    for name, change in FORMS.items():
        scores = []
        for sequence in (each.only("thermal") for each in sequences):
            frames = [change(to_grey(frame)) for frame in open_source(sequence.footage["thermal"])]
            path = scratch / ("clip.npy" if name == "16-bit" else "clip.mp4")
            if name == "16-bit":
                np.save(path, frames)
            else:
                write_video(path, frames, 30)
            clip = Clip(
                sequence if name == "original" else replace(sequence, footage={"thermal": path}), True
            )
            scores += [success(Tracker(), run, clip.frames(run)) for run in runs_of(sequence, True)]
        print(f"{name}: {np.mean(scores):.3f}", flush=True)


def write_video(path, frames, fps):
    with video_file(path, fps) as append:
        for frame in frames:
            append(frame[: len(frame) // 2 * 2, : frame.shape[1] // 2 * 2].copy())


def rigs(sequences, scratch):
    """Thermal at half the resolution, zoomed 1.2 times, shifted by 5% and at a third of the rate."""
    for sequence in sequences:
        source, visible = open_source(sequence.footage["thermal"]), sequence.footage["visible"]
        size = np.array(size_of(next(iter(source))))
        zoom = np.column_stack([1.2 * np.eye(2), size * (0.05 - 0.1)])
        zoomed = (cv2.warpAffine(frame, zoom, tuple(size)) for frame in list(source)[::3])
        frames = [cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for frame in zoomed]
        write_video(scratch / "thermal.mp4", frames, open_source(visible).fps / 3)
        footage = Footage.open(thermal=scratch / "thermal.mp4", visible=visible)
        try:
            alignment = find_alignment(footage)
        except InputError as error:
            print(f"{sequence.name}: {error}")
            continue
        places = size * np.array([(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)])
        error = mapped(alignment.inverse, (places @ zoom[:, :2] + zoom[:, 2]) / 2) - places
        moments, clip, runs = list(footage), Clip(sequence, True), runs_of(sequence, True)
        before = [success(Tracker(), run, clip.frames(run)) for run in runs]
        after = [
            success(Tracker(alignment=alignment), run, [moments[n] for n in run.frames(len(sequence.boxes))])
            for run in runs
        ]
        print(
            f"{sequence.name}: {np.mean(before):.3f} as filmed, {np.mean(after):.3f} changed;",
            f"the alignment is {np.linalg.norm(error, axis=1).mean():.1f} px from the change that was made",
            flush=True,
        )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        {"forms": forms, "rigs": rigs}[sys.argv[1]](find_sequences(Path(sys.argv[2])), Path(folder))
