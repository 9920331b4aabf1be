"""Levels, class order and categories that a model holds, and that the caller did not repeat."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import metrics as sk
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import IsolationForest
from sklearn.frozen import FrozenEstimator

import baselift as bl

QUICK = {"n_estimators": 10, "verbose": -1, "n_jobs": 1}


def saved(table, levels, tmp_path):
    table.assign(plan=np.array(levels)[table.plan.cat.codes]).to_csv(
        tmp_path / "t.csv", index=False
    )
    return pd.read_csv(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "levels",
    [
        [" a", " b", " c"],
        ["None", "Basic", "Gold"],
        ["2021-01", "2021-02", "2021-03"],
        ["$10", "$20", "$1,000"],
        ["10%", "20%", "30%"],
    ],
)
def test_a_model_meets_the_categories_of_the_file_that_it_was_fitted_on(
    table, scored, tmp_path, levels
):
    read = saved(table, levels, tmp_path).astype({"plan": "category"})
    features = read[["a", "plan"]]
    model = LGBMRegressor(**QUICK).fit(features[:500], read.amount[:500])
    own = sk.root_mean_squared_error(read.amount[500:], model.predict(features[500:]))
    assert scored("amount", model, tmp_path / "t.csv") == pytest.approx(own)


def test_catboost_is_not_given_a_cell_that_has_two_readings(table, judge, tmp_path):
    catboost = pytest.importorskip("catboost")
    read = saved(table, ["01", "02", "10"], tmp_path)
    model = catboost.CatBoostRegressor(
        3, cat_features=["plan"], silent=True, allow_writing_files=False
    )
    with pytest.raises(bl.InputError, match="pandas table"):
        judge("amount", model.fit(read[["a", "plan"]], read.amount), tmp_path / "t.csv")


def test_a_frozen_booster_keeps_its_categories(table, scored, tmp_path):
    read = saved(table, [10, 3, 7], tmp_path).astype({"plan": "category"})
    x, y = read[["a", "plan"]], read.left
    frozen = FrozenEstimator(LGBMClassifier(**QUICK).fit(x[:300], y[:300]))
    model = CalibratedClassifierCV(frozen).fit(x[300:500], y[300:500])
    own = sk.log_loss(y[500:], model.predict_proba(x[500:]))
    assert scored("left", model, tmp_path / "t.csv") == pytest.approx(own)


def test_the_natural_order_of_classes_does_not_renumber_a_model(train, test, scored):
    model = LGBMClassifier(**QUICK).fit(train[["a"]], pd.Categorical(train.grade).codes)
    own = sk.log_loss(test.grade, model.predict_proba(test[["a"]]))
    assert scored("grade", model, classes=["low", "mid", "high"]) == pytest.approx(own)


@pytest.mark.parametrize("library", ["xgboost", "catboost"])
def test_a_booster_keeps_its_quantile_levels(train, test, scored, library):
    module = pytest.importorskip(library)
    if library == "xgboost":
        model = module.XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.5, 0.9])
    else:
        loss = "MultiQuantile:alpha=0.1,0.5,0.9"
        model = module.CatBoostRegressor(
            5, loss_function=loss, silent=True, allow_writing_files=False
        )
    own = model.fit(train[["a"]], train.amount).predict(test[["a"]])
    losses = [
        sk.mean_pinball_loss(test.amount, own[:, k], alpha=a) for k, a in ((2, 0.9), (0, 0.1))
    ]
    assert scored("amount", model, quantile_alphas=[0.9, 0.1]) == pytest.approx(np.mean(losses))
    with pytest.raises(bl.InputError, match="fitted for the levels"):
        scored("amount", model, quantile_alphas=[0.2, 0.5, 0.8])


def test_short_forms_of_the_labels_name_their_columns(table, test, scored):
    longer = table.assign(
        grade=table.grade.map({"low": "lowest", "mid": "middle", "high": "higher"})
    )
    own = sk.log_loss(test.grade, test[["p_high", "p_low", "p_mid"]])
    assert scored("grade", ["p_low", "p_mid", "p_high"], longer) == pytest.approx(own)


def test_what_cannot_be_read_rightly_is_refused(train, judge):
    with pytest.raises(bl.InputError, match="outliers"):
        judge("left", IsolationForest(n_estimators=3).fit(train[["a"]]), metric="AUC")
    with pytest.raises(bl.InputError, match="decision_function"):
        judge(
            "left", "p", metric=sk.make_scorer(sk.hinge_loss, response_method="decision_function")
        )
    missed = bl.metric(lambda y, p: np.sum((y == "gone") & (p == "here")), greater_is_better=False)
    with pytest.raises(bl.InputError, match="own_labels"):
        judge("status", "p", metric=missed, positive="gone")
