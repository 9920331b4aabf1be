"""A model as one zip file: `model.json`, and each fit in its library's own format.

Every later release must read what this one writes. So the record is spelt out here, key by key,
and a change in its meaning needs a new `FORMAT_VERSION` beside a reader for the old one.
"""

from __future__ import annotations

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from baselift import __version__
from baselift.baselines.features import Encoder, Scaler
from baselift.data.task import Task
from baselift.errors import InputError
from baselift.failures import Failure, attempt
from baselift.output import replacing
from baselift.report.report import plain
from baselift.suite.boosters import BOOSTERS, Predictor
from baselift.suite.estimators import Constant, Linear, Own
from baselift.suite.inputs import Inputs
from baselift.suite.model import Head, Model, model_class

FORMAT, FORMAT_VERSION = "baselift model", 1
_RECORD = "model.json"
_PREDICTORS: dict[str, type[Predictor]] = {
    **BOOSTERS,
    **{Constant.kind: Constant, Linear.kind: Linear, Own.kind: Own},
}


def _member(at: int, predictor: type[Predictor]) -> str:
    return f"fit-{at}.{predictor.kind}.{predictor.suffix}"


def save_model(model: Model, path: Path) -> Path:
    members = {_RECORD: json.dumps(plain(_record(model)), allow_nan=False, indent=1).encode()}
    for at, head in enumerate(model.heads):
        content = attempt(head.predictor.to_bytes)
        if isinstance(content, Failure):
            raise InputError(
                f"Cannot save {model.name!r}: {content.reason}. "
                "Build it from classes and functions that are defined at the top of a module."
            )
        members[_member(at, type(head.predictor))] = content
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def _record(model: Model) -> dict[str, Any]:
    task, inputs = model.task, model.inputs
    encoder, scaler = inputs.encoder, inputs.scaler
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "name": model.name,
        "notes": model.notes,
        "task": task.kind,
        "targets": task.outputs,
        "classes": task.classes,
        "column_order": task.column_order,
        "quantile_alphas": task.alphas,
        "threshold": model.threshold,
        "columns": inputs.kinds,
        "time_zones": inputs.zones,
        "file_options": inputs.file_options,
        "form": inputs.form,
        "encoder": {"numbers": encoder.numbers, "times": encoder.times, "levels": encoder.levels},
        "scaler": scaler
        and {"centre": scaler.centre, "spread": scaler.spread, "widths": scaler.widths},
        "fits": [
            {"kind": h.predictor.kind, "seen": h.seen, "centre": h.centre, "scale": h.scale}
            for h in model.heads
        ],
    }


def load_model(path: str | Path, *, allow_code: bool = False) -> Model:
    """Read a model that `model.save` wrote.

    Boosters and linear models are plain data. Your own estimator is a pickle, which can run any
    code as it loads, so it needs `allow_code=True`.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file at {str(path)!r}. Check the path.")
    model = attempt(_load, file, allow_code)
    if isinstance(model, Failure):
        raise InputError(
            f"Cannot load {str(path)!r} as a model ({model.reason}). "
            "Give a whole file that `model.save` or `baselift train --out` wrote."
        )
    return model


def _load(path: Path, allow_code: bool) -> Model:
    with zipfile.ZipFile(path) as archive:
        record = json.loads(archive.read(_RECORD))
        if (record["format"], record["format_version"]) != (FORMAT, FORMAT_VERSION):
            raise InputError(
                f"{path.name!r} has the model format {record['format_version']!r}, but this "
                f"baselift reads format {FORMAT_VERSION}. Upgrade baselift."
            )
        predictors = [_PREDICTORS[fit["kind"]] for fit in record["fits"]]
        if Own in predictors and allow_code is not True:
            raise InputError(
                f"{path.name!r} holds a pickled estimator, which can run any code as it loads. "
                "If you trust the file, pass allow_code=True."
            )
        heads = tuple(
            Head(
                predictor.from_bytes(archive.read(_member(at, predictor))),
                tuple(fit["seen"]),
                fit["centre"],
                fit["scale"],
            )
            for at, (predictor, fit) in enumerate(zip(predictors, record["fits"]))
        )
    task = Task(
        kind=record["task"],
        outputs=tuple(record["targets"]),
        classes=tuple(map(tuple, record["classes"])),
        column_order=tuple(record["column_order"]),
        alphas=tuple(record["quantile_alphas"]),
    )
    return model_class(task)(
        record["name"], task, _inputs(record), heads, record["threshold"], tuple(record["notes"])
    )


def _inputs(record: dict[str, Any]) -> Inputs:
    encoder, scaler = record["encoder"], record["scaler"]
    return Inputs(
        kinds=record["columns"],
        zones=record["time_zones"],
        file_options=record["file_options"],
        encoder=Encoder(tuple(encoder["numbers"]), tuple(encoder["times"]), encoder["levels"]),
        form=record["form"],
        scaler=scaler
        and Scaler(np.array(scaler["centre"]), np.array(scaler["spread"]), tuple(scaler["widths"])),
    )
