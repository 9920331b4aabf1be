"""The result of an evaluation."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselift.errors import GateError, InputError
from baselift.report.record import Comparison, Gate

if TYPE_CHECKING:
    import polars as pl

SCHEMA_VERSION = "1.0"


def plain(value: Any) -> Any:
    """A copy made of JSON's own types, in which what is not finite is None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [x if type(x) is float and math.isfinite(x) else plain(x) for x in value]
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return plain(vars(value)) if is_dataclass(value) else value


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """Scores, verdict and warnings. `print` it, `save` it, or `require` that its gate passed."""

    schema_version: str = SCHEMA_VERSION
    target_type: str
    target_name: str
    n_train: int
    n_val: int
    n_test: int
    n_train_finite: int
    n_val_finite: int
    n_test_finite: int
    strongest: str | None
    primary_metric: str
    verdict: Comparison | None
    comparisons: list[Comparison]
    gate: Gate | None
    data: dict[str, dict[str, Any]]
    candidates: dict[str, dict[str, Any]]
    notes: list[str]
    warnings: list[dict[str, str]]
    skipped: list[dict[str, str]]
    notices: list[dict[str, Any]] = field(default_factory=list)
    ts_period_used: int | None
    fingerprint: str | None = None
    plot_path: str | None = None
    elapsed_s: float = 0.0
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def table(self) -> pl.DataFrame:
        """One row for each candidate, with its tier and its scores."""
        import polars as pl

        scores = [column for column in next(iter(self.data.values())) if column != "failed"]
        schema: dict[str, Any] = {
            "name": pl.String,
            "tier": pl.String,
            **dict.fromkeys(scores, pl.Float64),
        }
        rows = [{"name": name, **self.candidates[name], **row} for name, row in self.data.items()]
        return pl.DataFrame(rows, schema | {"eligible": pl.Boolean, "failed": pl.Boolean})

    def require(self) -> Report:
        """Raise `GateError` unless the gate passed."""
        if self.gate is None:
            raise GateError("There is no model to hold to the gate. Give `predictions`.")
        if self.gate.result != "passed":
            reasons = [check["reason"] for check in self.gate.checks if check["result"] != "passed"]
            ending = "failed" if self.gate.result == "failed" else "is inconclusive"
            raise GateError(" ".join([f"The gate {ending} for {self.target_name!r}.", *reasons]))
        return self

    def to_dict(self) -> dict[str, Any]:
        return plain(self)

    def to_json(self) -> str:
        from baselift.views.files import as_json

        return as_json(self.to_dict())

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Report:
        version = record.get("schema_version") if isinstance(record, dict) else None
        if str(version).partition(".")[0] != SCHEMA_VERSION.partition(".")[0]:
            raise InputError(
                f"This is not a report of schema {SCHEMA_VERSION}: its version is {version!r}. "
                "If a newer baselift wrote it, upgrade."
            )
        try:
            record = plain(record)
            record["verdict"] = record["verdict"] and _built(Comparison, record["verdict"])
            record["gate"] = record["gate"] and _built(Gate, record["gate"])
            record["comparisons"] = [_built(Comparison, entry) for entry in record["comparisons"]]
            return _built(cls, record)
        except (KeyError, TypeError) as error:
            raise InputError(f"The report is incomplete ({error}). Save it again.") from error

    def save(self, path: str | Path) -> Path:
        """Write .json, .md, .html or .png, as the ending says."""
        from baselift.views.files import save_report

        return save_report(self, Path(path))

    def log_to_mlflow(self, run_id: str | None = None) -> str:
        """Log the scores, the verdict and the report to an MLflow run, and return its id."""
        from baselift.tracking import log_report

        return log_report(self, run_id)

    def __repr__(self) -> str:
        from baselift.views.terminal import render

        return render(self)

    def _repr_html_(self) -> str:
        from baselift.views.notebook import report_html

        return report_html(self)


def _built(kind: Any, record: dict[str, Any]) -> Any:
    """Keys that a later minor version added are passed over."""
    return kind(
        **{entry.name: record[entry.name] for entry in fields(kind) if entry.name in record}
    )
