"""Seeded inputs for every feature, shared by features.py and hotspots.py."""

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import mean_absolute_error

import baselift as bl


def with_split(columns, share=None):
    """70% train, 15% val and 15% test: at random, or by `share` of the way through."""
    n = len(next(iter(columns.values())))
    share = np.random.default_rng(1).random(n) if share is None else share
    split = pl.Series(["train", "val", "test"]).gather(np.digitize(share, [0.7, 0.85]))
    return pl.DataFrame(columns).with_columns(split=split)


def shops(rng, n, count=None):
    count = count or max(10, n // 400)
    shop = rng.zipf(1.2, n) % count if count < n / 10 else rng.integers(0, count, n)
    signal = rng.normal(size=count)[shop] + rng.normal(size=n)
    names = "shop-" + pl.Series(np.arange(count)).cast(pl.String)
    return {"shop": names.gather(shop), "age": rng.integers(18, 90, n)}, signal


def regression(rng, n, count=None):
    columns, signal = shops(rng, n, count)
    columns |= {"y": np.exp(signal / 2 + rng.normal(size=n) / 3), "m": np.exp(signal / 2)}
    return with_split(columns | {"w": rng.uniform(0.5, 2, n)}), {"target": "y"}, "m"


def binary(rng, n):
    columns, signal = shops(rng, n)
    chance = expit(signal - 2)
    y = pl.Series(["no", "yes"]).gather((rng.random(n) < chance).astype(int))
    return with_split(columns | {"y": y, "m": chance}), {"target": "y"}, "m"


def multiclass(rng, n, classes=8, labels=False):
    y = rng.zipf(1.1, n) % classes
    guess = np.where(rng.random(n) < 0.5, y, rng.integers(0, classes, n))
    model = (
        {"m": guess}
        if labels
        else {f"m{k}": 0.5 * (guess == k) + 0.5 / classes for k in range(classes)}
    )
    return (
        with_split({"y": y, **model}),
        {"target": "y", "classes": list(range(classes))},
        [*model],
    )


def several(rng, n, as_labels):
    signal = rng.normal(size=(4, n))
    noisy = signal + rng.normal(size=(4, n))
    targets = {f"y{k}": y > 1 if as_labels else y for k, y in enumerate(noisy)}
    model = {f"m{k}": expit(1.6 * (m - 1)) if as_labels else m for k, m in enumerate(signal)}
    return with_split(targets | model), {"target": [*targets]}, [*model]


def quantile(rng, n):
    frame, _, _ = regression(rng, n)
    frame = frame.with_columns(low=pl.col("m") * 0.65, high=pl.col("m") * 1.53)
    return frame, {"target": "y", "quantile_alphas": [0.1, 0.5, 0.9]}, ["low", "m", "high"]


def ranking(rng, n):
    query, score = rng.integers(0, n // 20, n), rng.normal(size=n)
    columns = {"q": query, "item": rng.zipf(1.2, n) % 5000, "m": score}
    columns["y"] = np.digitize(score + rng.normal(size=n), [1, 2, 3])
    return (
        with_split(columns, query / (n // 20)),
        {"target": "y", "query": "q", "item": "item"},
        "m",
    )


def panel(rng, n, length, step="D"):
    series, at = np.divmod(np.arange(max(n // length, 1) * length), length)
    signal = rng.gamma(3, 4, series[-1] + 1)[series] * (
        1.5 + np.sin(at * 2 * np.pi / (7 if step == "D" else 24))
    )
    stamps = np.datetime64("2001-01-01", "us") + at * np.timedelta64(1, step)
    frame = with_split(
        {"s": series, "t": stamps, "y": rng.poisson(signal) * 1.0, "m": signal}, at / length
    )
    settings = {"target": "y", "time": "t", **({"series": "s"} if length < n else {})}
    return frame.filter(rng.random(len(at)) > 0.02), settings, "m"


def plus(build, **more):
    def workload(rng, n):
        frame, settings, model = build(rng, n)
        return frame, settings | more, model

    return workload


WORKLOADS = {
    "regression": regression,
    "binary": binary,
    "multiclass": multiclass,
    "multilabel": lambda rng, n: several(rng, n, True),
    "multi-output": lambda rng, n: several(rng, n, False),
    "quantile": quantile,
    "ranking": ranking,
    "hourly series": lambda rng, n: panel(rng, n, n, "h"),
    "daily panel": lambda rng, n: panel(rng, n, 400),
    "rolling horizon": plus(lambda rng, n: panel(rng, n, 400), horizon=7),
    "short series (n/20)": plus(lambda rng, n: panel(rng, n, 20), metric="MASE"),
    "weights": plus(regression, weight="w"),
    "clusters": plus(regression, cluster="shop"),
    "AUC": plus(binary, metric="AUC"),
    "callable": plus(regression, metric=mean_absolute_error),
    "payoff": plus(binary, metric=bl.payoff(tp=900, fp=-100)),
    "rules": plus(binary, rules={"today": "age >= 60 AND shop <> 'shop-1'"}),
    "segments": plus(regression, by=["age", "shop"]),
    "fingerprint": plus(regression, fingerprint=True),
    "1,000 classes": lambda rng, n: multiclass(rng, n, 1000, labels=True),
    "many groups (n/2)": plus(
        lambda rng, n: regression(rng, n, n // 2), per_group_max_cardinality_ratio=1
    ),
}


def make(name, rows, seed=0):
    """A Polars table, the settings for its floor, and the columns of a model."""
    frame, settings, model = WORKLOADS[name](np.random.default_rng(seed), rows)
    return frame, {**settings, "split": "split"}, model
