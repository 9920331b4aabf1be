"""What a metric rewards picks its baselines, and its name does not."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from tables import ALPHAS, codes, floor_of, halves, judged, make

import baselift as bl


def mean_pinball(y, p):
    return np.mean([sk.mean_pinball_loss(y, p[:, k], alpha=a) for k, a in enumerate(ALPHAS)])


def ndcg(y, p):
    return sk.ndcg_score([y], [p], k=10)


def anonymous(function, better, takes=None):
    return bl.metric(lambda y, p: function(y, p), greater_is_better=better, takes=takes, name="f")


MACRO_F1 = partial(sk.f1_score, average="macro", zero_division=0)
FUNCTIONS = [
    *(
        (kind, name, anonymous(function, False))
        for kind in ("regression", "multi_output", "series", "panel")
        for name, function in [
            ("RMSE", sk.root_mean_squared_error),
            ("MAE", sk.mean_absolute_error),
            ("MAPE", lambda y, p: 100 * sk.mean_absolute_percentage_error(y, p)),
        ]
    ),
    *(
        (kind, name, anonymous(function, better, takes))
        for kind in ("binary", "multiclass", "panel_binary")
        for name, function, better, takes in [
            ("log_loss", sk.log_loss, False, "probabilities"),
            ("accuracy", sk.accuracy_score, True, "labels"),
            ("balanced_accuracy", sk.balanced_accuracy_score, True, "labels"),
            ("MCC", sk.matthews_corrcoef, True, "labels"),
        ]
    ),
    ("binary", "F1", anonymous(sk.f1_score, True, "labels")),
    ("binary", "AUC", anonymous(sk.roc_auc_score, True, "probabilities")),
    ("multiclass", "F1", anonymous(MACRO_F1, True, "labels")),
    ("multilabel", "F1", anonymous(MACRO_F1, True, "labels")),
    ("multilabel", "hamming", anonymous(sk.hamming_loss, False, "labels")),
    ("quantile", "pinball_mean", anonymous(mean_pinball, False)),
    ("panel_quantile", "pinball_mean", anonymous(mean_pinball, False)),
]


@pytest.mark.parametrize("kind, name, function", FUNCTIONS, ids=lambda v: str(v)[:17])
def test_a_function_gets_the_floor_of_its_name(kind, name, function):
    frame, settings = make(kind)
    named, called = (
        bl.evaluate(frame, **settings, metric=metric, bootstrap_ci_threshold=0)
        for metric in (name, function)
    )
    assert floor_of(called) == pytest.approx(floor_of(named), rel=1e-9)


def test_a_ranking_function_gets_the_floor_of_its_name():
    frame, settings = make("ranking")
    frame = frame.filter(frame["q"].is_in(frame.filter(frame["y"] > 0)["q"].implode()))
    named, called = (
        bl.evaluate(frame, **settings, metric=metric) for metric in (None, anonymous(ndcg, True))
    )
    assert floor_of(called) == pytest.approx(floor_of(named), rel=0.01)


def test_an_uneven_cost_meets_each_groups_best_number():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 5, 8000)
    y = (1 + shop) * rng.lognormal(size=8000)
    best = np.array([np.quantile(y[:4000][shop[:4000] == k], 0.9) for k in range(5)])[shop]

    def cost(y, p):
        return np.mean(np.where(y > p, 9 * (y - p), p - y))

    table = {"shop": shop, "y": y, "m": best, "split": halves(8000)}
    report = judged(table, metric=anonymous(cost, False))
    assert floor_of(report) == pytest.approx(cost(y[4000:], best[4000:]), rel=0.005)


def test_a_cost_matrix_meets_every_constant_label():
    costs = np.array([[0, 1, 1, 2], [4, 0, 1, 2], [30, 9, 0, 3], [9, 9, 9, 0]])
    y = np.random.default_rng(0).choice(4, 3000, p=[0.6, 0.2, 0.15, 0.05])
    metric = anonymous(lambda y, p: costs[y, p].mean(), False, "labels")
    report = judged({"y": y, "m": np.roll(y, 1), "split": halves(3000)}, metric=metric)
    assert floor_of(report) == pytest.approx(costs[y[1500:]].mean(axis=0).min())


def test_a_baseline_outside_the_metrics_domain_is_no_failure():
    rng = np.random.default_rng(0)
    rate = rng.gamma(0.5, 0.6, 6000) + 0.01
    table = {"y": rng.poisson(rate), "m": rate, "split": halves(6000)}
    report = judged(table, task="regression", metric=sk.mean_poisson_deviance)
    assert (report.gate.result, report.warnings) == ("passed", [])
    assert not report.candidates["median"]["eligible"]


def test_a_metric_that_a_constant_makes_perfect_says_so():
    frame, settings = make("binary")
    report = bl.evaluate(frame, **settings, metric="recall")
    assert report.gate.result != "passed"
    assert "CONSTANT_IS_PERFECT" in codes(report)
    assert "balanced_accuracy" in report.verdict.reason


def test_a_low_score_that_rises_by_a_large_share_is_healthy():
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < 0.01
    table = {"y": y, "m": 1 / (1 + np.exp(-0.3 * y - rng.normal(size=len(y))))}
    report = judged(table | {"split": halves(len(y))}, metric="average_precision")
    assert (
        report.verdict.lift < 1.05 < report.data["m"]["test_average_precision"] / floor_of(report)
    )
    assert report.gate.result == "passed"


def test_the_outermost_quantile_levels_are_judged():
    rng = np.random.default_rng(0)
    middle, alphas = 3 * rng.normal(size=2000), [0.01, 0.5, 0.99]
    y, columns = middle + rng.normal(size=2000), {"a": middle - 900, "b": middle, "c": middle + 900}
    table = {"y": y, "split": halves(2000), **columns}
    report = judged(table, quantile_alphas=alphas, predictions={"m": list(columns)})
    losses = [
        sk.mean_pinball_loss(y[1000:], p[1000:], alpha=a) for a, p in zip(alphas, columns.values())
    ]
    assert report.data["m"]["test_pinball_mean"] == pytest.approx(np.mean(losses))
    assert report.verdict.outcome == "worse"


def newsvendor(y, p):
    return np.mean(np.where(y > p, 4 * (y - p), p - y))


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("metric", ["MAE", "MAPE", anonymous(newsvendor, False)])
def test_each_weekday_gets_what_the_metric_rewards(metric, count):
    rng = np.random.default_rng(0)
    shop, day = np.indices((count, 1400)).reshape(2, -1)
    y = (1 + shop) * (2 + np.sin(day % 7)) * rng.lognormal(0, 0.8, len(day))
    table = {"shop": shop, "t": day, "y": y, "m": y, "split": halves(1400)[day]}
    report = judged(table, metric=metric, season=7, horizon="split")
    loss = {"MAE": sk.mean_absolute_error, "MAPE": lambda y, p: 100 * np.mean(abs(1 - p / y))}
    loss, cell, best = loss.get(metric, newsvendor), 7 * shop + day % 7, []
    for k in range(7 * count):
        past = y[(cell == k) & (day < 700)]
        best.append(min(past, key=lambda v: loss(past, np.full(100, v))))
    expected = loss(y[day >= 700], np.array(best)[cell[day >= 700]])
    name = "seasonal_median_p7" if isinstance(metric, str) else "seasonal_best_p7"
    found = report.data[name][f"test_{report.verdict.metric}"]
    assert found == pytest.approx(expected, rel=0.01)
