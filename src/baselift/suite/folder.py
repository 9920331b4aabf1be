"""The folder that `baselift train --out` writes."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path

from baselift.errors import InputError
from baselift.output import replacing, write_text
from baselift.suite.model import Model
from baselift.suite.record import SuiteReport
from baselift.views.files import safe_name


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
    for target, trained in models.items():
        place = folder / "targets" / safe_name(target)
        for name, model in trained.items():
            model.save(place / f"{safe_name(name)}.model")
        if target in suite.predictions:
            with replacing(place / "predictions.csv") as scratch:
                suite.predictions[target].write_csv(scratch)
        if target in suite.diagnoses:
            write_text(place / "diagnosis.json", suite.diagnoses[target].to_json() + "\n")
        if target in suite.reports:
            for suffix in ("json", "html"):
                suite.reports[target].save(place / f"report.{suffix}")
    for suffix in ("json", "html"):
        suite.save(folder / f"suite.{suffix}")
