"""What a history says about a model."""

import json
from dataclasses import replace

import decay
import numpy as np
import pytest
from decay import Month

import baselift as bl
from baselift.history.decay import judge

USUAL, STALE, NOISY = Month(), Month(stale=0.6), Month(noise=2)


@pytest.fixture
def history(tmp_path):
    return bl.History(tmp_path / "history.db")


def states(history, months, task="RMSE"):
    for at, month in enumerate(months):
        history.record(decay.report(task, month, 3000, at), period=f"2025-{at + 1:02}")
    return " ".join(point.state for point in history.trend().points)


def evaluate(month, seed, **changes):
    rows = decay.table("RMSE", month, 1000, seed)
    rows["half"] = rows["p"] / 2
    return decay.TASKS["RMSE"].evaluate(rows, **{"predictions": {"m": "p"}} | changes)


@pytest.mark.parametrize("task", decay.TASKS)
def test_decay_is_raised_in_its_second_month(history, caplog, task):
    assert states(history, [USUAL] * 3 + [STALE] * 2, task) == "first steady steady fell decayed"
    assert "[DUMMY_BASELINES] WARN MODEL_DECAY target='y' " in caplog.text
    trend = history.trend()
    assert trend.decayed
    assert "since 2025-04" in trend.answer
    assert json.loads(trend.to_json())["warnings"][0]["token"] == "MODEL_DECAY"


@pytest.mark.parametrize("month", [NOISY, Month(scale=3)])
def test_a_lasting_harder_period_is_no_decay(history, month):
    assert states(history, [USUAL] * 3 + [month] * 3) == "first steady steady harder harder harder"


def test_decay_shows_through_a_harder_period(history):
    months = [USUAL] * 3 + [Month(stale=0.9, noise=1.5)] * 2
    assert states(history, months).endswith("fell decayed")


def test_the_alarm_ends_when_the_model_recovers(history):
    assert states(history, [USUAL, USUAL, STALE, STALE, USUAL]).endswith("decayed steady")
    assert history.trend().warnings == []
    assert history.trend().notes == ["MODEL_DECAY last stood in 2025-04."]


def test_one_easy_first_month_is_no_alarm_but_is_mentioned(history):
    assert states(history, [Month(noise=0.6), USUAL, USUAL], "log_loss") == "first fell steady"
    assert "right after the first period" in history.trend().notes[0]


def test_a_collapse_after_the_first_month_is_an_alarm(history):
    assert states(history, [USUAL, Month(stale=1), Month(stale=1)]) == "first fell decayed"


def test_two_runs_on_the_same_data_are_one_look(history):
    states(history, [USUAL] * 3)
    for period, column in [("2025-04", "p"), ("2025-05", "half")]:
        rows = decay.table("RMSE", Month(stale=1), 3000, 0)
        rows["half"] = rows["p"] / 2
        report = decay.TASKS["RMSE"].evaluate(rows, predictions=column, bootstrap_ci_threshold=0)
        history.record(report, period=period)
    trend = history.trend()
    assert [(p.id, p.period, p.state) for p in trend.points[3:]] == [(5, "2025-04", "fell")]
    assert "Not counted: 1 run" in trend.notes[0]


def test_corrected_data_replaces_its_period(history):
    for seed, month in enumerate([STALE, USUAL]):
        history.record(evaluate(month, seed), period="2025-01")
    assert [point.id for point in history.trend().points] == [2]


def test_definitions_are_kept_apart_and_it_is_said(history):
    old = [history.record(evaluate(USUAL, seed)) for seed in range(2)]
    history.record(evaluate(USUAL, 2, metric="MAE"))
    trend = history.trend()
    assert (trend.metric, len(trend.points)) == ("MAE", 1)
    assert f"2 runs under another benchmark definition, '{old[0].benchmark[:8]}" in trend.notes[0]
    assert len(history.trend(benchmark=old[0].benchmark[:8]).points) == 2
    with pytest.raises(bl.InputError, match="Unknown benchmark"):
        history.trend(benchmark="xyz")


def test_each_model_has_its_own_trend(history):
    history.record(evaluate(USUAL, 0, predictions={"full": "p", "weak": "half"}))
    assert history.trend().model == "full"
    # Half of a unit signal is missed, beside unit noise; the mean misses all of it.
    expected = 1 - (1.25 / 2) ** 0.5
    assert history.trend(model="weak").points[0].skill == pytest.approx(expected, abs=0.03)
    with pytest.raises(bl.InputError, match="Did you mean 'weak'"):
        history.trend(model="week")


def test_a_period_without_an_interval_is_not_called_steady(history):
    states(history, [USUAL] * 2)
    history.record(decay.report("RMSE", STALE, 5, 0), period="2025-03")
    assert history.trend().points[-1].state == "unjudged"
    assert "2025-03, cannot be judged" in history.trend().answer


def test_a_baseline_that_catches_up_is_no_decay(history):
    usual = history.record(evaluate(USUAL, 0))
    rival = usual.model_score * 1.1
    easy = replace(usual, baseline_score=rival, skill=1 - 1 / 1.1)
    assert [p.state for p in judge([usual] * 3 + [easy] * 2, 0.1)][3:] == ["easier", "easier"]


def test_many_looks_do_not_add_up_to_an_alarm(history):
    run = history.record(evaluate(USUAL, 0))
    error, rng = run.standard_error / run.baseline_score, np.random.default_rng(0)
    raised = [
        any(p.state == "decayed" for p in judge([replace(run, skill=s) for s in skills], 0))
        for skills in rng.normal(run.skill, error, (60, 365))
    ]
    assert np.mean(raised) <= 0.05


@pytest.mark.parametrize("task", decay.TASKS)
def test_simulated_years(task):
    sizes = {"years": 20, "rows": 3000, "pool": 24}
    for scenario in ("no change", "one month with twice the noise"):
        assert decay.false_alarm_rate(task, scenario, **sizes) <= 0.05
    assert decay.detection_rates(task, "half of the signal is lost", **sizes)[0] == 1


@pytest.mark.parametrize(("second", "points"), [("yes ", 2), ("No", 1)])
def test_a_trend_follows_the_positive_label_however_it_is_spelt(history, second, points):
    for seed, positive in enumerate(["Yes", second]):
        report = evaluate(USUAL, seed)
        report.extras["positive"] = positive
        history.record(report, period=f"2026-0{seed + 1}")
    trend = history.trend()
    assert len(trend.points) == points
    assert len(trend.notes) == 2 - points and "fingerprint" not in "".join(trend.notes)
