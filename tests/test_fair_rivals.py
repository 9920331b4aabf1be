"""A model that only does what a baseline could is not called better; a good one is not misread."""

import sys
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_pinball_loss, roc_auc_score
from sklearn.svm import LinearSVC
from tables import make, quick, splits, tokens

import baselift as bl


def evaluate(table, **settings):
    return bl.evaluate(table, **{"target": "y", "split": "split", "predictions": "p"} | settings)


def stores(typical="mean", shuffled=False):
    """Skewed sales, and a model that is each store's training mean or median."""
    rng = np.random.default_rng(0)
    store, day = np.divmod(np.arange(5000), 100)
    split = splits(70, 0, 30)[day]
    table = pd.DataFrame(
        {"store_id": store, "t": day, "split": rng.permutation(split) if shuffled else split}
    )
    table["y"] = rng.gamma(2, 10, 50)[store] * rng.lognormal(size=5000)
    return table.assign(
        p=table.store_id.map(table[table.split == "train"].groupby("store_id").y.agg(typical))
    )


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (stores(shuffled=True), {"time": "t", "series": "store_id"}),
        (stores(shuffled=True), {"cluster": "store_id"}),
        (stores().assign(store_id=lambda t: t.store_id.mask(t.index == 0)), {}),
        (
            stores("median"),
            {"time": "t", "series": "store_id", "horizon": "split", "metric": "MAE"},
        ),
    ],
    ids=["splits out of order", "cluster", "a missing id", "median"],
)
def test_a_stores_own_level_is_always_a_baseline(table, settings):
    verdict = evaluate(table, **settings).verdict
    assert verdict.baseline.startswith("per_group") and verdict.outcome != "better"


def test_your_own_metric_gets_its_best_constant():
    y = np.random.default_rng(0).lognormal(size=4000)
    report = quick(
        y[:2000],
        y[2000:],
        [np.quantile(y[:2000], 0.95)] * 2000,
        metric=partial(mean_pinball_loss, alpha=0.95),
    )
    assert (report.verdict.baseline, report.verdict.outcome) == ("best_constant", "inconclusive")


def test_an_output_that_is_constant_in_training_still_counts():
    frame, settings = make("multi_output")
    table = frame.to_pandas().assign(z=lambda t: t.z.where(t.split != "train", 0), mz=1e6)
    assert bl.evaluate(table, **settings).verdict.outcome == "worse"


@pytest.mark.parametrize("seed", range(10))
def test_wild_errors_do_not_save_a_model(seed):
    y = np.random.default_rng(seed).normal(size=400)
    wild = np.random.default_rng(seed).lognormal(sigma=2, size=200)
    assert (
        quick(y[:200], y[200:], y[200:] + 11 * wild / np.sqrt(np.mean(wild**2))).verdict.outcome
        == "worse"
    )


def weekly():
    y = np.resize([10, 4, -3, -10, -6, 0, 5.0], 900) + np.random.default_rng(0).normal(size=900)
    return pd.DataFrame(
        {"t": pd.date_range("2021-01-01", periods=900), "y": y, "split": splits(700, 0, 200)}
    )


@pytest.mark.parametrize(("share", "any_hour"), [(0.4, False), (1, True), (0.4, True)])
def test_sparse_or_unevenly_timed_days_stay_in_phase(share, any_hour):
    table = weekly().sample(frac=share, random_state=0)
    table["t"] += pd.to_timedelta(
        np.random.default_rng(1).integers(0, 1440, len(table)) * any_hour, "min"
    )
    assert evaluate(table, time="t", predictions=None).data["seasonal_mean_p7"]["test_RMSE"] < 1.15


@pytest.mark.parametrize(("offset", "step"), [("weeks", "1 week"), ("months", "1 month")])
def test_staggered_series_keep_their_own_step(offset, step):
    rows = [
        (
            s,
            pd.Timestamp(2020, 1, 1 + s) + pd.DateOffset(**{offset: at}),
            at,
            "train" if at < 40 else "test",
        )
        for s in range(28)
        for at in range(60)
    ]
    table = pd.DataFrame(rows, columns=["s", "t", "y", "split"])
    report = evaluate(table, time="t", series="s", horizon=4, predictions=None)
    assert (report.extras["ts_diagnostics"]["step"], report.data["naive_last"]["test_MAE"]) == (
        step,
        4,
    )


@pytest.mark.parametrize(
    ("frequency", "written", "step"),
    [
        ("h", "%Y%m%d%H", "1 hour"),
        ("15min", "%Y%m%d%H%M", "15 minutes"),
        ("W-MON", "%G%V", "1 week"),
        ("MS", "%Y%m", "1 month"),
        ("QS", None, "3 months"),
    ],
)
def test_integers_that_begin_with_a_year(frequency, written, step):
    stamps = pd.date_range("1990-01-01", periods=200, freq=frequency)
    t = stamps.strftime(written).astype(int) if written else stamps.year * 10 + stamps.quarter
    report = evaluate(
        {"t": np.array(t), "y": np.arange(200.0), "split": splits(100, 0, 100)},
        time="t",
        horizon=5,
        predictions=None,
    )
    assert (report.extras["ts_diagnostics"]["step"], report.data["naive_last"]["test_MAE"]) == (
        step,
        5,
    )


