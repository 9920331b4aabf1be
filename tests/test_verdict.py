"""Outcomes, intervals, ties, segments and alarms."""

import logging

import calibration
import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from tables import make, quick, splits, tokens

import baselift as bl


def signal_and_noise(n, noise, seed=0):
    random = np.random.default_rng(seed)
    signal = random.normal(size=2 * n)
    y = signal + noise * random.normal(size=2 * n)
    return y[:n], y[n:], signal[n:]


@pytest.mark.parametrize(
    ("n", "noise", "factor", "status"),
    [
        (500, 1, 1, "TASK_NON_TRIVIAL_AND_MODELS_HEALTHY"),
        (20_000, 5, 1, "MODELS_BARELY_BEAT_TRIVIAL"),
        (40, 5, 1, "MODELS_NOT_SHOWN_TO_BEAT_TRIVIAL"),
        (500, 1, 15, "MODELS_WORSE_THAN_TRIVIAL"),
    ],
)
def test_the_four_statuses(n, noise, factor, status):
    train, test, model = signal_and_noise(n, noise)
    report = quick(train, test, factor * model)
    verdict = report.verdict
    ours, theirs = (report.data[name]["test_RMSE"] for name in ("m", verdict.baseline))
    assert verdict.status == status
    assert (verdict.difference, verdict.lift, verdict.skill) == pytest.approx(
        (theirs - ours, theirs / ours, 1 - ours / theirs)
    )
    assert verdict.interval[0] < verdict.difference < verdict.interval[1]
    assert ("BEST_MODEL_BELOW_DUMMY" in tokens(report)) == ("HEALTHY" not in status)


def test_the_interval_for_independent_rows_holds_the_paired_t_interval():
    train, test, model = signal_and_noise(3000, 1)
    verdict = quick(train, test, model, metric="MAE").verdict
    constant = {"mean": np.mean, "median": np.median}[verdict.baseline](train)
    expected = stats.ttest_rel(abs(test - constant), abs(test - model)).confidence_interval()
    assert (
        verdict.interval[0] <= expected.low + 1e-12 and verdict.interval[1] >= expected.high - 1e-12
    )
    assert verdict.interval == pytest.approx(expected, abs=0.001)


def test_the_cluster_standard_error_is_the_leave_one_cluster_out_jackknife():
    random = np.random.default_rng(0)
    cluster = np.repeat(np.arange(30), random.integers(5, 60, 30))
    y = random.normal(size=len(cluster))
    model = y + random.normal(size=30)[cluster]
    table = {"y": y, "c": cluster}
    verdict = bl.evaluate(
        train=table, test=table, target="y", cluster="c", groups=[], metric="MAE", predictions=model
    ).verdict
    gain = abs(y - np.median(y)) - abs(y - model)
    shifts = [gain[cluster != c].mean() - gain.mean() for c in range(30)]
    assert verdict.standard_error == pytest.approx(np.sqrt(29 / 30 * np.square(shifts).sum()))
    assert verdict.degrees_of_freedom == pytest.approx(
        1 / np.square(np.bincount(cluster) / len(y)).sum() - 1
    )


def test_the_auc_standard_error_is_close_to_a_bootstrap():
    frame, settings = make("binary", n=5000)
    test = frame.filter(split="test")
    y, p = test["y"].to_numpy(), test["m"].to_numpy()
    draws = np.random.default_rng(0).integers(0, len(y), (200, len(y)))
    expected = np.std([roc_auc_score(y[rows], p[rows]) for rows in draws])
    verdict = bl.evaluate(frame, **settings, metric="AUC", groups=[]).verdict
    own = bl.evaluate(
        frame,
        **settings,
        metric=roc_auc_score,
        groups=[],
        stratified_n_repeats=2,
        bootstrap_ci_threshold=0,
    )
    if verdict.baseline != "stratified":
        assert verdict.standard_error == pytest.approx(expected, rel=0.35)
    assert own.data["m"]["test_roc_auc_score"] == pytest.approx(roc_auc_score(y, p))
    assert verdict.outcome == own.verdict.outcome == "better"


def test_the_group_key_stands_in_for_cluster_unless_told_otherwise():
    frame, settings = make("regression", n=2000)
    assert bl.evaluate(frame, **settings).verdict.method == "paired t over 25 clusters of g"
    assert bl.evaluate(frame, **settings, cluster=[]).verdict.method == "paired t over rows"


