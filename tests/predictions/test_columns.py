"""Columns and arrays are read as they were meant, and in one way in every partition."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn import metrics as sk
from tables import tokens

import baselift as bl
from baselift.cli import main

GRADES = ["low", "mid", "high"]
CHANCES = [f"p_{name}" for name in GRADES]


@pytest.fixture
def loss(test):
    return sk.log_loss(test.grade, test[sorted(CHANCES)].to_numpy())


@pytest.mark.parametrize("form", ["{}", "{} (prob)", "score.{}.v2", "Pr[{}]", "{}Chance"])
def test_class_columns_follow_their_names(scored, table, loss, form):
    names = [form.format(name) for name in GRADES]
    named = table.rename(columns=dict(zip(CHANCES, names)))
    assert scored("grade", names, named) == approx(loss)
    assert scored("grade", named[names]) == approx(loss)
    assert scored("grade", pl.from_pandas(named[names])) == approx(loss)


@pytest.mark.parametrize("labels", [["low", "very low", "not low"], [10, 1, -1], ["b", "B+", "a"]])
def test_labels_that_lie_within_each_other(scored, table, loss, labels):
    names = [f"chance of {label}" for label in labels]
    table[names], table["grade"] = table[CHANCES], table.grade.map(dict(zip(GRADES, labels)))
    assert scored("grade", names) == approx(loss)


def test_names_that_say_nothing_follow_the_sorted_labels(scored, table, loss):
    table[["yellow", "thigh", "amid"]] = table[sorted(CHANCES)]
    assert scored("grade", ["yellow", "thigh", "amid"]) == approx(loss)


def test_names_and_classes_must_agree(scored, loss):
    assert scored("grade", CHANCES, classes=GRADES) == approx(loss)
    with pytest.raises(bl.InputError, match="`classes` gives their order"):
        scored("grade", CHANCES, classes=sorted(GRADES))


def test_init_pins_the_order_of_the_named_columns(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table[["grade", "split", *CHANCES]].to_csv("t.csv", index=False)
    flags = ["--target", "grade", "--split", "split", "--pred", f"m={','.join(CHANCES)}"]
    assert main(["init", "t.csv", *flags]) == 0
    (saved,) = tmp_path.glob("*.toml")
    assert bl.Benchmark.load(saved).evaluate("t.csv").verdict.outcome == "better"


def test_rounding_is_no_error_but_a_missing_class_is(scored):
    chances = np.random.default_rng(0).dirichlet(np.full(30, 3.0), 900)
    data = {"y": np.arange(900) % 30, "split": np.repeat(["train", "test"], 450)}
    rounded = chances.round(2)
    assert np.abs(rounded.sum(axis=1) - 1).max() > 0.03
    own = np.mean((rounded.argmax(axis=1) == data["y"])[450:])
    assert scored("y", rounded, data, metric="accuracy") == approx(own)
    with pytest.raises(bl.InputError, match="must sum to 1"):
        scored("y", chances * 0.9, data)


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("AUC", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
        (sk.roc_auc_score, sk.roc_auc_score),
    ],
)
def test_raw_scores_serve_what_only_ranks(judge, table, test, metric, reference):
    report = judge("left", 40 * table.a, metric=metric)
    row = report.data["m"]
    assert row[f"test_{report.verdict.metric}"] == approx(reference(test.left, test.a))
    assert row["test_log_loss"] is None and report.verdict.outcome == "better"


@pytest.mark.parametrize("metric", [None, "brier", "F1", sk.log_loss])
def test_raw_scores_serve_nothing_else(judge, metric):
    with pytest.raises(bl.InputError, match="only ranks"):
        judge("left", "a", metric=metric)


def test_a_list_for_a_target_of_one_column_is_several_models(judge, table, test):
    table["half"], table["q"] = table.p / 2, 1 - table.p
    assert judge("amount", None, predictions=["b", "a"]).verdict.model == "a"
    report = judge("left", None, predictions=["half", "p"])
    assert report.data["half"]["test_log_loss"] == approx(sk.log_loss(test.left, test.p / 2))
    one = judge("left", None, predictions=["q", "p"])  # these add up to 1
    assert one.data["model"]["test_log_loss"] == approx(sk.log_loss(test.left, test.p))


def test_an_inverted_column_gets_a_hint(judge, table):
    assert "MAY_BE_OTHER_CLASS" not in tokens(judge("status", "p"))
    assert "other class's" in judge("status", "p", positive="here").verdict.reason
    assert "MAY_BE_OTHER_CLASS" in tokens(judge("status", "p", previous=1 - table.p))


def on_both(judge, folder, *arguments, **settings):
    memory, streaming = (
        judge(*arguments, folder, engine=engine, **settings).data["m"]
        for engine in ("memory", "streaming")
    )
    assert streaming == approx(memory)
    return streaming


def test_a_part_of_zeros_and_ones_still_holds_probabilities(judge, table, in_parts):
    table["q"] = np.where(table.index < 750, 1 - table.p, table.p < 0.5)
    row = on_both(judge, in_parts(table), "left", "q", positive=0, metric="brier")
    assert row["test_brier"] == approx(sk.brier_score_loss(1 - table.left[500:], table.q[500:]))


def test_a_part_within_zero_and_one_still_holds_raw_scores(judge, table, in_parts):
    table["raw"] = np.where(table.index < 750, table.p, table.a)
    row = on_both(judge, in_parts(table), "left", "raw", metric="AUC")
    assert row["test_AUC"] == approx(sk.roc_auc_score(table.left[500:], table.raw[500:]))


@pytest.mark.parametrize("foreseen", [False, True])
def test_the_allowance_for_an_unseen_class_is_settled_once(judge, table, in_parts, foreseen):
    table.loc[510:514, "grade"], table["p_new"] = "new", 0.0
    if foreseen:
        table.loc[899, [*CHANCES, "p_new"]] = 0.25
    row = on_both(judge, in_parts(table), "grade", [*CHANCES, "p_new"])
    assert (row["test_log_loss"] > 1) == foreseen


def test_several_labels_as_one_array_each(scored, table):
    table["big"] = (table.amount > 0).astype(int)
    each = [np.c_[1 - table.p, table.p], np.c_[table.p_low, 1 - table.p_low]]
    frame = pd.DataFrame({"big_pred": 1 - table.p_low, "left_pred": table.p})
    own = np.mean([sk.log_loss(table[y][500:], p[500:]) for y, p in zip(["left", "big"], each)])
    for model in (each, np.array(each), frame):
        assert scored(["left", "big"], model) == approx(own)
