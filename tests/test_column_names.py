"""A column's name is never a pattern."""

import numpy as np
import polars as pl
import pytest
from tables import splits

import baselift as bl


def scores(form, folder, name, classifies):
    random, n = np.random.default_rng(0), 240
    x = random.normal(size=n)
    y = x + random.normal(size=n)
    columns = {
        "y": np.where(y > 0, "up", "down") if classifies else y,
        "m": 1 / (1 + np.exp(-x)),
        "x": x,
        "k": random.integers(0, 4, n),
        "g": random.choice(["a", "b"], n),
        "s": np.resize(["p", "q"], n),
        "w": random.integers(1, 3, n),
        "t": (np.datetime64("2024-01-01") + np.arange(n) // 2).astype(str),
        "split": splits(160, 0, 80),
    }
    data = pl.DataFrame({name(key): values for key, values in columns.items()})
    if form == "pandas":
        data = data.to_pandas()
    elif form != "polars":
        write = data.write_csv if form == "csv" else data.write_parquet
        write(data := folder / f"t.{form}")
    report = bl.evaluate(
        data,
        target=name("y"),
        split=name("split"),
        weight=name("w"),
        by=name("g"),
        predictions={"m": name("m")},
        rules={"r": f'"{name("x")}" > 0 AND "{name("g")}" = \'a\''},
        simple=["linear"],
        engine="streaming" if form == "parquet" else "memory",
    )
    assert report.target_name == name("y")
    return {key: row["test_AUC" if classifies else "test_RMSE"] for key, row in report.data.items()}


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize("form", ["pandas", "polars", "csv", "parquet"])
def test_names_like_patterns_change_no_score(form, classifies, tmp_path):
    expected = scores(form, tmp_path, str, classifies)
    assert scores(form, tmp_path, "^{}$".format, classifies) == pytest.approx(expected)
    starred = scores(form, tmp_path, lambda key: key.replace("x", "*"), classifies)
    assert starred == pytest.approx(expected)