def test_the_rows_asked_for_do_decide_it():
    train, test, model = signal_and_noise(50_000, 3)
    reason = quick(train, test[:150], model[:150]).verdict.reason
    more = int(reason.split("about ")[1].split()[0].replace(",", ""))
    assert quick(train, test[: 150 + more], model[: 150 + more]).verdict.outcome == "better"


def test_under_ten_events_there_is_no_interval():
    y = [1] * 9 + [0] * 200
    verdict = quick(y, y, [0.9] * 9 + [0.1] * 200).verdict
    assert (verdict.outcome, verdict.interval) == ("inconclusive", None)
    assert "only 9 rows" in verdict.reason


def test_the_best_model_is_chosen_on_val_and_judged_on_test():
    frame, settings = make("regression")
    lucky = pl.when(split="val").then("y").otherwise(pl.col("y") + 9)
    settings["predictions"]["lucky"] = "lucky"
    report = bl.evaluate(frame.with_columns(lucky=lucky), **settings)
    assert (report.verdict.model, report.verdict.split, report.verdict.outcome) == (
        "lucky",
        "test",
        "worse",
    )
    assert {(c.model, c.outcome) for c in report.comparisons} == {
        ("lucky", "worse"),
        ("m", "better"),
    }


def test_choosing_on_the_only_split_widens_the_interval():
    train, test, model = signal_and_noise(300, 1)
    alone = quick(train, test, model).verdict
    models = {"m": model, **{f"zero{k}": 0 * model for k in range(9)}}
    picked = bl.evaluate(
        train={"y": train}, test={"y": test}, target="y", predictions=models
    ).verdict
    assert np.ptp(picked.interval) / np.ptp(alone.interval) == pytest.approx(2.807 / 1.96, rel=0.1)


def test_a_split_that_cannot_decide_gives_way_to_the_other():
    frame, settings = make("regression")
    report = bl.evaluate(frame.with_columns(split=splits(400, 5, 195)), **settings)
    assert report.primary_metric == "test_RMSE"
    large = 1e9 + 1e-3 * np.arange(40)
    assert quick(large, large).strongest is not None
    assert quick(large, np.full(40, 1e9 + 0.1)).strongest is None


def test_label_only_predictions_change_the_headline():
    frame, settings = make("binary")
    frame = frame.with_columns(pl.col("m") > 0.5)
    report = bl.evaluate(frame, **settings)
    assert report.primary_metric == "val_balanced_accuracy"
    assert any("gives labels" in note for note in report.notes)
    assert "per_group_balanced" in report.data
    with pytest.raises(bl.InputError, match="cannot judge fairly"):
        bl.evaluate(frame, **settings, metric="log_loss")


def test_the_bootstrap_matches_scipy_and_a_clear_winner_is_no_tie():
    y = np.random.default_rng(0).lognormal(size=2000)
    report = quick(y[:1000], y[1000:], metric="MAE")
    errors = abs(y[1000:] - np.median(y[:1000]))
    expected = stats.bootstrap(
        (errors,), np.mean, method="percentile", n_resamples=2000
    ).confidence_interval
    low, value, high = report.extras["bootstrap_ci"]["test"]
    assert value == pytest.approx(errors.mean())
    assert high - low == pytest.approx(expected.high - expected.low, rel=0.25)
    assert report.extras["paired_bootstrap"]["p_strongest_beats"] > 0.95
    assert not report.extras["tie"] and "overlay" in report.extras


def test_a_close_runner_up_is_a_tie_and_drops_the_overlay():
    y = np.random.default_rng(0).normal(size=1000)
    report = quick(
        y,
        np.concatenate([y, -y])[::10]
        - np.concatenate([y, -y])[::10].mean()
        + (y.mean() + np.median(y)) / 2,
    )
    assert report.extras["tie"] and "overlay" not in report.extras
    assert "TIE" in str(report)


def test_large_splits_get_no_bootstrap():
    y = np.arange(2000.0)
    assert "bootstrap_ci" not in quick(y, y).extras


def test_flipped_probabilities_raise_their_alarm():
    frame, settings = make("binary")
    assert "ALL_BASELINES_BELOW_RANDOM" not in tokens(bl.evaluate(frame, **settings))
    flipped = frame.with_columns(
        pl.when(split="train").then("y").otherwise(1 - pl.col("y")).alias("y")
    )
    assert "ALL_BASELINES_BELOW_RANDOM" in tokens(bl.evaluate(flipped, **settings))


