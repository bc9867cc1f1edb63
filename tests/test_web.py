import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from pitviper import InputError
from pitviper.box import overlap
from pitviper.media.pairing import Footage
from pitviper.web.server import serving

BOX = [76, 278, 29, 84]
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def pair(clips, name="a"):
    return Footage.open(clips / name / "infrared.mp4", clips / name / "visible.mp4")


class Client:
    def __init__(self, server):
        self.http = server.app.test_client()

    def get(self, path):
        return self.http.get(f"/api/{path}").json

    def post(self, name, **body):
        reply = self.http.post(f"/api/{name}", json=body).json
        while self.get("state")["running"] and not self.get("state")["live"]:
            time.sleep(0.01)
        return reply

    def draw(self, frame, box=BOX, target=None):
        return self.post("draw", target=target, frame=frame, sensor="visible", box=list(box))["result"]

    def kinds(self, target=1):
        found = [[each for each in self.get(f"boxes/{n}") if each["id"] == target] for n in range(12)]
        return "".join(marks[0]["kind"][0] if marks else "." for marks in found)


@pytest.fixture
def client(clips, tmp_path):
    with serving(pair(clips), tmp_path / "work") as (server, _):
        yield Client(server)


def test_tracking_goes_around_keyframes_and_absences_and_each_step_undoes(client, scene):
    history = [client.kinds()]

    def after(action, wanted):
        history.append(client.kinds())
        assert history[-1] == wanted

    after(client.draw(3, scene[1][3]), "...k........")
    after(client.draw(6, drawn := [*scene[1][6][:2], 40, 90], target=1), "...k..k.....")
    after(client.post("absent", target=1, first=11, last=10), "...k..k...aa")
    after(client.post("track", targets=[1], frame=3, step=1), "...kttktttaa")
    assert client.get("boxes/6")[0]["visible"] == drawn
    assert client.get("boxes/7")[0]["visible"][2] > 35 > client.get("boxes/5")[0]["visible"][2]
    after(client.post("track", targets=[1], frame=3, step=-1), "tttkttktttaa")
    assert overlap(client.get("boxes/0")[0]["thermal"], scene[1][0]) > 0.6
    after(client.post("clear", target=1, first=0, last=1), "..tkttktttaa")
    after(client.post("remove", target=1), "............")
    for earlier in history[-2::-1]:
        client.post("undo")
        assert client.kinds() == earlier
    assert (client.get("state")["targets"], client.get("state")["can_undo"]) == ([], False)


def test_a_run_leaves_the_work_beyond_a_keyframe_alone(client, scene):
    client.draw(0)
    client.post("track", targets=[1], frame=0, step=1)
    client.draw(5, scene[1][5], target=1)
    before = client.get("boxes/4")
    client.draw(9, scene[1][9], target=1)
    client.post("track", targets=[1], frame=9, step=-1)
    assert client.get("boxes/4") == before


def test_doubtful_stretches_are_visited_in_turn(make):
    root = make({"f/{}.png": 12})
    for number in 4, 5, 9:
        shutil.copy(make({"blank/{}.png": 90}) / "blank/90.png", root / f"f/{number + 1}.png")
    with serving(Footage.open(root / "f"), root / "work") as (server, _):
        client = Client(server)
        client.draw(0, [10, 20, 8, 12])
        client.post("track", targets=[1], frame=0, step=1)
        assert [client.get(f"doubt/1/{frame}")["frame"] for frame in (0, 4, 9)] == [4, 9, 4]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://localhost:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers):
    assert client.http.get("/api/picture/0/thermal", headers=headers).status_code == 403
    assert client.http.post("/api/undo", json={}, headers=headers).status_code == 403


def test_bad_requests_get_a_reason_and_change_nothing(client):
    assert client.http.get("/static/../app.py").status_code == 404
    assert client.http.post("/api/undo", data="{}").status_code == 415
    assert "no frame 12" in client.get("picture/12/thermal")["problem"]
    assert (
        "outside"
        in client.post("draw", target=None, frame=0, sensor="visible", box=[900, 0, 5, 5])["problem"]
    )
    assert "box" in client.post("draw", target=None, frame=0, sensor="visible", box=[1, 2])["problem"]
    assert "no target 7" in client.post("name", target=7, label="x")["problem"]
    assert "no box on this frame" in client.post("track", targets=[1], frame=0, step=1)["problem"]
    assert not client.get("state")["can_undo"]


