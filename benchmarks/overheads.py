"""What a run costs besides its passes: starting, memory, unused columns and reading a file.

python benchmarks/overheads.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
import polars as pl
from features import milliseconds

import baselift as bl
from baselift.data.sources import open_source

EXAMPLE = Path(__file__).parents[1] / "examples" / "churn.csv"

FIRST_CALL = """
import time, polars as pl, baselift as bl
frame = pl.read_csv({path!r})
for _ in range(2):
    started = time.perf_counter()
    bl.evaluate(frame, target="churned", split="split", predictions={model!r})
    print(time.perf_counter() - started)
"""
PEAK = """
import sys; sys.path.insert(0, {folder!r})
import baselift as bl, polars as pl, inputs
def status(name):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(name))
small, settings, model = inputs.make({name!r}, 5000)
bl.evaluate(small, **settings, predictions=model)
frame = pl.read_ipc({path!r}).rechunk()
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
bl.evaluate(frame, **settings, predictions=model)
print((status("VmHWM") - before) * 1024 / frame.to_arrow().nbytes)
"""


def process(*words):
    return milliseconds(lambda: subprocess.run(words, check=True, capture_output=True), runs=7)


def printed(script):
    found = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE)
    return [float(line) for line in found.stdout.split()]


def starting():
    command = Path(sys.executable).with_name("baselift")
    peer = process(sys.executable, "-c", "import pandas, sklearn.dummy, sklearn.metrics")
    yield "importing pandas and scikit-learn", f"{peer:.0f} ms"
    for name, words in {
        "`import baselift`": (sys.executable, "-c", "import baselift"),
        "`baselift --help`": (command, "--help"),
        "`baselift evaluate --help`": (command, "evaluate", "--help"),
        "a whole `baselift evaluate`": (command, "evaluate", EXAMPLE, "--target", "churned"),
    }.items():
        taken = process(*words)
        yield name, f"{taken:.0f} ms, {taken / peer:.2f} of that"
    for model in (None, "p_model"):
        runs = [printed(FIRST_CALL.format(path=str(EXAMPLE), model=model)) for _ in range(5)]
        extra = 1000 * min(first - later for first, later in runs)
        yield f"extra for the first call, with {'a' if model else 'no'} model", f"{extra:.0f} ms"


def memory(folder):
    for name in ("regression", "binary", "multiclass", "ranking", "hourly series", "daily panel"):
        frame = inputs.make(name, 5_000_000)[0].drop("age", "w", strict=False)
        frame.write_ipc(path := folder / "table.arrow", compression="lz4")
        (ratio,) = printed(
            PEAK.format(folder=str(Path(__file__).parent), name=name, path=str(path))
        )
        yield f"extra peak memory over the columns used, {name}", f"{ratio:.1f} times"


def unused_columns():
    frame, settings, _ = inputs.make("regression", 200_000)
    narrow = frame.to_pandas()
    wide = pd.concat([narrow, pd.DataFrame(np.ones((len(narrow), 500))).add_prefix("x")], axis=1)
    times = [milliseconds(lambda t=t: bl.evaluate(t, **settings), runs=9) for t in (wide, narrow)]
    yield "200,000 rows with and without 500 unused columns", "{:.0f} and {:.0f} ms".format(*times)


def reading(folder):
    uses = {"y": "label", "m": "label", "shop": "feature", "split": "key"}
    options = bl.Benchmark(target="y")
    for rows in (10_000, 5_000_000):
        frame = inputs.make("regression", rows)[0]
        for ending in ("csv", "parquet"):
            getattr(frame, f"write_{ending}")(path := folder / f"table.{ending}")
            bare, read = [*uses], getattr(pl, f"read_{ending}")
            theirs = milliseconds(lambda: read(path, columns=bare), runs=5)  # noqa: B023
            ours = milliseconds(lambda: open_source(path, options).load(uses), runs=5)
            yield (
                f"reading {rows:,} rows of .{ending}",
                f"{ours:.0f} ms, {ours / theirs:.2f} times Polars",
            )


def main():
    print("| | |\n|---|--:|")
    with tempfile.TemporaryDirectory() as name:
        peaks = memory(Path(name)) if sys.platform == "linux" else ()
        for part in (starting(), peaks, unused_columns(), reading(Path(name))):
            for row in part:
                print("| {} | {} |".format(*row), flush=True)


if __name__ == "__main__":
    main()