def test_log_lines(caplog):
    frame, settings = make("regression")
    with caplog.at_level(logging.DEBUG, "baselift"):
        bl.evaluate(
            frame.with_columns(pl.col("m") * 3).rename({"y": "a\nb"}),
            **settings | {"target": "a\nb"},
        )
    lines = {
        level: [r.getMessage() for r in caplog.records if r.levelname == level]
        for level in ("DEBUG", "INFO", "WARNING")
    }
    assert all(
        line.startswith("[DUMMY_BASELINES] ") and "\n" not in line
        for group in lines.values()
        for line in group
    )
    assert len(lines["INFO"]) == 3 and "strongest=per_group" in lines["INFO"][1]
    assert any("quantile_p25" in line for line in lines["DEBUG"])
    (warning,) = lines["WARNING"]
    assert warning.startswith(
        "[DUMMY_BASELINES] WARN BEST_MODEL_BELOW_DUMMY target='a\\nb' MODELS_WORSE"
    )


def segmented(seed, planted):
    random = np.random.default_rng(seed)
    signal, region, age = (
        random.normal(size=3000),
        random.integers(0, 20, 3000),
        random.uniform(18, 90, 3000),
    )
    model = np.where(planted & (region == 7), -signal, 0.3 * signal)
    table = {
        "y": signal + 2 * random.normal(size=3000),
        "m": model * (1 + planted),
        "split": splits(500, 0, 2500),
    }
    table |= {"region": region, "age": age}
    return bl.evaluate(
        table, target="y", split="split", predictions="m", by=["region", "age"]
    ).extras["segments"]


def test_a_planted_losing_segment_is_found():
    found = segmented(0, planted=True)
    assert [(row["by"], row["segment"]) for row in found["segments"] if row["loses"]] == [
        ("region", "7")
    ]
    assert found["tested"] == 28


@pytest.mark.simulation
def test_a_uniformly_good_model_rarely_has_a_false_segment():
    assert np.mean([segmented(seed, planted=False)["losing"] > 0 for seed in range(100)]) <= 0.05


def test_a_losing_series_and_horizon_step_are_found():
    frame, settings = make("panel")
    late = pl.col("t") >= pl.col("t").max() - pl.duration(days=3)
    spoilt = frame.with_columns(pl.col("m") + 4 * (pl.col("s") == "s3"))
    assert [
        r["segment"]
        for r in bl.evaluate(spoilt, **settings).extras["segments"]["segments"]
        if r["loses"]
    ] == ["s3"]
    found = bl.evaluate(frame.with_columns(pl.col("m") + 4 * late), **settings).extras["segments"][
        "segments"
    ]
    assert {row["by"] for row in found if row["loses"]} == {"horizon step"}


@pytest.mark.simulation
@pytest.mark.parametrize("name", calibration.NULLS)
def test_a_model_that_is_no_better_is_rarely_called_better(name):
    # At a true rate of 5%, more than 5 wins in 30 runs has a chance of 0.3%.
    assert max(calibration.rates(calibration.NULLS[name], range(30)).values()) <= 5 / 30


@pytest.mark.simulation
@pytest.mark.parametrize("name", calibration.POWERS)
def test_a_better_model_is_usually_called_better(name):
    assert min(calibration.rates(calibration.POWERS[name], range(30)).values()) >= 23 / 30


def test_a_lead_that_holds_in_every_stretch_of_time_wins_whatever_its_size():
    rng = np.random.default_rng(0)
    size = np.r_[np.ones(480), 1 + 6 * np.linspace(0, 1, 480) ** 4]
    y = size * rng.choice([-1, 1], 960) * rng.exponential(size=960)
    table = {"t": np.arange(960), "y": y, "split": np.repeat(["train", "test"], 480)}
    found = bl.evaluate(
        table,
        target="y",
        split="split",
        horizon="split",
        metric="MAE",
        predictions={"m": y / 2},
        previous=0 * y,
    ).comparisons[-1]
    leads = np.abs(y[480:] / 2).reshape(24, -1).mean(axis=1)
    assert found.interval == pytest.approx([leads.min(), leads.max()])
