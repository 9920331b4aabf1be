"""Scores of a ranked list. Tied rows get the average over all their orders."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from baselift.arrays import Array, divide, order_within, pick, run_lengths, run_starts, stable_order
from baselift.data.queries import Queries, queries_of
from baselift.errors import InputError
from baselift.metrics.metric import Mean, Metric
from baselift.metrics.sample import Sample
from baselift.settings import RANKING


@dataclass(frozen=True)
class Ranked:
    queries: Queries
    order: Array  # the places of `queries`, best score first
    ties: Array | None  # where each run of equal scores starts; None if there is no tie

    def averaged(self, by_place: Array) -> Array:
        """Values in ranked order, each replaced by the mean of its tie."""
        values = pick(by_place, self.order)
        if self.ties is None:
            return values
        sizes = run_lengths(self.ties, len(values))
        return np.repeat(np.add.reduceat(values, self.ties) / sizes, sizes)

    def tie_counts(self) -> tuple[Array, Array, Array, Array]:
        """By rank: its offset in its tie, the tie's size, and the relevant rows in and above it."""
        relevant = pick(self.queries.relevance > 0, self.order).astype(float)
        ties = np.arange(len(relevant)) if self.ties is None else self.ties
        sizes = run_lengths(ties, len(relevant))
        first = np.repeat(ties, sizes)
        before = np.cumsum(relevant) - relevant
        earlier = before[first] - before[self.queries.starts][self.queries.query]
        inside = np.repeat(np.add.reduceat(relevant, ties), sizes)
        return np.arange(len(relevant)) - first, np.repeat(sizes, sizes), inside, earlier


def ranked(sample: Sample) -> Ranked:
    def rank() -> Ranked:
        queries, forecast = queries_of(sample.rows), sample.forecast
        if forecast.ranking is not None:
            return Ranked(queries, forecast.ranking, None)
        if forecast.entries == 1:
            return Ranked(queries, np.arange(len(sample.y)), queries.starts)
        scores = pick(sample.values, queries.order)
        if forecast.index is None:
            order = order_within(queries.query, -scores)
        else:  # ranking the table's few entries spares a sort of the rows by score
            places = np.unique(-forecast.values, return_inverse=True)[1][forecast.index]
            order = stable_order(queries.query * forecast.entries + pick(places, queries.order))
        ties = run_starts(queries.query, scores[order])
        return Ranked(queries, order, ties if len(ties) < len(order) else None)

    return sample.once("ranked", rank)


def _ndcg(sample: Sample, k: int) -> Array:
    ranking = ranked(sample)
    queries = ranking.queries

    def ideal() -> tuple[Array, Array, Array]:
        gain = queries.relevance
        if sample.problem.settings.gain == "exponential":
            if gain.max() > 1000:
                raise InputError("Relevance above 1,000 overflows exponential gain. Use linear.")
            gain = np.exp2(gain) - 1
        ranks = np.arange(queries.sizes.max())
        discount = pick(np.where(ranks < k, 1 / np.log2(ranks + 2), 0), queries.rank)
        return gain, discount, divide(1.0, queries.total(gain * discount), 0)

    gain, discount, share = queries.once(("ideal", k), ideal)
    return queries.total(ranking.averaged(gain) * discount) * share


def _average_precision(sample: Sample, k: int) -> Array:
    ranking = ranked(sample)
    queries = ranking.queries
    offset, size, inside, earlier = ranking.tie_counts()
    hits = inside / size * (earlier + 1 + divide(offset * (inside - 1), size - 1, 0))
    total = queries.total(np.where(queries.rank < k, hits / (queries.rank + 1), 0))
    return divide(total, np.minimum(queries.total((queries.relevance > 0).astype(float)), k), 0)


def _reciprocal_rank(sample: Sample) -> Array:
    ranking = ranked(sample)
    offset, size, inside, earlier = ranking.tie_counts()
    possible = (earlier == 0) & (inside > 0) & (offset <= size - inside)
    # A row is its tie's first relevant one in C(rows after, inside - 1) of C(size, inside) orders.
    log_factorial = np.concatenate([[0], np.cumsum(np.log(np.arange(1, size.max() + 1)))])

    def log_choose(n: Array, r: Array) -> Array:
        n, r = n[possible].astype(int), r[possible].astype(int)
        return log_factorial[n] - log_factorial[r] - log_factorial[n - r]

    chance = np.zeros(len(offset))
    chance[possible] = np.exp(log_choose(size - offset - 1, inside - 1) - log_choose(size, inside))
    return ranking.queries.total(chance / (ranking.queries.rank + 1))


def by_query(name: str, about: str, score: Callable[[Sample], Array]) -> Metric:
    return Metric(
        name,
        about,
        (RANKING,),
        Mean(lambda sample: ([score(sample)], queries_of(sample.rows).weight)),
        greater_is_better=True,
        perfect=1.0,
        functional="order",
        worst=0.0,
        left_out=(
            lambda _, rows: int((~queries_of(rows).has_relevant).sum()),
            "queries with nothing relevant",
        ),
    )


@cache
def ndcg_at(k: int) -> Metric:
    about = f"The relevance in the top {k}, discounted by rank, as a share of the best possible."
    return by_query(f"NDCG@{k}", about, lambda sample: _ndcg(sample, k))


@cache
def map_at(k: int) -> Metric:
    about = f"The precision at each relevant row in the top {k}, averaged."
    return by_query(f"MAP@{k}", about, lambda sample: _average_precision(sample, k))


METRICS = (
    ndcg_at(10),
    map_at(10),
    by_query("MRR", "One over the rank of the first relevant row.", _reciprocal_rank),
)
