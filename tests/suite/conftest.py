import logging

import numpy as np
import polars as pl
import pytest


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Boosters' threads spin, and crawl when tests run side by side."""
    monkeypatch.setattr("baselift.suite.boosters.THREADS", 1)


@pytest.fixture
def table():
    """Three targets that depend on `x` and `colour`; 400 train, 100 val and 100 test rows."""
    random = np.random.default_rng(0)
    x, colour = random.normal(size=600), random.choice(["red", "green", "blue"], 600)
    signal = 2 * x + 3 * (colour == "red")
    return pl.DataFrame(
        {
            "x": x,
            "noise": random.normal(size=600),
            "colour": colour,
            "amount": signal + random.normal(size=600),
            "fate": np.where(signal + random.normal(size=600) > 2, "gone", "stays"),
            "size": np.array(["S", "M", "L"])[
                np.digitize(signal + random.normal(size=600), [0, 2])
            ],
            "split": ["train"] * 400 + ["val"] * 100 + ["test"] * 100,
        }
    )


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "baselift")
    return lambda text="": [line for line in caplog.messages if text in line]
