"""Which key the per-group baselines use, and which may stand in for `cluster`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from baselift import limits
from baselift.baselines.group_table import leave_one_out_loss, selection_sums
from baselift.baselines.key_screen import Columns, Screen, selection_target
from baselift.baselines.key_shortlist import shortlist
from baselift.data.keys import Keyed
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, each, scan
from baselift.forecast import Candidate
from baselift.metrics.metric import Metric
from baselift.problem import Journal, Problem
from baselift.settings import REGRESSION

_CLEARLY_LOWER = 0.95  # of a loss


@dataclass(frozen=True)
class KeyChoice:
    by_output: tuple[Columns, ...] = ()  # empty if no key can be used
    # Keys that name things, as users or shops: the best, then telling ones that the splits part.
    nominal: tuple[Columns, ...] = ()


def named(columns: Columns) -> str:
    return ", ".join(columns)


def counts_of(columns: Columns, rows: Rows) -> Keyed:
    return rows.once(("counts", columns), lambda: Keyed.sums(rows.key(*columns), None))


def coverage(training: Keyed, held_out: Keyed, least_labels: int = 1) -> float:
    """The share of held-out rows whose group has that many training rows."""
    known = np.append(training.values[0], 0)[training.find(held_out.levels)] >= least_labels
    return float(held_out.values[0][known].sum() / held_out.values[0].sum())


def refusal(problem: Problem, counts: Keyed) -> str | None:
    levels = np.count_nonzero(counts.values)
    ratio, rows = problem.settings.per_group_max_cardinality_ratio, problem.facts.train.n
    if levels > ratio * rows:
        return f"{levels:,} levels are too many for {rows:,} training rows"
    if levels * problem.task.n_classes > limits.GROUP_TABLE_CELLS:
        return f"{levels:,} levels times {problem.task.n_classes:,} classes is too large a table"
    return None


def choose_keys(
    problem: Problem, headline: Metric, models: list[Candidate], journal: Journal
) -> Plan[KeyChoice]:
    roles, outputs = problem.roles, len(problem.task.outputs)
    groups = list(roles.groups)
    if not roles.named_groups:
        groups = yield from shortlist(problem, groups)
    keys: list[Columns] = [(name,) for name in groups]
    nominal = keys
    with_role = [] if roles.named_groups else _keys_with_a_role(problem, headline)
    screen = None
    if len(keys) > 1 or (keys and not roles.named_groups):
        names = list(dict.fromkeys(name for key in (*keys, *with_role) for name in key))
        screen = yield from Screen.of(problem, names, [] if roles.named_groups else models)
    if screen and not roles.named_groups:
        keys = [key for key in keys if screen.may_group(key[0])]
        own = yield from screen.own_outputs([name for (name,) in keys])
        journal.add(*own)
        keys = [key for key in keys if all(key != (notice.column,) for notice in own)]
        nominal = [key for key in keys if screen.names_things(key[0])]
    keys, nominal = [*keys, *with_role], [*nominal, *with_role]
    if not keys:
        if not roles.query:
            reason = f"there is no {'other ' if roles.series else ''}column to group by"
            reason = "turned off" if roles.named_groups else reason
            journal.skip("per-group baselines", reason)
        return KeyChoice()
    if len(keys) == 1 and not problem.task.classifies:
        return KeyChoice((keys[0],) * outputs, tuple(nominal))
    pairs: list[Columns] = []
    if screen:
        keys, pairs = screen.finalists(keys, nominal), screen.pairs(keys)
    return (yield from _decide(problem, keys, pairs, nominal, journal))


def _keys_with_a_role(problem: Problem, headline: Metric) -> list[Columns]:
    roles, timeline = problem.roles, problem.timeline
    if roles.query:
        return []
    # Time baselines give each series its own mean, but do not cross it with another key.
    covered = timeline and timeline.in_order and problem.task.kind == REGRESSION
    needless = covered and headline.functional == "mean" and not roles.groups
    needless = needless and len(roles.series) == 1
    keys = [roles.cluster, *([] if needless else [roles.series, *zip(roles.series)])]
    return list(dict.fromkeys(filter(None, keys)))


def _decide(
    problem: Problem,
    keys: list[Columns],
    pairs: list[Columns],
    nominal: list[Columns],
    journal: Journal,
) -> Plan[KeyChoice]:
    """For each output, the key that passes the gates and has the least leave-one-out loss."""
    classes, outputs = problem.task.n_classes, range(len(problem.task.outputs))
    splits, roles = problem.facts.held_out, problem.roles
    counts = yield from each(
        {
            (key, split): scan(on_rows(split, partial(counts_of, key)))
            for key in (*keys, *pairs)
            for split in (TRAIN, *splits)
        }
    )

    def covered(key: Columns) -> bool:
        share = min(coverage(counts[key, TRAIN], counts[key, split]) for split in splits)
        return 100 * share >= problem.settings.per_group_min_val_coverage_pct

    def few(key: Columns) -> bool:
        table = counts[key, TRAIN]
        return table.keep(table.values[0] > 0).levels.count() <= limits.FEW_VALUES

    allowed = []
    for key in (key for key in keys if key in nominal or few(key)):
        if why := refusal(problem, counts[key, TRAIN]):
            journal.skip(f"group key {named(key)!r}", why)
        else:
            allowed.append(key)
    pairs = [p for p in pairs if covered(p) and not refusal(problem, counts[p, TRAIN])]
    if len(allowed) < 2:
        return KeyChoice(tuple(allowed) * len(outputs), tuple(k for k in allowed if k in nominal))

    def sums(key: Columns, output: int, rows: Rows) -> Keyed:
        centre = 0.0 if classes or roles.query else problem.facts.train.moments[output].mean
        return selection_sums(rows.key(*key), selection_target(rows, output), classes, centre)

    found = yield from each(
        {
            (key, k): scan(on_rows(TRAIN, partial(sums, key, k)))
            for key in (*allowed, *pairs)
            for k in outputs
        }
    )
    loss = {at: round(leave_one_out_loss(table.values, classes), 12) for at, table in found.items()}
    usable = set(filter(covered, allowed))

    def ranked(keys: list[Columns], output: int) -> list[Columns]:
        # A key that held-out rows mostly lack must not displace one that can be used.
        return sorted(keys, key=lambda key: (key not in usable, loss[key, output], key))

    def best(output: int) -> Columns:
        single = ranked(allowed, output)[0]
        better = [p for p in pairs if loss[p, output] <= _CLEARLY_LOWER * loss[single, output]]
        return ranked(better, output)[0] if better and loss[single, output] > 0 else single

    # A yes/no column could not stand in, and must not keep out a key that could.
    many = [
        k for k in allowed if np.count_nonzero(counts[k, TRAIN].values) >= limits.LEAST_CLUSTERS
    ]
    things = ranked([key for key in many if key in nominal], 0)
    apart = [key for key in things[1:] if key not in usable and loss[key, 0] < _CLEARLY_LOWER]
    return KeyChoice(tuple(map(best, outputs)), (*things[:1], *apart))
