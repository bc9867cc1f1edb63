"""A user's targets and boxes, in an SQLite file that each change reaches at once."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from pitviper.box import Box
from pitviper.errors import InputError
from pitviper.exports.tracks import Rows, row_type
from pitviper.filter.result import Result, State

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"PitV")
UNDO_STEPS = 200
Kind = Literal["key", "tracked", "absent"]  # drawn by the user; found by the tracker; marked as not there

_BOX_COLUMNS = "target, frame, kind, x, y, w, h, confidence, state"
_SCHEMA = f"""
BEGIN;
CREATE TABLE footage (description TEXT);
CREATE TABLE targets (id INTEGER PRIMARY KEY, label TEXT);
CREATE TABLE boxes ({_BOX_COLUMNS}, PRIMARY KEY (target, frame)) WITHOUT ROWID;
CREATE TABLE steps (step INTEGER PRIMARY KEY, targets TEXT);
-- What each step replaced. A row with no kind stands for there having been none.
CREATE TABLE replaced (step, {_BOX_COLUMNS}, PRIMARY KEY (step, target, frame)) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_DOUBTFUL = "kind = 'tracked' AND state != 'tracking'"


class Mark(NamedTuple):
    kind: Kind
    result: Result


class Work:
    def __init__(self, path: Path, footage: str) -> None:
        """`footage` describes the frames, so that work on one video is never opened on another."""
        self._path, self._lock = path, threading.RLock()
        with self._changing():
            self._db = sqlite3.connect(path, check_same_thread=False, timeout=0.5)
        try:
            self._open(footage)
        except InputError:
            self._db.close()
            raise

    def _open(self, footage: str) -> None:
        with self._changing():
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            if not self._one("SELECT count(*) FROM sqlite_master"):
                self._db.executescript(_SCHEMA)
            if self._one("PRAGMA application_id") != APPLICATION_ID:
                raise InputError(f"{self._path}: is not pitviper's saved work")
            if (version := self._one("PRAGMA user_version")) > FORMAT_VERSION:
                raise InputError(f"{self._path}: format version {version} needs a newer pitviper")
            if self._one("SELECT description FROM footage") not in (None, footage):
                raise InputError(f"{self._path}: is work on other footage; choose another --work file")
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            self._db.execute("INSERT OR REPLACE INTO footage (rowid, description) VALUES (1, ?)", [footage])
            self._db.commit()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.DatabaseError as error:
            reason = "is open in another `pitviper view`" if "locked" in str(error) else error
            raise InputError(f"{self._path}: {reason}") from None

    @contextmanager
    def _transaction(self, new_step: bool = True) -> Iterator[None]:
        """All or nothing. Undo goes back to the start of the latest step."""
        with self._changing(), self._db:
            if new_step:
                targets = json.dumps(list(self.labels().items()))
                step = self._db.execute("INSERT INTO steps (targets) VALUES (?)", [targets]).lastrowid or 0
                for table in "steps", "replaced":
                    self._db.execute(f"DELETE FROM {table} WHERE step <= ?", [step - UNDO_STEPS])
            yield

    def _all(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    def _one(self, query: str, *values: object) -> Any:
        return rows[0][0] if (rows := self._all(query, *values)) else None

    def _put(self, target: int, frames: Iterable[int], mark: Mark | None) -> None:
        places = [(target, frame) for frame in frames]
        self._db.executemany(
            "INSERT OR IGNORE INTO replaced SELECT (SELECT max(step) FROM steps), ?1, ?2, kind, x, y, w, h, "
            "confidence, state FROM (SELECT 1) LEFT JOIN boxes ON target = ?1 AND frame = ?2",
            places,
        )
        if mark is None:
            self._db.executemany("DELETE FROM boxes WHERE target = ? AND frame = ?", places)
        else:
            values = mark.kind, *mark.result.box, mark.result.confidence, str(mark.result.state)
            self._db.executemany(
                "REPLACE INTO boxes VALUES (?,?,?,?,?,?,?,?,?)", (p + values for p in places)
            )

    def _check(self, target: int) -> None:
        if target not in self.labels():
            raise InputError(f"there is no target {target}")

    def draw(self, target: int | None, frame: int, box: Box) -> int:
        """Set a keyframe, of a new target unless one is given. Returns the target."""
        with self._transaction():
            if target is None:
                target = self._db.execute("INSERT INTO targets (label) VALUES ('')").lastrowid or 0
            self._check(target)
            self._put(target, [frame], Mark("key", Result(box, 1.0, State.TRACKING)))
        return target

    def name(self, target: int, label: str) -> None:
        with self._transaction():
            self._check(target)
            self._db.execute("UPDATE targets SET label = ? WHERE id = ?", [label, target])

    def mark_absent(self, target: int, frames: range) -> None:
        with self._transaction():
            self._check(target)
            self._put(target, frames, Mark("absent", Result(Box(0, 0, 0, 0), 0.0, State.LOST)))

    def clear(self, target: int, frames: range) -> None:
        with self._transaction():
            self._check(target)
            self._put(target, frames, None)

    def remove(self, target: int) -> None:
        with self._transaction():
            self._check(target)
            self._put(
                target, [n for (n,) in self._all("SELECT frame FROM boxes WHERE target = ?", target)], None
            )
            self._db.execute("DELETE FROM targets WHERE id = ?", [target])

    def record(self, frame: int, results: dict[int, Result], new_step: bool) -> None:
        with self._transaction(new_step):
            for target, result in results.items():
                self._put(target, [frame], Mark("tracked", result))

    def undo(self) -> None:
        with self._transaction(new_step=False):
            for step, targets in self._all("SELECT * FROM steps ORDER BY step DESC LIMIT 1"):
                touched = "FROM replaced WHERE step = ?"
                self._db.execute(
                    f"DELETE FROM boxes WHERE (target, frame) IN (SELECT target, frame {touched})", [step]
                )
                self._db.execute(
                    f"INSERT INTO boxes SELECT {_BOX_COLUMNS} {touched} AND kind NOT NULL", [step]
                )
                self._db.execute("DELETE FROM targets")
                self._db.executemany("INSERT INTO targets VALUES (?, ?)", json.loads(targets))
                for table in "steps", "replaced":
                    self._db.execute(f"DELETE FROM {table} WHERE step = ?", [step])

    @property
    def can_undo(self) -> bool:
        return bool(self._one("SELECT count(*) FROM steps"))

    def labels(self) -> dict[int, str]:
        return dict(self._all("SELECT id, label FROM targets ORDER BY id"))

    def at(self, frame: int) -> dict[int, Mark]:
        rows = self._all("SELECT * FROM boxes WHERE target IN (SELECT id FROM targets) AND frame = ?", frame)
        return {
            t: Mark(kind, Result(Box(*box), score, State(state))) for t, _, kind, *box, score, state in rows
        }

    def timeline(self, target: int, frames: range, bins: int) -> list[Any]:
        """For each stretch with boxes: its index, least confidence and worst state, and any keyframe."""
        return self._all(
            """SELECT (frame - ?1) * ?3 / (?2 - ?1) AS bin, round(min(confidence), 2),
                max((kind != 'absent') * (1 + (state != 'tracking') + (state = 'lost'))),
                max(kind = 'key')
            FROM boxes WHERE target = ?4 AND frame >= ?1 AND frame < ?2 GROUP BY bin""",
            frames.start,
            frames.stop,
            bins,
            target,
        )

    def next_doubt(self, target: int, frame: int) -> int | None:
        """Where the next doubtful stretch after `frame` begins, going round to the first after the last."""
        found: int | None = self._one(
            f"""SELECT frame FROM boxes AS own WHERE target = ?1 AND {_DOUBTFUL} AND NOT EXISTS
                (SELECT 1 FROM boxes WHERE target = ?1 AND frame = own.frame - 1 AND {_DOUBTFUL})
            ORDER BY frame <= ?2, frame LIMIT 1""",
            target,
            frame,
        )
        return found

    def rows(self) -> Rows:
        with self._lock:
            found = self._db.execute(
                "SELECT frame, target, x, y, w, h, confidence, state FROM boxes ORDER BY 1, 2"
            )
            return np.fromiter(found, row_type(in_celsius=False))
