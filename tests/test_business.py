"""Money, rules, simple models, own baselines and metrics, and the gate."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import PLAIN, make, quick, splits, tokens

import baselift as bl

MONEY = bl.payoff(tp=1000, fp=-250)


@pytest.fixture
def churn():
    random = np.random.default_rng(0)
    age, active = random.integers(18, 90, 4000), random.integers(0, 2, 4000)
    p = 1 / (1 + np.exp(-(0.05 * (age - 50) - 1.5 * active - 0.5)))
    columns = {"age": age, "active": active, "p": p, "value": random.uniform(100, 2000, 4000)}
    return pd.DataFrame(
        {**columns, "y": (random.random(4000) < p).astype(int), "split": splits(2000, 0, 2000)}
    )


def evaluate(table, **settings):
    return bl.evaluate(table, target="y", split="split", **settings)


def earned(rows, acted, tp=1000, fp=-250, fn=0, tn=0):
    return np.where(rows.y == 1, np.where(acted, tp, fn), np.where(acted, fp, tn)).sum()


@pytest.mark.parametrize(("threshold", "cut"), [(None, 0.2), (0.6, 0.6)])
def test_payoff_is_cut_where_acting_pays(churn, threshold, cut):
    report, test = evaluate(churn, metric=MONEY, predictions="p", threshold=threshold), churn[2000:]
    ours, rival = earned(test, test.p > cut), report.data[report.verdict.baseline]["test_payoff"]
    assert report.data["model"]["test_payoff"] == pytest.approx(ours)
    assert report.verdict.skill == pytest.approx((ours - rival) / (1000 * test.y.sum() - rival))
    assert report.extras["payoff"]["cut_off"] == cut
    assert report.extras["payoff"]["curves"]["model"][35] == pytest.approx(
        earned(test, test.p > 0.35)
    )


def test_amounts_may_be_columns(churn):
    report, test = (
        evaluate(churn, metric=bl.payoff(tp="value", fp=-250, fn=-10, tn=5), predictions="p"),
        churn[2000:],
    )
    for name, p in (("model", test.p), ("prior", churn.y[:2000].mean())):
        acted = p * (test.value + 10) > (1 - p) * 255
        assert report.data[name]["test_payoff"] == pytest.approx(
            earned(test, acted, test.value, -250, -10, 5)
        )


def test_a_budget_holds_for_every_candidate(churn):
    churn["p"] += np.random.default_rng(1).uniform(0, 1e-6, 4000)
    test = churn[2000:]
    report = evaluate(
        churn,
        metric=bl.payoff(tp=1000, fp=-250, budget=100),
        metrics=["tp", "fp"],
        predictions="p",
        rules={"old": "age >= 50"},
    )
    assert all(row["test_tp"] + row["test_fp"] <= 100 + 1e-9 for row in report.data.values())
    assert report.data["model"]["test_payoff"] == pytest.approx(
        earned(test, test.p.rank(ascending=False) <= 100)
    )
    flagged = test.age >= 50
    assert report.data["old"]["test_payoff"] == pytest.approx(
        earned(test, flagged) * 100 / flagged.sum()
    )
    assert report.extras["perfect"]["test"] == pytest.approx(100_000)


def test_a_coin_flip_does_not_beat_acting_on_everyone():
    random = np.random.default_rng(0)
    y = (random.random(4000) < 0.3).astype(int)
    verdict = quick(y[:2000], y[2000:], random.integers(0, 2, 2000), metric=MONEY).verdict
    assert (verdict.outcome, verdict.baseline) == ("worse", "all_ones")


def test_a_yes_no_rule_decides_itself_and_predicts_its_training_rates(churn):
    rules = {
        "sql": "ACTIVE = 0 AND age >= 50",
        "function": lambda rows: (rows.active == 0) & (rows.age >= 50),
    }
    report = evaluate(churn, rules=rules, metrics=["F1"])
    side, test = rules["function"](churn), churn[2000:]
    rates = side[2000:].map(churn.y[:2000].groupby(side[:2000]).mean())
    assert report.data["sql"] == report.data["function"]
    assert report.data["sql"]["test_F1"] == pytest.approx(sk.f1_score(test.y, side[2000:]))
    assert report.data["sql"]["test_log_loss"] == pytest.approx(
        sk.log_loss(test.y, rates), abs=1e-3
    )


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("regression", "m"),
        ("multi_output", ["m", "mz"]),
        ("quantile", ["m1", "m5", "m9"]),
        ("binary", "m"),
        ("multilabel", ["m", "mz"]),
        ("ranking", "m * 2"),
    ],
)
def test_a_rule_that_gives_numbers_scores_as_the_same_predictions_do(kind, rule):
    frame, settings = make(kind)
    report = bl.evaluate(
        frame, **settings, rules={"r": rule}, previous=settings["predictions"]["m"]
    )
    assert report.data["r"] == report.data["m"] == report.data["previous"]
    assert [(c.tier, c.outcome) for c in report.comparisons[1:]] == [
        ("rule", "inconclusive"),
        ("previous", "inconclusive"),
    ]


def test_rules_for_classes_and_for_quantiles():
    frame, settings = make("multiclass")
    report = bl.evaluate(frame, **settings, rules={"r": "CASE WHEN ma > 0.4 THEN 'a' ELSE 'c' END"})
    test = frame.filter(split="test")
    assert report.data["r"]["test_accuracy"] == pytest.approx(
        (np.where(test["ma"] > 0.4, "a", "c") == test["y"].to_numpy()).mean()
    )
    frame, settings = make("quantile")
    report = bl.evaluate(frame, **settings, rules={"r": "m5"})
    assert report.data["r"]["test_pinball_mean"] == pytest.approx(
        report.data["m"]["test_pinball_mean"], rel=0.05
    )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("age >= ", "not a valid SQL expression"),
        ("age >= 50 AMD active = 0", "not a valid SQL expression"),
        ("agee >= 50", "Did you mean 'age'"),
        ("y = 1", "reads the target"),
        ("NULLIF(age, 50) > 20", "is null in row"),
        ("age > 'old'", "cannot be worked out"),
        ("age IN (SELECT 1)", "is a query"),
        ("age" + " + 1" * 3000, "longer than"),
        (lambda rows: [True], "gave 1 rows for 2,000"),
        (lambda rows: rows["y"] == 1, "reads the target"),
        (5, "SQL expression or a function"),
    ],
)
def test_a_bad_rule_is_explained(churn, rule, message):
    with pytest.raises(bl.InputError, match=message):
        evaluate(churn, rules={"r": rule})


def broken(*arguments):
    raise RuntimeError("no luck")


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": {"bad": broken, "old": "age > 80"}},
        {"baselines": {"bad": broken}, "must_beat": ["trivial", "simple"]},
    ],
)
def test_a_rival_that_fails_is_recorded_and_stops_the_gate(churn, settings):
    report = evaluate(churn, predictions="p", **settings)
    assert report.data["bad"] == {"test_log_loss": None, "test_AUC": None, "failed": True}
    assert report.candidates["bad"]["failure"] == "RuntimeError: no luck"
    assert tokens(report) == ["PARTIAL_FAILURE"]
    assert report.verdict.outcome == "better" and report.gate.result == "inconclusive"
    with pytest.raises(bl.GateError, match="no luck"):
        report.require()


def test_a_metric_that_fails_is_a_null_column_warned_of_once(churn):
    report = evaluate(churn, predictions="p", metrics=[broken])
    assert (report.data["model"]["test_broken"], report.data["model"]["failed"]) == (None, True)
    assert tokens(report) == ["PARTIAL_FAILURE"]
    assert report.gate.result == "passed"
    report = evaluate(churn, predictions="p", metric=bl.metric(broken, greater_is_better=True))
    assert report.gate.result == "inconclusive" and "no luck" in report.verdict.reason


def test_a_direction_is_never_guessed(churn):
    def mine(y_true, y_pred):
        return np.mean((y_true - y_pred) ** 2)

    with pytest.raises(bl.InputError, match="greater_is_better"):
        evaluate(churn, metric=mine)
    report = evaluate(
        churn,
        predictions="p",
        metric=bl.metric(mine, greater_is_better=False, takes="probabilities"),
        metrics=["brier", sk.f1_score, "F1"],
    )
    row = report.data["model"]
    assert (row["test_mine"], row["test_f1_score"]) == pytest.approx(
        (row["test_brier"], row["test_F1"])
    )
    expected = evaluate(churn, predictions="p", metric="brier").verdict
    assert report.verdict.lift == pytest.approx(expected.lift)
    assert report.verdict.standard_error == pytest.approx(expected.standard_error, rel=0.35)


@pytest.mark.parametrize("kind", PLAIN)
def test_simple_models_learn_every_task(kind):
    frame, settings = make(kind, n=1500)
    feature = {"multiclass": "mc", "quantile": "m5"}.get(kind, "m")
    frame = frame.with_columns(x=pl.col(feature), user_id=pl.col("y"))
    names = ["best_single_feature", "linear", "knn", "lgb", "xgb", "cb"]
    report = bl.evaluate(frame, **settings, simple=names, bootstrap_ci_threshold=0)
    column, sign = f"test_{report.extras['headline']}", 1 if kind == "ranking" else -1
    assert report.extras["features"] == ["x", "g"]
    assert not any(report.data[name]["failed"] for name in names)
    plain = next(iter(report.data.values()))[column]
    assert all(sign * report.data[name][column] > sign * plain for name in names[:3])
    assert report.comparisons[-1].tier == "simple" and report.comparisons[-1].interval


def test_an_estimator_is_a_baseline_unfitted_and_a_model_fitted(churn):
    table, features = (
        churn.drop(columns=["p", "value"]).assign(y=churn.y.map({0: "stay", 1: "leave"})),
        ["age", "active"],
    )
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        table[features][:2000], table.y[:2000]
    )
    own = LogisticRegression()
    report = evaluate(table, predictions={"fitted": fitted}, baselines={"own": own})
    expected = sk.log_loss(table.y[2000:], fitted.predict_proba(table[features][2000:]))
    assert report.data["fitted"]["test_log_loss"] == pytest.approx(expected)
    assert report.data["own"]["test_log_loss"] == pytest.approx(expected, rel=1e-4)
    assert not hasattr(own, "coef_")


def test_fitted_estimators_for_several_outputs():
    for kind, model, metric in (
        ("multi_output", LinearRegression(), "RMSE"),
        ("multilabel", MultiOutputClassifier(LogisticRegression()), "F1"),
    ):
        frame, settings = make(kind)
        table = frame.to_pandas()
        model.fit(table[["m"]][:360], table[["y", "z"]][:360])
        report = bl.evaluate(table, **settings | {"predictions": model}, metric=metric)
        arrays = table[["y", "z"]][480:], model.predict(table[["m"]][480:])
        expected = (
            sk.root_mean_squared_error(*arrays)
            if metric == "RMSE"
            else sk.f1_score(*arrays, average="macro")
        )
        assert report.data["model"][f"test_{metric}"] == pytest.approx(expected)


def test_own_baselines_never_see_held_out_labels_or_predictions(churn):
    def peek(train, held_out):
        assert "y" in train and not {"y", "p"} & set(held_out)
        return np.full(len(held_out), train.y.mean())

    report = evaluate(churn, predictions="p", baselines={"peek": peek})
    assert report.data["peek"] == pytest.approx(report.data["prior"])


@pytest.mark.parametrize(
    ("settings", "result"),
    [
        ({}, "passed"),
        ({"rules": {"r": "age > 80"}}, "passed"),
        ({"rules": {"r": "truth"}}, "failed"),
        ({"rules": {"r": "p"}}, "inconclusive"),
        ({"rules": {"r": "truth"}, "must_beat": "trivial"}, "passed"),
        ({"previous": "p"}, "passed"),
        ({"previous": "truth"}, "failed"),
        ({"previous": "truth", "margins": {"previous": 0.1}}, "passed"),
        ({"margins": {"trivial": 0.5}}, "failed"),
        ({"best_model_min_lift": 3}, "failed"),
        ({"must_beat": ["trivial", "previous"]}, "inconclusive"),
    ],
)
def test_the_gate(churn, settings, result):
    report = evaluate(
        churn.assign(truth=churn.p, p=0.5 * churn.p + 0.15), predictions="p", **settings
    )
    assert report.gate.result == result
    assert ("RULE_BEATS_MODEL" in tokens(report)) == (settings.get("rules") == {"r": "truth"})
    if result == "passed":
        assert report.require() is report


def test_without_a_model_there_is_no_gate_to_pass(churn):
    with pytest.raises(bl.GateError, match="no model"):
        evaluate(churn).require()
