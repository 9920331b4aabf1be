"""Where the model loses to its rival, with false discoveries controlled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, divide, pick, run_starts, tally, tied
from baselift.data.facts import MIN_ROWS
from baselift.data.keys import Key, Keyed
from baselift.data.roles import named_like_id
from baselift.data.rows import Rows, on_rows
from baselift.engines.plan import Plan, scan, together
from baselift.inference.intervals import to_hall
from baselift.inference.paired import Pair
from baselift.inference.units import Axis, Structure, scored_key, scored_weight
from baselift.metrics.metric import Units, as_means
from baselift.metrics.scoring import summarise

FALSE_DISCOVERY_RATE = 0.05
HORIZON_STEP = "horizon step"
_MOST_LEVELS_OF_A_NUMBER, _BANDS = 24, 8
_BLOCKS = {"cluster": 20, "time": 8, "period": 10}
_DEPENDENT = 1.25  # times the variance that independent rows would have
_LISTED = 30

KeyOf = Callable[[Rows], Key]


def find_segments(pair: Pair, structure: Structure) -> Plan[dict[str, Any] | None]:
    roles, timeline = pair.problem.roles, pair.problem.timeline

    def by(*columns: str) -> KeyOf:
        return lambda rows: scored_key(rows, columns)

    def steps(rows: Rows) -> Key:
        assert timeline is not None
        return Key.of(pl.Series(timeline.steps_ahead(rows, timeline.reading)))

    axes = [axis for axis in structure.axes if axis.kind != "rows"]
    plans = [_test(pair, name, by(name), axes, not named_like_id(name)) for name in roles.by]
    if roles.series and not roles.query:
        in_time = [axis for axis in axes if axis.kind == "time"]
        plans.append(_test(pair, ", ".join(roles.series), by(*roles.series), in_time, False))
    if (
        timeline
        and timeline.in_order
        and not (roles.query or roles.events or isinstance(timeline.reading, int))
    ):
        # One series from one origin has each step once, which cannot be tested.
        across = [axis for axis in axes if axis.kind == "cluster" or roles.cutoff]
        plans += [_test(pair, HORIZON_STEP, steps, across, True)] if across else []
    tables = [table for table in (yield from together(plans)) if len(table["rows"]) > 1]
    if not tables:
        return None
    bar = _benjamini_hochberg(np.concatenate([table["p_value"] for table in tables]))
    listed = []
    for table in tables:
        table["loses"] = table["p_value"] <= bar
        worst = np.lexsort((tied(table["difference"]), ~table["loses"]))[:_LISTED]
        for at in worst if len(table["rows"]) > _LISTED else range(len(worst)):
            listed.append({name: np.asarray(column[at]).item() for name, column in table.items()})
    return {
        "model": pair.model.name,
        "baseline": pair.rival.name,
        "metric": pair.metric.name,
        "split": pair.split,
        "tested": sum(len(table["rows"]) for table in tables),
        "losing": sum(int(table["loses"].sum()) for table in tables),
        "segments": listed,
    }


def series_won(pair: Pair) -> Plan[dict[str, Any]]:
    """On how many of a panel's series the model is ahead of its rival, by however little."""
    noise = _row_rounding(pair)

    def count(rows: Rows) -> Array:
        series = rows.key(*rows.roles.series)  # each of which is whole in its partition
        gains = _gains(pair, rows)
        lead, size = (tally(series.codes, series.size, v) for v in (gains, np.abs(gains)))
        rows_of = tally(series.codes, series.size)
        return np.array(
            [
                np.count_nonzero(lead > np.maximum(1e-9 * size, noise * rows_of)),
                np.count_nonzero(rows_of),
            ]
        )

    won, series = (yield from scan(on_rows(pair.split, count))).tolist()
    return {"won": won, "series": series, "baseline": pair.rival.name, "metric": pair.metric.name}


def _gains(pair: Pair, rows: Rows) -> Array:
    return rows.once(("gains", id(pair)), lambda: pair.gains(rows, centred=False))


def _row_rounding(pair: Pair) -> float:
    """The gain of one row that is no more than rounding."""
    return pair.rounding / pair.problem.facts.splits[pair.split].n


def _benjamini_hochberg(p_values: Array) -> float:
    ordered = np.sort(p_values)
    passing = ordered[
        ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / len(ordered)
    ]
    return float(passing[-1]) if len(passing) else -1.0


