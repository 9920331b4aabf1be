import json
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

import baselift as bl
from baselift.suite.boosters import LightGBM

QUICK = {"max_rounds": 25, "diagnosis": False}
OTHERS = {"exclude": ["fate", "size"], **QUICK}


class Broken(LinearRegression):
    def fit(self, X, y):
        raise RuntimeError("out of order")


@pytest.fixture
def fits(monkeypatch):
    """The rows that each LightGBM fit learnt from and stopped on."""
    calls, fit = [], LightGBM.fit

    def watched(goal, train, stop=None):
        calls.append((train, stop))
        return fit(goal, train, stop)

    monkeypatch.setattr(LightGBM, "fit", watched)
    return calls


def test_mixed_targets_and_the_metadata(table):
    models, metadata = bl.train_suite(
        table, ["amount", "fate", "size"], split="split", max_rounds=25
    )
    assert set(metadata) == {"dummy_baselines", "dummy_baselines_failures", "baseline_diagnostics"}
    for key in ("dummy_baselines", "baseline_diagnostics"):
        assert {kind: list(names) for kind, names in metadata[key].items()} == {
            "regression": ["amount"],
            "binary_classification": ["fate"],
            "multiclass_classification": ["size"],
        }
    assert json.loads(json.dumps(metadata, allow_nan=False)) == dict(metadata)
    for target, trained in models.items():
        assert trained["lgb"].feature_names_in_ == ["x", "noise", "colour"]
        assert metadata.reports[target].extras["per_group"]["cat_col"] == "colour"
    test = table.tail(100)
    errors = models["amount"]["lgb"].predict(test) - test["amount"].to_numpy()
    assert metadata.rows[0].model_score == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert str(metadata).endswith("HEALTH: 3/3 targets")


def test_quantiles_by_a_mapping_keep_their_order_and_linear_is_skipped(table):
    targets = {"amount": {"quantile_alphas": [0.9, 0.1]}, "fate": None, "size": {}}
    models, metadata = bl.train_suite(table, targets, ["lgb", "linear"], split="split", **QUICK)
    high, low = models["amount"]["lgb"].predict(table).T
    assert (high >= low).all() and 0.7 < np.mean(table["amount"].to_numpy() < high) < 0.99
    assert [(e["target"], e["what"]) for e in metadata.skipped] == [("amount", "linear")]


def test_an_estimator_of_the_wrong_kind_is_skipped(table):
    given = [LinearRegression(), LogisticRegression()]
    models, metadata = bl.train_suite(table, ["amount", "fate"], given, split="split", **QUICK)
    assert [list(trained) for trained in models.values()] == [
        ["LinearRegression"],
        ["LogisticRegression"],
    ]
    assert "it is a classifier" in metadata.skipped[0]["reason"]


def test_baselines_are_logged_before_training_in_four_lines(table, logged):
    before = []

    class Watcher(LinearRegression):
        def fit(self, X, y):
            before.extend(logged())
            return super().fit(X, y)

    bl.train_suite(table, "amount", [Watcher()], split="split")
    assert 2 <= len(before) <= 4 and "strongest=" in before[1]
    assert all(line.startswith("[DUMMY_BASELINES] ") for line in logged())


def test_val_stops_the_boosting_when_test_judges(table, fits):
    bl.train_suite(table, "amount", split="split", **OTHERS)
    ((train, stop),) = fits
    assert train.matrix[:, 0].tolist() == table["x"][:400].to_list()
    assert stop.matrix[:, 0].tolist() == table["x"][400:500].to_list()


@pytest.mark.parametrize("held_out", [["test"] * 200, ["val"] * 200, ["val"] * 195 + ["test"] * 5])
def test_rows_that_judge_never_stop_the_boosting(table, fits, held_out):
    table = table.with_columns(split=pl.Series(["train"] * 400 + held_out))
    bl.train_suite(table, "amount", split="split", **OTHERS)
    (first, stop), (final, _) = fits
    assert sorted([*first.matrix[:, 0], *stop.matrix[:, 0]]) == sorted(table["x"][:400])
    assert len(final.y) == 400


@pytest.mark.parametrize("role", ["time", "cluster", "query"])
def test_the_stopping_rows_respect_the_structure(table, fits, role):
    unit = np.arange(600) // 10
    table = table.with_columns(x=unit, unit=unit, amount=pl.col("amount").abs())
    table = table.with_columns(pl.col("split").replace("val", "test")).sample(
        600, shuffle=True, seed=1
    )
    bl.train_suite(table, "amount", split="split", **{role: "unit"}, **OTHERS)
    fitted, stopped = (set(examples.matrix[:, 0]) for examples in fits[0])
    assert not fitted & stopped
    assert role != "time" or max(fitted) < min(stopped)


