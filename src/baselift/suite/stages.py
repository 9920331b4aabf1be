"""One target from end to end: diagnosis, baselines, models, verdict."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from baselift.data.splits import TEST, TRAIN, VAL
from baselift.errors import InputError
from baselift.failures import Failure, attempt
from baselift.metrics.registry import choose_metrics
from baselift.preparation import Prepared
from baselift.problem import Journal
from baselift.progress import progress
from baselift.report.report import Report, plain
from baselift.running import report_on
from baselift.suite.boosters import Booster
from baselift.suite.diagnosis import diagnose_prepared, feature_notes, leak_warnings
from baselift.suite.judging import (
    BySplit,
    headline_score,
    predict_held_out,
    prediction_table,
    with_target,
)
from baselift.suite.material import Material, rows_of
from baselift.suite.model import Model
from baselift.suite.options import Options
from baselift.suite.record import NO_MODEL, NOT_JUDGED, Diagnosis, SuiteReport, TargetRow
from baselift.suite.targets import name_of
from baselift.suite.training import cannot_learn, train_model
from baselift.views.log import log_floor, say

T = TypeVar("T")


@dataclass
class TargetRun:
    """Adds what it finds to `suite`."""

    prepared: Prepared
    options: Options
    suite: SuiteReport
    journal: Journal = field(default_factory=Journal)
    predictions: dict[str, BySplit] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.problem, self.settings = self.prepared.problem, self.prepared.problem.settings
        self.name, self.type = name_of(self.settings), self.settings.task or self.problem.task.kind

    def run(self) -> dict[str, Model]:
        self._diagnose()
        floor = self._floor()
        models = self._train(floor)
        report = self._judge(floor, models) if floor else None
        if report:
            self._file("dummy_baselines", report.to_dict())
            self.suite.reports[self.name] = report
        if models:
            self.suite.predictions[self.name] = prediction_table(self.prepared, self.predictions)
        self.suite.rows.append(self._row(report))
        warnings = report.warnings if report else self._warnings(self.prepared.journal.warnings)
        self.suite.warnings += [{"target": self.name, **entry} for entry in warnings]
        self.suite.skipped += [{"target": self.name, **entry} for entry in self.journal.skipped]
        self.suite.notes[self.name] = [*self.prepared.journal.notes, *self.journal.notes]
        return models

    def _timed(self, stage: str, doing: str, work: Callable[..., T], *args: Any) -> T | Failure:
        started = time.perf_counter()
        with progress(doing):
            result = attempt(work, *args)
        self._spent(stage, started)
        return result

    def _spent(self, stage: str, started: float) -> None:
        spent = self.suite.elapsed_s
        spent[stage] = spent.get(stage, 0.0) + time.perf_counter() - started

    def _file(self, key: str, value: Any) -> None:
        self.suite[key].setdefault(self.type, {})[self.name] = value

    def _failed(self, what: str, failure: Failure) -> None:
        self.journal.warn("PARTIAL_FAILURE", f"{what} failed: {failure.reason}")

    def _diagnose(self) -> None:
        if self.options.diagnosis:
            most_levels = self.options.most_levels
            found = self._timed(
                "diagnosis", "diagnosis", diagnose_prepared, self.prepared, most_levels
            )
            if isinstance(found, Diagnosis):
                self._file("baseline_diagnostics", found.to_dict())
                self.suite.diagnoses[self.name] = found
                self.journal.warnings += found.warnings
                say(logging.DEBUG, f"target={self.name!r} diagnosis: {found.recommendation}")
                return
            if isinstance(found, Failure):
                self._failed("the diagnosis", found)
            else:
                self.journal.skip("the diagnosis", found)
        leaks = self._timed("diagnosis", "looking for leaks", leak_warnings, self.prepared)
        if isinstance(leaks, Failure):
            self._failed("the search for leaks", leaks)
        else:
            self.journal.warnings += leaks

    def _simple(self) -> tuple[str, ...]:
        """A simple model gives way to a trained one of its name."""
        return tuple(name for name in self.settings.simple if name not in self.options.models)

    def _evaluate(self, **changes: Any) -> Report:
        settings = self.settings.changed(**changes)
        return report_on(self.prepared.table, settings, time.perf_counter())

    def _floor(self) -> Report | None:
        if self.type not in self.options.judged_types:
            return None
        floor = self._timed(
            "baselines", "baselines", lambda: self._evaluate(simple=(), fingerprint=False)
        )
        if isinstance(floor, Failure):
            self._file("dummy_baselines_failures", floor.reason)
            self._failed("the baselines", floor)
            return None
        for name in self.options.models.keys() & floor.data.keys():
            raise InputError(f"Two candidates are called {name!r}. Give your model another name.")
        log_floor(floor)
        return floor

    def _val_may_stop(self, floor: Report | None) -> bool:
        """Rows that stop the boosting flatter the model, so they must not judge it too."""
        facts, task = self.problem.facts, self.problem.task
        able = [split for split in facts.held_out if not facts.cannot_decide(split, task)]
        return able == [VAL, TEST] and (floor is None or floor.extras["judged_on"] == TEST)

    def _train(self, floor: Report | None) -> dict[str, Model]:
        started, options = time.perf_counter(), self.options
        with progress("encoding"):
            material = Material.of(self.problem, rows_of(self.prepared, TRAIN), options.most_levels)
            obstacle = material.obstacle()
            stops = not obstacle and self._val_may_stop(floor)
            val = material.like(rows_of(self.prepared, VAL)) if stops else None
        self.journal.notes += feature_notes(material, options.most_levels)
        self._spent("models", started)

        def train(name: str, spec: Any) -> Model:
            model = train_model(name, spec, material, val, options.max_rounds)
            self.predictions[name] = predict_held_out(self.prepared, model)
            return model

        models = {}
        for name, spec in options.models.items():
            if reason := obstacle or cannot_learn(spec, self.problem.task):
                self.journal.skip(name, reason)
                continue
            model = self._timed("models", f"training {name}", train, name, spec)
            if isinstance(model, Failure):
                self._failed(name, model)
            else:
                models[name] = model
        if any(isinstance(h.predictor, Booster) for m in models.values() for h in m.heads):
            self.journal.notes.append(
                "Boosting was stopped early on val."
                if val
                else "The boosting rounds were chosen within train, so that no row that judges a "
                "model has helped to fit it."
            )
        return models

    def _judge(self, floor: Report, models: dict[str, Model]) -> Report:
        """The full report. If that fails, the floor stands, and the models are kept."""

        def evaluate() -> Report | Failure:
            predictions = {**self.settings.predictions, **self.predictions}
            try:
                return self._evaluate(predictions=predictions, simple=self._simple())
            except InputError as error:  # such as labels under log loss; not worth the models
                return Failure(str(error))

        report = self._timed("verdict", "judging", evaluate)
        if isinstance(report, Failure):
            self._file("dummy_baselines_failures", report.reason)
            self._failed("judging the models", report)
            report = floor
        candidates = {
            name: about | {"notes": [*about["notes"], *models[name].notes]}
            if name in models
            else about
            for name, about in report.candidates.items()
        }
        return replace(
            report,
            candidates=candidates,
            notes=[*report.notes, *self.journal.notes],
            warnings=self._warnings(report.warnings),
            skipped=[*report.skipped, *self.journal.skipped],
        )

    def _warnings(self, evaluated: list[dict[str, str]]) -> list[dict[str, str]]:
        """Each once. A leak that names its column says all that a too good score would."""
        own = self.journal.warnings
        leaks = any(entry["token"] == "POSSIBLE_LEAK" for entry in own)
        return own + [
            entry
            for entry in evaluated
            if entry not in own and not (leaks and entry["token"] == "POSSIBLE_LEAK")
        ]

    def _row(self, report: Report | None) -> TargetRow:
        row = TargetRow(target=self.name, target_type=self.type, status=NO_MODEL, reason="")
        if report and (verdict := report.verdict):
            column = f"{verdict.split}_{verdict.metric}"
            return replace(
                row,
                status=verdict.status or NOT_JUDGED,
                reason=verdict.reason,
                metric=verdict.metric,
                split=verdict.split,
                baseline=verdict.baseline,
                baseline_score=report.data[verdict.baseline][column] if verdict.baseline else None,
                model=verdict.model,
                model_score=report.data[verdict.model][column],
                lift=verdict.lift,
            )
        if self.predictions:
            return self._unjudged(row)
        row = replace(row, reason="Every model was skipped or failed.")
        if not (report and report.strongest):
            return row
        return replace(
            row,
            metric=report.extras["headline"],
            split=report.extras["chosen_on"],
            baseline=report.strongest,
            baseline_score=report.data[report.strongest][report.primary_metric],
        )

    def _unjudged(self, row: TargetRow) -> TargetRow:
        """The best model and its score, with nothing to hold them against."""
        metric, splits = choose_metrics(self.problem, [])[0][0], self.problem.facts.held_out

        def score(name: str, split: str) -> float:
            scores = with_target(self.prepared, split, self.predictions[name][split])
            return headline_score(self.prepared, metric, split, scores)

        def merit(name: str) -> float:
            value = score(name, splits[0])
            return metric.sign * value if math.isfinite(value) else -math.inf

        why = "failed" if self.type in self.options.judged_types else "were turned off"
        row = replace(
            row, status=NOT_JUDGED, reason=f"The baselines {why}, so there is no verdict."
        )
        self.journal.notes.append(row.reason)
        best = attempt(lambda: max(self.predictions, key=merit))
        if isinstance(best, Failure):
            return row
        value = plain(score(best, splits[-1]))
        return replace(row, metric=metric.name, split=splits[-1], model=best, model_score=value)
