import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper import Box, InputError
from pitviper.box import checked_box, overlap
from pitviper.media.crop import crop

places, sides = st.floats(-500, 500), st.floats(1, 300)
boxes = st.builds(Box, places, places, sides, sides)


def test_overlap_of_known_boxes():
    assert overlap(
        [0, 0, 10, 10], [[5, 0, 10, 10], [10, 0, 5, 5], [0, 0, 0, 0], [np.nan] * 4]
    ) == pytest.approx([1 / 3, 0, 0, 0])


@given(boxes, boxes, st.floats(0.1, 10), st.floats(0.1, 10))
def test_overlap_is_symmetric_bounded_and_free_of_scale(a, b, sx, sy):
    assert 0 <= overlap(a, b) == overlap(b, a) <= 1
    assert overlap(a, a) == pytest.approx(1)
    assert overlap(a.scaled(sx, sy), b.scaled(sx, sy)) == pytest.approx(overlap(a, b), abs=1e-9)


@given(st.floats(20, 150), st.floats(20, 150), st.floats(8, 100), st.sampled_from([16, 40]))
def test_a_crop_samples_the_centres_of_its_pixels(x, y, side, side_px):
    ramp = np.tile(np.arange(300, dtype=np.float32) + 0.5, (300, 1))
    expected = (np.arange(side_px) + 0.5) * side / side_px
    assert crop(ramp, Box(x, y, side, side), side_px)[3] == pytest.approx(x + expected, abs=0.05)
    assert crop(ramp.T.copy(), Box(x, y, side, side), side_px)[:, 3] == pytest.approx(y + expected, abs=0.05)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((1, 2, 3), "four numbers"),
        (None, "four numbers"),
        ((1, 2, 0, 5), "empty"),
        ((1, 2, 5, -5), "empty"),
        ((1, np.nan, 5, 5), "finite"),
        ((100, 2, 5, 5), "outside the 100x80 frame"),
        ((-9, 2, 5, 5), "outside"),
    ],
)
def test_bad_boxes_are_refused_with_the_reason(box, message):
    with pytest.raises(InputError, match=message):
        checked_box(box, (100, 80))


def test_a_box_is_cut_to_the_frame_only_when_most_of_it_is_outside():
    assert checked_box((-2, 3, 10, 10), (100, 80)) == (-2, 3, 10, 10)
    assert checked_box((90, 3, 1e9, 10), (100, 80)) == (90, 3, 10, 10)
