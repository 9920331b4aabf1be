"""How often `evaluate` calls a model better, when it is no better and when it is.

    python benchmarks/calibration.py [--runs 400] [--first-seed 0] [WORD ...]

In each null scenario the model's expected score equals that of the best trivial forecast. That
forecast is also given as `previous`: a single rival, without the trivial tier's advantage of being
picked in hindsight, which is the harder test of the interval.
Exits 1 if any rate of false wins is over 5%, or a power is under 90%.
"""

import argparse
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import expit

import baselift as bl

TRAIN = 2000


def table(train, y, model, rival=None, **columns):
    """One run's arguments. `train` is a number of leading rows, or a mask."""
    is_train = np.arange(len(y)) < train if np.isscalar(train) else train
    data = {"y": y, "split": np.where(is_train, "train", "test"), **columns}
    models = model if isinstance(model, dict) else {"model": model}
    previous = None if rival is None else np.broadcast_to(rival, len(y))
    return {"data": data, "predictions": models, "previous": previous}


def normal(rng, n):
    return rng.normal(size=n)


def lognormal(rng, n):
    return rng.lognormal(size=n) - np.exp(0.5)


def independent(n, draw, rng):
    signal, noise, error = (draw(rng, TRAIN + n) for _ in range(3))
    return table(TRAIN, signal + noise, signal + error, 0.0)


def best_of_twenty(rng):
    signal, noise = rng.normal(size=(2, TRAIN + 500))
    models = {f"m{k}": signal + rng.normal(size=len(signal)) for k in range(20)}
    return table(TRAIN, signal + noise, models)


def clustered(sizes, rng):
    cluster = np.concatenate([20 + np.arange(TRAIN), np.repeat(np.arange(20), sizes)])
    signal, error = rng.normal(size=(2, cluster.max() + 1))[:, cluster]
    y = signal + rng.normal(size=len(cluster))
    return table(TRAIN, y, signal + error, 0.0, c=cluster) | {"cluster": "c"}


def autoregressive(rng, shape, rho=0.9):
    return lfilter([1], [1, -rho], rng.normal(size=(*shape[:-1], shape[-1] + 200)))[..., 200:]


def one_series(train, y, model, rival, horizon="split"):
    return table(train, y, model, rival, t=np.arange(len(y))) | {"time": "t", "horizon": horizon}


def ar_errors(n, rng):
    y, error = autoregressive(rng, (2, 1000 + n))
    return one_series(1000, y, y + error, 0.0)


def random_walk(n, share, rng):
    y = rng.normal(size=500 + n).cumsum()
    error = np.concatenate([np.zeros(500), rng.normal(size=n).cumsum()])
    return one_series(500, y, y + share * error, y[499])


def random_walk_shrunk_error(rng):
    y = rng.normal(size=600).cumsum()
    return one_series(500, y, y + 0.1 * (y[499] - y), None)


def drift_under_noise(rng):
    ours, theirs = rng.normal(size=(2, 200)).cumsum(axis=1) / 10 + rng.normal(size=(2, 200))
    y = np.concatenate([rng.normal(size=500), theirs])
    return one_series(500, y, y + np.concatenate([np.zeros(500), ours]), 0.0)


def walk_from_the_origin(rng):
    """A flat past, so that the trivial baselines all but agree and hindsight gives them nothing."""
    ours, theirs = rng.normal(size=(2, 60)).cumsum(axis=1) + rng.normal(size=(2, 60)) / 2
    y = np.concatenate([rng.normal(size=500) / 2, theirs])
    return one_series(500, y, y + np.concatenate([np.zeros(500), ours]), 0.0)


def rolling(n, rng):
    y, other = rng.normal(size=(2, 500 + n)).cumsum(axis=1)
    return one_series(500, y, y + other - np.roll(other, 12), np.roll(y, 12), horizon=12)


def as_panel(train, y, model, rival):
    series, day = np.indices(y.shape).reshape(2, -1)
    rival = None if rival is None else np.broadcast_to(rival, y.shape).ravel()
    dates = np.datetime64("2024-01-01") + day
    run = table(day < train, y.ravel(), model.ravel(), rival, s=series, t=dates)
    return run | {"time": "t", "series": "s", "horizon": "split"}


def shared_shocks(rho, rng):
    level = rng.normal(size=(50, 1)) * 5
    ours, theirs = autoregressive(rng, (2, 1, 228), rho) + rng.normal(size=(2, 50, 228))
    return as_panel(200, level + theirs, level + theirs + ours, level)


def shared_walk(days, rng):
    """All series move with one random walk, and the model's errors with another."""
    y = rng.normal(size=(30, 1)) * 5 + rng.normal(size=100 + days).cumsum()
    y += rng.normal(size=y.shape) / 2
    error = np.concatenate([np.zeros(100), rng.normal(size=days).cumsum()])
    return as_panel(100, y, y + error + rng.normal(size=y.shape) * 0.5**0.5, y[:, 99:100])


