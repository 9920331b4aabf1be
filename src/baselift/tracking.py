"""A report in an MLflow run."""

from __future__ import annotations

import hashlib
import math
import re
import time
from typing import TYPE_CHECKING, Any

from baselift import __version__
from baselift.errors import InputError

if TYPE_CHECKING:
    from baselift.report.report import Report

_LONGEST_PART = 60  # of a key, which may have 250 characters and is a path in a file store


def log_report(report: Report, run_id: str | None = None) -> str:
    """Log to the run that is named, else to the active one, else to a new one."""
    try:
        import mlflow
        from mlflow.exceptions import MlflowException
    except ImportError as error:
        raise InputError(
            "Logging to MLflow needs MLflow. Install it: pip install 'baselift[mlflow]'"
        ) from error
    try:
        if run_id is None and (active := mlflow.active_run()):
            run_id = active.info.run_id
        if run_id is not None:
            return _log(report, run_id)
        with mlflow.start_run() as run:
            return _log(report, run.info.run_id)
    except MlflowException as error:
        raise InputError(
            f"MLflow refused the report: {' '.join(error.message.split()).rstrip('.')}. "
            "Check the run id and the tracking URI."
        ) from error


def _log(report: Report, run_id: str) -> str:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, RunTag

    client, now = MlflowClient(), int(time.time() * 1000)
    # Under the target's name, so that several reports can share a run.
    prefix = f"baselift/{key_part(report.target_name)}"
    tags = {f"{prefix}/{key}": value for key, value in _tags(report).items()}
    earlier = client.get_run(run_id).data
    # MLflow cannot delete a metric, so one that this report lacks becomes undefined.
    metrics = {key: math.nan for key in earlier.metrics if key.startswith(f"{prefix}/")}
    metrics |= {f"{prefix}/{key}": value for key, value in _metrics(report)}
    for key in earlier.tags:
        if key in tags and tags[key] is None:  # left by an earlier report
            client.delete_tag(run_id, key)
    client.log_batch(
        run_id,
        metrics=[Metric(key, value, now, 0) for key, value in metrics.items()],
        tags=[RunTag(key, value[:5000]) for key, value in tags.items() if value is not None],
    )
    client.log_text(run_id, report.to_json(), f"{prefix}/report.json")
    return run_id


def key_part(name: str) -> str:
    """A name that every store takes. One that loses characters gets a digest to keep it apart."""
    spelt = re.sub(r"(?<=[A-Za-z])@(?=\d)", "_at_", name)
    safe = re.sub(r"[^\w. -]|^[. ]|[. ]$", "_", spelt)[:_LONGEST_PART]
    if safe and safe == spelt and not re.search(r"_at_\d", name):
        return safe
    return f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def _metrics(report: Report) -> list[tuple[str, float]]:
    values: dict[str, Any] = {
        f"scores/{key_part(name)}/{key_part(column)}": value
        for name, row in report.data.items()
        for column, value in row.items()
        if column != "failed"
    }
    for comparison in report.comparisons:
        if report.verdict and comparison.model == report.verdict.model:
            low, high = comparison.interval or (None, None)
            found = {name: getattr(comparison, name) for name in ("difference", "skill", "lift")}
            found |= {"interval_low": low, "interval_high": high}
            values |= {f"vs_{comparison.tier}/{name}": value for name, value in found.items()}
    return [(key, float(value)) for key, value in values.items() if value is not None]


def _tags(report: Report) -> dict[str, str | None]:
    tags = {
        "version": __version__,
        "task": report.target_type,
        "metric": report.extras["headline"],
        "strongest": report.strongest,
        "fingerprint": report.fingerprint,
        "gate": report.gate.result if report.gate else None,
        "warnings": ", ".join(dict.fromkeys(warning["token"] for warning in report.warnings)),
    }
    names = ("model", "baseline", "outcome", "status", "reason")
    return tags | {name: getattr(report.verdict, name, None) for name in names}
