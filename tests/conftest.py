import os
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

from pitviper.cli.main import main
from pitviper.datasets.synthetic import walking_scene
from pitviper.demo import write_scene

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real footage and published results, which are not ours to ship."""
    if not os.environ.get("PITVIPER_SHARED"):
        pytest.skip("PITVIPER_SHARED is not set")
    return Path(os.environ["PITVIPER_SHARED"]).resolve()


@pytest.fixture(scope="session")
def scene():
    """Frames and true boxes of the generated walker."""
    frames, truth = zip(*walking_scene(40), strict=True)
    return frames, truth


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A data set of two short generated pairs, `a` and `b`."""
    root = tmp_path_factory.mktemp("data") / "clips"
    for seed, name in enumerate("ab"):
        write_scene(root / name, length=12, seed=seed)
    return root


@pytest.fixture
def pitviper(capsys, tmp_path, monkeypatch):
    """Runs the command in a scratch folder. Returns what it printed, or with `fails` its one-line error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed, code = capsys.readouterr().out, stopped.value.code
        if not fails:
            assert code == 0
            return printed
        assert code.startswith("pitviper: ")
        assert "\n" not in code
        return code

    return run


@pytest.fixture
def make(tmp_path):
    """Builds a folder from {path: text}. A number in place of text makes that many small frames."""

    def build(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content, encoding="utf-8", newline="")
                continue
            for number in range(content):
                picture = np.full((64, 80), 40, np.uint8)
                picture[20:32, 10 + number : 18 + number] = 220
                cv2.imwrite(str(path).format(number + 1), picture)
        return tmp_path

    return build


@pytest.fixture
def camera(monkeypatch):
    """Stands in for a Y16 camera, number 0, that shows a still, warm patch at 60 frames a second."""

    class Camera:
        size, box, given = (160, 120), (60, 40, 16, 24), 0

        def __init__(self, device):
            self.there, self.settings = device == 0, {}
            self.set, self.release = self.settings.__setitem__, self.settings.clear

        def read(self):
            time.sleep(1 / 60)
            Camera.given += 1
            frame = np.random.default_rng(Camera.given).integers(30_000, 30_010, (120, 160), np.uint16)
            frame[40:64, 60:76] += 200
            raw = {cv2.CAP_PROP_FOURCC: int.from_bytes(b"Y16 ", "little"), cv2.CAP_PROP_CONVERT_RGB: 0}
            picture = frame if self.settings == raw else np.zeros((120, 160, 3), np.uint8)
            return self.there, picture if self.there else None

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    return Camera
