"""A history as text: the answer, the periods, then what was left out."""

from __future__ import annotations

from collections.abc import Sequence

from baselift.history.record import STATES, Run, Trend
from baselift.text import counted, number
from baselift.views.terminal import aligned, wrapped

_MOST_PERIODS = 36


def render_trend(trend: Trend) -> str:
    shown = trend.points[-_MOST_PERIODS:]
    heading = (
        f"{trend.target}: {trend.metric} of {trend.model} and of the best trivial baseline, "
        f"benchmark {trend.benchmark[:8]}"
    )
    rows = [["period", "rows", "model", "baseline", "skill", "95% interval", "gate", "state"]]
    for point in shown:
        scores = number(point.model_score), number(point.baseline_score)
        rows.append(
            [_period(point), f"{point.rows:,}", *scores, *_skill(point), point.gate, point.state]
        )
    table = [wrapped(heading), *aligned(rows, left=(0, 6, 7))]
    if hidden := len(trend.points) - len(shown):
        table.append(f"(Not shown: {counted(hidden, 'earlier period')}. The JSON has all.)")
    states = {point.state for point in shown} - {"first", "steady"}
    remarks = [f"{state}: {meaning}." for state, meaning in STATES.items() if state in states]
    blocks = [
        render_answer(trend),
        "\n".join(table),
        "\n".join(wrapped(remark, "- ", "  ") for remark in (*remarks, *trend.notes)),
    ]
    return "\n\n".join(filter(None, blocks))


def render_answer(trend: Trend) -> str:
    """The alarm if there is one, since it holds the answer."""
    alarms = [wrapped(f"WARN {w['token']}: {w['message']}", "", "  ") for w in trend.warnings]
    return "\n".join(alarms) or wrapped(trend.answer)


def render_runs(runs: Sequence[Run]) -> str:
    rows = [["id", "period", "benchmark", "data", "target", "model", "metric", "skill", "gate"]]
    for run in runs:
        names = run.benchmark[:8], run.data[:8], run.target, run.model, run.metric
        rows.append([str(run.id), _period(run), *names, _skill(run)[0], run.gate])
    return "\n".join(aligned(rows, left=(1, 2, 3, 4, 5, 6, 8)))


def _period(run: Run) -> str:
    when = run.period[:16].replace("T", " ")
    return f"{when} {run.label}" if run.label else when


def _skill(run: Run) -> tuple[str, str]:
    skill = "-" if run.skill is None else f"{run.skill:.3f}"
    return skill, "-" if run.skill_low is None else f"{run.skill_low:.3f} to {run.skill_high:.3f}"