def true_mean_of_a_panel(rng):
    mean = rng.gamma(4, 5, (200, 1)) * (1 + 0.3 * np.sin(2 * np.pi * np.arange(140) / 7))
    return as_panel(112, rng.poisson(mean).astype(float), mean, None)


def weekly(rng):
    noise = rng.normal(size=800)
    y = 10 * np.sin(2 * np.pi * np.arange(800) / 7) + noise
    return one_series(700, y, y + 0.5 * rng.normal(size=800), None)


def growing(rng):
    size = np.concatenate([np.ones(500), np.geomspace(1, 3, 2000)])
    signal, noise = size * rng.normal(size=(2, 2500))
    return one_series(500, 2 * signal + noise, 2 * signal, None)


def ranking(rng):
    query = np.repeat(np.arange(160), 10)
    y, model, rival = rng.integers(0, 4, 1600), *rng.random((2, 1600))
    return table(600, y, model, rival, q=query) | {"query": "q"}


def ranking_by_day(rng):
    day, query = np.arange(5000) // 100, np.arange(5000) // 2
    right = np.repeat(rng.random(2500) < rng.choice([0.3, 0.7], 50)[day[::2]], 2)
    y = np.arange(5000) % 2 == np.repeat(rng.integers(0, 2, 2500), 2)
    return table(1000, y * 1, (y == right) * 1.0, 0.0, q=query, t=day) | {"query": "q", "time": "t"}


def snapshots(months, rho, rng):
    month = np.repeat(np.arange(24 + months), 100)
    theirs, ours = autoregressive(rng, (2, 24 + months), rho)[:, month] + rng.normal(
        size=(2, len(month))
    )
    run = table(2400, theirs, theirs + ours, 0.0, t=month)
    return run | {"time": "t", "horizon": "split"}


def events(shocks, days, rng):
    """Customers who arrive at any time, with a date column that nobody names."""
    day = np.sort(rng.integers(0, 3 * days, 90 * days))
    theirs, ours = shocks(rng, (2, 3 * days))[:, day] + rng.normal(size=(2, len(day)))
    is_train = day < 2 * days
    theirs = np.where(is_train, rng.normal(size=len(day)), theirs)
    return table(is_train, theirs, theirs + ours, 0.0, date=np.datetime64("2024-01-01") + day)


def by_day(rho, rng, shape):
    return autoregressive(rng, shape, rho) * (1 - rho**2) ** 0.5 / 2


def wandering(rng, shape):
    """A random walk over the last third, which is held out."""
    days = shape[1] // 3
    return np.tile(rng.normal(size=(shape[0], days)).cumsum(axis=1), 3) / days**0.5


def useful_on_events(rng):
    logit, y = classes(rng, 8000, -1)
    day = np.sort(rng.integers(0, 400, 8000))
    logit += by_day(0.9, rng, (400,))[day] / 2
    return table(day < 300, y, expit(logit), date=np.datetime64("2024-01-01") + day)


def copied_rows(rng):
    """A join has repeated each held-out row, and nothing says so."""
    row = np.concatenate([np.arange(TRAIN), TRAIN + np.repeat(np.arange(100), 10)])
    signal, noise, error = rng.normal(size=(3, TRAIN + 100))[:, row]
    return table(TRAIN, signal + noise, signal + error, 0.0, x=signal)


def useful_on_snapshots(rng):
    logit, y = classes(rng, 12_000, -1)
    return table(9000, y, expit(logit), t=np.arange(12_000) // 1000) | {
        "time": "t",
        "horizon": "split",
    }


def classes(rng, n, shift):
    logit = rng.normal(size=n) + shift
    return logit, (rng.random(n) < expit(logit)).astype(int)


@cache
def break_even_noise(metric, shift):
    """The noise on the true logit that makes the model score what the best constant does."""
    rng = np.random.default_rng(0)
    logit, noise = rng.normal(size=(2, 2_000_000)) + np.array([[shift], [0]])
    p, rate = expit(logit), expit(logit).mean()

    def lead(size):
        q = expit(logit + size * noise)
        if metric == "log_loss":
            return np.mean(p * np.log(q / rate) + (1 - p) * np.log((1 - q) / (1 - rate)))
        if metric == "F1":
            flagged = q > 0.3
            return 2 * np.mean(p * flagged) / (rate + flagged.mean()) - 2 * rate / (1 + rate)
        return np.mean((q <= 0.2) * (250 * (1 - p) - 1000 * p))

    return brentq(lead, 0.01, 4)


def noisy_classifier(metric, shift, n, rng):
    logit, y = classes(rng, 5000 + n, shift)
    model = expit(logit + break_even_noise(metric, shift) * rng.normal(size=len(y)))
    if metric == "log_loss":
        return table(5000, y, model, expit(logit).mean())
    if metric == "F1":
        return table(5000, y, model, 1.0) | {"metric": "F1", "threshold": 0.3}
    return table(5000, y, model, 1.0) | {"metric": bl.payoff(tp=1000, fp=-250)}


