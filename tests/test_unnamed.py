"""Time and series that the table shows, and that the caller did not name."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from scipy.special import expit
from tables import TIMED, codes, halves, judged, make, same_scores, walks

import baselift as bl
from baselift.cli import main

DAY = pl.col("day")
STEP = (DAY - DAY.min()).dt.total_days()
WRITTEN = {
    "date": {"day": DAY},
    "zoned": {"day": DAY.cast(pl.Datetime).dt.replace_time_zone("Europe/Oslo")},
    "ISO text": {"day": DAY.cast(pl.String)},
    "day first": {"day": DAY.dt.strftime("%d/%m/%Y")},
    "digits": {"date": DAY.dt.strftime("%Y%m%d").cast(pl.Int64)},
    "steps": {"t": STEP},
    "steps as floats": {"period": STEP.cast(pl.Float64)},
    "parts": {"year": DAY.dt.year(), "month": DAY.dt.month(), "day": DAY.dt.day()},
    "parts as text": {
        n: DAY.dt.strftime(f) for n, f in zip(("year", "month", "day"), ("%Y", "%m", "%d"))
    },
    "digits as text": {"date": DAY.dt.strftime("%Y%m%d")},
    "digits under any name": {"when": DAY.dt.strftime("%Y%m%d").cast(pl.Int64)},
    "an epoch": {"created_at": DAY.dt.epoch("s")},
    "a duration": {"time": DAY - DAY.min()},
    "year and month": {"Year": 1990 + STEP // 12, "Month": STEP % 12 + 1},
    "of a sale": {"sale_year": 1990 + STEP // 12, "sale_month": STEP % 12 + 1},
    "a month's name": {
        "year": 1990 + STEP // 12,
        "month": pl.date(2000, STEP % 12 + 1, 1).dt.strftime("%B"),
    },
    "year and period": {"year": 1990 + STEP // 13, "period": STEP % 13 + 1},
    "date and time": {
        "Date": (19000 + STEP // 24).cast(pl.Date),
        "Time": pl.format("{}:30", STEP % 24),
    },
}


def rmse(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def yesterdays_error(table):
    changes = pl.col("y").diff().over("shop" if "shop" in table.columns else pl.lit(0))
    return rmse(table.select(changes.filter(pl.col("split") == "test")).to_numpy())


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("form", WRITTEN)
def test_a_copy_of_yesterday_never_wins(form, count):
    plain = walks(count)
    table = plain.select(pl.exclude("day"), **WRITTEN[form]).reverse()
    assert judged(table).verdict.outcome != "better"
    report = judged(table, horizon=1)
    assert report.verdict.outcome == "worse"
    assert report.data["naive_last"]["test_RMSE"] == pytest.approx(yesterdays_error(plain))


@pytest.mark.parametrize("index", [["day"], ["shop", "day"]])
def test_a_pandas_index_is_seen(index):
    table = walks(len(index) ** 3)
    report = judged(table.to_pandas().set_index(index), horizon=1)
    assert report.data["naive_last"]["test_RMSE"] == pytest.approx(yesterdays_error(table))


def test_other_ways_in_which_pandas_holds_the_time(tmp_path):
    plain = walks(12)
    table = plain.to_pandas()
    table.set_index("day").rename_axis(None).to_csv(tmp_path / "t.csv")
    train, test = (table[table.split == split].drop(columns="split") for split in ("train", "test"))
    apart = {"train": train, "test": test.astype({"day": str}), "split": None}
    for data, more in [
        (table.astype({"day": "category"}), {}),
        (table.set_index(["shop", "day"]).rename_axis([None, None]), {}),
        (tmp_path / "t.csv", {}),
        (None, apart),
    ]:
        report = judged(data, horizon=1, **more)
        assert report.data["naive_last"]["test_RMSE"] == pytest.approx(yesterdays_error(plain))


def test_large_amounts_are_no_epoch():
    rng = np.random.default_rng(0)
    table = {"revenue": rng.integers(10**8, 10**9, 500), "y": rng.normal(size=500)}
    assert bl.evaluate(table, target="y").notices == []


def test_series_of_two_keys_are_found_among_other_columns():
    table = walks(12)
    spelt = table.with_columns(
        town=pl.col("shop") // 3, item=pl.format("i{}", pl.col("shop") % 3), wet=STEP % 2
    ).drop("shop")
    report = judged(spelt, horizon=1)
    (found,) = (notice for notice in report.notices if notice["code"] == "SERIES_INFERRED")
    assert (sorted(found["columns"]), found["count"]) == (["item", "town"], 12)
    assert report.data["naive_last"]["test_RMSE"] == pytest.approx(yesterdays_error(table))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("horizon", [None, 1, "split"])
@pytest.mark.parametrize("kind", TIMED)
def test_leaving_them_unnamed_gives_the_named_report(kind, horizon, seed):
    frame, settings = make(kind, seed)
    named = bl.evaluate(frame, **settings, horizon=horizon)
    for left_out in [{"time"}, {"series"}, {"time", "series"}]:
        fewer = {name: value for name, value in settings.items() if name not in left_out}
        report = bl.evaluate(frame, **fewer, horizon=horizon)
        same_scores(report, named)
        assert (report.verdict, report.gate) == (named.verdict, named.gate)


def test_an_empty_list_says_that_there_is_none():
    table = walks(12)
    assert "naive_last" not in judged(table, time=[]).data
    assert "naive_last" not in judged(table, exclude="day").data
    assert codes(judged(table, time="day", series=[], horizon=1)) == []


def test_a_date_that_the_splits_do_not_follow_is_passed_over():
    table = walks()
    table = table.with_columns(pl.col("split").shuffle(0))
    report = judged(table)
    assert codes(report) == ["TIME_PASSED_OVER"]
    same_scores(report, judged(table.drop("day")))


@pytest.mark.parametrize("bad", [None, "unknown"])
def test_a_few_bad_stamps_raise_nothing_and_give_no_win(bad):
    table = walks().with_columns(
        day=pl.when(STEP % 50 == 3).then(pl.lit(bad, pl.String)).otherwise(DAY.cast(pl.String))
    )
    report = judged(table)
    assert report.verdict.outcome == "inconclusive"
    assert "SERIES_WITHOUT_TIME" in codes(report)


def test_with_no_split_a_series_is_split_by_time():
    table = walks().drop("split", "m")
    same_scores(bl.evaluate(table, target="y"), bl.evaluate(table, target="y", time="day"))


@pytest.mark.parametrize("days", [2, 7, 400])
def test_a_good_model_of_dated_events_keeps_its_win(days):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=6000)
    signed_up = np.datetime64("2024-01-01") + np.arange(6000) * 2 * days // 6000
    table = {"signed_up": signed_up, "y": rng.random(6000) < expit(risk), "m": expit(risk)}
    report = judged(table | {"split": halves(6000)})
    assert report.notices[0]["events"]
    assert report.gate.result == "passed"


def uneven_panel():
    """The model is good on ten huge series, and poor on sixty small ones."""
    rng = np.random.default_rng(0)
    shop, t = np.indices((70, 200)).reshape(2, -1)
    size = np.where(shop < 10, 500, 1)
    y = size * (9 + rng.normal(size=len(t)))
    m = y + np.where(shop < 10, 0.2, 2.5) * size * rng.normal(size=len(t))
    return pl.DataFrame({"shop": shop, "t": t, "y": y, "m": m, "split": halves(200)[t]})


def test_a_win_that_only_the_largest_series_give_needs_the_metric_named():
    report = judged(uneven_panel(), horizon="split")
    assert (report.verdict.outcome, codes(report)[-1]) == ("inconclusive", "WORSE_WHEN_SCALED")
    assert (report.extras["series_won"]["won"], report.extras["series_won"]["series"]) == (10, 70)
    assert judged(uneven_panel(), horizon="split", metric="RMSE").gate.result == "passed"


def test_init_pins_them_and_check_holds_the_model_to_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    walks(12).write_csv("sales.csv")
    assert main(["init", "sales.csv", "--target", "y"]) == 0
    stated = bl.Benchmark.load("benchmark.toml").stated()
    assert (stated["time"], stated["series"], stated.get("metric")) == ("day", ("shop",), None)
    assert main(["check", "sales.csv", "--benchmark", "benchmark.toml", "--pred", "m=m"]) == 3
    capsys.readouterr()
    bare = ["--target", "y", "--split", "split", "--pred", "m=m", "--horizon", "1", "--json"]
    assert main(["check", "sales.csv", *bare]) == 1
    assert "naive_last" in json.loads(capsys.readouterr().out)["data"]


def test_the_suite_and_the_diagnosis_meet_the_time_baselines():
    table = walks(12).drop("m").with_columns(x=np.random.default_rng(0).normal(size=3600))
    expected = bl.evaluate(table, target="y", split="split", time="day", series="shop")
    _, metadata = bl.train_suite(table, targets=["y"], models=["linear"], split="split")
    found = metadata["dummy_baselines"]["regression"]["y"]["data"]
    assert found["naive_last"]["test_RMSE"] == expected.data["naive_last"]["test_RMSE"]
    diagnosis = bl.diagnose(table, target="y", split="split")
    best = min(row["test_RMSE"] for row in expected.data.values())
    assert diagnosis.baseline_score == pytest.approx(best)


@pytest.mark.parametrize("metric, power", [("MASE", 1), ("RMSSE", 2)])
def test_scaled_errors_know_only_the_past_of_each_origin(metric, power):
    y = np.random.default_rng(0).normal(size=90) * np.arange(90)
    history = pl.DataFrame({"t": np.arange(90), "y": y})
    origins = (39, 59, 79)
    backtest = pl.concat(history[o + 1 : o + 11].with_columns(cutoff=o) for o in origins)
    report = bl.evaluate(
        train=history,
        test=backtest.with_columns(m=pl.col("y") + 3),
        target="y",
        cutoff="cutoff",
        predictions={"m": "m"},
        metric=metric,
    )
    scales = [np.mean(np.abs(np.diff(y[: o + 1])) ** power) for o in origins]
    expected = np.mean([3**power / scale for scale in scales]) ** (1 / power)
    assert report.data["m"][f"test_{metric}"] == pytest.approx(expected)


def chance(share):
    return pl.int_range(pl.len()).shuffle(0) < share * pl.len()


UNTIDY = {
    "repeated rows": lambda t: pl.concat([t, t.filter(chance(0.04))]),
    "jittered stamps": lambda t: t.with_columns(
        DAY.cast(pl.Datetime) + pl.duration(seconds=pl.int_range(pl.len()).shuffle(0))
    ),
    "missing keys": lambda t: t.with_columns(pl.when(~chance(0.03)).then("shop")),
    "one column for each shop": lambda t: t.to_dummies("shop"),
    "a date as the key": lambda t: t.with_columns((400 * pl.col("shop")).cast(pl.Date)),
}


@pytest.mark.parametrize("fault", UNTIDY)
def test_an_untidy_panel_is_still_a_panel(fault):
    report = judged(UNTIDY[fault](walks(12)))
    assert "SERIES_INFERRED" in codes(report)
    assert report.data["naive_last"]["test_RMSE"] < report.data["mean"]["test_RMSE"]
    if fault != "missing keys":  # whose rows no series can forecast
        assert report.verdict.outcome != "better"


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("stray, share", [("val", 0.2), ("test", 0.01)])
def test_splits_that_overlap_a_little_give_a_series_no_win(stray, share, count):
    moved = (pl.col("split") == "train") & chance(share)
    report = judged(
        walks(count).with_columns(split=pl.when(moved).then(pl.lit(stray)).otherwise("split"))
    )
    assert (report.verdict.outcome, codes(report)[1]) == ("inconclusive", "SERIES_WITHOUT_TIME")


def test_events_keep_their_win_with_a_random_val_split():
    rng = np.random.default_rng(0)
    day = np.arange(9000) // 100
    risk = rng.normal(size=9000) + np.sin(day / 9)
    split = np.where(day >= 60, "test", rng.choice(["train", "val"], 9000))
    table = {"date": np.datetime64("2024-01-01") + day, "shop": rng.integers(0, 9, 9000)}
    table |= {"y": rng.random(9000) < expit(risk), "m": expit(risk), "split": split}
    assert judged(table).gate.result == "passed"


@pytest.mark.parametrize("time", [None, ["year", "month"]])
def test_the_month_of_a_date_stays_a_key(time):
    rng = np.random.default_rng(0)
    year, month = np.divmod(np.arange(6000) // 125, 12)
    rate = rng.uniform(0.1, 0.9, 12)[month]
    table = {"year": 2020 + year, "month": month + 1, "y": rng.random(6000) < rate, "m": rate}
    report = judged(table | {"split": halves(6000)}, time=time)
    assert report.extras["per_group"]["cat_col"] == "month"
    assert report.gate.result != "passed"


def test_each_column_of_a_series_key_is_a_key():
    rng = np.random.default_rng(0)
    shop, item, week = np.indices((10, 30, 10)).reshape(3, -1)
    y = rng.normal(size=30)[item] + 2 * rng.normal(size=3000)
    table = {"shop": shop, "item": item, "week": week, "y": y, "split": halves(10)[week]}
    assert bl.evaluate(table, target="y", split="split").extras["per_group"]["cat_col"] == "item"


def test_a_draw_that_only_the_largest_series_give_does_not_pass_the_gate():
    small = pl.col("shop") >= 10
    table = uneven_panel().with_columns(
        m=pl.when(small).then(pl.col("y") + (pl.col("m") - pl.col("y")) / 9).otherwise("m")
    )
    table = table.with_columns(
        old=pl.when(small)
        .then((pl.col("y") + pl.col("m")) / 2)
        .otherwise(pl.col("y") + (pl.col("m") - pl.col("y")).reverse().over("shop", "split"))
    )
    gates = [
        judged(table, previous="old", horizon="split", metric=metric).gate.checks[-1]["result"]
        for metric in (None, "RMSE", "RMSSE")
    ]
    assert gates == ["inconclusive", "passed", "failed"]


def test_a_panel_far_ahead_on_every_series_wins():
    table = walks(25).with_columns(m=pl.col("y") + (pl.col("m") - pl.col("y")) / 5)
    assert judged(table, horizon="split").gate.result == "passed"


@pytest.mark.parametrize("name", ["lag1", "x7"])
def test_the_suite_asks_for_the_horizon_if_the_table_brings_lags(name):
    y = lfilter([1], [1, -0.97], np.random.default_rng(0).normal(size=2001))
    table = {"t": np.arange(2000), "y": y[1:], name: y[:-1], "split": halves(2000)}
    _, metadata = bl.train_suite(table, targets=["y"], split="split", max_rounds=50)
    assert "HORIZON_UNKNOWN" in codes(metadata.reports["y"])


@pytest.mark.parametrize("layout", ["%y-%b", "%m/%y", "FY%Y P%m", "%Y.%m", "%b%Y", "%Y_%m"])
def test_months_in_any_spelling_give_no_win_to_a_copy_of_the_last(layout, tmp_path):
    month = pl.date(1990 + STEP // 12, STEP % 12 + 1, 1).dt.strftime(layout)
    walks().select(pl.exclude("day"), month=month).write_csv(tmp_path / "t.csv")
    assert judged(tmp_path / "t.csv").verdict.outcome == "inconclusive"


@pytest.mark.parametrize("form", ["a month's name", "date and time"])
def test_the_parts_of_a_date_can_be_named_in_a_file(form, tmp_path):
    walks().select(pl.exclude("day"), **WRITTEN[form]).write_csv(tmp_path / "t.csv")
    report = judged(tmp_path / "t.csv", time=list(WRITTEN[form]), horizon=1)
    assert report.data["naive_last"]["test_RMSE"] == pytest.approx(yesterdays_error(walks()))


def test_a_time_of_mixed_types_withholds_the_win():
    train, test = (walks().filter(split=split).drop("split") for split in ("train", "test"))
    report = judged(None, train=train, test=test.with_columns(**WRITTEN["zoned"]), split=None)
    assert (report.verdict.outcome, codes(report)) == ("inconclusive", ["TIME_OF_MIXED_TYPES"])


def test_a_cycle_of_seven_business_days_is_not_the_week():
    days = np.busday_offset("2024-01-01", np.arange(300))
    y = np.array([3.0, 9, 1, 7, 4, 0, 12])[np.arange(300) % 7] + 0.5
    report = bl.evaluate({"day": days, "y": y, "split": halves(300)}, target="y", split="split")
    assert report.data["seasonal_naive_7"]["test_RMSE"] == 0
    assert report.data["seasonal_naive_p7"]["test_RMSE"] > 1
