"""Rows that repeat each other, or the training rows."""

import numpy as np
import polars as pl
import pytest
from tables import PLAIN, codes, halves, judged, make

import baselift as bl


def rows(n=400):
    x, noise = np.random.default_rng(0).normal(size=(2, n))
    return pl.DataFrame({"x": x, "y": x + noise, "m": x, "split": halves(n)})


@pytest.mark.parametrize("times", [2, 10])
@pytest.mark.parametrize("own_id", [False, True])
def test_copies_do_not_narrow_the_interval(times, own_id):
    once = judged(rows()).verdict
    table = pl.concat([rows()] * times)
    report = judged(table.with_row_index("line_id") if own_id else table)
    assert codes(report) == ["COPIES_ARE_ONE_UNIT"]
    assert report.verdict.standard_error == pytest.approx(once.standard_error, rel=0.1)


def test_rows_that_are_alike_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(0, 4, (3, 5000))
    y = rng.random(5000) < (a + b + c) / 9
    report = judged(
        {"a": a, "b": b, "c": c, "y": y, "m": (a + b + c + 1) / 11, "split": halves(5000)}
    )
    assert report.verdict.method == "paired t over rows"
    assert not {"COPIES_ARE_ONE_UNIT", "ROWS_SEEN_IN_TRAINING"} & set(codes(report))


@pytest.mark.parametrize("kind", PLAIN)
def test_the_training_rows_are_no_test(kind):
    frame, settings = make(kind)
    del settings["split"]
    frame = frame.drop("split").with_columns(x=np.random.default_rng(0).random(frame.height))
    report = bl.evaluate(train=frame, test=frame, **settings, groups=[])
    assert report.verdict.outcome == "inconclusive"


def test_a_few_repeated_training_rows_cannot_explain_a_clear_win():
    table = rows(4000)
    report = judged(pl.concat([table, table[:200].with_columns(split=pl.lit("test"))]))
    assert (report.verdict.outcome, codes(report)) == ("better", ["SOME_ROWS_SEEN_IN_TRAINING"])
    assert report.notices[0]["share"] == pytest.approx(200 / 2200, abs=0.01)


def test_rows_that_a_join_has_multiplied_are_one_observation():
    joined = rows().join(pl.DataFrame({"tag": list("abcde")}), how="cross")
    once = judged(rows()).verdict.standard_error
    assert judged(joined, groups=[]).verdict.standard_error == pytest.approx(once, rel=0.1)


def test_rows_that_share_a_days_weather_are_no_copies():
    rng = np.random.default_rng(0)
    warmth, visits = rng.normal(size=100).repeat(40), rng.integers(0, 10**6, 4000)
    chance = 0.1 + 0.8 * visits / 10**6
    table = {"warmth": warmth, "visits": visits, "y": rng.random(4000) < chance, "m": chance}
    assert codes(judged(table | {"split": halves(4000)})) == []
