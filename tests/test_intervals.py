"""Each interval against its formula, worked out here from the rows' own gains."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from scipy.fft import dct
from scipy.optimize import brentq
from scipy.signal import lfilter
from tables import splits

import baselift as bl
from baselift.inference.intervals import Spread, to_hall

PAST = 60


def compared(gains, ratio=None, **columns):
    """A model that gains exactly this much absolute error on `previous` in each held-out row.

    The columns give the past too. With `ratio`, the rival's mean error is that many times its own.
    """
    past = len(next(iter(columns.values()))) - len(gains) if columns else PAST
    own = gains.mean() / (ratio - 1) if ratio else 1 + np.abs(gains).max()
    y = 1000 * np.random.default_rng(0).normal(size=past + len(gains))
    table = {"y": y, "m": y + own, "old": y + own + np.r_[np.zeros(past), gains], **columns}
    roles = {role: name for role, name in ROLES.items() if name in columns}
    report = bl.evaluate(
        table | {"split": splits(past, 0, len(gains))},
        target="y",
        split="split",
        metric="MAE",
        predictions={"m": "m"},
        previous="old",
        groups=[],
        **roles | ({"horizon": "split"} if "t" in columns else {}),
    )
    return report.comparisons[-1]


ROLES = {"time": "t", "series": "s", "cluster": "c"}


def in_time(gains, **more):
    return compared(gains, t=np.arange(PAST + len(gains)), **more)


def skew_of(residuals):
    return np.sum(residuals**3) / np.sum(residuals**2) ** 1.5


def t_interval(mean, variance, df, skew, level=0.975):
    """The wider, on each side, of Student's and of Hall's (1992), found by root search."""
    quantile = stats.t.ppf(level, df)

    def hall(side):
        def gap(t):
            return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6 - side * quantile

        return side * brentq(gap, -1000, 1000)

    below, above = (max(quantile, hall(side)) * variance**0.5 for side in (1, -1))
    return [mean - below, mean + above]


def cosine_variance(by_stamp, terms):
    waves = dct(by_stamp - by_stamp.mean(), norm="ortho")[1 : terms + 1]
    return np.mean(waves**2) / len(by_stamp)


def jackknife_variance(gains, units):
    without = np.array([gains[units != unit].mean() for unit in np.unique(units)])
    return np.sum((without - gains.mean()) ** 2) * (len(without) - 1) / len(without)


def holds(found, gains, variance, df, skew):
    assert (found.standard_error**2, found.degrees_of_freedom) == pytest.approx((variance, df))
    assert found.interval == pytest.approx(t_interval(gains.mean(), variance, df, skew))
    one_sided = t_interval(gains.mean(), variance, df, skew, 0.95)
    assert found.least_difference == pytest.approx(one_sided[0])


def wave(number, length):
    return np.cos(np.pi * number * (np.arange(length) + 0.5) / length)


@pytest.mark.parametrize("side", [1, -1])
def test_skewed_rows(side):
    gains = side * np.random.default_rng(0).lognormal(size=40)
    holds(compared(gains), gains, stats.sem(gains) ** 2, 39, skew_of(gains - gains.mean()))


def test_uneven_clusters():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(12), np.arange(2, 14))
    gains = rng.lognormal(size=12)[cluster] + rng.normal(size=len(cluster)) / 5
    shares = np.bincount(cluster) / len(cluster)
    found = compared(gains, c=np.r_[100 + np.arange(PAST), cluster])
    skew = skew_of(np.bincount(cluster, gains - gains.mean()))
    holds(found, gains, jackknife_variance(gains, cluster), 1 / np.sum(shares**2) - 1, skew)


def test_dependence_never_narrows_an_interval():
    gains = np.tile([3.0, -1.0], 20) + np.random.default_rng(0).normal(size=40) / 10
    found = compared(gains, c=np.r_[100 + np.arange(PAST), np.arange(40) // 2])
    assert found.standard_error == pytest.approx(stats.sem(gains))


def points_worth(gains):
    """The least, over three scales, of what an AR(1) with their lag-1 correlation is worth."""
    worth = [np.inf]
    for size in (len(gains), 64, 16):
        sums = (gains - gains.mean()).reshape(size, -1).sum(axis=1)
        r = sum(a * b for a, b in pairwise(sums)) / sum(sums**2)
        if r * size**0.5 > 1.4:
            unbiased = min(r + (1 + 3 * r) / size, 1)
            points = size * (1 - unbiased) / (1 + unbiased)
            worth.append(max(points, 8) if size == 16 and r < 0.6 else points)
    return min(worth)


@pytest.mark.parametrize("rho, noise", [(0, 0), (0.5, 0), (0.85, 0), (0.97, 0), (0.99, 25)])
def test_a_series(rho, noise):
    for seed in range(25):
        shocks, more = np.random.default_rng(seed).normal(size=(2, 256))
        gains = lfilter([1], [1, -rho], shocks) + noise * more
        gains += 0.01 - gains.mean()
        terms = int(min(0.4 * 256 ** (2 / 3), points_worth(gains) / 4))
        if terms < 2:
            assert in_time(gains).interval is None
            continue
        rows, variance = stats.sem(gains) ** 2, cosine_variance(gains, terms)
        slowest = stats.f.sf(cosine_variance(gains, 2) / rows, 2, 255)
        if stats.f.sf(variance / rows, terms, 255) < 0.1 or slowest < 0.05:
            terms = min(terms, 4)
            variance = 1.5 * cosine_variance(gains, terms)
        holds(in_time(gains), gains, max(variance, rows), terms, skew_of(gains - gains.mean()))


def test_a_short_series_is_no_surer_than_its_stamps_as_clusters():
    stamp = np.repeat(np.arange(8), 30)
    gains = 2 * wave(5, 8)[stamp] + np.random.default_rng(0).normal(size=240) / 10
    found = compared(gains, t=np.r_[np.arange(-PAST, 0), stamp])
    assert found.standard_error**2 == pytest.approx(jackknife_variance(gains, stamp))
    assert found.degrees_of_freedom == 2


def test_a_panel_adds_the_variance_across_series_to_that_across_time():
    rng = np.random.default_rng(0)
    stamp, series = np.indices((27, 15)).reshape(2, -1)
    gains = rng.lognormal(size=15)[series] / 2 + (wave(2, 27) + 2 * wave(25, 27))[stamp] / 2
    gains += rng.normal(size=len(gains))
    found = compared(gains, t=np.r_[np.repeat([-2, -1], 15), stamp], s=np.r_[series[:30], series])
    across, along = jackknife_variance(gains, series), gains.reshape(27, 15).mean(axis=1)
    along = 1.5 * cosine_variance(along, 3)
    variance = across + along - stats.sem(gains) ** 2
    df = variance**2 / (across**2 / 14 + along**2 / 3)
    skew = skew_of(np.bincount(series, gains - gains.mean())) * (across / variance) ** 1.5
    holds(found, gains, variance, df, skew)


@pytest.mark.parametrize("ratio, outcome", [(3.69, "inconclusive"), (3.71, "better")])
def test_wandering_errors_win_only_by_a_wide_gap(ratio, outcome):
    gains = np.linspace(0, 1, 100) ** 2
    found = in_time(gains, ratio=ratio)
    assert found.outcome == outcome
    if outcome == "better":
        own = gains.mean() / (ratio - 1)
        assert found.interval == pytest.approx([own * (ratio - 3.7), own * (ratio - 1 / 3.7)])


@pytest.mark.parametrize("size, outcome", [(79, "inconclusive"), (81, "worse")])
def test_one_wild_error_does_not_save_a_model(size, outcome):
    y = np.random.default_rng(0).normal(size=200)
    table = {"y": y, "m": y + 100 * size * (np.arange(200) == 199), "split": splits(100, 0, 100)}
    report = bl.evaluate(
        table, target="y", split="split", metric="MAE", predictions="m", previous=y + 1
    )
    assert report.comparisons[-1].outcome == outcome


@pytest.mark.parametrize("skew", [-0.4, 0.1, 0.7])
def test_segments_use_the_transformation_that_the_interval_inverts(skew):
    low, high = Spread(1.0, 30, skew).interval(0, 0.05)
    moved = -low if skew < 0 else -high
    assert abs(to_hall(moved, skew)) == pytest.approx(stats.t.ppf(0.975, 30))


@pytest.mark.parametrize("stamps, outcome", [(47, "inconclusive"), (48, "better")])
def test_a_steady_lead_needs_two_stamps_in_each_stretch(stamps, outcome):
    gains = (0.01 + np.linspace(0, 1, stamps) ** 2) * np.resize([0.1, 2], stamps)
    assert in_time(gains).outcome == outcome


@pytest.mark.parametrize("classes", [32, 33])
def test_a_win_is_no_easier_where_there_is_no_last_value(classes):
    """Over 32 classes there are no time baselines. The model's loss is a ninth of the floor's."""
    y = np.random.default_rng(0).integers(0, classes, 4100)
    loss = np.r_[np.ones(4000), 3 * np.linspace(0.01, 1, 100) ** 2] * np.log(classes) / 9
    chances = np.where(np.eye(classes)[y], 1, 0) * np.exp(-loss)[:, None]
    chances += (chances == 0) * (1 - np.exp(-loss))[:, None] / (classes - 1)
    table = {"t": np.arange(4100), "y": y, "split": splits(4000, 0, 100)}
    settings = {"task": "multiclass_classification", "time": "t", "horizon": "split"}
    report = bl.evaluate(table, target="y", split="split", predictions=chances, **settings)
    assert report.verdict.outcome == "inconclusive"
