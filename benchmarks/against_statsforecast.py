"""The same panel through baselift, and through statsforecast with utilsforecast.

    python benchmarks/against_statsforecast.py [--series 10000]

Both forecast val and test from their starts and score RMSE and MAE. The peer runs its four naive
models; baselift runs its whole catalogue, which includes those, and finds the period itself.
"""

import argparse

import numpy as np
import pandas as pd
from features import milliseconds
from statsforecast import StatsForecast, models
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import baselift as bl

DAYS, HORIZON = 280, 28
NAIVE = [
    models.Naive(),
    models.SeasonalNaive(7),
    models.RandomWalkWithDrift(),
    models.HistoricAverage(),
]


def peer(frame):
    backtest = StatsForecast(NAIVE, "D").cross_validation(
        df=frame, h=HORIZON, n_windows=2, step_size=HORIZON
    )
    return evaluate(backtest, [losses.rmse, losses.mae], agg_fn="mean")


def lean_peer(frame):
    """The same without the backtest: two plain forecasts."""
    for origin in (DAYS - 2 * HORIZON, DAYS - HORIZON):
        start = frame["ds"].iloc[origin]
        future = frame[(frame["ds"] >= start) & (frame["ds"] < start + pd.Timedelta(days=HORIZON))]
        forecasts = StatsForecast(NAIVE, "D").forecast(df=frame[frame["ds"] < start], h=HORIZON)
        evaluate(
            forecasts.assign(y=future["y"].to_numpy()), [losses.rmse, losses.mae], agg_fn="mean"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    count, rng = parser.parse_args().series, np.random.default_rng(0)
    series, day = np.divmod(np.arange(count * DAYS), DAYS)
    y = rng.poisson(rng.gamma(4, 5, count)[series] * (1 + 0.3 * np.sin(2 * np.pi * day / 7))) * 1.0
    frame = pd.DataFrame(
        {"unique_id": series, "ds": pd.Timestamp("2024") + pd.to_timedelta(day, "D"), "y": y}
    )
    split = pd.Categorical.from_codes(
        np.digitize(day, [DAYS - 2 * HORIZON, DAYS - HORIZON]), ["train", "val", "test"]
    )
    table, roles = (
        frame.assign(split=split),
        {"time": "ds", "series": "unique_id", "split": "split"},
    )
    theirs = min(milliseconds(lambda way=way: way(frame)) for way in (peer, lean_peer))
    ours = milliseconds(lambda: bl.evaluate(table, target="y", **roles))
    print(
        f"statsforecast {theirs:.0f} ms, baselift {ours:.0f} ms: {theirs / ours:.1f} times as fast"
    )


if __name__ == "__main__":
    main()