def test_work_opens_only_once_and_only_on_its_own_footage(clips, make):
    root = make({"notes.txt": "my notes, which are longer than nothing"})
    with serving(pair(clips), root / "work"), pytest.raises(InputError, match="open in another"):
        serving(pair(clips), root / "work").__enter__()
    for footage, work, message in (
        (pair(clips, "b"), "work", "other footage"),
        (pair(clips), "notes.txt", "not a"),
    ):
        with pytest.raises(InputError, match=message):
            serving(footage, root / work).__enter__()
    assert (root / "notes.txt").read_text().startswith("my notes")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=CHROMIUM_FLAGS, chromium_sandbox=not as_root
        )


@contextmanager
def opened(browser, address):
    page, errors = browser.new_page(viewport={"width": 1320, "height": 800}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: request.url.startswith(address) or errors.append(request.url))
    page.goto(address)
    page.wait_for_selector("body[data-frame]")
    yield page
    page.close()
    assert not errors


def drag(page, sensor, box, size=(640, 512)):
    area = page.locator(f"#{sensor}").bounding_box()
    room = np.array([area["width"], area["height"]])
    scale = min(room / size)
    corner = (area["x"], area["y"]) + (room - scale * np.array(size)) / 2 + scale * np.array(box[:2])
    page.mouse.move(*corner)
    page.mouse.down()
    page.mouse.move(*corner + scale * np.array(box[2:]), steps=3)
    page.mouse.up()


@contextmanager
def viewing(folder, *options):
    """The real command, which ends by being killed."""
    command = [sys.executable, "-m", "pitviper", "view", "--no-browser", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def test_a_user_draws_tracks_corrects_survives_a_crash_and_exports(browser, clips, scene, tmp_path):
    streams = "--thermal", clips / "a/infrared.mp4", "--visible", clips / "a/visible.mp4"
    label, corrected = '<img src=x onerror="alert(1)"> & co', [*scene[1][6][:2], 40, 90]
    with viewing(tmp_path, *streams) as address, opened(browser, address) as page:
        assert address.startswith("http://127.0.0.1:")
        drag(page, "thermal", BOX)
        page.keyboard.press("t")
        page.wait_for_selector("body[data-frame='11'][data-running=false]")
        page.locator("#scrub").fill("6")
        page.wait_for_selector("body[data-frame='6']")
        drag(page, "visible", corrected)
        page.keyboard.press("t")
        page.wait_for_selector("body[data-frame='11'][data-running=false]")
        for key in "i", "ArrowLeft", "a", "Home", "a", "Control+z":
            page.keyboard.press(key)
        page.locator(".label").fill(label)
        with page.expect_response("**/api/name"):
            page.keyboard.press("Enter")
    with viewing(tmp_path, *streams) as address, opened(browser, address) as page:
        expect(page.locator(".label")).to_have_value(label)
        page.locator("#format").select_option("cvat")
        with page.expect_download() as download:
            page.locator("#export").click()
        [track] = ElementTree.parse(download.value.path()).iter("track")
    assert track.get("label") == label
    assert [box.get("outside") for box in track] == ["0"] * 10 + ["1"]
    assert [float(track[6].get(key)) for key in ("xtl", "ytl")] == pytest.approx(corrected[:2], abs=1.5)
    assert float(track[8].get("xbr")) - float(track[8].get("xtl")) > 35


def test_a_live_source_is_tracked_as_it_comes(browser, camera, tmp_path):
    with serving(Footage.open("y16:0"), tmp_path / "work") as (server, _):
        threading.Thread(target=server.serve_forever).start()
        try:
            with opened(browser, f"http://127.0.0.1:{server.port}/") as page:
                drag(page, "thermal", camera.box, camera.size)
                page.keyboard.press("t")
                page.wait_for_selector("body[data-running=true]")
                began = int(page.locator("body").get_attribute("data-frame"))
                while int(page.locator("body").get_attribute("data-frame")) < began + 15:
                    page.wait_for_timeout(50)
                last = json.loads(Client(server).http.get("/api/export/json").data)["tracks"][-1]
        finally:
            server.shutdown()
    assert last["frame"] >= began + 15
    assert overlap([last[key] for key in "xywh"], camera.box) > 0.6


def test_the_page_uses_nothing_from_outside():
    for file in (Path(sys.modules[serving.__module__].__file__).parent / "static").iterdir():
        assert "://" not in file.read_text(encoding="utf-8")
