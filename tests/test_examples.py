import runpy
import sys
from pathlib import Path

import pytest

from pitviper.box import overlap


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))
        return capsys.readouterr().out.splitlines()[-1].split()

    return run


def test_live_loop(example, clips, scene):
    number, state, *box = example("live_loop.py", clips / "a/infrared.mp4", "76,278,29,84")
    assert (number, state) == ("11", "tracking")
    assert overlap(list(map(float, box)), scene[1][11]) > 0.75


def test_sixteen_bit_arrays(example):
    state, *centre = example("sixteen_bit_arrays.py")
    assert (state, list(map(float, centre))) == ("tracking", pytest.approx([200, 100], abs=2))


def test_fine_tune_starts_from_the_shipped_weights(example, clips, tmp_path):
    assert float(example("fine_tune.py", clips, tmp_path / "run", 2)[1]) > 0.7