def no_skill_auc(rng):
    _, y = classes(rng, TRAIN + 500, -1)
    return table(TRAIN, y, *rng.random((2, len(y)))) | {"metric": "AUC"}


def bayes_optimal(rng):
    y = (rng.random(TRAIN + 2000) < 0.3).astype(int)
    gap = 1.19  # between two unit normals, this gives an AUC of 0.8
    x = rng.normal(size=len(y)) + gap * y
    return table(TRAIN, y, expit(gap * x - gap**2 / 2 + np.log(0.3 / 0.7)))


NULLS = {
    **{
        f"independent, {draw.__name__}, n = {n:,}": partial(independent, n, draw)
        for draw in (normal, lognormal)
        for n in (50, 500, 5000)
    },
    "2% positives, n = 2,000": partial(noisy_classifier, "log_loss", -4.36, 2000),
    "20 equal clusters": partial(clustered, 50),
    "20 very unequal clusters": partial(clustered, (2 * 1.35 ** np.arange(20)).astype(int)),
    "AR(0.9) errors, T = 500": partial(ar_errors, 500),
    "AR(0.9) errors, T = 100": partial(ar_errors, 100),
    "random walk from one origin, T = 500": partial(random_walk, 500, 1),
    "random walk from one origin, T = 100": partial(random_walk, 100, 1),
    "random walk from one origin, T = 12": partial(random_walk, 12, 1),
    "random walk after a flat past, T = 60": walk_from_the_origin,
    "slow drift under noise, T = 200": drift_under_noise,
    "rolling 12-step forecasts, T = 500": partial(rolling, 500),
    "rolling 12-step forecasts, T = 100": partial(rolling, 100),
    "panel, shared shocks": partial(shared_shocks, 0),
    "panel, shared AR(0.9) shocks": partial(shared_shocks, 0.9),
    "panel, a shared random walk, T = 60": partial(shared_walk, 60),
    "panel, a shared random walk, T = 20": partial(shared_walk, 20),
    "ranking, 100 queries": ranking,
    "ranking, shocks by day": ranking_by_day,
    "3 monthly snapshots with shocks": partial(snapshots, 3, 0),
    "7 snapshots with AR(0.9) shocks": partial(snapshots, 7, 0.9),
    "events, 100 days, shocks by day": partial(events, partial(by_day, 0), 100),
    "events, 100 days, AR(0.9) shocks": partial(events, partial(by_day, 0.9), 100),
    "events, 100 days, a wandering level": partial(events, wandering, 100),
    "events, 14 days, AR(0.9) shocks": partial(events, partial(by_day, 0.9), 14),
    "events, 7 days, shocks by day": partial(events, partial(by_day, 0), 7),
    "100 rows, each copied ten times": copied_rows,
    "AUC, n = 500": no_skill_auc,
    "F1, n = 500": partial(noisy_classifier, "F1", -1, 500),
    "payoff, n = 500": partial(noisy_classifier, "payoff", -1, 500),
    "best of 20 no-skill models": best_of_twenty,
}
POWERS = {
    "Bayes-optimal classifier, AUC 0.8, n = 2,000": bayes_optimal,
    "half the RMSE, weekly series, 100 days": weekly,
    "half the RMSE, errors that triple over 2,000 steps": growing,
    "random walk, a tenth of the naive error": random_walk_shrunk_error,
    "random walk, an independent error a tenth the size": partial(random_walk, 100, 0.1),
    "true probabilities on 3 monthly snapshots": useful_on_snapshots,
    "a good classifier of 2,000 events, AR(0.9) errors": useful_on_events,
    "true mean of 200 series, 28 days": true_mean_of_a_panel,
}


def rates(scenario, seeds):
    """The share of runs called better, against the trivial tier and against `previous`."""
    wins = {}
    for seed in seeds:
        run = scenario(np.random.default_rng(seed))
        report = bl.evaluate(**run, target="y", split="split", fingerprint=False)
        for found in report.comparisons:
            if found.model == report.verdict.model:
                wins.setdefault(found.tier, []).append(found.outcome == "better")
    return {tier: float(np.mean(outcomes)) for tier, outcomes in wins.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only scenarios whose name holds one")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds, kept = range(arguments.first_seed, arguments.first_seed + arguments.runs), True
    for title, scenarios in (("A model that is no better", NULLS), ("A better model", POWERS)):
        print(f"\n| {title} | `better` than trivial | than `previous` |\n|---|--:|--:|")
        for name, scenario in scenarios.items():
            if any(word in name for word in arguments.words or [""]):
                found = rates(scenario, seeds)
                single = f"{found['previous']:.1%}" if "previous" in found else ""
                print(f"| {name} | {found['trivial']:.1%} | {single} |", flush=True)
                shares = found.values()
                kept &= max(shares) <= 0.05 if scenarios is NULLS else min(shares) >= 0.9
    return 0 if kept else 1


if __name__ == "__main__":
    raise SystemExit(main())
