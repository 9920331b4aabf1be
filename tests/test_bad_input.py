"""Bad input gets one InputError that names the cause."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tables import make

import baselift as bl
from baselift.settings import TASKS


def put(column, row, value):
    def spoil(frame):
        frame[row, column] = value
        return frame

    return spoil


def same(frame):
    return frame


CASES = [
    ("regression", same, {"target": "yy"}, "Unknown target column 'yy'. Did you mean 'y'"),
    ("regression", same, {"tagret": "y"}, "Did you mean 'target'"),
    ("regression", same, {"metric": "RSME"}, "Did you mean 'RMSE'"),
    ("regression", same, {"metric": "AUC", "task": "regression"}, "does not fit regression"),
    ("regression", same, {"metric": "MASE"}, "needs `time`"),
    ("regression", same, {"task": "regresion"}, "Did you mean 'regression'"),
    ("regression", same, {"target": "g", "task": "regression"}, "must hold numbers"),
    ("regression", same, {"task": "multiclass_classification"}, "not class labels"),
    ("regression", same, {"split": None}, "Predictions need `split`"),
    ("regression", same, {"predictions": {"m": np.zeros(7)}}, "has 7 rows, but the table has 600"),
    ("regression", same, {"predictions": {"m": {"val": np.zeros(120)}}}, "missing for 'test'"),
    (
        "regression",
        same,
        {"predictions": {"m": {"val": [0.0], "test": [0.0]}}},
        "has 1 rows for val",
    ),
    ("regression", same, {"predictions": {"m": "y"}}, "names the target"),
    ("regression", same, {"predictions": {"mean": "m"}}, "Two candidates are called 'mean'"),
    ("regression", same, {"predictions": {"m": "g"}}, "must be numbers"),
    ("regression", same, {"groups": "y"}, "is the target"),
    ("regression", same, {"series": "g"}, "needs `time`"),
    ("regression", same, {"target": [f"y{k}" for k in range(2001)]}, "at most 2000"),
    ("regression", same, {"bootstrap_ci_n_resamples": 10**9}, "less than or equal to 100000"),
    ("regression", put("m", 590, None), {}, "'m' is missing or infinite in row 590"),
    ("regression", put("m", 400, np.inf), {}, "'m' is missing or infinite in row 400"),
    ("regression", put("split", 3, "tset"), {}, "holds 'tset' in row 3"),
    ("regression", put("split", 3, None), {}, "is empty in row 3"),
    ("regression", put("m", 2, -1.0), {"weight": "m"}, "weight 'm' is -1 in row 2"),
    ("regression", lambda f: f.filter(split="train"), {}, "val and test splits are both empty"),
    ("regression", lambda f: f.filter(split="val"), {}, "train split is empty"),
    ("regression", lambda f: f.clear(), {}, "has no rows"),
    (
        "regression",
        lambda f: f.with_columns(y=pl.when(split="train").then("y")),
        {},
        "No val or test row has",
    ),
    ("regression", lambda f: {"y": [1, 2], "split": ["train"]}, {}, "same length"),
    ("regression", lambda f: f.to_numpy(), {}, "Cannot read a ndarray"),
    ("regression", lambda f: "no/such.csv", {}, "no file at"),
    ("regression", lambda f: f.to_pandas().assign(y=[1, "a"] * 300), {}, "mixes types"),
    (
        "regression",
        lambda f: f.to_pandas(),
        {"predictions": pd.Series(np.zeros(600))[::-1]},
        "another pandas index",
    ),
    ("binary", put("m", 599, 1.2), {}, "is 1.2 in row 599.*from 0 to 1"),
    ("binary", same, {"positive": "churn"}, "holds 0, 1"),
    ("binary", same, {"threshold": 2}, "`threshold` cannot be 2"),
    ("multiclass", put("ma", 599, 0.999), {}, "must sum to 1"),
    (
        "multiclass",
        same,
        {"predictions": {"m": ["ma", "mb"]}},
        "has 2 columns, but there are 3 classes",
    ),
    ("multiclass", same, {"predictions": {"m": "g"}}, "the classes are 'a', 'b', 'c'"),
    (
        "multiclass",
        same,
        {"classes": ["a", "b"], "task": "multiclass_classification"},
        "Add it to `classes`",
    ),
    ("multiclass", same, {"task": "binary_classification"}, "must have two classes"),
    (
        "multiclass",
        lambda f: f.with_columns(
            y=pl.when(split="train").then("y").otherwise(pl.col("y").str.to_uppercase())
        ),
        {},
        "Spell each label one way",
    ),
    ("quantile", same, {"predictions": {"m": "m5"}}, "one for each quantile level"),
    ("ranking", same, {"query": None, "item": None, "task": "learning_to_rank"}, "needs `query`"),
    ("ranking", same, {"weight": "y"}, "changes within a query"),
    ("series", same, {"horizon": 0}, "`horizon` cannot be 0"),
    ("series", same, {"horizon": 500}, "later than the first forecast origin"),
    ("series", same, {"time": "m"}, "dates, timestamps or whole numbers"),
]


@pytest.mark.parametrize(
    ("kind", "spoil", "changes", "message"), CASES, ids=[case[3] for case in CASES]
)
def test_the_cause_is_named(kind, spoil, changes, message):
    frame, given_settings = make(kind)
    with pytest.raises(bl.InputError, match=message):
        bl.evaluate(spoil(frame), **given_settings | changes)


@pytest.mark.skipif(sys.platform != "linux", reason="reads its own size from /proc")
def test_a_float_column_taken_for_classes_is_refused_under_a_cap_on_memory_and_time():
    script = """
