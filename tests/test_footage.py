import csv
import json
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from pitviper import InputError, Tracker
from pitviper.box import overlap
from pitviper.exports.video import video_file
from pitviper.media.pairing import Footage
from pitviper.media.palettes import heat_picture
from pitviper.media.sources import open_source
from pitviper.media.tone import Display

BOX = "76,278,29,84"
STACK = (np.arange(3 * 6 * 8).reshape(3, 6, 8) * 7 + 30_000).astype(np.uint16)


def rows_of(path="tracks.csv"):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def encode(path, frames, codec, pixels, given, stamps=None, **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *frames[0].shape[:2], pixels
        encoder.time_base = Fraction(1, 1000 if stamps else 25)
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(picture, format=given)
            frame.pts = stamps[number] if stamps else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def save_pages(path, stack):
    first, *rest = map(PIL.Image.fromarray, stack)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")


def save_each(path, stack, save):
    path.mkdir()
    for number, frame in enumerate(stack):
        save(str(path / f"{number}{path.suffix}"), frame)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("pages.TIF", save_pages),
        ("floats.tiff", lambda path, stack: save_pages(path, stack.astype(np.float32))),
        ("stack.npy", np.save),
        ("swapped.npy", lambda path, stack: np.save(path, stack.astype(">i4"))),
        ("folder.npy", lambda path, stack: save_each(path, stack, np.save)),
        ("folder.tif", lambda path, stack: save_each(path, stack.astype(float), cv2.imwrite)),
        ("deep.mkv", lambda path, stack: encode(path, stack, "ffv1", "gray16le", "gray16le")),
    ],
)
def test_deep_frames_are_read_exactly(tmp_path, name, save):
    save(tmp_path / name, STACK)
    source = open_source(tmp_path / name)
    assert np.array_equal(list(source), STACK)
    assert np.array_equal([shot.load() for shot in source.index()[::-1]], STACK[::-1])


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi", "v.ts", "v.h264"])
def test_seeking_gives_the_frames_that_reading_in_order_does(tmp_path, monkeypatch, name):
    monkeypatch.setattr("pitviper.media.video.KEPT_PIXELS", 1)
    frames = [np.full((32, 48), 10 + 5 * number, np.uint8) for number in range(40)]
    encode(tmp_path / name, frames, "libx264", "yuv420p", "gray", g="12", bf="2")
    source = open_source(tmp_path / name)
    wanted, shots = list(source), source.index()
    assert len(shots) == len(wanted) == 40
    for number in np.random.default_rng(0).permutation(40):
        assert np.array_equal(shots[number].load(), wanted[number])


def test_a_rotated_video_of_odd_size_is_upright(tmp_path):
    with av.open(tmp_path / "v.mov", "w") as container:
        stream = container.add_stream("png", 25, width=5, height=3, pix_fmt="gray")
        stream.set_display_rotation(90)
        picture = np.arange(15, dtype=np.uint8).reshape(3, 5)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")) + stream.encode())
    assert np.array_equal(list(open_source(tmp_path / "v.mov")), [np.rot90(picture)])


def test_variable_rates_and_a_delay_pair_by_time(tmp_path):
    for name, stamps in ("v.mkv", [0, 40, 80, 200, 240, 280, 320]), ("t.mkv", [0, 120, 240]):
        frames = [np.full((8, 8), number, np.uint8) for number in range(len(stamps))]
        encode(tmp_path / name, frames, "ffv1", "gray", "gray", stamps)

    def partners(delay_s):
        footage = Footage.open(tmp_path / "t.mkv", tmp_path / "v.mkv", thermal_delay_s=delay_s)
        return [frames["thermal"][0, 0] if "thermal" in frames else None for frames in footage]

    assert partners(0) == [0, None, 1, None, 2, None, None]
    assert partners(0.08) == [None, None, 0, 1, None, None, 2]
    assert partners(-0.08) == [None, 1, None, 2, None, None, None]


