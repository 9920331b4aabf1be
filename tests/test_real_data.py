"""Published figures, reproduced through the public interface, and other real tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import baselift as bl

METHODS = {
    "Naive": "naive_last",
    "Mean": "mean",
    "Drift": "drift",
    "SeasonalNaive": "seasonal_naive_p4",
}
METHODS |= {"MajorityClass": "most_frequent"}
METRICS = {"f1_score": "F1", "precision_score": "precision", "recall_score": "recall"}
METRICS |= {"financial_gain": "payoff", "roc_auc_score": "AUC"}
MONEY = bl.payoff(tp=1000, fp=-250)


def reproduced(real, file, report, **methods):
    """Checks each published figure that the report has a row for, and returns how many."""
    figures = pd.read_csv(real("published_figures.csv")).query("file == @file")
    count = 0
    for row in figures.itertuples():
        scores = report.data.get((METHODS | methods).get(row.method, row.method), {})
        if (column := f"test_{METRICS.get(row.metric, row.metric)}") in scores:
            assert scores[column] == pytest.approx(row.published, abs=0.5001 * 10**-row.decimals), (
                row
            )
            count += 1
    return count


def test_m4_hourly(real):
    settings = {"target": "y", "time": "t", "series": "series_id", "split": "split"}
    report = bl.evaluate(
        real("m4_hourly.parquet"), **settings, season=24, metrics=["sMAPE", "MASE"]
    )
    assert reproduced(real, "m4_hourly.parquet", report, sNaive="seasonal_naive_p24") == 4
    assert bl.evaluate(real("m4_hourly.parquet"), **settings).ts_period_used == 24


def test_m4_weekly(real):
    report = bl.evaluate(
        real("m4_weekly.parquet"),
        target="y",
        time="t",
        series="series_id",
        split="split",
        metrics=["sMAPE", "MASE"],
    )
    assert reproduced(real, "m4_weekly.parquet", report, sNaive="naive_last") == 4


@pytest.mark.parametrize(
    ("file", "settings", "count"),
    [
        ("aus_beer.csv", {"target": "beer", "time": "quarter", "season": 4}, 16),
        ("goog_close.csv", {"target": "close", "time": "date"}, 12),
    ],
)
def test_textbook_forecasts(real, file, settings, count):
    assert (
        reproduced(
            real, file, bl.evaluate(real(file), split="split", metrics=["MAPE", "MASE"], **settings)
        )
        == count
    )


def test_published_churn_benchmarks(real):
    def binary_mean(train, held_out):
        rate = train["Exited"].mean()
        return np.random.RandomState(21).choice([1, 0], len(held_out), p=[rate, 1 - rate])

    table = pd.read_csv(real("bank_churn.csv"))
    numbers = table.drop(columns="Exited").select_dtypes("number").columns.tolist()
    report = bl.evaluate(
        table,
        target="Exited",
        split="split",
        metric=MONEY,
        metrics=["F1", "precision", "recall", "tp", "fp", "tn", "fn"],
        threshold=0.5,
        rules={"BusinessBenchmark": "IsActiveMember = 0 AND Age >= 50"},
        baselines={
            "BinaryMean": binary_mean,
            "SimpleKNN": make_pipeline(
                make_column_transformer(("passthrough", numbers)), KNeighborsClassifier()
            ),
            "RandomOrdered": lambda train, held_out: np.arange(len(held_out)) / len(held_out),
        },
    )
    # The published log loss of the rule takes its answers as certain; here they get training rates.
    assert (
        report.data["BusinessBenchmark"].pop("test_log_loss")
        < report.data["prior"]["test_log_loss"]
    )
    assert reproduced(real, "bank_churn.csv", report) == 35
    assert report.data["all_ones"]["test_payoff"] == -12_500


def test_the_cut_off_that_pays_is_made_plain(real):
    report = bl.evaluate(
        real("bank_churn.csv"), target="Exited", split="split", metric=MONEY, simple=["lgb"]
    )
    earned, at_half = report.data["lgb"]["test_payoff"], report.extras["payoff"]["at_half"]["lgb"]
    assert (earned, at_half) == pytest.approx((206_000, 160_750), rel=0.03)
    assert f"earns {earned:,.0f} with it, against {at_half:,.0f} if cut at 0.5" in " ".join(
        str(report).split()
    )


def test_bike_hourly_has_a_day_and_a_week_despite_its_gaps(real):
    table = pd.read_csv(real("bike_hourly.csv"), parse_dates=["timestamp"])
    steps = (table.timestamp - table.timestamp[0]) // pd.Timedelta("1h")
    report = bl.evaluate(
        table.assign(step=steps)[["step", "cnt"]], target="cnt", time="step", horizon=24
    )
    assert {24, 168} <= set(report.extras["ts_diagnostics"]["used"])
    assert (
        bl.evaluate(real("bike_hourly.csv"), target="cnt", time="timestamp", horizon=24).strongest
        == "seasonal_naive_p168"
    )


EMOTIONS = [
    "amazed-suprised",
    "happy-pleased",
    "relaxing-calm",
    "quiet-still",
    "sad-lonely",
    "angry-aggresive",
]


@pytest.mark.parametrize(
    ("file", "settings", "task", "strongest"),
    [
        ("bank_churn.csv", {"target": "Exited", "split": "split"}, "binary", "per_group_prior"),
        ("hpc_jobs.csv", {"target": "class"}, "multiclass", "per_group_prior"),
        ("emotions.csv", {"target": EMOTIONS, "split": "split"}, "multilabel", "per_label_prior"),
        ("jura.csv", {"target": ["Cd", "Co", "Cu"], "split": "split"}, "regression", "per_group"),
        ("flights.parquet", {"target": "air_time", "time": "time_hour"}, "regression", "per_group"),
        (
            "insteval.parquet",
            {"target": "rating", "query": "student_id", "item": "lecturer_id"},
            "learning",
            "per_item_relevance",
        ),
    ],
)
def test_real_tables_need_no_more_than_their_roles(real, file, settings, task, strongest):
    report = bl.evaluate(real(file), **settings)
    assert report.target_type.startswith(task)
    assert report.strongest.startswith(strongest)
    assert not report.warnings
