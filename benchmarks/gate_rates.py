"""How often the default gate passes a model that is as good as the previous one, or worse.

    python benchmarks/gate_rates.py [--runs 400] [--first-seed 0]

Both models miss the target by normal noise. The two errors have a correlation of 0.7, unless
the scenario says otherwise. A model that is 10% worse has 1.1 times the RMSE.
"""

import argparse
from functools import partial

import numpy as np

import baselift as bl

WORSE_BY = (0, 0.05, 0.1, 0.2)


def run(rows, shared, in_time, worse_by, rng):
    size = 500 + rows
    common, ours, theirs = rng.normal(size=(3, size))
    ours, theirs = (shared**0.5 * common + (1 - shared) ** 0.5 * own for own in (ours, theirs))
    y = 10 * rng.normal(size=size)
    data = {"y": y, "split": np.where(np.arange(size) < 500, "train", "test")}
    time = {"time": "t", "horizon": 1} if in_time else {}
    return {
        "data": data | ({"t": np.arange(size)} if in_time else {}),
        "predictions": {"model": y + (1 + worse_by) * ours},
        "previous": y + theirs,
        **time,
    }


SCENARIOS = {
    "200 rows": partial(run, 200, 0.7, False),
    "1,000 rows": partial(run, 1000, 0.7, False),
    "1,000 rows, a close retrain": partial(run, 1000, 0.95, False),
    "1,000 rows, unrelated errors": partial(run, 1000, 0, False),
    "10,000 rows": partial(run, 10_000, 0.7, False),
    "one series of 60": partial(run, 60, 0.7, True),
}


def pass_rate(scenario, worse_by, seeds):
    def passes(seed):
        arguments = scenario(worse_by, np.random.default_rng(seed))
        report = bl.evaluate(**arguments, target="y", split="split", fingerprint=False)
        return all(c["result"] == "passed" for c in report.gate.checks if c["tier"] == "previous")

    return float(np.mean([passes(seed) for seed in seeds]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    print("| Held out | equal | 5% worse | 10% | 20% |\n|---|--:|--:|--:|--:|")
    for name, scenario in SCENARIOS.items():
        rates = " | ".join(f"{pass_rate(scenario, by, seeds):.0%}" for by in WORSE_BY)
        print(f"| {name} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
