"""Per-group baselines on the chosen keys, and the gates on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from baselift.arrays import Array, tied
from baselift.baselines.best_labels import best_labels
from baselift.baselines.best_values import Search, best_numbers_by_group, best_probabilities
from baselift.baselines.constant import clamped_levels
from baselift.baselines.group_quantiles import group_quantiles, sample_notes, sampled_by_group
from baselift.baselines.group_table import GroupTable, training_sums
from baselift.baselines.key_choice import counts_of, coverage, named, refusal
from baselift.baselines.key_screen import Columns
from baselift.data.keys import Keyed
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import HELD_OUT, TRAIN
from baselift.engines.plan import Plan, scan, together
from baselift.forecast import Candidate, Forecast, Prediction
from baselift.metrics.metric import Metric
from baselift.problem import Journal, Problem
from baselift.settings import QUANTILE

_WELL_KNOWN_LABELS = 5
_SEARCHED_LEVELS = np.arange(1, 20) / 20


@dataclass(frozen=True)
class Grouping:
    """The key chosen for one output."""

    columns: Columns
    table: GroupTable
    training: Keyed  # rows in each group
    held_out: dict[str, Keyed]

    def coverage(self, split: str, least_labels: int = 1) -> float:
        return coverage(self.training, self.held_out[split], least_labels)

    def index(self, rows: Rows) -> Array:
        keyed = self.table.keyed
        return rows.once(("group", id(keyed)), lambda: keyed.locate(rows.key(*self.columns)))


def per_group(
    problem: Problem, headline: Metric, keys: Sequence[Columns], journal: Journal
) -> Plan[list[Candidate]]:
    """`keys` holds one for each output."""
    roles = problem.roles
    groupings = yield from together(_grouping(problem, k, key) for k, key in enumerate(keys))
    if why := refusal(problem, groupings[0].training):
        journal.skip(f"group key {named(groupings[0].columns)!r}", why)
        return []
    split_apart = not any(groupings[0].coverage(split) for split in problem.facts.held_out)
    if split_apart and groupings[0].columns == roles.cluster and not roles.named_groups:
        journal.skip("per-group baselines", "held-out clusters are all new")
        return []

    tables = yield from _tables(problem, headline, groupings)
    notes, eligible = _gates(problem, groupings, journal)

    def predict(forecasts: list[Forecast], rows: Rows) -> Prediction:
        return tuple(replace(f, index=g.index(rows)) for f, g in zip(forecasts, groupings))

    return [
        Candidate(
            table.name,
            partial(predict, table.forecasts),
            notes=notes + table.notes,
            eligible=eligible,
            grouped_by=tuple(dict.fromkeys(name for key in keys for name in key)),
        )
        for table in tables
    ]


def _grouping(problem: Problem, output: int, columns: Columns) -> Plan[Grouping]:
    def sums(rows: Rows) -> Keyed:
        return training_sums(problem, output, rows.key(*columns), rows)

    def count(split: str) -> Plan[Keyed]:
        return scan(on_rows(split, partial(counts_of, columns)))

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


@dataclass(frozen=True)
class _Table:
    name: str
    forecasts: list[Forecast]  # for each output, an entry for each group
    notes: tuple[str, ...] = ()


def _tables(problem: Problem, headline: Metric, groupings: list[Grouping]) -> Plan[list[_Table]]:
    if problem.task.kind == QUANTILE:
        found = yield from _quantiles(problem, 0, groupings[0], clamped_levels(problem))
        return [_Table("per_group_quantile", [Forecast(found)], sample_notes(problem))]
    return (
        yield from (_of_classes if problem.task.classifies else _of_numbers)(
            problem, headline, groupings
        )
    )


def _search(problem: Problem, headline: Metric, groupings: list[Grouping]) -> Plan[Search]:
    return Search.of(problem, headline, lambda rows: np.stack([g.index(rows) for g in groupings]))


def _of_classes(
    problem: Problem, headline: Metric, groupings: list[Grouping]
) -> Plan[list[_Table]]:
    priors = [grouping.table.forecast(problem) for grouping in groupings]
    tables, functional = [_Table("per_group_prior", priors)], headline.functional
    if functional == "unknown" and not headline.statistic.decides:
        search = yield from _search(problem, headline, groupings)
        return [*tables, _Table("per_group_best", best_probabilities(search, priors), search.notes)]

    def deciding(name: str, labels: list[Array]) -> _Table:
        return _Table(name, [replace(f, labels=own) for f, own in zip(priors, labels)])

    # A `threshold` cuts the rates at another place than the likeliest class.
    moved = functional == "mode" and problem.settings.threshold is not None
    if moved or functional in ("balance", "decision", "unknown"):
        rates = [tied(grouping.table.means()) for grouping in groupings]
        balanced = [
            tied(rate / g.table.overall.clip(1e-300)).argmax(axis=0)
            for rate, g in zip(rates, groupings)
        ]
        tables.append(deciding("per_group_balanced", balanced))
        sizes = [grouping.table.mass for grouping in groupings]
        if functional != "balance" and (
            best := best_labels(problem, headline, rates, sizes, balanced)
        ):
            tables.append(deciding("per_group_best", best))
    return tables


def _of_numbers(
    problem: Problem, headline: Metric, groupings: list[Grouping]
) -> Plan[list[_Table]]:
    tables = [
        _Table(name, [grouping.table.forecast(problem, shrunk) for grouping in groupings])
        for name, shrunk in (("per_group_mean", False), ("per_group_shrunk_mean", True))
    ]
    searched = headline.functional in ("relative_median", "unknown")
    if not (searched or headline.functional == "median"):
        return tables
    levels = np.array([0.5, *(_SEARCHED_LEVELS if searched else ())])
    found = yield from together(
        _quantiles(problem, k, grouping, levels, shrink=False)
        for k, grouping in enumerate(groupings)
    )
    tables.append(
        _Table("per_group_median", [Forecast(q[0]) for q in found], sample_notes(problem))
    )
    if searched:
        search = yield from _search(problem, headline, groupings)
        options = [[forecast.values for forecast in table.forecasts] for table in tables]
        options += [[quantiles[at] for quantiles in found] for at in range(1, len(levels))]
        best = best_numbers_by_group(search, options)
        tables.append(_Table("per_group_best", list(map(Forecast, best)), search.notes))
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
    keys = dict.fromkeys(named(grouping.columns) for grouping in groupings)
    notes = [f"by {' and '.join(keys)}"]
    coverage = {split: 100 * min(g.coverage(split) for g in groupings) for split in splits}
    sizes = [problem.facts.splits[split].n for split in splits]
    repeats = float(
        np.average([first.coverage(s, _WELL_KNOWN_LABELS) for s in splits], weights=sizes)
    )
    journal.extras["per_group"] = {
        "cat_col": named(first.columns),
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
