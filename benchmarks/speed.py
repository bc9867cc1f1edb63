"""Speed and memory through each interface, on synthetic footage.

python benchmarks/speed.py [update] [networks] [dbf] [command] [targets] [batch] [page] [scoring] [memory]
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from pitviper import Box, MultiTracker, Tracker
from pitviper.datasets.synthetic import walking_scene
from pitviper.demo import write_scene
from pitviper.exports.video import video_file
from pitviper.media.pairing import Footage

PITVIPER = sys.executable, "-m", "pitviper"
BOX = "76,278,29,84"


def seconds(action, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return np.median(times)


def run(*arguments):
    subprocess.run([*PITVIPER, *map(str, arguments)], check=True, capture_output=True)


def spots(size, side, count, deep, lost):
    """Frames of warm spots that drift over clouds, and their first boxes."""
    clouds = cv2.resize(np.random.default_rng(0).normal(90, 15, (48, 64)), size).astype(np.uint8)
    columns = int(np.ceil(count**0.5))
    places = [np.array([n % columns + 0.5, n // columns + 0.5]) / columns * size for n in range(count)]
    frames = []
    for number in range(60):
        frame = clouds.copy()
        for x, y in [] if lost and number > 5 else places:
            cv2.ellipse(frame, ((x + side * 0.02 * min(number, 60 - number), y), (side, side), 0), 220, -1)
        frames.append(frame.astype(np.uint16) * 3 + 20_000 if deep else frame)
    return frames, [Box.around(x, y, side + 1, side + 1) for x, y in places]


def update():
    cases = [((160, 120), 12), ((640, 512), 4), ((640, 512), 40), ((640, 512), 256)]
    cases += [((3840, 2160), 40), ((3840, 2160), 240), ((3840, 2160), 1080)]
    cases = [(size, side, 1, False, False) for size, side in cases]
    cases += [
        (size, 40, 1, *how) for how in ((True, False), (False, True)) for size in ((640, 512), (3840, 2160))
    ]
    cases += [((640, 512), 16, count, False, False) for count in (8, 32)]
    for size, side, count, deep, lost in cases:
        frames, boxes = spots(size, side, count, deep, lost)
        line = f"{size[0]}x{size[1]}, {count} of {side} px{', 16-bit' * deep}{', lost' * lost}:"
        for model in "hybrid", "fast":
            tracker = MultiTracker(model)
            for identity, box in enumerate(boxes):
                tracker.add(identity, box, thermal=frames[0])
            ms = [1000 * seconds(lambda t=tracker, f=frame: t.update(thermal=f)) for frame in frames[1:] * 2]
            line += (
                f" {model} {np.mean(ms):.2f} ms (median {np.median(ms):.2f}, 99% {np.percentile(ms, 99):.2f})"
            )
        print(line, flush=True)


def networks():
    import onnx
    import onnxruntime
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from pitviper.networks.torch_engine import TorchEngine
    from pitviper.runtime.network import Network
    from pitviper.runtime.onnx_engine import OnnxEngine
    from pitviper.runtime.weights import SHIPPED

    torch.set_num_threads(1)
    matrix = np.ones((1536, 1536), np.float32)
    graph = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
        product (float[1536, 1536] a) => (float[1536, 1536] b) { b = MatMul(a, a) }""")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    products = lambda: matrix @ matrix, lambda: session.run(None, {"a": matrix})
    peak = 2 * 1536**3 / min(seconds(product) for product in products * 9) / 1e9
    print(f"float32 matrix products peak at {peak:.0f} GFLOP/s")
    for side in 96, 128, 160:

        def search(engine, side=side):
            network = Network(SHIPPED, engine)
            memory = network.remember({"thermal": np.zeros((80, 80), np.uint8)}, Box(20, 20, 40, 40))
            return lambda: network.search({"thermal": np.zeros((side, side), np.uint8)}, memory, memory)()

        counted = search(TorchEngine(SHIPPED, "cpu"))
        with FlopCounterMode(display=False) as counter:
            counted()
        gflop, taken = counter.get_total_flops() / 1e9, seconds(search(OnnxEngine(SHIPPED, 1)), 200)
        print(
            f"{side} px: {gflop:.3f} GFLOP in {taken * 1000:.2f} ms, {gflop / taken / peak:.0%} of the peak"
        )


def dbf():
    import torch

    from pitviper.networks.extractors import named_extractor

    torch.set_num_threads(1)
    frames, truth = zip(*walking_scene(121), strict=True)
    tracker, vgg = Tracker("dbf"), named_extractor("vgg-m").to(memory_format=torch.channels_last)
    tracker.init(truth[0], thermal=frames[0]["thermal"])
    pooled = np.mean([seconds(lambda f=each: tracker.update(thermal=f["thermal"])) for each in frames[1:]])
    with torch.no_grad():
        crops = torch.zeros(256, 107, 107, 3, dtype=torch.uint8)
        separate = seconds(lambda: [vgg(some) for some in crops.split(16)], 5)
    print(f"dbf {pooled * 1000:.1f} ms with updates; VGG-M on 256 crops {separate * 1000:.0f} ms")
    print(f"{separate / pooled:.0f} times the frame rate")


def first_line(command):
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        taken = time.perf_counter() - began
        process.kill()
    return taken


def write_long(path, sensor, size, laps):
    frames = [cv2.resize(each[sensor], size) for each, _ in walking_scene(60)]
    with video_file(Path(path), 30) as append:
        for frame in (frames + frames[::-1]) * laps:
            append(frame)


