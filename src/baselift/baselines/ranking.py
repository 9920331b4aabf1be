"""Baselines that order the rows of a query."""

from __future__ import annotations

from functools import partial

import numpy as np

from baselift.arrays import Array, pick, scramble, stable_order, tied, weighted
from baselift.baselines.group_table import GroupTable, training_sums
from baselift.data.keys import Keyed
from baselift.data.queries import queries_of
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, scan, together
from baselift.forecast import Candidate, Forecast, Prediction, constant
from baselift.problem import Journal, Problem

_SORTED_SHARE = 0.95


def ranking_baselines(
    problem: Problem, item: str | None, journal: Journal
) -> Plan[list[Candidate]]:
    settings, mean = problem.settings, problem.facts.train.moments[0].mean
    seeds = range(
        settings.random_state, settings.random_state + settings.random_within_query_n_repeats
    )
    first, *others = (partial(_shuffled, seed) for seed in seeds)
    identity, by_item = yield from together([_identity(problem, journal), _by_item(problem, item)])
    candidates = [
        constant("mean_relevance", (Forecast(np.array([mean])),)),
        Candidate("random_within_query", first, redraws=tuple(others)),
        identity,
        *by_item,
    ]
    if timeline := problem.timeline:

        def recency(rows: Rows) -> Prediction:
            return (Forecast(timeline.calendar.stamps_of(rows).astype(float)),)

        candidates.append(Candidate("most_recent_first", recency))
    return candidates


def _shuffled(seed: int, rows: Rows) -> Prediction:
    """A uniformly random order, drawn from the query's id so that row order cannot change it."""
    queries = queries_of(rows)
    bits = np.uint64(int(queries.sizes.max()).bit_length())
    shift = np.uint64(64 - len(queries.starts).bit_length())

    def frame() -> tuple[Array, Array]:
        slots = (queries.query.astype(np.uint64) << shift) | queries.rank.astype(np.uint64)
        return slots, pick(queries.starts, queries.query)

    slots, starts = queries.once("shuffle", frame)
    # One word holds the query, random bits and the rank, so that a plain sort shuffles each query.
    packed = queries.draws() * (scramble(np.array([seed]), 0)[0] | np.uint64(1))
    packed >>= np.uint64(64) - shift + bits
    packed <<= bits
    packed |= slots
    packed.sort()
    packed &= (np.uint64(1) << bits) - np.uint64(1)
    return (Forecast(np.zeros(1), ranking=packed.view(np.int64) + starts),)


def _input_order(rows: Rows) -> Array:
    queries = queries_of(rows)
    return queries.once("input order", lambda: stable_order(queries.query * rows.n + queries.order))


def _identity(problem: Problem, journal: Journal) -> Plan[Candidate]:
    def sortedness(rows: Rows) -> Array:
        queries = queries_of(rows)
        steps = np.diff(queries.relevance[_input_order(rows)], prepend=0) * (queries.rank > 0)
        falling, rising = (
            queries.total(wrong.astype(int)) == 0 for wrong in (steps > 0, steps < 0)
        )
        return np.array([(queries.has_choice & kind).sum() for kind in (falling, rising, True)])

    found = yield from together(scan(on_rows(s, sortedness)) for s in problem.facts.held_out)
    falling, rising, with_choice = np.sum(found, axis=0)

    def predict(rows: Rows) -> Prediction:
        return (Forecast(np.zeros(1), ranking=_input_order(rows)),)

    if not with_choice or max(falling, rising) < _SORTED_SHARE * with_choice:
        return Candidate("identity_input_order", predict)
    journal.warn(
        "INPUT_SORTED_BY_LABEL",
        "The rows of each query are sorted by their relevance, so identity_input_order is not "
        "eligible. Check that the model did not learn from row order either.",
    )
    note = "the input is sorted by its labels"
    return Candidate("identity_input_order", predict, notes=(note,), eligible=False)


def _by_item(problem: Problem, item: str | None) -> Plan[list[Candidate]]:
    if item is None:
        return []

    def sums(rows: Rows) -> tuple[Keyed, Keyed]:
        relevant = weighted((rows.y() > 0).astype(float), rows.weight)
        return Keyed.sums(rows.key(item), relevant), training_sums(problem, 0, rows.key(item), rows)

    popular, relevance = yield from scan(on_rows(TRAIN, sums))

    def lookup(keyed: Keyed, values: Array, rows: Rows) -> Prediction:
        return (Forecast(values, keyed.locate(rows.key(item))),)

    means = GroupTable.of(problem, 0, relevance).relevance()
    tables = {
        "popularity": (popular, tied(np.append(popular.values[0], 0))),
        "per_item_relevance": (relevance, means),
    }
    unnamed = () if problem.roles.item else (item,)
    notes = tuple(f"by {name}" for name in unnamed)
    return [
        Candidate(name, partial(lookup, *table), notes=notes, grouped_by=unnamed)
        for name, table in tables.items()
    ]