def test_a_made_split_is_one_for_baselines_training_and_verdict(table, fits):
    table = table.drop("split", "amount", "size")
    _, metadata = bl.train_suite(table, "fate", **QUICK)
    judged = set(table["x"][metadata.predictions["fate"]["row"]])
    assert sorted([*fits[0][0].matrix[:, 0], *judged]) == sorted(table["x"])
    assert metadata.reports["fate"].data["prior"] == bl.evaluate(table, target="fate").data["prior"]


def test_a_model_without_lags_is_not_asked_for_a_horizon():
    random = np.random.default_rng(0)
    # Smooth, so that one step ahead is easy, but with no season to foretell it by.
    y = np.convolve(random.normal(size=5019), np.ones(20), "valid")
    rows = {"t": np.arange(5000), "x": y + 2.5 * random.normal(size=5000), "y": y}
    _, metadata = bl.train_suite(rows, "y", "linear", time="t", diagnosis=False)
    assert metadata.health == (1, 1)
    _, metadata = bl.train_suite(rows, "y", "linear", time="t", horizon=1, diagnosis=False)
    assert metadata.rows[0].status == "MODELS_WORSE_THAN_TRIVIAL"


@pytest.mark.parametrize("model", ["cb", "lgb", "xgb", "linear", LinearRegression()])
def test_weights_are_honoured(model):
    # At each x, half the rows are 0 and half are 10, and the tens weigh nine times as much.
    rows = {"x": [0, 0, 1, 1] * 100, "y": [0.0, 10.0] * 200, "w": [1, 9] * 200}
    rows["split"] = ["train"] * 300 + ["test"] * 100
    models, _ = bl.train_suite(
        rows, "y", {"m": model}, split="split", weight="w", task="regression", **QUICK
    )
    assert models["y"]["m"].predict({"x": [0, 1]}) == pytest.approx([9, 9], abs=0.1)


def test_a_target_far_from_zero_is_still_learnt(table):
    table = table.with_columns(pl.col("amount") + 1e10)
    assert bl.train_suite(table, "amount", split="split", **OTHERS)[1].health == (1, 1)


def test_separate_tables_and_paths(table, tmp_path):
    table.drop("split").head(400).write_csv(tmp_path / "train.csv")
    test = table.drop("split").tail(200).to_pandas()
    _, metadata = bl.train_suite(
        train=tmp_path / "train.csv", test=test, targets="amount", **OTHERS
    )
    assert metadata.predictions["amount"]["row"].to_list() == list(range(200))
    assert metadata.health == (1, 1)


def test_baselines_can_be_turned_off_or_narrowed(table):
    run = {"targets": ["amount", "fate", "size"], "split": "split", **QUICK}
    models, off = bl.train_suite(table, enabled=False, **run)
    assert off["dummy_baselines"] == {} and all(models.values())
    assert {row.status for row in off.rows} == {"NOT_JUDGED"} and off.health == (0, 3)
    _, narrowed = bl.train_suite(table, apply_to_target_types=["regression"], **run)
    assert list(narrowed["dummy_baselines"]) == ["regression"]
    assert off.rows[0].model_score == pytest.approx(narrowed.rows[0].model_score)


def test_a_baseline_or_a_model_that_raises_stops_nothing(table, logged):
    models, metadata = bl.train_suite(
        table, "amount", [Broken(), "lgb"], split="split", baselines={"mine": Broken()}, **OTHERS
    )
    assert list(models["amount"]) == ["lgb"] and metadata.health == (1, 1)
    assert metadata.reports["amount"].data["mine"]["failed"]
    assert len(logged("mine failed")) == len(logged("Broken failed")) == 1


def test_training_goes_on_when_all_baselines_fail(table, monkeypatch):
    monkeypatch.setattr("baselift.evaluation.trivial_baselines", lambda *args: 1 / 0)
    models, metadata = bl.train_suite(table, "amount", split="split", max_rounds=5)
    assert "ZeroDivisionError" in metadata["dummy_baselines_failures"]["regression"]["amount"]
    assert list(models["amount"]) == ["lgb"] and metadata.rows[0].status == "NOT_JUDGED"


def test_a_target_that_cannot_be_used_is_its_own_failure(table):
    table = table.with_columns(late=pl.when(pl.col("split") == "train").then("x"))
    targets = ["fate", "late", "amount"]
    models, metadata = bl.train_suite(table, targets, split="split", task="regression", **QUICK)
    assert list(metadata["dummy_baselines_failures"]["regression"]) == ["fate", "late"]
    assert [bool(trained) for trained in models.values()] == [False, False, True]
    assert metadata.health == (1, 3)


def test_each_alarm_of_the_evaluation_is_logged_once(table, logged):
    table = table.with_columns(t=pl.int_range(600), amount=pl.col("amount") + pl.int_range(600))
    bl.train_suite(
        table,
        "amount",
        [DummyRegressor()],
        split="split",
        time="t",
        rules={"clock": "t"},
        baselines={"mine": Broken()},
    )
    for token in (
        "BEST_MODEL_BELOW_DUMMY",
        "TS_BEATS_TREES",
        "RULE_BEATS_MODEL",
        "PARTIAL_FAILURE",
    ):
        assert len(logged(f"WARN {token} target='amount'")) == 1