def command():
    write_long("t.mp4", "thermal", (640, 512), 15)
    write_long("v.mp4", "visible", (640, 512), 15)
    write_long("4k.mp4", "visible", (3840, 2048), 10)
    imports = [sys.executable, "-c", "import numpy, cv2, av, onnxruntime; print()"]
    for streams, box in [
        ({"thermal": "t.mp4"}, BOX),
        ({"thermal": "t.mp4", "visible": "v.mp4"}, BOX),
        ({"visible": "4k.mp4"}, "456,1112,174,336"),
    ]:
        options = ["track", "--box", box, *(f"--{sensor}={name}" for sensor, name in streams.items())]
        footage, tracker = Footage.open(**streams), Tracker()
        count, lap = footage.lead.length, list(islice(footage, 120))
        decoding = count / seconds(lambda footage=footage: sum(1 for _ in footage))
        tracker.init(map(float, box.split(",")), **lap[0])
        tracking = 120 / seconds(lambda t=tracker, lap=lap: [t.update(**frames) for frames in lap], 3)
        in_turn = [[first_line(imports), first_line([*PITVIPER, *options, "--out", "-"])] for _ in range(15)]
        floor, start = np.median(in_turn, 0)
        whole, drawn = (
            count / seconds(lambda o=[*options, *more]: run(*o)) for more in ([], ["--video", "o.mp4"])
        )
        print(
            f"{' and '.join(streams.values())}: decoding {decoding:.0f} fps, tracking {tracking:.0f},",
            f"the command {whole:.0f} ({whole / min(decoding, tracking):.0%}), with --video {drawn:.0f};",
            f"first result in {start:.2f} s, {start / floor:.1f} times the imports' {floor:.2f} s",
            flush=True,
        )
    print(f"align: {seconds(lambda: run('align', '--thermal', 't.mp4', '--visible', 'v.mp4')):.1f} s")


def targets():
    write_scene(Path("scene"))
    track = "track", "--thermal", "scene/infrared.mp4", "--visible", "scene/visible.mp4"
    boxes = [f"--box={BOX}", *(f"--box={150 + 60 * n},170,30,40" for n in range(7))]
    apart, together = (
        sum(seconds(lambda b=box: run(*track, b)) for box in boxes),
        seconds(lambda: run(*track, *boxes)),
    )
    print(f"eight targets {together:.1f} s, eight runs {apart:.1f} s: {together / apart:.2f}")


def batch():
    write_long("t.mp4", "thermal", (640, 512), 5)
    Path("videos.csv").write_text("name,thermal,x,y,w,h\n" + "".join(f"{n},t.mp4,{BOX}\n" for n in range(12)))
    cores, taken = sorted(os.sched_getaffinity(0)), []
    for count in 1, 2:
        os.sched_setaffinity(0, cores[:count])
        taken.append(seconds(lambda count=count: run("batch", "videos.csv", "--out", count)))
    print(f"twelve videos: {taken[0]:.1f} s on one core, {taken[1]:.1f} s on two: {taken[0] / taken[1]:.2f}")


def page():
    from pitviper.web.server import serving

    write_long("t.mp4", "thermal", (640, 512), 15)
    write_long("v.mp4", "visible", (640, 512), 15)
    with serving(Footage.open("t.mp4", "v.mp4")) as (server, _):
        http = server.app.test_client()
        http.post("/api/draw", json={"target": None, "frame": 0, "sensor": "visible", "box": BOX.split(",")})

        def track(frame, step):
            http.post("/api/track", json={"targets": [1], "frame": frame, "step": step})
            while http.get("/api/state").json["running"]:
                time.sleep(0.3)

        rates = [1800 / seconds(lambda a=start: track(*a)) for start in ((0, 1), (1799, -1))]
        jumps = [seconds(lambda n=n: http.get(f"/api/picture/{n}/visible")) for n in range(1700, 0, -170)]
    print(f"page: {rates[0]:.0f} fps forward, {rates[1]:.0f} backward; a jump {np.mean(jumps) * 1000:.0f} ms")


def scoring():
    rng = np.random.default_rng(0)
    for folder in "truth", *map(str, range(10)):
        Path(folder).mkdir()
        for number in range(250):
            np.savetxt(f"{folder}/{number}.txt", rng.normal(50, 3, (900, 4)), "%.1f", ",")
    write_scene(Path("clips/scene"))
    run("evaluate", "clips", "--out", "tracked")
    plain = "--benchmark=plain", "--truth=truth"
    for name, options in {
        "250 sequences": [*plain, "--results=0"],
        "those for ten trackers": [*plain, *(f"--results={number}" for number in range(10))],
        "one pair with footage": ["--truth=clips", "--results=tracked"],
    }.items():
        bare, reported = (
            seconds(lambda o=[*options, *more]: run("score", *o)) for more in ([], ["--report=r"])
        )
        print(f"{name}: {bare:.1f} s, or {reported:.1f} s with a report")


def memory():
    frames, [box] = spots((160, 120), 12, 1, False, False)
    with video_file(Path("long.mp4"), 30) as append:
        for number in range(100_000):
            append(frames[number % 60])
    for count in 10_000, 100_000:
        options = ["track", "--thermal=long.mp4", "--box", ",".join(map(str, box)), f"--stop={count}"]
        with subprocess.Popen([*PITVIPER, *options]) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                if "VmHWM" in status:
                    peak_kb = int(status.split("VmHWM:")[1].split()[0])
                time.sleep(0.2)
        print(f"{count} frames: {peak_kb / 1024:.0f} MB at most")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {
        part.__name__: part
        for part in (update, networks, dbf, command, targets, batch, page, scoring, memory)
    }
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            os.chdir(folder)
            parts[name]()
