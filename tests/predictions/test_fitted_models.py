"""A fitted model scores as its own methods would."""

import subprocess
import sys

import catboost
import lightgbm
import numpy as np
import polars as pl
import pytest
import xgboost
from pytest import approx
from sklearn import metrics as sk
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import baselift as bl

X, WITH_PLAN = ["a", "b"], ["plan", "a", "b"]
QUIET = {"iterations": 20, "verbose": False, "allow_writing_files": False, "thread_count": 1}


@pytest.fixture
def cut_low(train):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="gone")
    return model.fit(train[X], train.status)


def test_its_own_cut_decides_and_its_probabilities_stay(judge, cut_low, test):
    row = judge("status", cut_low, metric="F1").data["m"]
    decided = cut_low.predict(test[X])
    assert row["test_F1"] == approx(sk.f1_score(test.status, decided, pos_label="gone"))
    assert row["test_log_loss"] == approx(sk.log_loss(test.status, cut_low.predict_proba(test[X])))


def test_a_threshold_or_a_payoff_overrides_its_cut(scored, cut_low, test):
    chances = cut_low.predict_proba(test[X])[:, 0]
    found = scored("status", cut_low, metric="F1", threshold=0.6)
    assert found == approx(sk.f1_score(test.left, chances >= 0.6))
    paid = np.where(test.left, 1, -1)[chances > 0.5].sum()
    assert scored("status", cut_low, metric=bl.payoff(tp=1, fp=-1)) == approx(paid)


def test_its_cut_holds_when_a_model_of_labels_moves_the_headline(judge, cut_low, test):
    report = judge("status", None, predictions={"m": cut_low, "labels": test.status[::-1].values})
    own = sk.balanced_accuracy_score(test.status, cut_low.predict(test[X]))
    assert report.data["m"]["test_balanced_accuracy"] == approx(own)


def booster(library, features, y):
    """It and its probabilities of 1."""
    if library == "lightgbm":
        options = {"objective": "binary", "verbose": -1}
        model = lightgbm.train(options, lightgbm.Dataset(features, y), 15)
        return model, model.predict
    if library == "xgboost":
        model = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(features, y), 5)
        return model, model.inplace_predict
    model = catboost.CatBoost(QUIET | {"loss_function": "Logloss"}).fit(features, y)
    return model, lambda new: model.predict(new, prediction_type="Probability")[:, 1]


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize(
    ("target", "positive"), [("left", 0), ("left", 1), ("status", "gone"), ("status", "here")]
)
def test_a_booster_is_right_whichever_class_is_positive(
    scored, train, test, library, target, positive
):
    model, chances = booster(library, train[X], train.left)
    own = sk.log_loss(test.left, chances(test[X]))
    assert scored(target, model, positive=positive) == approx(own, rel=1e-5)


def test_numbered_classes_in_another_order_need_classes(judge, scored, train, test):
    order = ["low", "mid", "high"]
    model = LogisticRegression().fit(train[X], train.grade.map(order.index))
    with pytest.raises(bl.InputError, match="suggest 'low', 'mid', 'high'"):
        judge("grade", model)
    own = sk.log_loss(test.grade.map(order.index), model.predict_proba(test[X]))
    assert scored("grade", model, classes=order) == approx(own)


def test_early_stopping_is_honoured(scored, train, test):
    fit, stop = (xgboost.DMatrix(part[X], part.amount) for part in (train[:300], train[300:]))
    model = xgboost.train(
        {"eta": 0.6}, fit, 99, evals=[(stop, "stop")], early_stopping_rounds=30, verbose_eval=False
    )
    best = model[: model.best_iteration + 1]
    own, every = (
        sk.root_mean_squared_error(test.amount, m.inplace_predict(test[X])) for m in (best, model)
    )
    assert scored("amount", model) == approx(own, rel=1e-5)
    assert every > 1.02 * own


def on_categories(kind, features, y):
    if kind == "lightgbm booster":
        return lightgbm.train({"verbose": -1}, lightgbm.Dataset(features, y), 15)
    encoded = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    trees = lightgbm.LGBMRegressor(n_estimators=15, verbose=-1)
    return {
        "lightgbm": trees,
        "search": GridSearchCV(trees, {"max_depth": [3]}, cv=2),
        "xgboost": xgboost.XGBRegressor(n_estimators=8, enable_categorical=True),
        "catboost": catboost.CatBoostRegressor(cat_features=["plan"], **QUIET),
        "histograms": HistGradientBoostingRegressor(max_iter=15),
        "pipeline": make_pipeline(encoded, LinearRegression()),
    }[kind].fit(features, y)


