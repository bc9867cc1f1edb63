import json
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction
from itertools import count, islice

import av
import numpy as np
import pytest

from pitviper import InputError
from pitviper.box import overlap
from pitviper.media import live
from pitviper.media.pairing import Footage

SDP = "v=0\r\ns=test\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
FRAMES_A_CONNECTION = 45


class RtspCamera(socketserver.StreamRequestHandler):
    """Just enough RTSP, with H.264 over the same connection. Brightness tells which connection it is."""

    def handle(self):
        while lines := list(iter(lambda: self.rfile.readline().decode().strip(), "")):
            method, sequence = lines[0].split()[0], re.search(r"CSeq: \d+", "\n".join(lines))[0]
            body = SDP if method == "DESCRIBE" else ""
            headers = f"Session: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\nContent-Length: {len(body)}"
            self.wfile.write(f"RTSP/1.0 200 OK\r\n{sequence}\r\n{headers}\r\n\r\n{body}".encode())
            if method == "PLAY":
                with suppress(OSError):
                    self.play(60 * next(self.server.connections))
                return

    def play(self, level):
        codec, numbers = av.CodecContext.create("libx264", "w"), count()
        codec.width, codec.height, codec.pix_fmt, codec.time_base = 64, 48, "yuv420p", Fraction(1, 60)
        codec.options = {"tune": "zerolatency", "g": "1"}
        for number in range(FRAMES_A_CONNECTION):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64), level % 256, np.uint8), format="gray")
            frame.pts = number
            for packet in codec.encode(frame):
                for unit in re.split(b"\0{2,3}\1", bytes(packet))[1:]:
                    rtp = struct.pack(">BBHII", 0x80, 96, next(numbers), number * 1500, 1) + unit
                    self.wfile.write(b"$\0" + struct.pack(">H", len(rtp)) + rtp)
            time.sleep(1 / 60)


@pytest.fixture
def rtsp():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RtspCamera) as server:
        server.connections = count(1)
        threading.Thread(target=server.serve_forever).start()
        yield server, f"rtsp://user:secret@127.0.0.1:{server.server_address[1]}/thermal"
        server.shutdown()


def test_rtsp_survives_a_reconnect_and_keeps_its_password_to_itself(rtsp, monkeypatch, caplog):
    (server, address), levels = rtsp, set()
    moments = Footage.open(address).moments()
    while len(levels) < 2:
        levels.add(round(next(moments).frames()["thermal"].mean() / 60))
    assert levels == {1, 2}
    monkeypatch.setattr(live, "GIVE_UP_AFTER_S", 0)
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="has been gone") as gone:
        list(moments)
    assert "secret" not in f"{gone.value} {caplog.text}"


def test_a_slow_reader_gets_the_newest_frames(camera):
    moments = Footage.open("y16:0").moments()
    first = next(moments)
    while camera.given < 20:
        time.sleep(0.01)
    assert next(moments).time_s - first.time_s > 10 / 60
    assert [moment.number for moment in islice(moments, 2)] == [2, 3]


def test_a_raw_camera_streams_json_lines(camera, pitviper):
    box = ",".join(map(str, camera.box))
    printed = pitviper("track", "--thermal", "y16:0", "--box", box, "--stop", 5, "--out", "-")
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [row["state"] for row in rows] == ["tracking"] * 5
    assert overlap([rows[-1][key] for key in "xywh"], camera.box) > 0.7
    assert "camera:3: cannot be opened" in pitviper(
        "track", "--thermal", "camera:3", "--box", box, fails=True
    )
