"""Raw counts go in as they are: here a synthetic warm spot, 60 counts above a noisy 30,000."""

import cv2
import numpy as np

import pitviper

rng = np.random.default_rng(0)


def frame(number):
    counts = rng.normal(30_000, 4, (256, 320))
    return (counts + cv2.circle(np.zeros_like(counts), (50 + 3 * number, 100), 8, 60, -1)).astype(np.uint16)


tracker = pitviper.Tracker()
tracker.init((42, 92, 17, 17), thermal=frame(0))
for number in range(1, 51):
    result = tracker.update(thermal=frame(number))
print(result.state, *(round(value) for value in result.box.centre))
