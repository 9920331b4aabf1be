"""Which baselines a problem gets."""

from __future__ import annotations

from dataclasses import dataclass

from baselift.baselines.constant import class_constants, quantile_constants, regression_constants
from baselift.baselines.grouped import per_group
from baselift.baselines.key_choice import KeyChoice, choose_keys
from baselift.baselines.ranking import ranking_baselines
from baselift.baselines.temporal import point_baselines
from baselift.baselines.temporal_class import class_baselines
from baselift.baselines.temporal_quantile import quantile_baselines, seasonal_middles
from baselift.engines.plan import Plan, ready, together
from baselift.forecast import Candidate
from baselift.metrics.metric import Metric
from baselift.notices import NoForecast, TimeBaselinesSkipped
from baselift.problem import Journal, Problem
from baselift.settings import QUANTILE, RANKING
from baselift.temporal.seasons import Season, choose_seasons
from baselift.temporal.timeline import MOST_CLASSES, Reading


@dataclass(frozen=True)
class Floor:
    candidates: list[Candidate]  # simplest first, which settles ties
    stand_ins: tuple[tuple[str, ...], ...]  # the keys that may stand in for `cluster`
    seasons: list[Season]


def trivial_baselines(
    problem: Problem, headline: Metric, models: list[Candidate], journal: Journal
) -> Plan[Floor]:
    """`models` are looked at only to keep their own output from serving as a key."""
    task = problem.task
    if task.kind == RANKING:
        grouped, keys = yield from _by_group(problem, headline, models, journal)
        item = problem.roles.item or next((key[0] for key in keys.nominal), None)
        return Floor([*(yield from ranking_baselines(problem, item, journal)), *grouped], (), [])
    if task.classifies:
        constants = class_constants(problem, headline)
    elif task.kind == QUANTILE:
        constants = quantile_constants(problem)
    else:
        constants = regression_constants(problem, headline)
    plain, (grouped, keys), (timed, seasons) = yield from together(
        [
            constants,
            _by_group(problem, headline, models, journal),
            _over_time(problem, headline, journal),
        ]
    )
    return Floor([*plain, *timed, *grouped], keys.nominal if grouped else (), seasons)


def _by_group(
    problem: Problem, headline: Metric, models: list[Candidate], journal: Journal
) -> Plan[tuple[list[Candidate], KeyChoice]]:
    keys = yield from choose_keys(problem, headline, models, journal)
    if not keys.by_output:
        return [], keys
    return (yield from per_group(problem, headline, keys.by_output, journal)), keys


def _over_time(
    problem: Problem, headline: Metric, journal: Journal
) -> Plan[tuple[list[Candidate], list[Season]]]:
    timeline = problem.timeline
    if timeline is None:
        return [], []
    if timeline.disorder:
        journal.skip("time baselines", timeline.disorder)
        journal.warn(
            "SPLITS_NOT_IN_TIME_ORDER", f"Time baselines were skipped: {timeline.disorder}"
        )
        journal.add(TimeBaselinesSkipped(timeline.disorder, tier="trivial"))
        if problem.settings.horizon:
            journal.add(NoForecast(timeline.disorder, tier="trivial"))
        return [], []
    if problem.task.n_classes > MOST_CLASSES:
        journal.skip("time baselines", f"there are more than {MOST_CLASSES} classes")
        return [], []
    seasons: list[Season] = []
    if problem.task.classifies:
        journal.extras["ts_diagnostics"] = {
            "step": timeline.calendar.step_name,
            "acf_peaks": [],
            "used": [],
        }
    else:
        seasons = yield from choose_seasons(problem, timeline, journal)
    journal.extras["ts_diagnostics"]["horizon"] = timeline.reading
    usual, middles = yield from together(
        [
            time_baselines(problem, timeline.reading, seasons),
            seasonal_middles(problem, headline, timeline.reading, seasons),
        ]
    )
    return [*usual, *middles], seasons


def time_baselines(
    problem: Problem, reading: Reading, seasons: list[Season]
) -> Plan[list[Candidate]]:
    assert problem.timeline is not None
    if problem.task.classifies:
        return class_baselines(problem, problem.timeline, reading)
    if problem.task.kind == QUANTILE:
        return quantile_baselines(problem, reading, seasons)
    return ready(point_baselines(problem, reading, seasons))