import resource, numpy as np, baselift as bl
table = {"y": np.random.default_rng(0).normal(size=2_000_000)}
bl.evaluate({"y": table["y"][:100]}, target="y")
cap = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
bl.evaluate(table, target="y", task="multiclass_classification")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "TargetError: The target 'y' has more than 2,000 distinct values" in result.stderr


VALUES = {
    "small": (st.integers(0, 2), [pl.Int8, pl.UInt64, pl.Int64, pl.Float32, pl.Decimal(5, 1)]),
    "bit": (st.integers(0, 1), [pl.Boolean, pl.UInt8, pl.Float64]),
    "whole": (st.integers(-(2**63), 2**63 - 1), [pl.Int64]),
    "steps": (
        st.integers(-5, 60),
        [pl.Int32, pl.Date, pl.Datetime("ns"), pl.Datetime("ms", "Asia/Tokyo"), pl.Duration],
    ),
    "share": (st.floats(0, 1), [pl.Float64, pl.Float32]),
    "float": (st.floats(), [pl.Float64]),
    "text": (
        st.sampled_from(["a", "b", "", "yes", "no", "2024-01-05", "<b>\n", "1"]),
        [pl.String, pl.Categorical],
    ),
    "constant": (st.just(1), [pl.Int64, pl.String]),
    "nested": (st.just([1]), [pl.List(pl.Int64)]),
}
OPTIONS = {
    "task": st.sampled_from(TASKS),
    "predictions": st.sampled_from(["p", ["p", "a"]]),
    "previous": st.just("p"),
    "metric": st.sampled_from(
        [
            "MAPE",
            "sMAPE",
            "R2",
            "MASE",
            "AUC",
            "MCC",
            "MRR",
            "MAP@2",
            bl.payoff(tp="a", fp=-1, budget=2),
        ]
    ),
    "rules": st.sampled_from([{"r": "a > 0"}, {"r": "b"}]),
    "simple": st.just(["best_single_feature", "knn"]),
    "quantile_alphas": st.just([0.0, 0.7]),
    "horizon": st.integers(1, 3),
    "season": st.integers(1, 4),
    "engine": st.just("streaming"),
    **dict.fromkeys(["time", "weight", "query", "cluster"], st.just("a")),
    **dict.fromkeys(["series", "groups", "item", "by", "cutoff"], st.just("b")),
}


@st.composite
def calls(draw):
    n = draw(st.sampled_from([1, 2, 5, 24, 60]))

    def column(name, usual):
        values, dtypes = VALUES[draw(st.sampled_from(usual * 6 + list(VALUES)))]
        values = values | st.none() if draw(st.integers(0, 4)) == 4 else values
        return pl.Series(name, draw(st.lists(values, min_size=n, max_size=n))).cast(
            draw(st.sampled_from(dtypes)), strict=False
        )

    usual = {
        "y": ["small", "bit", "share"],
        "p": ["share", "bit"],
        "a": ["steps"],
        "b": ["small", "text"],
    }
    frame = pl.DataFrame([column(name, kinds) for name, kinds in usual.items()])
    names = draw(st.lists(st.sampled_from(sorted(OPTIONS)), max_size=3, unique=True))
    options = {name: draw(OPTIONS[name]) for name in names}
    if {"series", "horizon", "season", "cutoff"} & set(names):
        options["time"] = "a"
    if "time" in options and frame["a"].dtype != pl.List:
        frame = frame.sort("a")
    if draw(st.integers(0, 4)) < 4:
        ends = sorted(draw(st.lists(st.integers(0, n), min_size=2, max_size=2)))
        frame = frame.with_columns(
            split=np.array(["train", "val", "test"])[np.searchsorted(ends, np.arange(n))]
        )
        options |= {"split": "split"} | draw(st.sampled_from([{}, {"predictions": "p"}]))
    target = draw(st.sampled_from(["y", "y", "y", ["y", "b"]]))
    return frame.to_pandas() if draw(st.booleans()) else frame, {"target": target, **options}


@settings(
    max_examples=600, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
@given(calls())
def test_any_table_gives_a_valid_report_or_an_input_error(call):
    table, options = call
    try:
        report = bl.evaluate(table, **options)
    except bl.InputError:
        return
    again = bl.Report.from_dict(json.loads(json.dumps(report.to_dict(), allow_nan=False)))
    assert (again.to_dict(), str(again)) == (report.to_dict(), str(report))
    assert not any(
        row["failed"]
        for name, row in report.data.items()
        if report.candidates[name]["tier"] == "trivial"
    )
    if report.verdict and report.verdict.outcome == "better":
        assert report.verdict.interval[0] > 0 and report.n_val_finite + report.n_test_finite >= 10
