"""Per-group baselines: choosing the key, and the gates on it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from baselift import limits
from baselift.arrays import Array
from baselift.baselines.constant import clamped_levels
from baselift.baselines.group_quantiles import group_quantiles, sample_notes, sampled_by_group
from baselift.baselines.group_table import (
    GroupTable,
    leave_one_out_loss,
    selection_sums,
    training_sums,
)
from baselift.data.keys import Keyed
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import HELD_OUT, TRAIN
from baselift.engines.plan import Plan, each, scan, together
from baselift.forecast import Candidate, Forecast, Prediction
from baselift.metrics.metric import Metric
from baselift.problem import Journal, Problem
from baselift.settings import QUANTILE, REGRESSION

Columns = tuple[str, ...]

_WELL_KNOWN_LABELS = 5
_REWARD_MEDIANS = ("MAE", "WAPE", "MASE", "MAPE", "sMAPE", "mean_absolute_error")
_FROM_A_SAMPLE = ("per_group_quantile", "per_group_median")
_REWARD_BALANCE = ("balanced_accuracy", "F1", "MCC")


@dataclass(frozen=True)
class Grouping:
    """The key chosen for one output."""

    columns: Columns
    table: GroupTable
    training: Keyed  # rows in each group
    held_out: dict[str, Keyed]

    def coverage(self, split: str, least_labels: int = 1) -> float:
        return _coverage(self.training, self.held_out[split], least_labels)

    def index(self, rows: Rows) -> Array:
        keyed = self.table.keyed
        return rows.once(("group", id(keyed)), lambda: keyed.locate(rows.key(*self.columns)))


def _coverage(training: Keyed, held_out: Keyed, least_labels: int = 1) -> float:
    """The share of held-out rows whose group has that many training rows."""
    known = np.append(training.values[0], 0)[training.find(held_out.levels)] >= least_labels
    return float(held_out.values[0][known].sum() / held_out.values[0].sum())


def per_group(
    problem: Problem, headline: Metric, journal: Journal
) -> Plan[tuple[list[Candidate], Columns]]:
    """The per-group baselines, and the key of the first output."""
    roles, task = problem.roles, problem.task
    keys: list[Columns] = [(name,) for name in roles.groups]
    if not roles.named_groups:
        keys += [
            key
            for key in (roles.cluster, roles.series * _lacks_own_level(problem, headline))
            if key
        ]
    if not keys:
        reason = "turned off" if roles.named_groups else "there is no text or id column to group by"
        journal.skip("per-group baselines", reason)
        return [], ()
    outputs = range(len(task.outputs))
    if len(keys) == 1 and not task.classifies:
        chosen: list[Columns | None] = [keys[0] for _ in outputs]
    else:
        chosen = yield from _choose(problem, keys, journal)
    if None in chosen:
        return [], ()
    groupings = yield from together(_grouping(problem, k, chosen[k] or ()) for k in outputs)
    if refusal := _refusal(problem, groupings[0].training.values):
        journal.skip(f"group key {_named(groupings[0].columns)!r}", refusal)
        return [], ()
    split_apart = not any(groupings[0].coverage(split) for split in problem.facts.held_out)
    if split_apart and groupings[0].columns == roles.cluster and not roles.named_groups:
        journal.skip("per-group baselines", "held-out clusters are all new")
        return [], ()
    tables = yield from _tables(problem, headline, groupings)
    notes, eligible = _gates(problem, groupings, journal)

    def predict(forecasts: list[Forecast], rows: Rows) -> Prediction:
        return tuple(replace(f, index=g.index(rows)) for f, g in zip(forecasts, groupings))

    candidates = [
        Candidate(
            name,
            partial(predict, forecasts),
            notes=notes + sample_notes(problem) * (name in _FROM_A_SAMPLE),
            eligible=eligible,
        )
        for name, forecasts in tables.items()
    ]
    return candidates, groupings[0].columns


def _lacks_own_level(problem: Problem, headline: Metric) -> bool:
    """Whether the time baselines leave a series' own typical value uncovered."""
    timed = problem.timeline is not None and problem.timeline.in_order
    return not timed or problem.task.kind != REGRESSION or headline.name in _REWARD_MEDIANS


def _named(columns: Columns) -> str:
    return ", ".join(columns)


def _refusal(problem: Problem, sizes: Array) -> str | None:
    levels = np.count_nonzero(sizes)
    ratio, rows = problem.settings.per_group_max_cardinality_ratio, problem.facts.train.n
    if levels > ratio * rows:
        return f"{levels:,} levels are too many for {rows:,} training rows"
    if levels * problem.task.n_classes > limits.GROUP_TABLE_CELLS:
        return f"{levels:,} levels times {problem.task.n_classes:,} classes is too large a table"
    return None


def _counts(columns: Columns, rows: Rows) -> Keyed:
    return rows.once(("counts", columns), lambda: Keyed.sums(rows.key(*columns), None))


