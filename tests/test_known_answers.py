"""Small and generated inputs whose right answer is known, none of which needs time."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import make, quick, splits, tokens

import baselift as bl

rng = np.random.default_rng


def ranking(relevance, scores, queries, **settings):
    train = {"y": [0, 1], "q": [-1, -1]}
    test = {"y": relevance, "q": queries}
    return bl.evaluate(
        train=train, test=test, target="y", query="q", predictions={"m": scores}, **settings
    )


def test_class_columns_follow_classes():
    report = quick(["dog", "cat"], ["dog", "cat"], [[0.9, 0.1], [0.1, 0.9]], classes=["dog", "cat"])
    assert report.data["m"]["test_log_loss"] == pytest.approx(0.10536, abs=1e-5)


def test_class_columns_are_otherwise_sorted_or_named():
    sorted_order = quick(["dog", "cat"], ["dog", "cat"], [[0.1, 0.9], [0.9, 0.1]])
    named = quick(
        ["dog", "cat"], ["dog", "cat"], pd.DataFrame({"dog": [0.9, 0.1], "cat": [0.1, 0.9]})
    )
    for report in (sorted_order, named):
        assert report.data["m"]["test_log_loss"] == pytest.approx(0.10536, abs=1e-5)


def test_one_class_in_held_out_rows():
    report = quick([0, 1] * 5, [1] * 12, [0.1] * 12)
    assert report.data["m"]["test_log_loss"] == pytest.approx(2.3026, abs=1e-4)
    assert report.data["m"]["test_AUC"] is None
    assert report.strongest is None
    assert report.skipped[-1] == {"what": "strongest", "reason": "test holds only one class"}
    assert report.verdict.outcome == "inconclusive"


@pytest.mark.parametrize("weight", [1, 0.25])
def test_equal_weights_give_the_plain_median(weight):
    train, test = {"y": [1, 2, 3, 4], "w": [weight] * 4}, {"y": [0], "w": [1]}
    report = bl.evaluate(train=train, test=test, target="y", weight="w", task="regression")
    assert report.data["median"]["test_MAE"] == 2.5


@pytest.mark.parametrize("relevance", [[0, 0, 1], [0, 1, 0], [1, 0, 0]])
def test_tied_scores_are_averaged(relevance):
    assert ranking(relevance, [1.0] * 3, [7] * 3).data["m"]["test_NDCG@10"] == pytest.approx(
        0.71031, abs=1e-5
    )


def test_a_query_with_nothing_relevant_is_left_out_and_counted():
    report = ranking([1, 0, 0, 0], [2.0, 1.0, 2.0, 1.0], [1, 1, 2, 2])
    assert report.data["m"]["test_NDCG@10"] == 1
    assert report.extras["left_out"]["NDCG@10"]["test"] == 1


def test_negative_relevance_is_refused():
    with pytest.raises(bl.InputError, match="cannot be negative"):
        ranking([1, -1], [1.0, 0.0], [1, 1])


def test_input_sorted_by_label_makes_input_order_ineligible():
    frame, settings = make("ranking")
    assert "INPUT_SORTED_BY_LABEL" not in tokens(bl.evaluate(frame, **settings))
    report = bl.evaluate(frame.sort("q", "y", descending=True), **settings)
    assert report.data["identity_input_order"]["test_NDCG@10"] == pytest.approx(1)
    assert not report.candidates["identity_input_order"]["eligible"]
    assert tokens(report)[0] == "INPUT_SORTED_BY_LABEL"
    assert report.strongest in ("per_item_relevance", "popularity")


def test_a_random_order_scores_what_ties_do_on_average():
    frame, settings = make("ranking", n=3000)
    report = bl.evaluate(frame, **settings, random_within_query_n_repeats=400)
    spread = report.candidates["random_within_query"]["std"]["test_NDCG@10"]
    expected = report.data["mean_relevance"]["test_NDCG@10"]
    assert 0.005 < spread < 0.05
    assert report.data["random_within_query"]["test_NDCG@10"] == pytest.approx(
        expected, abs=4 * spread / 20
    )


def test_stratified_draws_match_their_expectation():
    report = quick(
        [1] * 30 + [0] * 70, [1] * 400 + [0] * 600, metrics=["accuracy"], stratified_n_repeats=400
    )
    assert report.data["stratified"]["test_accuracy"] == pytest.approx(
        0.3 * 0.4 + 0.7 * 0.6, abs=0.003
    )
    assert report.candidates["stratified"]["std"]["test_accuracy"] == pytest.approx(
        (0.21 / 1000) ** 0.5, rel=0.15
    )
    assert report.data["uniform"]["test_log_loss"] == pytest.approx(np.log(2))


def test_mape_leaves_out_and_counts_zeros():
    report = quick([1.5, 2.5], [0, 10], [5, 5], metric="MAPE")
    assert report.data["m"]["test_MAPE"] == 50
    assert report.extras["left_out"]["MAPE"]["test"] == 1


@pytest.mark.parametrize(
    ("metric", "name"), [("MAPE", "weighted_median"), ("sMAPE", "best_constant")]
)
def test_a_metric_gets_its_best_constant(metric, name):
    y = rng(0).lognormal(sigma=1.5, size=301)
    sizes = {"MAPE": lambda c: y, "sMAPE": lambda c: (y + c) / 2}[metric]
    best = min(100 * np.mean(np.abs(y - c) / sizes(c)) for c in y)
    found = quick(y, y, metric=metric).data[name][f"test_{metric}"]
    assert found == pytest.approx(best, rel=1e-9 if metric == "MAPE" else 0.005)


def test_a_perfect_baseline_makes_the_model_worse():
    report = quick([5.0] * 20, [5.0] * 20, [5.1] * 20)
    assert (report.verdict.outcome, report.verdict.lift, report.verdict.skill) == ("worse", 0, None)


def test_a_perfect_model_gets_a_verdict_and_a_leak_warning():
    y = rng(0).normal(size=200)
    report = quick(y[:100], y[100:], y[100:])
    assert (report.verdict.outcome, report.verdict.lift, report.verdict.skill) == (
        "better",
        None,
        1,
    )
    assert tokens(report) == ["POSSIBLE_LEAK"]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ([1, 2, 2, None], 1),
        ([1.0, 2.0, 2.0, np.nan], 1),
        (["yes", "no", "no", None], "yes"),
        (pd.Categorical(["yes", "no", "no", None]), "yes"),
        (["ill", "well", "well", None], "ill"),
        ([True, False, False, None], True),
    ],
)
def test_labels_of_any_type_with_a_missing_one(labels, positive):
    y = pd.concat([pd.Series(labels)] * 10, ignore_index=True)
    report = bl.evaluate(
        {"y": y, "split": splits(20, 0, 20), "p": [0.8, 0.2, 0.2, None] * 10},
        target="y",
        split="split",
        predictions="p",
    )
    assert (report.n_test, report.n_test_finite, report.extras["positive"]) == (20, 15, positive)
    assert report.data["model"]["test_log_loss"] == pytest.approx(-np.log(0.8))
    assert "Left out: 10 rows without a target." in report.notes


def test_a_shuffled_pandas_index_changes_nothing():
    frame, settings = make("regression")
    shuffled = frame.to_pandas().sample(frac=1, random_state=0)
    assert (
        bl.evaluate(shuffled, **settings).data
        == bl.evaluate(shuffled.reset_index(drop=True), **settings).data
    )


def grouped(seed, telling, binary=False, n=6000):
    random = rng(seed)
    key = random.integers(0, telling, n)
    y = 1.5 * random.normal(size=telling)[key] + random.logistic(size=n)
    keys = {"junk": random.integers(0, 1000, n).astype(str), "telling": key.astype(str)}
    return pl.DataFrame(
        {"y": y > 0 if binary else y, "split": splits(4000, 1000, n - 5000), **keys}
    )


@pytest.mark.parametrize("binary", [False, True])
def test_the_telling_key_is_chosen_over_a_larger_junk_one(binary):
    assert (
        bl.evaluate(grouped(0, 10, binary), target="y", split="split").extras["per_group"][
            "cat_col"
        ]
        == "telling"
    )


def test_small_groups_are_shrunk_enough_to_beat_the_prior():
    report = bl.evaluate(grouped(1, 1000, binary=True), target="y", split="split")
    assert report.strongest == "per_group_prior"
    assert (
        report.data["per_group_prior"]["test_log_loss"]
        < report.data["prior"]["test_log_loss"] - 0.03
    )


def test_group_means_coverage_and_repeats_equal_a_plain_calculation():
    frame = grouped(2, 1500).with_columns(
        pl.when(pl.col("telling") < "13").then(None).otherwise("telling").alias("g")
    )
    report = bl.evaluate(frame, target="y", split="split", groups="g", metric="MAE")
    table = frame.to_pandas().fillna({"g": "missing"})
    train, test = table[table.split == "train"], table[table.split == "test"]
    for name in ("mean", "median"):
        predicted = test.g.map(train.groupby("g").y.agg(name)).fillna(train.y.agg(name))
        assert report.data[f"per_group_{name}"]["test_MAE"] == pytest.approx(
            (test.y - predicted).abs().mean()
        )
    held_out = table[table.split != "train"]
    assert report.extras["per_group"] == {
        "cat_col": "g",
        "val_coverage_pct": pytest.approx(100 * table[table.split == "val"].g.isin(train.g).mean()),
        "test_coverage_pct": pytest.approx(100 * test.g.isin(train.g).mean()),
        "repeat_entity_rate": pytest.approx((held_out.g.map(train.g.value_counts()) >= 5).mean()),
        "n_groups_train": train.g.nunique(),
    }


def test_leave_one_out_loss_equals_a_loop():
    from baselift.baselines.group_table import leave_one_out_loss, selection_sums, shrinkage
    from baselift.data.keys import Key

    key = rng(0).integers(0, 15, 60)
    y = rng(1).normal(size=15)[key] + rng(2).normal(size=60)
    y -= y.mean()
    pull = shrinkage(np.bincount(key).astype(float), np.bincount(key, y)[None], y @ y)
    errors = [
        y[i] - (y[key == k].sum() - y[i]) / ((key == k).sum() - 1 + pull) for i, k in enumerate(key)
    ]
    sums = selection_sums(Key.of(pl.Series(key)), y, 0, 0.0).values
    assert leave_one_out_loss(sums, 0) == pytest.approx(np.square(errors).sum() / (y @ y))


def test_group_gates():
    frame = grouped(3, 10).with_row_index("user_id")
    assert (
        "too many"
        in bl.evaluate(frame, target="y", split="split", groups="user_id").skipped[0]["reason"]
    )
    assert "per_group_mean" not in bl.evaluate(frame, target="y", split="split", groups=[]).data
    renamed = frame.with_columns(
        pl.when(split="test").then(pl.lit("new")).otherwise("telling").alias("telling")
    )
    report = bl.evaluate(renamed, target="y", split="split", groups="telling")
    assert not report.candidates["per_group_mean"]["eligible"]
    assert report.strongest in ("mean", "median")


@pytest.mark.parametrize("predicted", [None, [[0.5, 0.5]] * 30])
def test_a_class_seen_only_in_held_out_rows(predicted):
    report = quick(["a", "b"] * 50, ["a", "b", "c"] * 10, predicted)
    expected = -np.log(np.array([50.5, 50.5, 0.5]) / 101.5).mean()
    for name in ["prior", *(["m"] if predicted else [])]:
        assert report.data[name]["test_log_loss"] == pytest.approx(expected)
    assert "UNSEEN_CLASS" in tokens(report)


@pytest.mark.parametrize("targets", [["small", "large"], ["large", "small"]])
def test_predicting_the_means_of_two_scales_has_lift_one(targets):
    frame = pd.DataFrame(rng(0).normal(size=(1000, 2)) * [1, 100], columns=["small", "large"])
    train, test = frame[:600], frame[600:]
    means = np.tile(train[targets].mean(), (400, 1))
    report = bl.evaluate(train=train, test=test, target=targets, predictions={"m": means})
    assert report.verdict.lift == pytest.approx(1, abs=0.005)
    assert report.verdict.outcome != "better"
    assert [pick["output"] for pick in report.extras["per_output_strongest"]] == targets


def test_quantile_regression_without_levels_uses_the_regression_set():
    frame, _ = make("regression")
    report = bl.evaluate(frame, target="y", split="split", task="quantile_regression")
    assert (report.primary_metric, report.target_type) == ("val_RMSE", "quantile_regression")


def test_pinball_mean_judges_extreme_levels_and_clamps_them():
    y = np.arange(1001.0)
    row = quick(y, y, quantile_alphas=[0, 0.5]).data["multi_quantile_empirical"]
    levels = row["test_pinball@0.000"], row["test_pinball@0.500"]
    assert row["test_pinball_mean"] == pytest.approx(np.mean(levels))
    assert row["test_pinball@0.000"] == pytest.approx(1 / 1001)  # predicts 1, the 0.001 quantile


def test_the_macro_log_loss_skips_a_constant_label():
    table = {"a": [0, 1] * 20, "b": [0, 1] * 10 + [0] * 20, "split": splits(20, 0, 20)}
    row = bl.evaluate(
        table, target=["a", "b"], split="split", predictions={"m": [[0.5, 0.2]] * 40}
    ).data["m"]
    assert row["test_log_loss_macro"] == pytest.approx(np.log(2))
    assert row["test_log_loss_micro"] == pytest.approx((np.log(2) - np.log(0.8)) / 2)


@pytest.mark.parametrize(
    ("y", "more", "task"),
    [
        ([0.5, 1.5, 2.5], {}, "regression"),
        ([0, 1, 1], {}, "binary_classification"),
        ([1, 2, 3], {}, "multiclass_classification"),
        ([1, 2, 3], {"metric": "mae"}, "regression"),
        ([1, 2, 3], {"predictions": {"m": [1.1, 2.2, 2.9] * 20}}, "regression"),
        (["a", "b", "c"], {}, "multiclass_classification"),
        ([1, 2, 3], {"quantile_alphas": 0.5}, "quantile_regression"),
    ],
)
def test_the_task_is_inferred_and_stated(y, more, task):
    report = bl.evaluate(
        {"y": y * 20, "split": ["Train"] * 30 + ["VALID"] * 30}, target="y", split="split", **more
    )
    assert report.target_type == task
    assert f"inferred as {task}" in report.notes[0]


def test_a_made_split_is_stratified_seeded_and_stated():
    table = {"y": ["rare"] * 50 + ["common"] * 950, "x": np.arange(1000)}
    seen = []

    def spy(train, held_out):
        seen.append(held_out["x"].to_list())
        return [0.5] * len(held_out)

    reports = [
        bl.evaluate(table, target="y", baselines={"spy": spy}, random_state=s) for s in (1, 1, 2)
    ]
    assert (reports[0].n_train, reports[0].n_val, reports[0].n_test) == (600, 200, 200)
    assert [sum(x < 50 for x in rows) for rows in seen] == [10] * 6
    assert seen[0] == seen[2] != seen[4]
    assert any("stratified" in note for note in reports[0].notes)


def test_a_made_split_keeps_clusters_whole():
    frame, _ = make("regression")

    def spy(train, held_out):
        assert not set(train["g"]) & set(held_out["g"])
        return [0.0] * len(held_out)

    report = bl.evaluate(frame.drop("split"), target="y", cluster="g", baselines={"spy": spy})
    assert not report.data["spy"]["failed"]
