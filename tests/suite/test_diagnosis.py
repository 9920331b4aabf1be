import json

import numpy as np
import polars as pl
import pytest

import baselift as bl


@pytest.mark.parametrize("settings", [{}, {"time": "date"}])
def test_bike_counts_are_given_away(real, logged, settings):
    found = bl.diagnose(real("bike_daily.csv"), target="cnt", **settings)
    assert (found.dominant_feature, found.finding) == ("registered", "POSSIBLE_LEAK")
    assert "give the target away" in found.recommendation
    assert "POSSIBLE_LEAK: A sum of 'registered', 'casual'" in str(found)
    assert len(found.ablation) == 5 and len(logged("WARN POSSIBLE_LEAK")) == 1
    json.dumps(found.to_dict(), allow_nan=False)


def test_clean_tables_raise_no_alarm(real):
    bikes = pl.read_csv(real("bike_daily.csv")).drop("casual", "registered")
    churn = bl.diagnose(real("bank_churn.csv"), target="Exited", split="split")
    for found in (bl.diagnose(bikes, target="cnt", time=[]), churn):
        assert not found.warnings and found.outcome == "better"
    assert {entry["feature"] for entry in churn.ablation[:2]} == {"Age", "NumOfProducts"}


def test_dropping_the_only_signal_costs_all_of_it():
    random = np.random.default_rng(0)
    x, other, noise = random.normal(size=(3, 4000))
    found = bl.diagnose({"x": x, "other": other, "y": 3 * x + noise}, target="y")
    assert found.score == pytest.approx(1, abs=0.1)
    assert found.ablation[0]["score"] == pytest.approx(10**0.5, abs=0.25)
    assert found.init_score["alone"] == pytest.approx(1, abs=0.07)
    assert (found.dominant_feature, found.finding) == ("x", "DOMINANT_FEATURE")


@pytest.mark.parametrize("seed", range(3))
def test_noise_predicts_nothing(seed):
    a, b, y = np.random.default_rng(seed).normal(size=(3, 1000))
    found = bl.diagnose({"a": a, "b": b, "y": y > 0}, target="y")
    assert found.finding in ("NO_SIGNAL_SHOWN", "BASELINE_WINS") and not found.dominant_feature


def test_a_feature_that_leaves_its_training_range_is_a_start():
    random = np.random.default_rng(0)
    x = np.sort(random.normal(size=1000))
    rows = {"x": x, "y": x + 0.2 * random.normal(size=1000), "s": ["train"] * 800 + ["test"] * 200}
    assert bl.diagnose(rows, target="y", split="s").finding == "START_FROM_FEATURE"


def test_large_tables_are_sampled():
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    found = bl.diagnose({"x": x, "y": x + noise}, target="y")
    assert (found.n_fitted, found.n_scored, found.outcome) == (50_000, 10_000, "better")


def test_predictions_are_no_features_and_a_budget_is_kept(table):
    table = table.with_columns(p=(pl.col("fate") == "gone").cast(float))
    payoff = bl.payoff(tp=10, fp=-1, budget=5)
    found = bl.diagnose(table, target="fate", split="split", predictions={"m": "p"}, metric=payoff)
    assert not found.warnings and max(entry["score"] for entry in found.ablation) <= 50 + 1e-9


def test_a_table_without_features_is_an_error():
    with pytest.raises(bl.InputError, match="no feature varies"):
        bl.diagnose({"user_id": range(100), "y": np.arange(100.0)}, target="y")


def test_a_feature_with_most_of_the_gain_is_named_though_another_covers_for_it():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    found = bl.diagnose({"x": x, "twin": x, "y": np.abs(3 * x) + noise}, target="y")
    assert found.dominant_feature is None
    assert "check that 'x'" in found.recommendation and "Go on" not in found.recommendation