def _choose(problem: Problem, keys: list[Columns], journal: Journal) -> Plan[list[Columns | None]]:
    """For each output, the key that passes the gates and has the least leave-one-out loss."""
    classes, outputs = problem.task.n_classes, range(len(problem.task.outputs))
    splits = [TRAIN, *problem.facts.held_out]
    counts = yield from each(
        {(key, s): scan(on_rows(s, partial(_counts, key))) for key in keys for s in splits}
    )
    allowed = []
    for key in keys:
        if refusal := _refusal(problem, counts[key, TRAIN].values):
            journal.skip(f"group key {_named(key)!r}", refusal)
        else:
            allowed.append(key)

    def covered(key: Columns, split: str) -> bool:
        share = _coverage(counts[key, TRAIN], counts[key, split])
        return 100 * share >= problem.settings.per_group_min_val_coverage_pct

    # A key that held-out rows mostly lack must not displace one that can be used.
    allowed = [key for key in allowed if all(covered(key, s) for s in splits[1:])] or allowed
    if len(allowed) < 2:
        return [allowed[0] if allowed else None for _ in outputs]

    def sums(key: Columns, output: int, rows: Rows) -> Keyed:
        centre = 0.0 if classes else problem.facts.train.moments[output].mean
        return selection_sums(rows.key(*key), rows.y(output), classes, centre)

    found = yield from each(
        {(key, k): scan(on_rows(TRAIN, partial(sums, key, k))) for key in allowed for k in outputs}
    )
    loss = {
        pair: round(leave_one_out_loss(table.values, classes), 12) for pair, table in found.items()
    }
    return [min(allowed, key=lambda key: (loss[key, k], key)) for k in outputs]


def _grouping(problem: Problem, output: int, columns: Columns) -> Plan[Grouping]:
    def sums(rows: Rows) -> Keyed:
        return training_sums(problem, output, rows.key(*columns), rows)

    def count(split: str) -> Plan[Keyed]:
        return scan(on_rows(split, partial(_counts, columns)))

    splits = problem.facts.held_out
    keyed, *counts = yield from together(
        [
            scan(on_rows(TRAIN, sums)),
            *map(count, splits),
            *([count(TRAIN)] if problem.roles.weight else []),
        ]
    )
    table = GroupTable.of(problem, output, keyed)
    # Without weights, the table's own sizes are the counts.
    training = counts.pop() if problem.roles.weight else Keyed(keyed.levels, table.size[None, :-1])
    return Grouping(columns, table, training, dict(zip(splits, counts)))


def _tables(
    problem: Problem, headline: Metric, groupings: list[Grouping]
) -> Plan[dict[str, list[Forecast]]]:
    if problem.task.kind == QUANTILE:
        found = yield from _quantiles(problem, 0, groupings[0], clamped_levels(problem))
        return {"per_group_quantile": [Forecast(found)]}
    shrunk = [grouping.table.forecast(problem) for grouping in groupings]
    if problem.task.classifies:
        tables = {"per_group_prior": shrunk}
        if headline.name in _REWARD_BALANCE:
            tables["per_group_balanced"] = [
                replace(
                    forecast, labels=(g.table.means() / g.table.overall.clip(1e-300)).argmax(axis=0)
                )
                for forecast, g in zip(shrunk, groupings)
            ]
        return tables
    plain = [grouping.table.forecast(problem, shrunk=False) for grouping in groupings]
    tables = {"per_group_mean": plain, "per_group_shrunk_mean": shrunk}
    if headline.name in _REWARD_MEDIANS:
        medians = yield from together(
            _quantiles(problem, k, g, np.array([0.5]), shrink=False)
            for k, g in enumerate(groupings)
        )
        tables["per_group_median"] = [Forecast(found[0]) for found in medians]
    return tables


def _quantiles(
    problem: Problem, output: int, grouping: Grouping, levels: Array, shrink: bool = True
) -> Plan[Array]:
    """Each group's quantiles, drawn toward the overall ones as its mean is."""
    table = grouping.table
    groups, values, weight = yield from sampled_by_group(
        problem, output, lambda rows: table.keyed.locate(rows.key(*grouping.columns))
    )
    own, _ = group_quantiles(groups, len(table.size), values, weight, levels)
    overall, _ = group_quantiles(np.zeros_like(groups), 1, values, weight, levels)
    # Groups may differ in spread alone, so the pull of equal means is capped.
    trust = table.size / (table.size + np.clip(table.shrinkage, 1, 20) * shrink + 1e-300)
    return overall + np.nan_to_num(own - overall) * trust


def _gates(
    problem: Problem, groupings: list[Grouping], journal: Journal
) -> tuple[tuple[str, ...], bool]:
    settings, first, splits = problem.settings, groupings[0], problem.facts.held_out
    keys = dict.fromkeys(_named(grouping.columns) for grouping in groupings)
    notes = [f"by {' and '.join(keys)}"]
    coverage = {split: 100 * min(g.coverage(split) for g in groupings) for split in splits}
    sizes = [problem.facts.splits[split].n for split in splits]
    repeats = float(
        np.average([first.coverage(s, _WELL_KNOWN_LABELS) for s in splits], weights=sizes)
    )
    journal.extras["per_group"] = {
        "cat_col": _named(first.columns),
        **{f"{split}_coverage_pct": coverage.get(split) for split in HELD_OUT},
        "repeat_entity_rate": repeats,
        "n_groups_train": int(np.count_nonzero(first.training.values)),
    }
    worst = min(coverage, key=coverage.__getitem__)
    eligible = coverage[worst] >= settings.per_group_min_val_coverage_pct
    if not eligible:
        notes.append(f"only {coverage[worst]:.0f}% of {worst} rows are in a group seen in training")
    elif repeats > settings.per_group_high_overlap_threshold:
        notes.append(
            f"{repeats:.0%} of held-out rows are in well-known groups, so this measures "
            "re-appearance, not generalisation to new groups"
        )
    return tuple(notes), eligible
