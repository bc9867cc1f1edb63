import av
import cv2
import numpy as np
import pytest

from pitviper import Box, InputError
from pitviper.exports.video import video_file
from pitviper.media.camera_watch import CameraWatch
from pitviper.media.conversion import Converter
from pitviper.media.pairing import Footage
from pitviper.media.seeking import frame_loaders
from pitviper.media.sources import open_source
from pitviper.media.view import View

SPOT = Box(3000, 1000, 4, 4)


def write_video(path, count, fps):
    with video_file(path, fps) as append:
        for number in range(count):
            append(np.full((32, 48, 3), 10 + 8 * number, np.uint8))
    return path


def test_folders_and_patterns_read_in_natural_order_without_strays(tmp_path):
    folder = tmp_path / "wärme [1]"
    folder.mkdir()
    for number, suffix in (10, "png"), (2, "PNG"), (1, "png"):
        cv2.imencode(".png", np.full((4, 4), number * 1000, np.uint16))[1].tofile(
            folder / f"f{number}.{suffix}"
        )
    (folder / "notes.txt").write_text("x")
    (folder / "._f1.png").write_text("x")
    assert [frame[0, 0] for frame in open_source(folder)] == [1000, 2000, 10000]
    assert [frame[0, 0] for frame in open_source(tmp_path / "*/f1*.png")] == [1000, 10000]


@pytest.mark.parametrize("form", ["yuv420p", "yuv420p10le", "bgr24", "gray", "gray12le"])
def test_frames_convert_as_they_would_alone_though_the_stream_changes(form):
    convert, rng, pairs = Converter(), np.random.default_rng(0), []
    for side, space, span, transfer in (
        (32, 1, 1, 1),
        (32, 1, 1, 0),
        (32, 2, 1, 9),
        (32, 1, 2, 1),
        (48, 9, 1, 18),
    ):
        frame = av.VideoFrame.from_ndarray(rng.integers(256, size=(side, 64, 3), dtype=np.uint8), "rgb24")
        frame = frame.reformat(format=form)
        frame.colorspace, frame.color_range, frame.color_trc = space, span, transfer
        deep = {"yuv420p10le": "rgb48le", "gray12le": "gray16le", "gray": "gray"}
        pairs.append((frame.to_ndarray(format=deep.get(form, "rgb24")).copy(), convert(frame)))
    assert all(np.array_equal(*pair) for pair in pairs)


def test_stored_frames_equal_decoded_ones(tmp_path):
    source = open_source(write_video(tmp_path / "v.mp4", 5, 30))
    assert np.array_equal([load() for load in frame_loaders(source)], list(source))


@pytest.mark.parametrize(
    ("count", "fps", "with_thermal"),
    [(3, 10, [0, 3, 6]), (9, 25, list(range(9))), (4, 30, [0, 1, 2, 3]), (18, 60, list(range(9)))],
)
def test_streams_pair_by_order_or_by_time(tmp_path, count, fps, with_thermal):
    footage = Footage.open(
        visible=write_video(tmp_path / "v.mp4", 9, 30), thermal=write_video(tmp_path / "t.mp4", count, fps)
    )
    moments = list(footage)
    assert len(moments) == 9
    assert [number for number, frames in enumerate(moments) if "thermal" in frames] == with_thermal


@pytest.mark.parametrize("threads_from_pixels", [0, 10**9])
def test_a_cut_video_gives_its_frames_and_then_says_where_it_ends(
    tmp_path, clips, monkeypatch, threads_from_pixels
):
    monkeypatch.setattr("pitviper.media.video.SLOW_PIXELS", threads_from_pixels)
    whole = tmp_path / "whole.mp4"
    with (
        av.open(clips / "a/visible.mp4") as source,
        av.open(whole, "w", options={"movflags": "faststart"}) as copy,
    ):
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.size):
            packet.stream = stream
            copy.mux(packet)
    with av.open(whole) as source:
        cut = [packet.pos for packet in source.demux()][5]
    whole.write_bytes(whole.read_bytes()[:cut])
    frames = []
    with pytest.raises(InputError, match="frame 5"):
        frames.extend(open_source(whole))
    assert len(frames) == 5


def test_camera_motion_is_measured_in_frame_pixels(scene):
    frame = scene[0][0]["thermal"]
    watch = CameraWatch(View.first(None, frame), SPOT)
    _, shift = watch.step(View.first(None, np.roll(frame, (-32, 60), (0, 1))), [SPOT])
    assert shift == pytest.approx([60, -32], abs=2)


def test_a_blank_or_frozen_camera_is_left_out_unless_it_is_the_only_one(scene):
    first, second, third, *_ = scene[0]
    watch = CameraWatch(View.first(**first), SPOT)
    assert list(watch.step(View.first(second["visible"], first["thermal"]), [SPOT])[0].frames) == ["visible"]
    assert list(watch.step(View.first(0 * third["visible"], third["thermal"]), [SPOT])[0].frames) == [
        "thermal"
    ]
    assert list(watch.step(View.first(None, third["thermal"]), [SPOT])[0].frames) == ["thermal"]


def test_a_tiny_target_in_a_still_picture_is_not_a_frozen_camera():
    noise, sky = (
        np.random.default_rng(0).integers(256, size=(2, 2160, 3840), dtype=np.uint8),
        np.zeros((2160, 3840), np.uint8),
    )
    sky[1000:1003, 3001:3004] = 200
    watch = CameraWatch(View.first(noise[0], sky), SPOT)
    assert len(watch.step(View.first(noise[1], np.roll(sky, 1, 1)), [SPOT])[0].frames) == 2
