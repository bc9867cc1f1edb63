from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pitviper import Box, State
from pitviper.box import overlap
from pitviper.filter.bayes import BayesFilter, FilterSettings
from pitviper.filter.motion import MotionPrior, relative_shifts
from pitviper.filter.result import Candidates

START, FRAME = Box(100, 100, 20, 40), (640, 480)
places, sides = st.floats(-2000, 2000), st.floats(0.01, 3000)
sightings = st.lists(st.tuples(st.builds(Box, places, places, sides, sides), st.floats(0, 1)), max_size=4)


def step(bayes, *seen):
    bayes.predict()
    boxes, likelihoods = [box for box, _ in seen], [likelihood for _, likelihood in seen]
    return bayes.update(Candidates(np.array(boxes, float).reshape(-1, 4), np.array(likelihoods, float)))


def shifted(dx):
    return START._replace(x=START.x + dx)


def test_the_state_is_the_centre_shift_over_the_previous_sides():
    assert relative_shifts(START, np.array([[105, 90, 30, 40]])).tolist() == [[0.5, -0.25]]


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0.1, 2), st.floats(0.1, 2))
def test_priors_are_proportional_to_their_densities(dx, dy, sx, sy):
    for family, distribution in ("laplace", stats.laplace), ("gaussian", stats.norm):
        wanted = np.prod(distribution.pdf([dx, dy], scale=[sx, sy]) / distribution.pdf(0, scale=[sx, sy]))
        assert MotionPrior(family, (sx, sy)).plausibility(np.array([[dx, dy]])) == pytest.approx(wanted)


@given(st.lists(sightings, max_size=12))
def test_results_stay_finite_and_bounded_whatever_is_seen(frames):
    bayes = BayesFilter(START, FRAME, FilterSettings())
    for seen in frames:
        result = step(bayes, *seen)
        assert 0 <= result.confidence <= 1
        for centre, side, limit in zip(result.box.centre, result.box[2:], FRAME, strict=True):
            assert -1e-6 <= centre <= limit + 1e-6
            assert 2 <= side <= limit


@pytest.mark.parametrize(("family", "holds"), [("laplace", True), ("gaussian", True), ("flat", False)])
def test_the_prior_holds_the_target_when_a_twin_scores_a_little_higher(family, holds):
    bayes = BayesFilter(START, FRAME, replace(FilterSettings(), prior=MotionPrior(family)))
    result = step(bayes, (shifted(2), 0.85), (shifted(30), 0.9))
    assert result.box.x == pytest.approx(102 if holds else 130)


def test_the_prior_does_not_hold_back_a_fast_target():
    bayes = BayesFilter(START, FRAME, FilterSettings())
    for frame in range(1, 20):
        assert step(bayes, (shifted(15 * frame), 0.9)).box == pytest.approx(shifted(15 * frame))


def test_a_hidden_target_is_lost_and_coasts():
    bayes = BayesFilter(START, FRAME, FilterSettings())
    for frame in range(40):
        step(bayes, (shifted(2 * frame), 0.9))
    results = [step(bayes, (shifted(0), 0.05)) for _ in range(8)]
    assert {result.state for result in results} == {State.LOST}
    assert overlap(results[-1].box, shifted(2 * 47)) > 0.6


def test_only_a_firm_match_is_taken_from_afar_and_only_after_a_loss():
    bayes, far = BayesFilter(START, FRAME, FilterSettings()), shifted(450)
    assert step(bayes, (far, 0.9)).state == State.LOST
    assert {step(bayes, (far, 0.5)).state for _ in range(50)} == {State.LOST}
    results = [step(bayes, (far, 0.9)) for _ in range(5)]
    assert results[0].box == pytest.approx(far)
    assert (results[0].state, results[-1].state) == (State.UNCERTAIN, State.TRACKING)


def test_a_look_alike_after_a_jump_is_uncertain_until_its_probation_ends():
    settings = FilterSettings()
    bayes, far = BayesFilter(START, FRAME, settings), shifted(450)
    for _ in range(20):
        step(bayes)
    states = [step(bayes, (far, 0.7)).state for _ in range(settings.probation_frames + 1)]
    assert (set(states[:-1]), states[-1]) == ({State.UNCERTAIN}, State.TRACKING)


def test_after_a_jump_the_better_match_wins_however_far():
    bayes, twin, target = BayesFilter(START, FRAME, FilterSettings()), shifted(450), shifted(200)
    for _ in range(20):
        step(bayes)
    assert step(bayes, (twin, 0.7)).box == pytest.approx(twin)
    assert step(bayes, (twin, 0.7), (target, 0.68)).box == pytest.approx(twin)
    assert step(bayes, (twin, 0.7), (target, 0.72)).box == pytest.approx(target)


def test_a_long_loss_lowers_the_bar_for_a_far_match():
    bayes, far = BayesFilter(START, FRAME, FilterSettings()), shifted(450)
    states = [step(bayes, (far, 0.58)).state for _ in range(25)]
    assert set(states[:15]) == {State.LOST}
    assert (states[-1], bayes.box) == (State.UNCERTAIN, pytest.approx(far))