def test_folders_pair_by_their_given_rates_and_skip_strays(make):
    root = make({"v/{}.png": 7, "v/preview.jpg": 1, "t/{}.png": 3})
    footage = Footage.open(root / "t", root / "v", thermal_fps=10, visible_fps=30)
    assert ["thermal" in frames for frames in footage] == [True, False, False] * 2 + [True]
    with pytest.raises(InputError, match="rate of each"):
        Footage.open(root / "t", root / "v", thermal_fps=10)
    with pytest.raises(InputError, match="two formats"):
        open_source(make({"v/{}.jpg": 7}) / "v")


def test_one_video_with_both_cameras_and_a_range_of_frames(pitviper, scene):
    frames, truth = scene
    with video_file(Path("both.mp4"), 30) as append:
        for each in frames[:10]:
            append(np.hstack([np.dstack([each["thermal"]] * 3), each["visible"]]))
    assert np.ptp(next(iter(Footage.open(both="both.mp4")))["thermal"], axis=2).mean() < 1
    box = ",".join(map(str, truth[3]))
    printed = pitviper("track", "--both", "both.mp4", "--box", box, "--start", 3, "--stop", 8, "--out", "-")
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [(row["frame"], row["time"]) for row in rows] == [(n, round(n / 30, 4)) for n in range(3, 8)]
    assert overlap([[row[key] for key in "xywh"] for row in rows], truth[3:8]).min() > 0.7
    assert "ends before frame 50" in pitviper(
        "track", "--both", "both.mp4", "--box", box, "--start", 50, fails=True
    )


def test_a_very_hot_neighbour_and_bad_pixels_leave_the_target_its_contrast(scene):
    frames, truth = scene
    tracker, bad = Tracker(), np.random.default_rng(0).integers(640 * 512, size=(2, 300))
    for number, each in enumerate(frames):
        counts = each["thermal"] * 0.01 + 20
        counts.flat[bad[0]], counts.flat[bad[1]] = np.nan, -1e4
        if number > 10:
            counts[200:270, 40:200] = 900
        result = tracker.update(thermal=counts) if number else tracker.init(truth[0], thermal=counts)
        assert (overlap(result.box, truth[number]) > 0.6, result.state) == (True, "tracking")


def test_the_picture_that_people_see_holds_still_when_something_hot_enters(scene):
    counts, display = scene[0][0]["thermal"].astype(np.uint16) + 8000, Display()
    before = display(counts)
    counts[:100, :200] = 60_000
    assert np.abs(display(counts)[200:].astype(int) - before[200:]).mean() < 6


@pytest.mark.parametrize(
    "corners",
    [
        [(0, 0, 0), (0, 0, 255), (0, 200, 0), (255, 255, 0), (255, 0, 0), (255, 255, 255)],
        [(0, 0, 10), (60, 0, 150), (185, 10, 145), (235, 90, 10), (255, 190, 0), (255, 255, 240)],
        [(0, 0, 130), (0, 200, 255), (255, 255, 0), (200, 0, 0)],
        cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_JET).reshape(-1, 3)[:, ::-1],
    ],
)
def test_palettes_give_back_the_order_of_heat(scene, corners):
    heat, stops = scene[0][0]["thermal"], np.linspace(0, 255, len(corners))
    painted = np.dstack([np.interp(heat, stops, channel) for channel in np.transpose(corners)]).astype(
        np.uint8
    )
    compressed = cv2.imdecode(cv2.imencode(".jpg", painted)[1], cv2.IMREAD_COLOR)
    found = heat_picture(compressed)
    assert np.corrcoef(found.ravel(), heat.ravel())[0, 1] > 0.95
    assert np.median(found[heat > 180]) > np.percentile(found[heat < 120], 99)


