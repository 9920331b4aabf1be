"""The gate's rules at their edges, and how often it lets a worse model through."""

from dataclasses import replace

import gate_rates
import numpy as np
import pytest
from scipy import stats
from tables import halves, judged

from baselift.inference.gate import Standing, must_beat, must_not_trail


@pytest.fixture(scope="module")
def table():
    y, new, old = np.random.default_rng(0).normal(size=(3, 4000))
    return {"y": 9 * y, "m": 9 * y + new, "old": 9 * y + old, "split": halves(4000)}


@pytest.fixture(scope="module")
def comparison(table):
    """One with a given lead, two-sided reach and one-sided reach."""
    found = judged(table, previous="old").comparisons[-1]

    def with_lead(lead, reach, one_sided=0.0):
        outcome = "better" if lead > reach else "worse" if lead < -reach else "inconclusive"
        return replace(
            found,
            outcome=outcome,
            difference=lead,
            interval=[lead - reach, lead + reach],
            least_difference=lead - one_sided,
        )

    return with_lead


@pytest.mark.parametrize(
    "lead, reach, one_sided, margin, result",
    [
        (0, 12, 9.9, None, "passed"),
        (0, 12, 10.1, None, "inconclusive"),
        (-1.9, 6, 5, None, "passed"),
        (-2.1, 6, 5, None, "inconclusive"),
        (-1, 0.9, 0.8, None, "failed"),
        (-1, 0.9, 0.8, 1.81, "passed"),
        (-1, 0.9, 0.8, 1.79, "inconclusive"),
        (-1, 0.9, 0.8, 1.0, "inconclusive"),
        (-1, 0.9, 0.8, 0.11, "inconclusive"),
        (-1, 0.9, 0.8, 0.09, "failed"),
        (1, 1.2, 0.99, 0, "passed"),
        (1, 1.2, 1.01, 0, "inconclusive"),
    ],
)
def test_not_trailing_a_rival_whose_error_is_100(
    comparison, lead, reach, one_sided, margin, result
):
    standing = Standing(comparison(lead, reach, one_sided), scale=100, rows=1000)
    assert must_not_trail(standing, margin)[0] == result


@pytest.mark.parametrize(
    "lead, margin, result",
    [
        (3, 0, "passed"),
        (3, 1.99, "passed"),
        (3, 2.01, "inconclusive"),
        (3, 3.99, "inconclusive"),
        (3, 4.01, "failed"),
        (0.5, 0, "inconclusive"),
        (-1.01, 0, "failed"),
    ],
)
def test_beating_a_rival_by_a_margin(comparison, lead, margin, result):
    assert must_beat(comparison(lead, 1), margin)[0] == result


def test_the_one_sided_bound_is_that_of_a_paired_t_test(table):
    found = judged(table, previous="old", metric="MAE").comparisons[-1]
    ours, theirs = (np.abs(table[name] - table["y"])[2000:] for name in ("m", "old"))
    expected = stats.ttest_rel(theirs, ours, alternative="greater").confidence_interval().low
    assert found.least_difference == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("rows", [24, 4000])
def test_identical_predictions_pass(table, rows):
    few = {name: values[2000 - rows // 2 : 2000 + rows // 2] for name, values in table.items()}
    assert judged(few, previous="m").gate.checks[-1]["result"] == "passed"


def test_an_undecided_gate_says_how_many_rows_would_decide(table):
    few = {name: values[1960:2040] for name, values in table.items()}
    check = judged(few, previous="old").gate.checks[-1]
    assert check["result"] == "inconclusive"
    assert "more held-out rows" in check["reason"]


@pytest.mark.simulation
@pytest.mark.parametrize(
    "scenario, worse_by, least, most",
    [
        ("200 rows", 0.1, 0, 0.1),
        ("1,000 rows", 0.05, 0, 0.12),
        ("1,000 rows, a close retrain", 0, 0.9, 1),
        ("one series of 60", 0.2, 0, 0.06),
    ],
)
def test_pass_rates(scenario, worse_by, least, most):
    assert (
        least <= gate_rates.pass_rate(gate_rates.SCENARIOS[scenario], worse_by, range(100)) <= most
    )


def test_a_win_under_the_least_lift_fails(comparison):
    assert (
        must_beat(replace(comparison(3, 1), status="MODELS_BARELY_BEAT_TRIVIAL"), 0)[0] == "failed"
    )


def test_without_an_interval_only_identical_predictions_pass(comparison):
    none = replace(comparison(0, 0), interval=None)
    assert must_not_trail(Standing(none, 100, 9), None)[0] == "passed"
    unlike = replace(none, least_difference=None)
    assert must_not_trail(Standing(unlike, 100, 9), None)[0] == "inconclusive"


@pytest.mark.parametrize(
    "lead, margin, said, rows",
    [
        # The rows needed are n (2 (reach / room)² − 1), with room up to the limit that decides.
        (0.5, None, "0.5000 ahead of", "3,100"),  # 15 / 10.5
        (-1, None, "is 1 behind", "4,600"),  # 15 / 9
        (-6, None, "is 6 behind", "17,000"),  # 18 / 6
        (-6, 3, "is 6 behind", "71,000"),  # 18 / 3
    ],
)
def test_the_rows_that_would_decide(comparison, lead, margin, said, rows):
    reason = must_not_trail(Standing(comparison(lead, 18, 15), 100, 1000), margin)[1]
    assert said in reason
    assert f"About {rows} more" in reason
