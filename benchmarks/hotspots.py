"""Show where one feature spends its time.

python benchmarks/hotspots.py "daily panel" [--rows 2000000] [--floor] [--pandas]
"""

import argparse
import cProfile
import pstats

import inputs

import baselift as bl
from baselift.engines import base


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feature", choices=inputs.WORKLOADS)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--floor", action="store_true", help="judge no model")
    parser.add_argument("--pandas", action="store_true")
    parser.add_argument("--lines", type=int, default=20)
    arguments = parser.parse_args()
    frame, settings, model = inputs.make(arguments.feature, arguments.rows)
    frame = frame.to_pandas() if arguments.pandas else frame
    settings |= {} if arguments.floor else {"predictions": {"m": model}}
    base.THREADED_ROWS = float("inf")  # the profiler sees only its own thread
    bl.evaluate(frame, **settings)
    with cProfile.Profile() as profile:
        bl.evaluate(frame, **settings)
    pstats.Stats(profile).strip_dirs().sort_stats("tottime").print_stats(arguments.lines)


if __name__ == "__main__":
    main()
