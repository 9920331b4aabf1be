import tracemalloc

import numpy as np
import polars as pl
import pytest

from baselift.data.sources import open_tables
from baselift.inference.leaks import _likeliest_terms, check_leaks
from baselift.preparation import opened, prepare
from baselift.settings import Settings

PANEL = {"target": "y", "split": "split", "time": "t", "series": "series_id"}
CLEAN = {
    "aus_beer.csv": {"target": "beer", "split": "split", "time": "quarter"},
    "bank_churn.csv": {"target": "Exited", "split": "split"},
    "emotions.csv": {"target": ["sad-lonely", "quiet-still"], "split": "split"},
    "flights.parquet": {"target": "air_time"},
    "goog_close.csv": {"target": "close", "split": "split", "time": "date"},
    "hpc_jobs.csv": {"target": "class"},
    "insteval.parquet": {"target": "rating", "query": "student_id"},
    "jura.csv": {"target": ["Cd", "Co", "Cu"], "split": "split"},
    "m4_hourly.parquet": PANEL,
    "m4_weekly.parquet": PANEL,
}


def alarms(data, target="y", **stated):
    settings = Settings(target=target, **stated)
    with opened(open_tables(data, {}, settings), settings, with_features=True) as table:
        prepared = prepare(table, settings)
        check_leaks(prepared)
    return {warning["token"]: warning["message"] for warning in prepared.journal.warnings}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def honest(random):
    return pl.DataFrame(random.normal(size=(2000, 6)), schema=list("abcdef"))


@pytest.mark.parametrize("name", CLEAN)
def test_clean_files_are_quiet(real, name):
    assert alarms(real(name), **CLEAN[name]) == {}


@pytest.mark.parametrize(
    ("target", "column"),
    [
        (pl.col("a"), pl.col("a") * 3 + 1),
        (pl.col("a"), pl.col("a").exp()),
        (pl.col("a"), pl.col("a") + 0.01 * pl.col("b")),
        (pl.col("a") > 1, pl.col("a")),
        (pl.col("a") > 1, pl.when(pl.col("a") > 1).then("b")),
        (pl.col("a").sign().cast(str), pl.col("a").mul(4).floor().cast(str)),
    ],
)
def test_one_column_that_gives_the_target_is_named(honest, target, column):
    table = honest.with_columns(y=target, late=column).drop("a")
    assert alarms(table)["POSSIBLE_LEAK"].startswith("'late' all but gives 'y'")


def test_sums_and_differences_are_named(honest):
    a, b, c, d = map(pl.col, "abcd")
    total = honest.with_columns(y=3 * a + 2 * b + c)
    assert "A sum of 'a', 'b', 'c' all" in alarms(total)["POSSIBLE_LEAK"]
    profit = honest.with_columns(income=100 * d + a, cost=100 * d, y=a).drop("a", "d")
    assert {"'income'", "'cost'"} <= set(alarms(profit)["POSSIBLE_LEAK"].replace(",", "").split())


def test_strong_honest_features_are_no_leak(honest, random):
    a, b, noise = pl.col("a"), pl.col("b"), pl.Series(random.normal(size=2000))
    for target in (3 * a + 2 * b + 0.1 * noise, a + 0.15 * noise, a + 0.2 * noise > 0):
        assert alarms(honest.with_columns(y=target)) == {}
    outlier = pl.DataFrame([[1e6] * 6], schema=honest.schema, orient="row")
    assert alarms(pl.concat([outlier] * 5 + [honest]).with_columns(y=a + b * 0.7).drop("b")) == {}


def test_a_lag_is_no_leak_but_a_copy_is(random):
    walk = random.normal(size=20_001).cumsum()
    rows = {"t": np.arange(20_000), "y": walk[1:], "lag": walk[:-1]}
    assert alarms(rows, time="t") == {}
    assert "'copy'" in alarms(rows | {"copy": walk[1:] / 2}, time="t")["POSSIBLE_LEAK"]


def test_training_rows_copied_into_test(honest):
    table = honest.with_columns(y=pl.col("a") + pl.col("f") > 0).drop("f")
    test = pl.concat([table.tail(450), table.head(50)])
    both = pl.concat(
        [table.head(1500).with_columns(s=pl.lit("train")), test.with_columns(s=pl.lit("test"))]
    )
    assert alarms(both, split="s")["SPLIT_OVERLAP"].startswith("About 10% of the held-out rows")


def test_oversampling_before_the_split(honest):
    table = honest.with_columns(y=pl.col("a") + pl.col("f") > 1.5).drop("f")
    assert alarms(table) == {}
    assert "SPLIT_OVERLAP" in alarms(pl.concat([table, *[table.filter("y")] * 4]))


@pytest.mark.parametrize(("columns", "levels"), [(2, 3), (3, 30), (12, 2), (16, 2), (5, 8)])
def test_features_with_few_levels_repeat_by_chance(random, columns, levels):
    table = pl.DataFrame(random.integers(levels, size=(3000, columns)))
    exact = pl.col("column_0") + pl.col("column_1") >= levels
    for target in (exact, pl.Series(random.random(3000) < 0.3)):
        assert "SPLIT_OVERLAP" not in alarms(table.with_columns(y=target))


def test_sparse_counts_and_rows_that_share_an_entity_are_no_copies(random, honest):
    counts = pl.DataFrame(random.poisson(random.lognormal(-2, 2, (3000, 1)), (3000, 20)))
    assert "SPLIT_OVERLAP" not in alarms(counts.with_columns(y=pl.sum_horizontal(pl.all()) > 9))
    visits = honest[random.integers(300, size=3000)]
    assert alarms(visits.with_columns(y=pl.Series(random.random(3000) < 0.2))) == {}


def test_every_engine_gives_the_same_alarms(honest, tmp_path):
    table = honest.with_columns(y=pl.col("a") + pl.col("b"))
    for number in range(2):
        table.sample(1500, seed=number).write_parquet(tmp_path / f"{number}.parquet")
    found = alarms(tmp_path, engine="memory")
    assert set(found) == {"POSSIBLE_LEAK", "SPLIT_OVERLAP"}
    assert alarms(tmp_path, engine="streaming") == found


def test_a_pair_that_cancels_is_found_in_a_wide_table_in_little_memory(random):
    seen = random.normal(size=(100, 6000))
    seen[:, 4000] = seen[:, 9] + 1e-3 * random.normal(size=100)
    tracemalloc.start()
    with np.errstate(all="ignore"):
        terms = list(_likeliest_terms(seen, seen[:, 4000] - seen[:, 9]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert terms[1] == [9, 4000]
    assert peak < 8 * 6000**2 / 2