def test_one_mistyped_date_cannot_pass_the_gate():
    table = weekly().assign(p=lambda t: t.y + 2)
    assert evaluate(table, time="t", horizon=1).gate.result == "failed"
    table.loc[5, "t"] = pd.Timestamp("2031-01-06")
    report = evaluate(table, time="t", horizon=1)
    assert (report.verdict.outcome, report.gate.result) == ("inconclusive", "inconclusive")
    assert evaluate(table, time="t").gate.result == "inconclusive"


@pytest.fixture
def binary():
    frame, _ = make("binary", n=1500)
    table = frame.to_pandas().rename(columns={"m": "p"})
    return table.assign(
        x=np.log(table.p / (1 - table.p)), z=np.random.default_rng(1).normal(size=1500)
    )


def test_a_rule_whose_text_matches_nothing_cannot_pass_the_gate(binary):
    assert evaluate(binary, rules={"r": "g = 'g3'"}).gate.result == "passed"
    report = evaluate(binary, rules={"r": "g = 'G3'"})
    assert (report.gate.result, tokens(report)) == ("inconclusive", ["RULE_NEVER_VARIES"])


def test_groups_that_only_look_new_cannot_pass_the_gate(binary, tmp_path):
    binary.assign(g=binary.g.where(binary.split == "train", binary.g.str.upper())).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert evaluate(tmp_path / "t.csv").gate.result == "inconclusive"
    assert evaluate(tmp_path / "t.csv", spellings="merge").gate.result == "passed"


def test_what_would_weaken_a_gate_unseen_is_refused(binary):
    with pytest.raises(bl.InputError, match="not a valid SQL"):
        evaluate(binary, rules={"r": "x > 0 z"})
    with pytest.raises(bl.InputError, match="'previous' gives only labels"):
        evaluate(binary, previous=binary.x > 0)
    with pytest.raises(bl.InputError, match="does not count"):
        evaluate(binary, margins={"simple": 1})
    assert evaluate(binary, rules={"r": lambda rows: sys.exit(0)}).gate.result == "inconclusive"


def test_the_same_outcomes_are_the_same_data(binary):
    first, second = (evaluate(binary, by=by).extras["fingerprints"] for by in ([], ["z"]))
    assert first == second


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_native_booster_gets_its_own_columns(binary, library):
    train, test = (binary[binary.split == split] for split in ("train", "test"))
    if library == "lightgbm":
        booster = lightgbm.train(
            {"objective": "binary", "verbose": -1}, lightgbm.Dataset(train[["z", "x"]], train.y), 10
        )
        expected = booster.predict(test[["z", "x"]])
    else:
        booster = xgboost.train(
            {"objective": "binary:logistic"}, xgboost.DMatrix(train[["z", "x"]], train.y), 10
        )
        expected = booster.predict(xgboost.DMatrix(test[["z", "x"]]))
    assert evaluate(binary, predictions=booster).data["model"]["test_log_loss"] == pytest.approx(
        log_loss(test.y, expected)
    )


def test_margins_serve_for_auc(binary):
    model, test = LinearSVC().fit(binary[["x"]], binary.y), binary[binary.split == "test"]
    found = evaluate(binary, predictions=model, metric="AUC").data["model"]["test_AUC"]
    assert found == pytest.approx(roc_auc_score(test.y, test.x))


def test_a_classifier_ranks_by_its_expected_relevance():
    frame, settings = make("ranking")
    table = frame.to_pandas().assign(y=lambda t: (t.y > 1) * 1)
    settings["predictions"]["fitted"] = LogisticRegression().fit(table[["m"]], table.y)
    report = bl.evaluate(table, **settings)
    assert report.data["fitted"] == pytest.approx(report.data["m"])


def test_a_classifier_of_many_whole_numbers_is_no_regression():
    table = pd.DataFrame({"y": np.arange(520) % 26, "split": splits(260, 0, 260)}).assign(
        x=lambda t: t.y / 26
    )
    model = LogisticRegression().fit(table[["x"]], table.y)
    for predictions in (model, model.predict_proba(table[["x"]])):
        assert evaluate(table, predictions=predictions).target_type == "multiclass_classification"


@pytest.mark.parametrize("prefix", ["", "p_"])
def test_columns_named_after_the_classes_are_matched_by_name(prefix):
    frame, settings = make("multiclass")
    renamed = frame.rename({f"m{label}": prefix + label for label in "abc"})
    found = bl.evaluate(
        renamed, **settings | {"predictions": {"m": [prefix + label for label in "cab"]}}
    )
    assert found.data == bl.evaluate(frame, **settings).data


def test_odd_columns_that_are_not_used_stop_nothing(binary):
    odd = binary.assign(
        mixed=pd.Categorical([1, "a"] * 750), sparse=pd.arrays.SparseArray(["a", "b"] * 750)
    )
    assert evaluate(odd.assign(p=pd.arrays.SparseArray(binary.p))).data == evaluate(binary).data
