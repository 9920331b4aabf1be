"""Time and peak memory of the streaming engine, beside a bare Polars sum of the same columns.

    python benchmarks/scale.py FOLDER [--rows 500000000] [--kind regression] [--sorted-splits]

Writes Parquet files into FOLDER if it has none. Each side runs in a process of its own.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

FILE_ROWS, GROUPS, DAYS = 5_000_000, 15_000, 250
SETTINGS = {
    "regression": {"task": "regression", "groups": "key"},
    "binary": {"task": "binary_classification", "groups": "key"},
    "panel": {"task": "regression", "series": "key", "time": "day", "horizon": "split"},
    "ranking": {"query": "key"},
}


def write(folder, rows, kind, sorted_splits):
    effect = np.random.default_rng(0).normal(size=GROUPS)
    for start in range(0, rows, FILE_ROWS):
        rng, place = np.random.default_rng(start), np.arange(start, min(start + FILE_ROWS, rows))
        key, extra = rng.integers(0, GROUPS, len(place)), {}
        share = place / rows if sorted_splits else rng.random(len(place))
        if kind == "panel":  # in time order, so that every series runs through every file
            extra["day"], key = np.divmod(place, rows // DAYS)
            share = extra["day"] / DAYS
        elif kind == "ranking":
            key = place // 30
            share = key % 10 / 10
        signal = effect[key % GROUPS] + rng.normal(size=len(place))
        y = signal + rng.normal(size=len(place))
        if kind == "binary":
            y, signal = y > 1, 1 / (1 + np.exp(-1.7 * (signal - 1)))
        split = pl.Series(["train", "val", "test"]).gather(np.digitize(share, [0.8, 0.9]))
        y = np.digitize(y, [1, 2, 3]) if kind == "ranking" else y
        frame = pl.DataFrame({"key": key, "y": y, "model": signal, "split": split, **extra})
        frame.write_parquet(folder / f"{start:012}.parquet")


def measure(side, folder, kind):
    import baselift as bl

    started, outcome = time.perf_counter(), ""
    if side == "sum":
        columns = pl.exclude("split").sum(), pl.col("split").str.len_bytes().cast(pl.Int64).sum()
        pl.scan_parquet(folder).select(columns).collect(engine="streaming")
    else:
        settings = {"target": "y", "split": "split", "predictions": "model", **SETTINGS[kind]}
        outcome = bl.evaluate(folder, **settings, engine="streaming").verdict.reason
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (
        20 if sys.platform == "darwin" else 10
    )
    print(f"{side:9}{time.perf_counter() - started:8.1f} s{peak:8,.0f} MB  {outcome}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=500_000_000)
    parser.add_argument("--kind", choices=SETTINGS, default="regression")
    parser.add_argument("--sorted-splits", action="store_true", help="train rows come first")
    parser.add_argument("--side", choices=["write", "sum", "baselift"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side == "write":
        arguments.folder.mkdir(parents=True, exist_ok=True)
        if not any(arguments.folder.glob("*.parquet")):
            write(arguments.folder, arguments.rows, arguments.kind, arguments.sorted_splits)
    elif arguments.side:
        measure(arguments.side, arguments.folder, arguments.kind)
    else:
        for side in ("write", "sum", "sum", "baselift"):  # the first sum warms the disk cache
            subprocess.run([sys.executable, *sys.argv, "--side", side], check=True)


if __name__ == "__main__":
    main()
