"""What the baselines add to a suite, and what a diagnosis costs in plain LightGBM fits.

    python benchmarks/suite_cost.py DATA_FOLDER

The folder holds flights.parquet. The exit code is 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import lightgbm
import polars as pl

import baselift as bl
from baselift.baselines.features import Encoder

TARGETS = ["arr_delay", "air_time"]
MOST_SHARE, MOST_FITS = 0.05, 8


def median_time(work, clock, repeats):
    work()  # imports and caches
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return statistics.median(times)


def baselines_share(flights, max_rounds):
    """Both evaluations count: the floor before training, and the verdict after it."""
    _, metadata = bl.train_suite(flights, TARGETS, ["cb", "lgb", "xgb"], max_rounds=max_rounds)
    spent = metadata.elapsed_s
    print(", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in spent.items()))
    return (spent["baselines"] + spent["verdict"]) / spent["total"]


def diagnosis_in_fits(flights, clock, repeats):
    """The plain fit gets as many rows and the same columns, already encoded."""

    def diagnose():
        return bl.diagnose(flights, target="arr_delay", exclude="air_time")

    sample = flights.drop_nulls("arr_delay").sample(diagnose().n_fitted, seed=0)
    encoder = Encoder.fit(sample.drop(TARGETS))
    matrix, y = encoder.matrix(sample), sample["arr_delay"].to_numpy()

    def plain_fit():
        lightgbm.LGBMRegressor(verbose=-1).fit(matrix, y, categorical_feature=encoder.categorical)

    whole, one = (median_time(work, clock, repeats) for work in (diagnose, plain_fit))
    print(f"diagnosis {whole:.2f} s, one plain fit of {len(y):,} rows {one:.2f} s")
    return whole / one


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="The folder with flights.parquet.")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--max-rounds", type=int, default=1000)
    parser.add_argument("--cpu", action="store_true", help="Time the diagnosis in CPU seconds.")
    arguments = parser.parse_args()
    flights = pl.read_parquet(arguments.data / "flights.parquet")
    clock = time.process_time if arguments.cpu else time.perf_counter
    fits = diagnosis_in_fits(flights, clock, arguments.repeats)
    print(f"The diagnosis costs {fits:.1f} plain fits (target: at most {MOST_FITS}).")
    share = baselines_share(flights, arguments.max_rounds)
    print(f"The baselines take {share:.2%} of the suite (target: under {MOST_SHARE:.0%}).")
    return int(fits > MOST_FITS or share >= MOST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
