import os
import shutil
from functools import partial

import pytest

from pitviper import InputError
from pitviper.batch import read_manifest, track_batch
from pitviper.evaluation import evaluate
from pitviper.jobs import KILLED, run_jobs


def test_a_failed_video_stops_nothing_and_a_rerun_does_only_what_is_missing(clips, make, pitviper):
    manifest = "Thermal;Visible;X;Y;W;H\n" + "a/infrared.mp4;a/visible.mp4;76;278;29;84\n" * 2
    root = make({"videos.csv": manifest + "b\\infrared.mp4;;76;278;29;84\nlate.mp4;;76;278;29;84\n"})
    shutil.copytree(clips, root, dirs_exist_ok=True)
    assert "1 failed, first late" in pitviper("batch", "videos.csv", "--workers", 2, fails=True)
    lines = {path.name: len(path.read_text().splitlines()) for path in (root / "tracks").glob("*.csv")}
    assert lines == {"a_visible.csv": 25, "b_infrared.csv": 13}
    shutil.copy(clips / "a/infrared.mp4", "late.mp4")
    os.utime("b/infrared.mp4", (0, 0))
    tracked, skipped, failed = track_batch("videos.csv", "tracks", workers=1)
    assert (sorted(tracked), skipped, failed) == (["b_infrared", "late"], ["a_visible"], {})
    with pytest.raises(InputError, match="would be overwritten"):
        track_batch("videos.csv", make({"mine/late.csv": "my own"}) / "mine")


def test_names_in_a_manifest_stay_inside_the_folder_and_apart(make):
    root = make(
        {
            "m.csv": "name,thermal,x,y,w,h\n../../up,a.mp4,1,2,3,4\n",
            "n.csv": "thermal,x,y,w,h\na.mp4,1,2,3,4\nA.avi,1,2,3,4",
        }
    )
    assert list(read_manifest(root / "m.csv")) == ["up"]
    with pytest.raises(InputError, match="line 3: other footage already goes by a"):
        read_manifest(root / "n.csv")


@pytest.fixture(params=["cores", "ray"])
def cluster(request, monkeypatch, make):
    if request.param == "cores":
        yield None
        return
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # which keeps it to loopback on any system
    # With no such file, Ray asks the cloud providers' metadata services where it is running.
    monkeypatch.setenv("HOME", str(make({"home/ray_bootstrap_config.yaml": "max_workers: 0"}) / "home"))
    import ray

    ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=2**27)
    yield "auto"
    ray.shutdown()


def test_a_killed_worker_loses_nothing(cluster, clips, tmp_path):
    def die(times, log):
        with log.open("a") as file:
            file.write("x")
        if log.stat().st_size <= times:
            os._exit(1)

    jobs = {
        name: partial(die, times, tmp_path / name)
        for name, times in (("once", 1), ("always", 9), ("never", 0))
    }
    failures = run_jobs(jobs | {"wrong": partial(int, "x")}, 2, cluster)
    assert (list(failures), failures["always"]) == (["always", "wrong"], KILLED)
    assert [(tmp_path / name).read_text() for name in jobs] == ["xx", "xxx", "x"]
    assert evaluate(clips, tmp_path / "results", ray=cluster, workers=1)["success"] > 0.7
