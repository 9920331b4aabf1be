"""Which columns the per-group baselines use when none is named."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from tables import PLAIN, TIMED, codes, floor_of, halves, judged, make, same_scores

import baselift as bl

KEY = pl.col("flag")
STORED = [
    *(KEY.cast(kind) for kind in (pl.Int8, pl.UInt64, pl.Boolean, pl.Float32, pl.String)),
    KEY.cast(pl.String).cast(pl.Categorical),
    KEY.replace_strict({0: "no", 1: "yes"}),
    KEY * 2.5 - 1,
]


@pytest.mark.parametrize("kind", PLAIN + TIMED)
def test_how_a_key_is_stored_changes_no_score(kind):
    frame, settings = make(kind)
    target = pl.col(np.ravel(settings["target"])[0]).rank()
    noise = np.random.default_rng(1).normal(size=frame.height)
    telling = (target - target.mean()) / target.std() + pl.lit(pl.Series(noise)) / 3 > 0
    frame = frame.with_columns(flag=telling.cast(pl.Int64))
    first, *others = (bl.evaluate(frame.with_columns(key), **settings) for key in STORED)
    assert "flag" in str(first.extras["per_group"])
    for report in others:
        same_scores(report, first)
        assert report.verdict.interval == pytest.approx(first.verdict.interval)


def pivot(n=6000, others=0):
    rng = np.random.default_rng(0)
    keys = {name: rng.integers(0, 6, n) for name in ["a", "b", *map("k{}".format, range(others))]}
    cell = (rng.normal(0, 2, (6, 6)) + rng.normal(0, 2, (6, 1)))[keys["a"], keys["b"]]
    return pl.DataFrame({**keys, "y": cell + rng.normal(size=n), "m": cell, "split": halves(n)})


@pytest.mark.parametrize("n, others", [(6000, 0), (6000, 40), (6000, 300), (200_000, 8)])
def test_a_pivot_table_of_two_keys_is_no_model(n, others):
    table = pivot(n, others)
    means = table.filter(split="train").group_by("a", "b").agg(mean=pl.col("y").mean())
    errors = (
        table.filter(split="test").join(means, on=["a", "b"]).select(pl.col("y") - pl.col("mean"))
    )
    report = judged(table)
    expected = np.sqrt(np.mean(errors.to_numpy() ** 2))
    assert report.data["per_group_mean"]["test_RMSE"] == pytest.approx(expected)
    assert report.gate.result != "passed"
    assert report.verdict.method == "paired t over rows"


def churn(n=4000):
    rng = np.random.default_rng(0)
    chance = expit(1.5 * rng.normal(size=n) - 1)
    return pl.DataFrame({"y": rng.random(n) < chance, "m": chance, "split": halves(n)})


@pytest.mark.parametrize(
    "column",
    [
        pl.col("m") > 0.4,
        pl.when(pl.col("m") > 0.5).then(pl.lit("call")).otherwise(pl.lit("wait")),
        (pl.col("m").rank() * 10 / (pl.len() + 1)).floor(),
    ],
)
def test_a_models_own_decisions_and_deciles_are_no_key(column):
    report = judged(churn().with_columns(extra=column))
    assert codes(report) == ["OWN_OUTPUT_IS_NO_KEY"]
    same_scores(report, judged(churn()))


def test_a_key_that_a_model_merely_learnt_stays():
    rng = np.random.default_rng(0)
    promo = rng.integers(0, 2, 3000)
    y, m = 4 * promo + rng.normal(size=(2, 3000)) * [[1], [0.05]]
    report = judged({"promo": promo, "y": y, "m": m, "split": halves(3000)})
    assert floor_of(report) == pytest.approx(1, abs=0.05)


def test_a_column_known_afterwards_is_named_and_can_be_excluded():
    table = churn().with_columns(account_closed=pl.col("y") & (pl.int_range(pl.len()) % 20 > 0))
    report = judged(table)
    assert report.verdict.outcome == "worse"
    assert all(word in str(report)[:500] for word in ("account_closed", "exclude"))
    cleared = judged(table, exclude="account_closed")
    assert cleared.gate.result == "passed"
    same_scores(cleared, judged(churn()))


def test_excluding_a_column_that_is_not_there_is_an_error():
    with pytest.raises(bl.InputError, match="acount"):
        judged(churn(), exclude="acount")


def test_a_repeating_id_is_a_feature_and_a_rows_own_is_not():
    rng = np.random.default_rng(0)
    store, x = rng.integers(0, 50, 5000), rng.normal(size=5000)
    y = rng.normal(0, 3, 50)[store] + 2 * x + rng.normal(size=5000)
    table = {"store_id": store, "order_id": np.arange(5000), "x": x, "y": y, "split": halves(5000)}
    _, metadata = bl.train_suite(table, targets=["y"], models=["lgb"], split="split")
    scores = metadata["dummy_baselines"]["regression"]["y"]["data"]
    assert scores["lgb"]["test_RMSE"] < 1.25  # 3.2 without the store
    text = str(bl.diagnose(table, target="y", split="split"))
    assert "store_id" in text
    assert "ids that hardly repeat: 'order_id'" in text


def test_deciles_of_rounded_scores_on_few_rows_are_no_key():
    table = churn(400).with_columns(band=pl.col("m").rank() // 40.1, m=pl.col("m").round(2))
    assert codes(judged(table)) == ["OWN_OUTPUT_IS_NO_KEY"]


def test_bands_of_an_input_stay_though_the_model_rises_with_it():
    rng = np.random.default_rng(0)
    age = rng.uniform(18, 80, 4000)
    band = np.digitize(age, [30, 45, 60])
    y = rng.random(4000) < np.array([0.1, 0.2, 0.6, 0.7])[band]
    table = {"age": age, "band": band, "y": y, "m": expit((age - 55) / 16), "split": halves(4000)}
    assert judged(table).verdict.outcome == "worse"


@pytest.mark.parametrize(
    "name, stored",
    [
        ("place", lambda numbers: numbers.astype("category")),
        ("place", lambda numbers: numbers.map(lambda number: uuid.UUID(int=number))),
        *((name, lambda numbers: numbers) for name in ("store", "store_nbr", "storeid", "SKU")),
    ],
)
def test_many_numbers_that_name_things_are_a_key(name, stored):
    rng = np.random.default_rng(0)
    place = pd.Series(rng.integers(0, 60, 4000))
    usual = rng.normal(0, 3, 60)[place]
    table = pd.DataFrame({"y": usual + rng.normal(size=4000), "m": usual, "split": halves(4000)})
    expected = floor_of(judged(table.assign(place=place.map("p{}".format))))
    assert floor_of(judged(table.assign(**{name: stored(place)}))) == pytest.approx(expected)


@pytest.mark.parametrize("engine", ["memory", "streaming"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_telling_pair_is_found_among_hundreds_of_flags(classes, engine):
    rng = np.random.default_rng(0)
    flags = rng.integers(0, 2, (9000, 200))
    # The second tells nothing alone.
    y = flags[:, 17] + 2 * (flags[:, 17] ^ flags[:, 133]) + rng.normal(size=9000)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y
    table = pd.DataFrame(flags).add_prefix("f").assign(y=y, same=1.0, split=halves(9000))
    report = bl.evaluate(table, target="y", split="split", engine=engine)
    assert report.extras["per_group"]["cat_col"] == "f133, f17"