@pytest.mark.parametrize("levels", [["team", "solo", "free"], [30, 10, 20]], ids=["text", "codes"])
@pytest.mark.parametrize(
    "kind",
    ["lightgbm", "lightgbm booster", "search", "xgboost", "catboost", "histograms", "pipeline"],
)
def test_categories_are_restored_from_every_source(scored, table, in_parts, tmp_path, kind, levels):
    table["plan"] = table.plan.cat.rename_categories(levels)
    model = on_categories(kind, table[WITH_PLAN][:500], table.amount[:500])
    own = sk.root_mean_squared_error(table.amount[500:], model.predict(table[WITH_PLAN][500:]))
    plain = table.assign(plan=table.plan.tolist())
    by_plan = plain.sort_values("plan")  # so that a part lacks most levels
    assert scored("amount", model, in_parts(by_plan), engine="streaming") == approx(own, rel=1e-5)
    table.to_csv(tmp_path / "table.csv", index=False)
    for data in (table, plain, pl.from_pandas(plain), tmp_path / "table.csv"):
        assert scored("amount", model, data) == approx(own, rel=1e-5)


def test_catboost_survives_polars_categories():
    program = f"""
import catboost, polars as pl, baselift as bl
table = pl.DataFrame(
    {{"c": list("abc") * 20, "y": [1.5, 2.5, 4.5] * 20, "split": ["train"] * 30 + ["test"] * 30}}
)
model = catboost.CatBoostRegressor(cat_features=["c"], **{QUIET})
model.fit(table[["c"]].to_pandas(), table["y"].to_numpy())
for kind in pl.Categorical, pl.Enum(list("cba")):
    data = table.cast({{"c": kind}})
    report = bl.evaluate(data, target="y", split="split", predictions=model)
    own = abs(model.predict(table[["c"]].to_pandas()) - table["y"].to_numpy()).mean()
    assert abs(report.data["model"]["test_MAE"] - own) < 1e-9
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        make_pipeline(StandardScaler(), LinearRegression()),
        lightgbm.LGBMRegressor(n_estimators=9, verbose=-1),
        xgboost.XGBRegressor(n_estimators=5),
        catboost.CatBoostRegressor(**QUIET),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_fitted_on_an_array_needs_its_columns(scored, table, train, test, model):
    model.fit(train[["b", "a"]].to_numpy(), train.amount)
    with pytest.raises(bl.InputError, match=r"\(model, \[columns\]\)"):
        scored("amount", model, table[[*X, "amount", "split"]])
    with pytest.raises(bl.InputError, match="2 columns, not 1"):
        scored("amount", (model, ["b"]))
    with pytest.raises(bl.InputError, match="reads the target"):
        scored("amount", (model, ["b", "amount"]))
    own = sk.root_mean_squared_error(test.amount, model.predict(test[["b", "a"]].to_numpy()))
    assert scored("amount", (model, ["b", "a"])) == approx(own, rel=1e-5)


def test_an_object_that_reads_by_position_is_found_out(scored, table, test):
    class ByPosition:
        def predict(self, features):
            return np.asarray(features)[:, 0]

    class ByName:
        def predict(self, features):
            return features.loc[:, "a"]

    data = pl.from_pandas(table[["b", "a", "amount", "split"]])
    with pytest.raises(bl.InputError, match="by position"):
        scored("amount", ByPosition(), data)
    own = sk.root_mean_squared_error(test.amount, test.a)
    assert scored("amount", ByName(), data) == approx(own)


def test_margins_rank_and_its_labels_decide(judge, train, test):
    model = LinearSVC().fit(train[X], train.status)
    row = judge("status", model, metric="AUC", metrics=["accuracy"]).data["m"]
    own = sk.roc_auc_score(test.status, model.decision_function(test[X]))
    assert row["test_AUC"] == approx(own)
    assert row["test_accuracy"] == approx(model.score(test[X], test.status))
    assert row["test_log_loss"] is None


def test_a_label_that_never_occurs(judge, table):
    table["never"], targets = 0, ["left", "never"]
    model = RandomForestClassifier(5, random_state=0).fit(table[X][:500], table[targets][:500])
    data = table[[*X, *targets, "split"]]
    report = judge(targets, model, data, metric="hamming", simple=True)
    own = sk.hamming_loss(table[targets][500:], model.predict(table[X][500:]))
    assert report.data["m"]["test_hamming"] == approx(own)
    alone = judge("left", None, data, predictions={}, metric="hamming", simple=True)
    for name in ("best_single_feature", "linear", "knn", "lgb"):
        assert report.data[name]["test_hamming"] == approx(alone.data[name]["test_hamming"] / 2)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1, 1e9)])
def test_simple_boosters_are_blind_to_the_targets_unit(judge, table, scale, shift):
    names, data = ["lgb", "xgb", "cb"], table[[*X, "amount", "split"]]
    usual, moved = (
        judge("amount", None, rows, predictions={}, simple=names).data
        for rows in (data, data.assign(amount=data.amount * scale + shift))
    )
    for name in names:
        assert moved[name]["test_RMSE"] / scale == approx(usual[name]["test_RMSE"], rel=0.05)