def test_flipped_labels_are_logged_once(table, logged):
    flipped = (
        pl.when(pl.col("split") == "train")
        .then(pl.col("amount") > 1)
        .otherwise(pl.col("amount") < 1)
    )
    bl.train_suite(table.with_columns(amount=flipped), "amount", split="split", groups=[], **OTHERS)
    assert len(logged("WARN ALL_BASELINES_BELOW_RANDOM")) == 1


@pytest.mark.parametrize("simple", [False, True])
@pytest.mark.parametrize("diagnosis", [False, True])
def test_a_leak_is_logged_once(table, logged, simple, diagnosis):
    table = table.with_columns(receipt=pl.col("amount") * 100)
    bl.train_suite(
        table,
        "amount",
        ["lgb", "linear"],
        split="split",
        simple=simple,
        diagnosis=diagnosis,
        max_rounds=5,
    )
    (line,) = logged("POSSIBLE_LEAK")
    assert "'receipt'" in line


def test_names_from_the_data_cannot_forge_a_line(table, logged):
    name = "a\nHEALTH: 9/9\x1b[31m"
    _, metadata = bl.train_suite(table.rename({"amount": name}), name, split="split", max_rounds=2)
    for text in (str(metadata), str(metadata.diagnoses[name]), "\n".join(logged())):
        assert "\x1b" not in text and "\nHEALTH: 9/9" not in text


@pytest.mark.parametrize(("name", "package"), [("cb", "catboost"), ("xgb", "xgboost")])
def test_a_missing_booster_gives_the_command_that_installs_it(table, monkeypatch, name, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(bl.InputError, match=f"pip install .*{package}"):
        bl.train_suite(table, "amount", [name], split="split")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"targets": ["amount", "fait"]}, "Did you mean 'fate'"),
        ({"targets": ["amount", "amount"]}, "repeats"),
        ({"targets": []}, "`targets` is required"),
        ({"targets": {"amount": "regression"}}, "must be a mapping"),
        ({"targets": ["amount", "fate"], "metric": "MAE"}, "For the target 'fate'"),
        ({"targets": {"amount": {"groups": "fate"}, "fate": {}}}, "'fate' is a target"),
        ({"models": ["lightgbm"]}, "Did you mean 'lgb'"),
        ({"models": [LinearRegression]}, "Give an instance"),
        ({"models": {"mean": "lgb"}}, "Two candidates are called 'mean'"),
        ({"apply_to_target_types": ["regresion"]}, "Did you mean 'regression'"),
        ({"max_rounds": 0}, "1 or more"),
        ({"exclude": "nose"}, "Did you mean 'noise'"),
        ({"rules": {"r": "amount"}}, "reads the target"),
        ({"split": "colour"}, "must say train, val or test"),
    ],
)
def test_a_callers_error_is_raised_before_any_training(table, fits, changes, message):
    with pytest.raises(bl.InputError, match=message):
        bl.train_suite(table, **{"targets": "amount", "split": "split", **QUICK, **changes})
    assert not fits


def test_query_ids_of_the_wrong_length_are_raised():
    with pytest.raises(bl.InputError, match="same length"):
        bl.train_suite({"y": [1, 0, 1], "x": [1, 2, 3], "q": [1, 1]}, "y", query="q")


def test_a_time_given_as_text_is_learnt_as_dates(real):
    path, run = real("bike_daily.csv"), {"time": "date", "exclude": ["casual", "registered"]}
    as_text = pl.read_csv(path)
    first, second = (
        bl.train_suite(d, "cnt", **run, **QUICK)[0]["cnt"]["lgb"] for d in (path, as_text)
    )
    assert "date" in second.feature_names_in_
    np.testing.assert_allclose(second.predict(as_text), first.predict(path))


def test_rankers_get_their_queries_and_weights(table):
    from xgboost import XGBRanker

    query = pl.int_range(600) // 10
    table = table.with_columns(q=query, w=1 + query % 3, amount=pl.col("amount").clip(0, 4).floor())
    given = ["cb", "lgb", "xgb", XGBRanker(n_estimators=5, n_jobs=1)]
    _, metadata = bl.train_suite(
        table, "amount", given, split="split", query="q", weight="w", **OTHERS
    )
    assert [c.lift > 1.5 for c in metadata.reports["amount"].comparisons] == [True] * 4


def test_a_callers_mistake_is_raised_though_it_names_the_target(table):
    with pytest.raises(bl.InputError, match="`positive` is 'Yes'"):
        bl.train_suite(table, ["fate"], split="split", positive="Yes")
