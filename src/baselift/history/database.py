"""The SQLite file: its format, and transactions that refuse any other file."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from baselift.errors import InputError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"blft")
WAIT_SECONDS = 60.0

# Reports have a table of their own, so that listing runs never reads them.
_TABLES = (
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE,
        period TEXT NOT NULL, label TEXT, recorded_at TEXT NOT NULL,
        benchmark TEXT NOT NULL, data TEXT NOT NULL,
        target TEXT NOT NULL, task TEXT NOT NULL, positive TEXT, metric TEXT NOT NULL,
        rows INTEGER NOT NULL, perfect_score REAL, gate TEXT NOT NULL, judged TEXT NOT NULL
    )""",
    """CREATE TABLE scores (
        id INTEGER NOT NULL REFERENCES runs, model TEXT NOT NULL,
        baseline TEXT, outcome TEXT NOT NULL, model_score REAL, baseline_score REAL,
        difference REAL, standard_error REAL, degrees_of_freedom REAL,
        skill REAL, skill_low REAL, skill_high REAL,
        PRIMARY KEY (id, model)
    )""",
    "CREATE TABLE reports (id INTEGER PRIMARY KEY REFERENCES runs, zlib_json BLOB NOT NULL)",
)


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. The file's tables are made within it, so it is never half set up."""
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(_connect(path, "rwc")) as database:
            database.execute("BEGIN IMMEDIATE")
            if _is_blank(database, path):
                _create_tables(database)
            yield database
            database.execute("COMMIT")


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    with _explained(path):
        if not path.exists():
            raise InputError(
                f"There is no history at {str(path)!r}. Check the path, or record a run first."
            )
        # Not read-only, because SQLite must be able to undo the work of a writer that was killed.
        with closing(_connect(path, "rw")) as database:
            database.execute("BEGIN")
            if not _is_blank(database, path):
                yield database
                return
        with closing(sqlite3.connect(":memory:")) as empty:
            _create_tables(empty)
            yield empty


def damaged(path: Path, cause: object) -> InputError:
    return InputError(
        f"The history {str(path)!r} is damaged ({cause}). It was left as it is. "
        "Restore it from a backup, or record to a new file."
    )


def _foreign(path: Path) -> InputError:
    return InputError(
        f"{str(path)!r} is not a baselift history. It was left as it is. Name another file."
    )


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    if path.exists() and not path.is_file():
        raise _foreign(path)
    address = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, timeout=WAIT_SECONDS, isolation_level=None)


def _create_tables(database: sqlite3.Connection) -> None:
    for statement in _TABLES:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    """Whether the file is empty. One that is neither that nor a sound history raises."""
    (application,) = database.execute("PRAGMA application_id").fetchone()
    if not path.stat().st_size:
        return True
    if application != APPLICATION_ID:
        raise _foreign(path)
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"The history {str(path)!r} has format {version}, which is newer than this baselift "
            f"reads ({FORMAT_VERSION}). It was left as it is. Upgrade baselift."
        )
    (health,) = database.execute("PRAGMA quick_check(1)").fetchone()
    if health != "ok":
        raise damaged(path, health.splitlines()[-1])
    return False


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from error
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"The history {str(path)!r} stayed locked for {WAIT_SECONDS:g} seconds. "
                "Close the program that holds it, and try again."
            ) from error
        broken = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR)
        if isinstance(error, sqlite3.Error) and code in broken:
            raise damaged(path, error) from error
        raise InputError(
            f"Cannot use the history {str(path)!r}: {error}. "
            "Check that its folder can be written to and has room."
        ) from error
