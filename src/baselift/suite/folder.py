"""The folder that `baselift train --out` writes."""

from __future__ import annotations

import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from baselift.errors import InputError
from baselift.output import replacing, write_text
from baselift.suite.model import Model
from baselift.suite.record import SuiteReport
from baselift.views.files import safe_name

_TARGETS, _SUMMARIES = "targets", ("suite.json", "suite.html")
_PREDICTIONS, _DIAGNOSIS = "predictions.csv", "diagnosis.json"
_REPORTS = ("report.json", "report.html")
ENTRIES = (_TARGETS, *_SUMMARIES)  # all that is written lies in or under these


def check_folder(folder: Path) -> None:
    """Refuse a place that cannot be written before the training, not after it."""
    folder = folder.expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Cannot write into {str(nearest)!r}: {error.strerror}. Choose another folder."
        ) from error


def write_folder(
    folder: Path, models: Mapping[str, Mapping[str, Model]], suite: SuiteReport
) -> None:
    """No file takes its place until all are written, so that two runs are never mixed."""
    folder, written = folder.expanduser(), set()
    places = {target: folder / _TARGETS / safe_name(target) for target in models}
    with ExitStack() as moves:

        def staged(path: Path) -> Path:
            written.add(path)
            return moves.enter_context(replacing(path))

        for target, place in places.items():
            for name, model in models[target].items():
                model.save(staged(place / f"{safe_name(name)}.model"))
            if target in suite.predictions:
                suite.predictions[target].write_csv(staged(place / _PREDICTIONS))
            if target in suite.diagnoses:
                write_text(staged(place / _DIAGNOSIS), suite.diagnoses[target].to_json() + "\n")
            if target in suite.reports:
                for name in _REPORTS:
                    suite.reports[target].save(staged(place / name))
        for name in _SUMMARIES:
            suite.save(staged(folder / name))
        # What an earlier run said of its models would be read as said of the new ones.
        accounts = {
            place / name
            for target, place in places.items()
            for name in (_PREDICTIONS, _DIAGNOSIS, *_REPORTS)
            if models[target]
        }
        with _uninterrupted():
            for path in filter(Path.is_file, accounts - written):
                path.unlink()
            moves.close()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C, which only the main thread receives."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, usual)
        yield
