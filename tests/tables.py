"""Small seeded tables for every task, and helpers that the tests share."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import baselift as bl

ALPHAS = [0.1, 0.5, 0.9]


def splits(train, val, test):
    return np.repeat(["train", "val", "test"], [train, val, test])


def make(kind, seed=0, n=600):
    """A Polars table with a split, a telling key `g` and a model, and the settings for it."""
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 25, n)
    signal = rng.normal(size=25)[group] + rng.normal(size=n)
    noisy = signal + rng.normal(size=n)
    data = {"split": splits(n - 2 * (n // 5), n // 5, n // 5), "g": [f"g{k}" for k in group]}
    settings = {"target": "y", "split": "split", "predictions": {"m": "m"}}
    if kind == "regression":
        data |= {"y": 10 + noisy, "m": 10 + signal}
    elif kind == "multi_output":
        data |= {"y": 10 + noisy, "z": 500 + 50 * rng.normal(size=n), "m": 10 + signal}
        data["mz"] = 500 + 5 * rng.normal(size=n)
        settings |= {"target": ["y", "z"], "predictions": {"m": ["m", "mz"]}}
    elif kind == "quantile":
        data |= {"y": noisy, "m1": signal - 1.28, "m5": signal, "m9": signal + 1.28}
        settings |= {"quantile_alphas": ALPHAS, "predictions": {"m": ["m1", "m5", "m9"]}}
    elif kind == "binary":
        data |= {
            "y": (noisy > 0.5).astype(int),
            "m": expit(1.6 * signal - 0.8).round(2).clip(0.01, 0.99),
        }
    elif kind == "multiclass":
        p = softmax(np.outer(signal, [-1, 0, 1]) + np.array([0, 0.5, 0]), axis=1)
        y = np.array(["a", "b", "c"])[(rng.random((n, 1)) > p.cumsum(axis=1)[:, :2]).sum(axis=1)]
        data |= {"y": y, "ma": p[:, 0], "mb": p[:, 1], "mc": p[:, 2]}
        settings["predictions"] = {"m": ["ma", "mb", "mc"]}
    elif kind == "multilabel":
        data |= {"y": (noisy > 0).astype(int), "z": (rng.random(n) < 0.3).astype(int)}
        data |= {"m": expit(1.6 * signal), "mz": rng.uniform(0.1, 0.6, n)}
        settings |= {"target": ["y", "z"], "predictions": {"m": ["m", "mz"]}}
    elif kind == "ranking":
        data |= {
            "q": np.arange(n) // 6,
            "y": np.digitize(noisy, [0.5, 1.5, 2.5]),
            "m": signal.round(1),
        }
        settings |= {"query": "q", "item": "g"}
    else:
        return over_time(kind, rng)
    return pl.DataFrame(data), settings


def over_time(kind, rng):
    count = 1 if kind == "series" else 12
    series, day = np.divmod(np.arange(count * 150), 150)
    signal = 20 + series + 4 * np.sin(2 * np.pi * day / 7) + 0.02 * day
    y = signal + rng.normal(size=len(day))
    data = {
        "split": splits(100, 25, 25)[day],
        "t": np.datetime64("2024-01-01") + day,
        "y": y,
        "m": signal,
    }
    settings = {"target": "y", "split": "split", "time": "t", "predictions": {"m": "m"}}
    if count > 1:
        data["s"], settings["series"] = [f"s{k}" for k in series], "s"
    if kind == "panel_binary":
        data |= {"y": (y > 26).astype(int), "m": expit(1.6 * (signal - 26))}
    if kind == "panel_quantile":
        data |= {"m1": signal - 1.28, "m9": signal + 1.28}
        settings |= {"quantile_alphas": ALPHAS, "predictions": {"m": ["m1", "m", "m9"]}}
    return pl.DataFrame(data).filter(rng.random(len(day)) > 0.05), settings


PLAIN = ["regression", "multi_output", "quantile", "binary", "multiclass", "multilabel", "ranking"]
TIMED = ["series", "panel", "panel_binary", "panel_quantile"]
TASK_OF = {
    "quantile": "quantile_regression",
    "panel_quantile": "quantile_regression",
    "binary": "binary_classification",
    "panel_binary": "binary_classification",
    "multiclass": "multiclass_classification",
    "multilabel": "multilabel_classification",
    "ranking": "learning_to_rank",
}


def every_metric(kind):
    """The name of each registered metric that fits."""
    from baselift.metrics.registry import METRICS

    names = [m.name for m in METRICS if TASK_OF.get(kind, "regression") in m.tasks]
    return [name for name in names if kind in TIMED or name not in ("MASE", "RMSSE")]


def scores(report, without=()):
    return {
        (name, column): value
        for name, row in report.data.items()
        for column, value in row.items()
        if name not in without
    }


def same_scores(first, second, without=()):
    assert scores(first, without) == pytest.approx(scores(second, without), rel=1e-9, abs=1e-9)


def tokens(report):
    return [warning["token"] for warning in report.warnings]


def checksum(y_true, y_pred):
    """A metric that depends on every prediction and on no label."""
    values = np.asarray(y_pred)
    if values.dtype.kind == "U":
        values = np.array([ord(label[0]) for label in values])
    return float(np.ravel(values) @ np.cos(np.arange(values.size)))


def quick(y_train, y_test, predicted=None, **settings):
    """Evaluate two lists of targets, and perhaps a model's predictions for the second."""
    predictions = {} if predicted is None else {"m": predicted}
    return bl.evaluate(
        train={"y": y_train}, test={"y": y_test}, target="y", predictions=predictions, **settings
    )


def report_page(report):
    """The text of the saved HTML page."""
    from baselift.views.html import to_page
    from baselift.views.report_document import report_document

    return to_page(report_document(report))


def judged(table, **settings):
    """The report on the model in column `m`, for the target `y`."""
    defaults = {"target": "y", "split": "split", "predictions": {"m": "m"}}
    return bl.evaluate(table, **defaults | settings)


def floor_of(report):
    """The test score of the trivial rival."""
    return report.data[report.verdict.baseline][f"test_{report.verdict.metric}"]


def codes(report):
    return [notice["code"] for notice in report.notices]


def halves(n):
    return splits(n // 2, 0, n - n // 2)


def walks(count=1, length=300, seed=0):
    """Daily random walks, and a model that is a noisy copy of yesterday's value."""
    rng = np.random.default_rng(seed)
    y = 100 * rng.random((count, 1)) + rng.normal(size=(count, length + 1)).cumsum(axis=1)
    shop, day = np.indices((count, length)).reshape(2, -1)
    table = {
        "shop": shop,
        "day": np.datetime64("2023-01-01") + day,
        "y": y[:, 1:].ravel(),
        "m": y[:, :-1].ravel() + rng.normal(size=len(day)),
        "split": np.where(day < 0.7 * length, "train", "test"),
    }
    return pl.DataFrame(table).drop(["shop"] * (count == 1))
