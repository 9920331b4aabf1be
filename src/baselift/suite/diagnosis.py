"""Whether the features predict the target, which of them do, and whether one leaks it."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

from baselift import limits
from baselift.baselines.features import MOST_LEVELS
from baselift.data.sources import open_tables
from baselift.data.splits import TRAIN
from baselift.errors import InputError, listed
from baselift.inference.leaks import check_leaks
from baselift.preparation import Prepared
from baselift.problem import Journal
from baselift.progress import progress
from baselift.report.report import Report
from baselift.settings import BINARY, REGRESSION
from baselift.suite.advice import DOMINANT_SHARE, recommend
from baselift.suite.material import Material, rows_of
from baselift.suite.options import whole_number
from baselift.suite.record import Diagnosis
from baselift.suite.targets import hidden_columns, in_memory, name_of, prepared_for
from baselift.suite.trial import QUICK_FIT, WITHOUT_RIVALS, Trial, sample
from baselift.text import counted
from baselift.views.log import log_warning

_CLEAR_LIFT = 1.1  # over the plain constant, where there is no interval to go by


def diagnose(
    data: Any = None,
    *,
    train: Any = None,
    val: Any = None,
    test: Any = None,
    cat_text_cardinality_threshold: int = MOST_LEVELS,
    **settings: Any,
) -> Diagnosis:
    """Ask whether the features predict the target, which of them do, and whether one leaks it.

    The data and the settings are those of `evaluate`.
    """
    most_levels = whole_number("cat_text_cardinality_threshold", cat_text_cardinality_threshold, 0)
    checked = in_memory({**settings, **WITHOUT_RIVALS})
    source = open_tables(data, {"train": train, "val": val, "test": test}, checked)
    # Columns of predictions are not judged here, but they are no features either.
    hidden = hidden_columns(source, [in_memory(settings)])
    with progress("diagnosis"), prepared_for(source, checked, hidden) as prepared:
        found = diagnose_prepared(prepared, most_levels)
    if isinstance(found, str):
        raise InputError(
            f"Cannot diagnose {name_of(checked)!r}: {found}. Check the columns and the split."
        )
    for warning in found.warnings:
        log_warning(warning["token"], found.target_name, warning["message"])
    return found


def leak_warnings(prepared: Prepared) -> list[dict[str, str]]:
    journal = Journal()
    check_leaks(replace(prepared, journal=journal))
    return journal.warnings


def diagnose_prepared(prepared: Prepared, most_levels: int) -> Diagnosis | str:
    """The diagnosis, or why there can be none."""
    started, problem = time.perf_counter(), prepared.problem
    facts, seed = problem.facts, problem.settings.random_state
    material = Material.of(
        problem, sample(rows_of(prepared, TRAIN), limits.SIMPLE_SAMPLE, seed), most_levels
    )
    if obstacle := material.obstacle():
        return obstacle
    # Val if it can decide, so that test stays unseen while features are being chosen.
    split = min(facts.held_out, key=lambda s: bool(facts.cannot_decide(s, problem.task)))
    trial = Trial.of(prepared, material, split)
    report = trial.report()
    verdict, column = report.verdict, f"{split}_{trial.metric.name}"
    assert verdict is not None
    full = report.data[QUICK_FIT][column]
    ablation = trial.ablation(full) if full is not None else []
    top = max(ablation, key=lambda entry: entry["share"], default=None)
    learnt = top and (verdict.outcome == "better" or _beats_constant(report, column))
    startable = problem.task.kind in (REGRESSION, BINARY) and len(problem.task.outputs) == 1
    found = Diagnosis(
        target_type=report.target_type,
        target_name=report.target_name,
        metric=trial.metric.name,
        greater_is_better=trial.metric.sign > 0,
        split=split,
        n_fitted=material.rows.n,
        n_scored=trial.rows.n,
        score=full,
        baseline=verdict.baseline,
        baseline_score=report.data[verdict.baseline][column] if verdict.baseline else None,
        outcome=verdict.outcome,
        lift=verdict.lift,
        ablation=ablation,
        dominant_feature=top["feature"] if top and learnt and _dominates(top, ablation) else None,
        init_score=trial.head_start(top["feature"], full) if top and startable else None,
        finding="",
        recommendation="",
        notes=[*prepared.journal.notes, *feature_notes(material, most_levels)],
        warnings=[*prepared.journal.warnings, *leak_warnings(prepared)],
    )
    finding, advice = recommend(found, verdict, problem.settings.best_model_min_lift)
    elapsed = time.perf_counter() - started
    return replace(found, finding=finding, recommendation=advice, elapsed_s=elapsed)


def feature_notes(material: Material, most_levels: int) -> list[str]:
    roles, notes = material.problem.roles, []
    if material.wordy:
        keys = set(material.wordy) <= set(roles.groups)
        notes.append(
            f"Kept from the trees, with more than {counted(most_levels, 'level')}"
            f"{', but tried as a group key' * keys}: {listed(material.wordy)}."
        )
    if ids := [name for name in roles.learnable if name not in material.features]:
        notes.append(f"Not features, being ids that hardly repeat: {listed(ids)}.")
    return notes


def _dominates(top: dict[str, Any], ablation: list[dict[str, Any]]) -> bool:
    """The trees lean on it, and no other feature makes up for its loss."""
    missed = top["change"] > max(0, ablation[0]["change"] / 2)
    return missed and top["share"] >= DOMINANT_SHARE


def _beats_constant(report: Report, column: str) -> bool:
    perfect = report.extras["perfect"][report.extras["judged_on"]]
    constant, fit = next(iter(report.data.values()))[column], report.data[QUICK_FIT][column]
    if None in (perfect, constant):
        return False
    return abs(perfect - constant) > _CLEAR_LIFT * abs(perfect - fit)
