"""Time every feature through Python and the command line, on a small and a large input.

python benchmarks/features.py [--rows 5000 2000000] [--seed 0] [WORD ...]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import inputs

import baselift as bl


def milliseconds(job, runs=3):
    """The best of a few runs, after one to warm up."""
    times = []
    for _ in range(runs + 1):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return 1000 * min(times[1:])


def command(*words):
    words = [sys.executable, "-m", "baselift", *map(str, words)]
    return milliseconds(lambda: subprocess.run(words, check=True, capture_output=True), runs=1)


def feature(name, rows, seed, folder):
    frame, settings, model = inputs.make(name, rows, seed)
    judged = settings | {"predictions": {"m": model}}
    frame.write_parquet(folder / "table.parquet")
    bl.Benchmark(**judged).save(folder / "settings.toml")
    return [
        milliseconds(partial(bl.evaluate, frame, **settings)),
        milliseconds(partial(bl.evaluate, frame, **judged)),
        milliseconds(partial(bl.evaluate, frame.to_pandas(), **judged)),
        command(
            "evaluate",
            folder / "table.parquet",
            "--benchmark",
            folder / "settings.toml",
            "--allow-code",
        ),
    ]


def saved_forms(seed, folder):
    frame, settings, model = inputs.make("payoff", 100_000, seed)
    report = bl.evaluate(frame, **settings, predictions=model, by="age", fingerprint=True)
    for ending in ("html", "md", "png"):
        yield (
            f"save a report as .{ending}",
            milliseconds(partial(report.save, folder / f"r.{ending}")),
        )
    history, started = bl.History(folder / "runs.db"), time.perf_counter()
    for run in range(10_000):
        prints = {**report.extras["fingerprints"], "data": f"{run:064}"}
        history.record(
            replace(
                report, fingerprint=f"{run:064}", extras=report.extras | {"fingerprints": prints}
            )
        )
    yield "record a run (mean of 10,000)", (time.perf_counter() - started) / 10
    yield "trend of 10,000 runs", milliseconds(history.trend)
    yield "`baselift history` on them", command("history", folder / "runs.db")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only features whose name holds one")
    parser.add_argument("--rows", type=int, nargs="+", default=[5000, 2_000_000])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    titles = [
        f"{rows:,}: {title}" if title == "floor" else title
        for rows in arguments.rows
        for title in ("floor", "model", "pandas", "command")
    ]
    print(f"| ms | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in inputs.WORKLOADS:
            if any(word in name for word in arguments.words or [""]):
                times = [
                    t
                    for rows in arguments.rows
                    for t in feature(name, rows, arguments.seed, Path(folder))
                ]
                print(f"| {name} | {' | '.join(f'{t:,.0f}' for t in times)} |", flush=True)
        if not arguments.words or "saved" in arguments.words:
            print("\n| | ms |\n|---|--:|")
            for name, taken in saved_forms(arguments.seed, Path(folder)):
                print(f"| {name} | {taken:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