def _segments(counts: Keyed, may_band: bool) -> tuple[Array, Array]:
    """The segment of each level, and the segments' names. Many numbers are cut into bands."""
    levels, rows = counts.levels, counts.values[0]
    names = Key(rows, levels).names().to_numpy()
    ordered = levels.dtype.is_numeric() or levels.dtype.is_temporal()
    if not (may_band and ordered and len(levels) > _MOST_LEVELS_OF_A_NUMBER):
        return np.arange(len(levels)), names
    band = ((np.cumsum(rows) - rows) * _BANDS // rows.sum()).astype(np.int64)
    band[levels.is_null().to_numpy()] = _BANDS
    starts = run_starts(band)
    ends = np.append(starts[1:], len(band)) - 1

    def name(at: int) -> str:
        return f"{levels[at]:.6g}" if isinstance(levels[at], float) else names[at]

    labels = [
        name(a) if a == b else f"{name(a)} to {name(b)}"
        for a, b in zip(starts.tolist(), ends.tolist())
    ]
    return np.searchsorted(band[starts], band), np.array(labels, dtype=object)


def _test(
    pair: Pair, by: str, key_of: KeyOf, axes: list[Axis], may_band: bool
) -> Plan[dict[str, Any]]:
    from scipy.special import stdtr

    problem, metric = pair.problem, pair.metric
    counts = yield from scan(on_rows(pair.split, lambda rows: Keyed.sums(key_of(rows), None)))
    counts = counts.keep(counts.values[0] > 0).in_order()
    segment_of, names = _segments(counts, may_band)
    size, axes = len(names), [axis.in_blocks(_BLOCKS[axis.kind]) for axis in axes]

    def job(rows: Rows) -> tuple[Any, ...]:
        segment = pick(segment_of, counts.locate(key_of(rows)))
        gains = _gains(pair, rows)
        squares = gains * gains
        powers = np.stack(
            [tally(segment, size, v) for v in (None, gains, squares, squares * gains)]
        )
        blocks = []
        for axis in axes:
            cells = segment * axis.count + axis.units(rows).codes
            blocks.append(
                np.stack([tally(cells, size * axis.count, v) for v in (gains, scored_weight(rows))])
            )
        scores = (
            summarise(
                problem,
                rows,
                entrant.candidate.predict(rows),
                [metric.statistic],
                Units(segment, size),
            )[0]
            for entrant in (pair.model, pair.rival)
        )
        return powers, tuple(blocks), *scores

    (n, total, squares, cubes), blocks, *summaries = yield from scan(on_rows(pair.split, job))
    noise = n * _row_rounding(pair)
    total = np.where(np.abs(total) > noise, total, 0)
    mean = total / n
    spread = squares - total * mean
    spread = np.where(spread > np.maximum(1e-12 * squares, noise**2 / n), spread, 0)
    skew = divide(cubes - 3 * mean * squares + 2 * total * mean**2, spread**1.5, 0).clip(-1, 1)
    t = divide(total, np.sqrt(spread * n / (n - 1).clip(1)), np.sign(total) * 1e6)
    p_values = stdtr((n - 1).clip(1), np.maximum(t, to_hall(t, skew)))
    for table in blocks:
        sums, mass = table.reshape(2, size, -1)
        units = np.count_nonzero(mass, axis=1)
        residuals = sums - total[:, None] * divide(mass, mass.sum(axis=1, keepdims=True), 0)
        variance = np.square(residuals).sum(axis=1) * units / (units - 1).clip(1)
        t = divide(total, np.sqrt(variance), np.sign(total) * 1e6)
        # Blocks have few degrees of freedom, so they count only if they show dependence.
        dependent = (units > 1) & (variance > np.maximum(_DEPENDENT * spread, noise**2))
        p_values = np.maximum(p_values, np.where(dependent, stdtr((units - 1).clip(1), t), 0))
    ours, theirs = (metric.score(np.stack([*map(as_means, s)], axis=1), problem) for s in summaries)
    kept = (n >= MIN_ROWS) & ~np.isnan(ours - theirs)
    columns = {"by": np.full(size, by, dtype=object), "segment": names, "rows": n.astype(int)}
    difference = np.where(np.abs(ours - theirs) > pair.rounding, metric.sign * (ours - theirs), 0)
    columns |= {"model": ours, "baseline": theirs, "difference": difference}
    return {name: column[kept] for name, column in {**columns, "p_value": p_values}.items()}
