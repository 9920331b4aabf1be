"""How often MODEL_DECAY is raised in simulated years of monthly data.

python benchmarks/decay.py [--years N] [--rows N] [--task NAME]

Each month is one `Benchmark.evaluate`, and each year one `History`. Months are drawn
independently, so a pool of each kind is evaluated once and the years are dealt from the pools.
"""

import argparse
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import baselift as bl

TASKS = {
    "RMSE": bl.Benchmark(target="y", split="split", task="regression"),
    "log_loss": bl.Benchmark(target="y", split="split", task="binary_classification"),
}
TRAINING_ROWS = 1000


@dataclass(frozen=True)
class Month:
    """How the held-out rows differ from the training rows."""

    stale: float = 0.0  # the share of the signal's variance that the model's input has lost
    noise: float = 1.0  # irreducible
    scale: float = 1.0
    shift: float = 0.0  # of the level or the base rate, which the model's input shows
    wobble: float = 0.0  # the spread, from month to month, of the log of the signal's strength


def table(task, month, rows, seed):
    rng = np.random.default_rng(seed)
    held_out = np.arange(TRAINING_ROWS + rows) >= TRAINING_ROWS
    signal, other = rng.normal(size=(2, len(held_out)))
    seen = np.sqrt(1 - month.stale) * signal + np.sqrt(month.stale) * other
    strength = np.where(held_out, np.exp(month.wobble * rng.normal()), 1)
    signal, seen = (strength * values + month.shift * held_out for values in (signal, seen))
    noise, scale = (np.where(held_out, value, 1) for value in (month.noise, month.scale))
    if task == "RMSE":
        y, prediction = scale * (signal + noise * rng.normal(size=len(signal))), scale * seen
    else:
        y = (1.5 * signal - 1 + noise * rng.logistic(size=len(signal)) > 0).astype(int)
        prediction = 1 / (1 + np.exp(1 - 1.5 * seen))
    return {"y": y, "p": prediction, "split": np.where(held_out, "test", "train")}


@cache
def report(task, month, rows, number):
    seed = [number, rows, *(int(1000 * abs(value)) for value in vars(month).values())]
    # The bootstrap of the strongest baseline plays no part in a trend.
    return TASKS[task].evaluate(
        table(task, month, rows, seed), predictions="p", bootstrap_ci_threshold=0
    )


def changed(kinds, start):
    """A year in which the months from `start` on, counted from 0, are `kinds`."""
    return ([Month()] * start + kinds + [Month()] * 12)[:12]


# Each makes a year from the month in which the change starts.
STEADY = {
    "no change": lambda start: changed([], start),
    "one month with twice the noise": lambda start: changed([Month(noise=2)], start),
    "one month at three times the scale": lambda start: changed([Month(scale=3)], start),
    "one month with a shifted level or base rate": lambda start: changed([Month(shift=-1)], start),
    "one month with half the noise": lambda start: changed([Month(noise=0.5)], start),
    "signal strength varies 10% by month": lambda start: [Month(wobble=0.1)] * 12,
    "three months with twice the noise": lambda start: changed([Month(noise=2)] * 3, start),
    "three months with a shifted level or base rate": lambda start: changed(
        [Month(shift=-1)] * 3, start
    ),
}
DECAYING = {
    "half of the signal is lost": lambda start: changed([Month(stale=0.5)] * 12, start),
    "a quarter is lost": lambda start: changed([Month(stale=0.25)] * 12, start),
    "a tenth is lost": lambda start: changed([Month(stale=0.1)] * 12, start),
    "a further tenth is lost each month": lambda start: changed(
        [Month(stale=min(step / 10, 1)) for step in range(1, 13)], start
    ),
}


def alarms(task, months, rows, pool, rng):
    """For each month, whether MODEL_DECAY stood in it."""
    with tempfile.TemporaryDirectory() as folder:
        history = bl.History(Path(folder) / "history.db")
        for at, (month, number) in enumerate(zip(months, rng.choice(pool, 12, replace=False))):
            history.record(report(task, month, rows, int(number)), period=f"2025-{at + 1:02}")
        return np.array([point.state == "decayed" for point in history.trend().points])


def false_alarm_rate(task, scenario, years, rows, pool):
    rng = np.random.default_rng(0)
    months = (STEADY[scenario](rng.integers(12)) for _ in range(years))
    return np.mean([alarms(task, year, rows, pool, rng).any() for year in months])


def detection_rates(task, scenario, years, rows, pool):
    """The shares of years with an alarm by the second, third and fourth month of the decay."""
    rng, found = np.random.default_rng(1), []
    for start in rng.integers(2, 9, years):
        raised = alarms(task, DECAYING[scenario](start), rows, pool, rng)[start:]
        found.append([raised[:months].any() for months in (2, 3, 4)])
    return np.mean(found, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=400)
    parser.add_argument("--rows", type=int, default=1000, help="held-out rows a month")
    parser.add_argument("--pool", type=int, default=400, help="months of each kind")
    parser.add_argument("--task", choices=TASKS, action="append")
    arguments = parser.parse_args()
    sizes = arguments.years, arguments.rows, arguments.pool
    for task in arguments.task or TASKS:
        for scenario in STEADY:
            if task == "RMSE" or "scale" not in scenario:
                rate = false_alarm_rate(task, scenario, *sizes)
                print(f"{task:9} steady    {scenario:48} {rate:.1%}", flush=True)
        for scenario in DECAYING:
            rates = " / ".join(f"{rate:.0%}" for rate in detection_rates(task, scenario, *sizes))
            print(f"{task:9} decaying  {scenario:48} {rates}", flush=True)


if __name__ == "__main__":
    main()
