"""Opening footage and saved work, and listening on loopback."""

import hashlib
import logging
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from werkzeug.serving import BaseWSGIServer, make_server

from pitviper.aligning import find_alignment
from pitviper.errors import InputError
from pitviper.media.pairing import Footage
from pitviper.storage import check_outputs
from pitviper.tracker import MultiTracker
from pitviper.web.app import create_app
from pitviper.web.reel import Reel
from pitviper.web.runner import Runner
from pitviper.web.work import Work

HOST = "127.0.0.1"
SAMPLED_BYTES = 2**20


@contextmanager
def serving(
    footage: Footage,
    work_file: Path | None = None,
    new_tracker: Callable[[], MultiTracker] = MultiTracker,
    align: str | None = None,
    port: int = 0,
) -> Iterator[tuple[BaseWSGIServer, Path]]:
    """A server that is ready for `serve_forever`, and the file that it saves to."""
    tracker = new_tracker()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(socket.create_server((HOST, port)))
        except OSError:
            raise InputError(
                f"port {port} cannot be used; leave out --port to take any that is free"
            ) from None
        alignment, identity = find_alignment(footage, align), _identity(footage)
        reel = stack.enter_context(closing(Reel(footage)))
        work_file = work_file or Path(f"{_short_name(footage)}-{identity[:8]}.pitviper")
        check_outputs([work_file], footage.files)
        work = stack.enter_context(closing(Work(work_file, identity)))
        tracker.alignment = alignment
        runner = Runner(reel, work, tracker)
        stack.callback(runner.stop)
        app = create_app(footage, reel, work, runner, alignment)
        server = make_server(HOST, listener.getsockname()[1], app, threaded=True, fd=listener.fileno())
        stack.callback(server.server_close)
        yield server, work_file


def _identity(footage: Footage) -> str:
    """From the content of the stream that boxes are in, so that it may be moved. A live one is new."""
    if footage.live:
        return hashlib.sha256(str(time.time_ns()).encode()).hexdigest()
    files = footage.lead.files
    digest = hashlib.sha256(f"{footage.thermal_side} {len(files)} {files[-1].stat().st_size}".encode())
    for path in files[0], files[-1]:
        with path.open("rb") as file:
            digest.update(file.read(SAMPLED_BYTES))
    return digest.hexdigest()


def _short_name(footage: Footage) -> str:
    if footage.live:
        return "live"
    files = footage.lead.files
    return re.sub(r"[^\w-]+", "_", files[0].stem if len(files) == 1 else files[0].resolve().parent.name)[:60]
