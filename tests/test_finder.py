import cv2
import numpy as np
import pytest

from pitviper import Box
from pitviper.media.view import View
from pitviper.observers.finder import Finder

START = Box.around(60, 60, 16, 16)


def view_of(background, *spots):
    frame = np.full((240, 320), 40, np.uint8) if background is None else background.copy()
    for place, radius in spots:
        cv2.circle(frame, place, radius, 220, -1)
    return View.first(None, frame)


def test_a_target_is_suggested_among_other_surroundings_and_at_the_edge():
    stripes = np.tile(np.where(np.arange(320) // 20 % 2, 130, 20).astype(np.uint8), (240, 1))
    finder = Finder(view_of(stripes, ((60, 60), 7)), START, 28)
    found = finder.suggest(view_of(np.roll(stripes, 20, 1), ((310, 200), 7)), START)
    assert found.centre == pytest.approx((310, 200), abs=3)


def test_dismissed_look_alikes_cannot_hide_the_target_and_move_with_the_camera():
    finder, places = Finder(view_of(None, ((60, 60), 7)), START, 28), []
    for pan in range(0, 120, 20):
        twins = [((30 * n + pan, 120 + 18 * n), 7) for n in range(1, 6)]
        x, y = finder.suggest(view_of(None, *twins, ((190 + pan, 40), 6)), START).centre
        places.append((x - pan, y))
        finder.dismiss()
        finder.pan(np.array([20.0, 0]))
    assert places[-1] == pytest.approx((190, 40), abs=3)
    assert len({round(y / 9) for _, y in places}) == 6


def test_a_dim_target_is_suggested_before_a_bright_broad_glow():
    y, x = np.mgrid[:240, :320]
    scene = (40 + 215 * np.exp(-((x - 150) ** 2 + (y - 170) ** 2) / (2 * 8**2))).astype(np.uint8)
    cv2.circle(scene, (250, 80), 7, 130, -1)
    found = Finder(view_of(None, ((60, 60), 7)), START, 28).suggest(view_of(scene), START)
    assert found.centre == pytest.approx((250, 80), abs=3)


def test_only_a_suggestion_of_this_frame_can_be_dismissed():
    finder = Finder(view_of(None, ((60, 60), 7)), START, 28)
    scene = view_of(None, ((250, 80), 7), ((150, 170), 5))
    suggested = finder.suggest(scene, START)
    finder.pan(0.0)
    finder.dismiss()
    assert finder.suggest(scene, START) == suggested
