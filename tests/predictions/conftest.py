import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import baselift as bl

GRADES = ["low", "mid", "high"]  # not the sorted order


@pytest.fixture
def table():
    """Features, a target of each kind, and the true probabilities `p` and `p_low` to `p_high`."""
    rng, n = np.random.default_rng(3), 900
    plan = pd.Categorical(rng.choice(["team", "free", "solo"], n), ["team", "solo", "free"])
    a, b = rng.normal(size=(2, n))
    signal = 1.5 * a - 0.5 * b + plan.codes - 2
    chances = softmax(np.outer(signal + 1, [-1, 0, 1]), axis=1)
    grade = (rng.random((n, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    frame = pd.DataFrame({"a": a, "b": b, "plan": plan, "p": expit(signal)})
    frame[[f"p_{name}" for name in GRADES]] = chances
    frame["amount"] = signal + rng.normal(size=n)
    frame["left"] = (rng.random(n) < frame.p).astype(int)
    frame["status"] = np.where(frame.left, "gone", "here")
    frame["grade"] = np.array(GRADES)[grade]
    frame["split"] = np.repeat(["train", "test"], [500, 400])
    return frame


@pytest.fixture
def train(table):
    return table[:500]


@pytest.fixture
def test(table):
    return table[500:]


@pytest.fixture
def judge(table):
    def run(target, model, data=table, **settings):
        settings = {"split": "split", "groups": [], "predictions": {"m": model}} | settings
        return bl.evaluate(data, target=target, **settings)

    return run


@pytest.fixture
def scored(judge):
    """The model's headline score on the test rows."""

    def run(*arguments, **settings):
        report = judge(*arguments, **settings)
        return report.data["m"][f"test_{report.extras['headline']}"]

    return run


@pytest.fixture
def in_parts(tmp_path):
    """A table as a folder of Parquet files, each of which is a partition."""

    def write(frame, size=150):
        for start in range(0, len(frame), size):
            frame[start : start + size].to_parquet(tmp_path / f"{start:05}.parquet", index=False)
        return tmp_path

    return write