def test_every_real_camera_file_opens_and_every_sequence_tracks(shared, pitviper):
    root = shared / "data/camera-files"
    for path in [*root.glob("[df]*/*"), root / "thermal_14bit.png", root / "tiff16-frames"]:
        source = open_source(path, "thermal")
        frames = list(source)
        picture = heat_picture(frames[0]).astype(float)
        assert picture.std() > 10, path
        assert np.abs(np.diff(picture)).mean() < picture.std() / 2, path
        assert not source.in_celsius or 0 < np.median(frames[0]) < 35, path
    for name, box in [
        ("flir/SampleSEQ.seq", "100,170,260,280"),
        ("flir/SampleCSQ.csq", "540,380,90,95"),
        ("false-colour/rainbow.avi", "290,90,60,80"),
        ("tiff16-frames", "20,20,200,240"),
    ]:
        pitviper("track", "--thermal", root / name, "--box", box)
        assert len(rows_of()) == open_source(root / name).length
        assert rows_of()[1]["state"] == "tracking", name
        assert ("max_celsius" in rows_of()[0]) == name.startswith("flir")
    pitviper("track", "--thermal", root / "flir/frame_000000_le.fff", "--box", "0,0,320,240")
    assert (rows_of()[0]["mean_celsius"], rows_of()[0]["max_celsius"]) == (
        "23.58",
        "29.50",
    )  # as flirpy gives
    Path("cut.seq").write_bytes((root / "flir/SampleSEQ.seq").read_bytes()[:-5000])
    assert "frame 1 is cut short" in pitviper("track", "--thermal", "cut.seq", "--box", BOX, fails=True)


@pytest.mark.parametrize(
    ("name", "message"), [("a.IS2", "Fluke"), ("a.bag", "ROS"), ("a.seq", "damaged"), ("a.npy", "numpy.save")]
)
def test_other_formats_are_refused_by_name(pitviper, make, name, message):
    make({name: "not what its name says"})
    assert message in pitviper("track", "--thermal", name, "--box", BOX, fails=True)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_huge_frame_is_refused_from_its_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InputError, match="over the limit"):
        list(open_source(tmp_path / "a.png"))


def test_a_cut_matroska_file_says_so_and_the_export_keeps_what_came_before(pitviper, scene):
    encode("v.mkv", [each["thermal"] for each in scene[0][:12]], "mjpeg", "yuvj420p", "gray")
    Path("v.mkv").write_bytes(Path("v.mkv").read_bytes()[: Path("v.mkv").stat().st_size // 2])
    message = pitviper("track", "--thermal", "v.mkv", "--box", BOX, "--out", "a.json", fails=True)
    kept = json.loads(Path("a.json").read_text())["tracks"]
    assert f"results up to frame {len(kept) - 1} are kept" in message
    assert 2 < len(kept) < 8
    assert sorted(path.name for path in Path().iterdir()) == ["a.json", "v.mkv"]


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX limits and signals")
def test_a_full_disk_and_ctrl_c_keep_whole_rows(make):
    import resource

    root = make({"f/{}.png": 1})
    for number in range(2, 3000):
        shutil.copy(root / "f/1.png", root / f"f/{number}.png")
    command = [sys.executable, "-m", "pitviper", "track", "--thermal", "f", "--box", "10,20,8,12"]

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    full = subprocess.run(command, cwd=root, preexec_fn=small_disk, capture_output=True, text=True)
    rows = rows_of(root / "tracks.csv")
    assert (
        full.stderr == f"pitviper: tracks.csv: File too large; results up to frame {len(rows) - 1} are kept\n"
    )
    assert rows[-1]["state"] == "tracking"

    def interruptible():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(
        [*command, "--format", "mot"], cwd=root, stderr=subprocess.PIPE, preexec_fn=interruptible
    ) as running:
        journal = root / "tracks.txt.partial.csv"
        while running.poll() is None and not (journal.exists() and journal.stat().st_size > 400):
            time.sleep(0.005)
        running.send_signal(signal.SIGINT)
        assert running.stderr.read().startswith(b"pitviper: stopped; results up to frame")
    assert running.returncode == 130
    assert len(np.loadtxt(root / "tracks.txt", delimiter=",")) > 5
