"""What the page asks of the program."""

import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal

import cv2
from flask import Flask, Response, abort, jsonify, request
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException

from pitviper.box import checked_box
from pitviper.errors import InputError, first_problem, one_line
from pitviper.exports.drawing import picture_of
from pitviper.exports.formats import FORMATS
from pitviper.exports.tracks import Tracks
from pitviper.media.alignment import Alignment
from pitviper.media.frames import Sensor, size_of
from pitviper.media.pairing import Footage
from pitviper.media.tone import Display
from pitviper.tracker import MAX_TARGETS
from pitviper.web.reel import Reel
from pitviper.web.runner import Runner
from pitviper.web.work import Work

MAX_PICTURE_PX, TIMELINE_BINS = 1920, 600
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Number = Annotated[int, Field(ge=0, lt=2**31)]


class Nothing(BaseModel):
    pass


class OfTarget(BaseModel):
    target: Number


class Drawn(BaseModel):
    target: Number | None
    frame: Number
    sensor: Sensor
    box: tuple[float, float, float, float]


class Named(OfTarget):
    label: Annotated[str, Field(max_length=200)]


class Stretch(OfTarget):
    first: Number
    last: Number


class Run(BaseModel):
    targets: list[Number]
    frame: Number
    step: Literal[-1, 1]


def create_app(
    footage: Footage, reel: Reel, work: Work, runner: Runner, alignment: Alignment | None
) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=2**16)
    _guard(app)
    sizes = {sensor: size_of(frame) for sensor, frame in reel.first_frames().items()}
    size, displays = sizes[reel.sensors[0]], {sensor: Display() for sensor in sizes}
    editing = threading.Lock()

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/state")
    def state() -> Response:
        frames, running = reel.numbers, runner.running
        bins = min(TIMELINE_BINS, len(frames))
        wanted = request.args.get("timeline") != "0"
        return jsonify(
            first=frames.start,
            last=frames.stop - 1,
            live=reel.live,
            fps=footage.fps,
            sensors=list(sizes.items()),
            bins=bins,
            targets=[
                {
                    "id": target,
                    "label": label,
                    "timeline": work.timeline(target, frames, bins) if wanted else None,
                }
                for target, label in work.labels().items()
            ],
            running=running,
            reached=runner.frame,
            can_undo=work.can_undo,
            problem=runner.problem or reel.problem,
        )

    @app.get("/api/picture/<int(max=2147483647):number>/<any(visible, thermal):sensor>")
    def picture(number: int, sensor: Sensor) -> Response:
        frame = reel.picture(number, sensor)
        width, height = size_of(frame)
        zoom = min(1, MAX_PICTURE_PX / max(width, height))
        shown = picture_of(
            frame, (max(1, round(width * zoom)), max(1, round(height * zoom))), displays[sensor]
        )
        return Response(
            cv2.imencode(".jpg", cv2.cvtColor(shown, cv2.COLOR_RGB2BGR))[1].tobytes(), mimetype="image/jpeg"
        )

    @app.get("/api/boxes/<int(max=2147483647):number>")
    def boxes(number: int) -> Response:
        found = []
        for target, (kind, result) in work.at(number).items():
            places = dict.fromkeys(sizes, result.box)
            if alignment:
                places["thermal"] = alignment.to_thermal(result.box)
            found.append(
                {"id": target, "kind": kind, "state": result.state, "confidence": result.confidence} | places
            )
        return jsonify(found)

    @app.get("/api/doubt/<int(max=2147483647):target>/<int(max=2147483647):number>")
    def doubt(target: int, number: int) -> Response:
        return jsonify(frame=work.next_doubt(target, number))

    @app.get(f"/api/export/<any({', '.join(FORMATS)}):name>")
    def export(name: str) -> Response:
        tracks = Tracks(work.rows(), size, range(reel.numbers.stop), work.labels(), footage.file_namer())
        disposition = {"Content-Disposition": f"attachment; filename=tracks{FORMATS[name].suffix}"}
        return Response(
            "".join(FORMATS[name].text(tracks)), mimetype="application/octet-stream", headers=disposition
        )

    def action(name: str, form: type[BaseModel], act: Callable[[Any], object]) -> None:
        """Each one first stops a run, so that undo has one thing to go back on at a time."""

        def handle() -> Response:
            asked = form.model_validate(request.get_json())
            with editing:
                runner.stop()
                runner.problem = ""
                return jsonify(result=act(asked))

        app.add_url_rule(f"/api/{name}", name, handle, methods=["POST"])

    def draw(asked: Drawn) -> int:
        reel.moment(asked.frame)
        if asked.target is None and len(work.labels()) >= MAX_TARGETS:
            raise InputError(f"there can be at most {MAX_TARGETS} targets")
        box = checked_box(asked.box, sizes.get(asked.sensor, size))
        if alignment and asked.sensor == "thermal":
            box = checked_box(alignment.to_visible(box), size)
        return work.draw(asked.target, asked.frame, box)

    def stretch(asked: Stretch) -> range:
        first, last = sorted(reel.moment(number).number for number in (asked.first, asked.last))
        return range(first, last + 1)

    action("draw", Drawn, draw)
    action("name", Named, lambda asked: work.name(asked.target, asked.label.strip()))
    action("absent", Stretch, lambda asked: work.mark_absent(asked.target, stretch(asked)))
    action("clear", Stretch, lambda asked: work.clear(asked.target, stretch(asked)))
    action("remove", OfTarget, lambda asked: work.remove(asked.target))
    action("track", Run, lambda asked: runner.start(asked.targets, asked.frame, asked.step))
    action("undo", Nothing, lambda _: work.undo())
    action("stop", Nothing, lambda _: None)
    return app


def _guard(app: Flask) -> None:
    @app.before_request
    def only_our_own_page() -> None:
        """Other sites can send a browser here, even under their own name, so both must be checked."""
        if request.host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            abort(403, "this page answers only to 127.0.0.1 and localhost")
        own = f"http://{request.host}"
        fetched_by = "none" if request.path == "/" else request.headers.get("Sec-Fetch-Site", "none")
        if request.headers.get("Origin", own) != own or fetched_by not in ("same-origin", "none"):
            abort(403, "requests from other sites are refused")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    for kind in InputError, OSError:
        app.register_error_handler(kind, lambda error: (jsonify(problem=one_line(error)), 400))
    app.register_error_handler(ValidationError, lambda error: (jsonify(problem=first_problem(error)), 400))
    app.register_error_handler(HTTPException, lambda error: (jsonify(problem=error.description), error.code))
