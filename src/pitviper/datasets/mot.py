"""Clips with many objects, labelled in MOTChallenge's format."""

from pathlib import Path

import numpy as np

from pitviper.datasets.boxfile import read_rows
from pitviper.datasets.folders import find_footage
from pitviper.datasets.sequence import Sequence
from pitviper.errors import InputError


def read_tracks(labels: Path) -> list[Sequence]:
    """One sequence for each object in a `gt.txt` of frame (from 1), id, x, y, w, h and a flag to use it."""
    folder = labels.parent.parent if labels.parent.name == "gt" else labels.parent
    footage = find_footage(folder, "visible")
    rows = read_rows(labels)
    if not footage or rows.shape[1] < 6 or rows[:, 0].min() < 1:
        raise InputError(
            f"{labels}: MOT labels need footage beside them, and rows of frame (from 1),id,x,y,w,h"
        )
    length = int(rows[:, 0].max())
    if rows.shape[1] > 6:
        rows = rows[rows[:, 6] != 0]
    sequences = []
    for identity in np.unique(rows[:, 1]):
        own = rows[rows[:, 1] == identity]
        truth = np.zeros((length, 4))
        truth[own[:, 0].astype(int) - 1] = own[:, 2:6]
        sequences.append(Sequence(folder.name, footage, dict.fromkeys(footage, truth)))
    return sequences
