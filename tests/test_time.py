"""Series, panels and calendars."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import TIMED, checksum, make, same_scores, splits, tokens

import baselift as bl

PATTERN = np.array([10, 4, -3, -10, -6, 0, 5.0])


def evaluate(frame, **more):
    return bl.evaluate(frame, target="y", time="t", split="split", **more)


def weekly(seed=0, days=900):
    y = np.resize(PATTERN, days) + np.random.default_rng(seed).normal(size=days)
    return pd.DataFrame(
        {
            "t": pd.date_range("2021-01-01", periods=days),
            "y": y,
            "split": splits(days - 200, 100, 100),
        }
    )


def short(history, future, **more):
    y = [*history, *future]
    return evaluate(
        {
            "y": np.array(y, float),
            "t": range(len(y)),
            "split": splits(len(history), 0, len(future)),
        },
        task="regression",
        **more,
    )


def test_the_seasonal_mean_goes_on_in_phase():
    assert short([1, 2, 3, 1], [2, 3, 1], season=3).data["seasonal_mean_p3"]["test_RMSE"] == 0


def test_mase_and_rmsse():
    row = short([1, 2, 3], [13], metrics=["MASE", "RMSSE"]).data["naive_last"]
    assert (row["test_MASE"], row["test_RMSSE"]) == (10, 10)


def test_mase_is_undefined_for_a_flat_history():
    report = short([5, 5, 5], [5], metrics=["MASE"])
    assert report.data["naive_last"]["test_MASE"] is None
    assert report.extras["left_out"]["MASE"]["test"] == 1


def test_scaled_errors_are_averaged_over_series():
    frame, given_settings = make("panel")
    frame = frame.with_columns(pl.when(s="s0", split="train").then(1.0).otherwise("y").alias("y"))
    report = bl.evaluate(frame, **given_settings, season=7, metrics=["MASE", "RMSSE"])
    expected = []
    for _, rows in frame.filter(pl.col("s") != "s0").to_pandas().groupby("s"):
        changes = rows[rows.split == "train"].set_index("t").y.asfreq("D").diff(7).dropna()
        errors = (rows.y - rows.m)[rows.split == "test"]
        expected.append(
            [
                errors.abs().mean() / changes.abs().mean(),
                np.sqrt((errors**2).mean() / (changes**2).mean()),
            ]
        )
    assert [report.data["m"][f"test_{m}"] for m in ("MASE", "RMSSE")] == pytest.approx(
        np.mean(expected, axis=0)
    )
    assert report.extras["left_out"]["MASE"]["test"] == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frame: frame,
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.sample(frac=0.9, random_state=0),
        lambda frame: frame.drop(index=[697, 698, 699, 797, 798, 799]),
        lambda frame: frame.assign(t=frame.t.dt.strftime("%d.%m.%Y")),
        lambda frame: frame.assign(t=frame.t.dt.strftime("%Y%m%d").astype(int)),
        lambda frame: frame.assign(t=frame.t.dt.tz_localize("Europe/London")),
        lambda frame: frame.assign(t=frame.t.dt.to_period("D")),
        lambda frame: frame.assign(t=frame.t + pd.to_timedelta(frame.index % 11 + 540, "min")),
        lambda frame: frame[frame.t.dt.day_of_week < 5],
    ],
    ids=[
        "plain",
        "shuffled",
        "gaps",
        "embargo",
        "text",
        "digits",
        "zoned",
        "periods",
        "jitter",
        "business",
    ],
)
def test_a_weekly_pattern_stays_in_phase(spoil):
    report = evaluate(spoil(weekly()))
    for split in ("val", "test"):
        assert report.data["seasonal_naive_p7"][f"{split}_RMSE"] == pytest.approx(1.4, abs=0.4)
    assert (report.strongest, report.ts_period_used) == ("seasonal_mean_p7", 7)


def test_each_series_of_a_panel_uses_its_own_past():
    parts = [weekly(k, 300).assign(s=k % 20, shop=f"x{k // 20}") for k in range(200)]
    parts = [part.assign(y=part.y * (-1) ** k + 9 * k) for k, part in enumerate(parts)]
    report = evaluate(pd.concat(parts), series=["s", "shop"])
    assert report.data["seasonal_naive_p7"]["test_RMSE"] == pytest.approx(2**0.5, abs=0.05)


def hourly(stamps, pattern):
    y = pattern + np.random.default_rng(0).normal(size=len(stamps))
    return pd.DataFrame({"t": stamps, "y": y, "split": splits(len(y) - 800, 400, 400)})


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_epochs_are_read_as_datetimes_are(unit):
    stamps = pd.date_range("2023-01-01", periods=3000, freq="h")
    frame = hourly(stamps, np.resize(np.random.default_rng(1).normal(size=168) * 7, 3000))
    report = evaluate(frame.assign(t=stamps.as_unit(unit).astype("int64")))
    same_scores(report, evaluate(frame))
    assert report.data["seasonal_naive_p168"]["test_RMSE"] == pytest.approx(1.41, abs=0.15)


@pytest.mark.parametrize("start", ["2023-01-01", "2023-08-05"])
def test_a_clock_change_does_not_shift_the_season(start):
    stamps = pd.date_range(start, periods=2400, freq="h", tz="Europe/Berlin")
    frame = hourly(stamps, 20.0 * (stamps.hour % 3 == 0) + stamps.hour)
    assert frame.t[1600].utcoffset() != frame.t[2399].utcoffset()
    assert evaluate(frame).data["seasonal_mean_p24"]["test_RMSE"] == pytest.approx(1, abs=0.1)


def test_opening_hours():
    stamps = pd.date_range("2023-01-02", periods=24 * 400, freq="h")
    stamps = stamps[(stamps.hour >= 9) & (stamps.hour < 17) & (stamps.day_of_week < 5)]
    frame = hourly(stamps, 5.0 * (stamps.hour % 3) + 4 * stamps.day_of_week)
    report = evaluate(frame)
    assert report.strongest == "seasonal_mean_p168"
    assert report.data[report.strongest]["test_RMSE"] == pytest.approx(1, abs=0.1)
    assert "seasonal_mean_p40" in evaluate(frame, season=40).data
    # Eight open hours are a day, also over a weekend.
    expected = (frame.y - frame.y.shift(8))[-400:].abs().mean()
    assert evaluate(frame, horizon=8).data["naive_last"]["test_MAE"] == pytest.approx(expected)


@pytest.mark.parametrize("frequency", ["MS", "ME", "BME"])
def test_months(frequency):
    stamps = pd.date_range("2000-01-01", periods=240, freq=frequency)
    frame = pd.DataFrame(
        {"t": stamps, "y": stamps.month**2 * 1.0, "split": splits(200, 0, 40)}
    ).drop(index=[50, 199])
    report = evaluate(frame)
    assert report.extras["ts_diagnostics"]["step"] == "1 month"
    assert report.data["seasonal_naive_p12"]["test_RMSE"] == 0


def test_the_day_of_the_month_is_a_season_of_daily_data():
    frame = weekly()
    report = evaluate(
        frame.assign(y=50.0 * (frame.t.dt.day == 1) + frame.y - np.resize(PATTERN, 900))
    )
    assert report.strongest == "seasonal_mean_month"


@pytest.mark.parametrize(
    ("period", "n"), [(60, 100_000), (60, 2000), (37, 1500), (365, 20_000), (500, 200_000)]
)
def test_a_smooth_season_under_noise_is_found_without_a_calendar(period, n):
    y = 10 * np.sin(2 * np.pi * np.arange(n) / period) + 3 * np.random.default_rng(0).normal(size=n)
    report = evaluate({"t": np.arange(n), "y": y, "split": splits(n - n // 5, 0, n // 5)})
    assert (report.strongest, report.ts_period_used) == (f"seasonal_mean_p{period}", period)


def test_noise_rarely_has_a_period():
    used = [
        short(np.random.default_rng(seed).normal(size=500), [0]).extras["ts_diagnostics"]["used"]
        for seed in range(40)
    ]
    assert sum(map(bool, used)) <= 4


def looped(frame, origin_of, fallback):
    """Every point baseline by a plain loop over the test rows."""
    found = []
    for row in frame[frame.split == "test"].itertuples():
        own = frame[frame.s == row.s].groupby("t").y.mean()
        past = own[own.index <= origin_of(row)]
        last = past.iloc[-1] if len(past) else fallback
        season = past[(row.t - past.index) % 7 == 0]
        several = len(past) > 1
        ahead = (own.index <= row.t).sum() - len(past)
        found.append(
            {
                "naive_last": last,
                "seasonal_naive_p7": season.iloc[-1] if len(season) else last,
                "seasonal_mean_p7": season.mean() if len(season) else last,
                **{f"naive_lag{k}": past.iloc[-k] if len(past) >= k else last for k in (7, 30)},
                **{
                    f"rolling_mean_w{k}": past.iloc[-k:].mean() if len(past) else last
                    for k in (7, 30)
                },
                "drift": last + ahead * (last - past.iloc[0]) / (len(past) - 1)
                if several
                else last,
                "linear_extrap": np.polyval(np.polyfit(past.index, past, 1), row.t)
                if several
                else last,
                "per_group_historical_mean": past.mean() if len(past) else last,
            }
        )
    return pd.DataFrame(found)


@pytest.mark.parametrize("reading", ["split", 1, 5, "cutoff"])
def test_forecasts_equal_a_plain_loop_on_a_ragged_panel(reading):
    random = np.random.default_rng(0)
    starts = {"long": 0, "other": 3, "young": 66, "new": 75}
    frame = pd.DataFrame(
        [(s, t) for s, start in starts.items() for t in range(start, 90)], columns=["s", "t"]
    )
    frame = frame.sample(frac=1.3, replace=True, random_state=0).reset_index(drop=True)
    frame["y"] = random.normal(size=len(frame)) + frame.t % 7 + 100 * (frame.s == "other")
    frame["split"] = splits(55, 15, 20)[frame.t]
    frame["c"] = frame.t - random.integers(1, 9, len(frame))
    origin_of = {"split": lambda row: 69, "cutoff": lambda row: row.c}.get(
        reading, lambda row: row.t - reading
    )
    how = {"cutoff": "c"} if reading == "cutoff" else {"horizon": reading}
    mean = bl.metric(lambda y, p: p[0], name="first")
    report = evaluate(frame, series="s", season=7, metrics=[checksum, mean], **how)
    for name, expected in looped(frame, origin_of, report.data["mean"]["test_first"]).items():
        assert report.data[name]["test_checksum"] == pytest.approx(
            checksum(None, expected.to_numpy()), rel=1e-8
        ), name
    assert report.candidates["naive_last"]["fallbacks"]["test"] >= 1
    assert report.n_test_finite == (frame.split == "test").sum()


@pytest.mark.parametrize("windows", [1, 4])
def test_forecasts_agree_with_statsforecast(windows):
    statsforecast = pytest.importorskip("statsforecast", reason="runs in `make test-oldest`")
    from statsforecast import models

    panel = pd.concat(
        weekly(k, 260).assign(unique_id=k, y=lambda d, k=k: d.y + k * d.index / 50)
        for k in range(5)
    )
    panel = panel.rename(columns={"t": "ds"}).drop(columns="split").reset_index(drop=True)
    theirs = {"naive_last": models.Naive(), "seasonal_naive_p7": models.SeasonalNaive(7)}
    theirs |= {
        "drift": models.RandomWalkWithDrift(),
        "per_group_historical_mean": models.HistoricAverage(),
    }
    backtest = statsforecast.StatsForecast(list(theirs.values()), "D").cross_validation(
        df=panel, h=10, n_windows=windows, step_size=3
    )
    report = bl.evaluate(
        train=panel,
        test=backtest,
        target="y",
        time="ds",
        series="unique_id",
        cutoff="cutoff",
        metrics=[checksum],
    )
    for name, model in theirs.items():
        expected = checksum(None, backtest[repr(model)].to_numpy())
        assert report.data[name]["test_checksum"] == pytest.approx(expected, abs=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from(TIMED),
    st.integers(1, 12) | st.just("cutoff"),
    st.integers(100, 149),
    st.integers(0, 99),
)
def test_no_prediction_depends_on_a_value_later_than_its_origin(kind, reading, day, seed):
    frame, given_settings = make(kind, seed)
    age = 4 if reading == "cutoff" else reading
    frame = frame.with_columns(c=pl.col("t") - pl.duration(days=age))
    how = {"cutoff": "c"} if reading == "cutoff" else {"horizon": reading}
    origin = (np.datetime64("2024-01-01") + day - age).item()
    later = pl.when(pl.col("t") > origin).then(1 - pl.col("y")).otherwise("y")
    held_out = {
        s: frame.filter(split=s)["c"].to_numpy() <= np.datetime64(origin) for s in ("val", "test")
    }

    def watcher(split):
        mask = held_out[split]
        return bl.metric(
            lambda y, p: checksum(y, p[mask]) if len(p) == len(mask) else 0,
            name=split,
            takes="probabilities",
        )

    split = "val" if day < 125 else "test"
    frame_pair = (frame, frame.with_columns(y=later))
    first, second = (
        bl.evaluate(f, **given_settings, **how, metrics=[watcher(split)]).data for f in frame_pair
    )
    if held_out["val"].any():
        assert first.keys() == second.keys()
        for name in first:
            assert first[name][f"{split}_{split}"] == pytest.approx(
                second[name][f"{split}_{split}"], abs=1e-6
            ), name


def test_a_lagging_model_is_never_better_while_the_horizon_is_unstated():
    for seed in range(40):
        random = np.random.default_rng(seed)
        y = random.normal(size=600).cumsum()
        table = {
            "t": np.arange(600),
            "y": y,
            "m": np.roll(y, 1) + 1.5 * random.normal(size=600),
            "split": splits(400, 0, 200),
        }
        verdict = evaluate(table, predictions="m").verdict
        assert verdict.outcome == "inconclusive"
        if evaluate(table, predictions="m", horizon="split").verdict.outcome == "better":
            assert "`horizon`" in verdict.reason
    assert evaluate(table, predictions="m", horizon=1).verdict.outcome == "worse"


def test_a_model_that_beats_one_step_baselines_needs_no_horizon():
    frame = weekly()
    report = evaluate(frame, predictions=frame.y + 0.2 * np.random.default_rng(5).normal(size=900))
    assert report.verdict.outcome == "better"
    assert "TS_BEATS_TREES" not in tokens(report)
    assert "TS_BEATS_TREES" in tokens(evaluate(frame, predictions=frame.y * 0))


def test_held_out_rows_before_training_skip_time_baselines_with_the_cause():
    report = evaluate(weekly().assign(split=splits(700, 100, 100)[::-1]))
    assert "naive_last" not in report.data
    assert "SPLITS_NOT_IN_TIME_ORDER" in tokens(report)
    assert "val rows begin at 2021-04-11" in report.skipped[-1]["reason"]


@pytest.mark.parametrize(
    ("stamp", "message"),
    [("soon", "soon"), (None, "missing in row 5")],
)
def test_an_unreadable_stamp_is_named(stamp, message):
    frame = weekly()
    frame["t"] = frame.t.astype(str).astype(object).mask(frame.index == 5, stamp)
    with pytest.raises(bl.InputError, match=message):
        evaluate(frame)


def test_a_cutoff_must_precede_its_row():
    frame = weekly()
    with pytest.raises(bl.InputError, match="not before the time in row 700"):
        evaluate(frame.assign(c=frame.t), cutoff="c")


def test_class_baselines_follow_a_persistent_state():
    flips = np.random.default_rng(0).random(3000) < 0.05
    y = flips.cumsum() % 2
    report = evaluate(
        {"t": np.arange(3000), "y": y, "split": splits(2000, 0, 1000)},
        horizon=1,
        metrics=["accuracy"],
    )
    majority = pd.Series(y).rolling(24).mean().shift() > 0.5
    assert report.strongest == "naive_last_class"
    assert report.data["naive_last_class"]["test_accuracy"] == pytest.approx(
        1 - flips[2000:].mean()
    )
    assert report.data["rolling_majority_w24"]["test_accuracy"] == pytest.approx(
        (majority == y)[2000:].mean()
    )
    assert report.data["naive_last_class"]["test_log_loss"] == pytest.approx(0.2, abs=0.05)


def test_seasonal_quantiles_equal_pandas():
    frame = weekly()
    report = evaluate(frame, quantile_alphas=[0.1, 0.9])
    train, test = frame[:700], frame[800:]
    error = test.y - test.t.dt.day_of_week.map(
        train.groupby(train.t.dt.day_of_week).y.quantile(0.9)
    )
    assert report.strongest == "seasonal_quantile_p7"
    assert report.data[report.strongest]["test_pinball@0.900"] == pytest.approx(
        np.maximum(0.9 * error, -0.1 * error).mean()
    )


def test_each_output_gets_its_own_time_baseline():
    frame = weekly().assign(trend=np.arange(900.0))
    report = bl.evaluate(frame, target=["y", "trend"], time="t", split="split")
    assert [pick["name"] for pick in report.extras["per_output_strongest"]] in (
        ["seasonal_mean_p7", "drift"],
        ["seasonal_mean_p7", "linear_extrap"],
    )


def test_most_recent_first():
    frame, given_settings = make("ranking")
    report = bl.evaluate(frame.with_columns(t=pl.col("y") * 10), **given_settings, time="t")
    assert report.data["most_recent_first"]["test_NDCG@10"] == pytest.approx(1)
