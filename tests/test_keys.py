"""Encoding a column as codes and levels loses nothing, whatever its values."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import baselift as bl
from baselift.data.chunks import PolarsChunk
from baselift.data.keys import Key, level_hashes

WHOLE = st.integers(-(2**63), 2**63 - 1)


def decoded(column):
    key = Key.of(column)
    assert key.levels.n_unique() == key.size
    return key.levels.gather(key.codes).to_list()


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    WHOLE,
    st.integers(1, 2**50),
    st.lists(st.integers(0, 400), min_size=1),
    st.lists(WHOLE | st.none(), max_size=1),
)
def test_integers_on_and_off_a_grid(start, stride, steps, stray):
    values = [min(start + stride * step, 2**63 - 1) for step in steps * 3] + stray
    assert decoded(pl.Series(values, dtype=pl.Int64)) == values


@pytest.mark.parametrize("days", [280, 281, 1000])
def test_days_in_nanoseconds(days):
    stamps = pl.Series((np.datetime64("2024-01-01") + np.arange(days)).astype("datetime64[ns]"))
    assert decoded(stamps) == stamps.to_list()


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8, pl.UInt64, pl.Float32])
def test_the_ends_of_a_type(dtype):
    ends = pl.select(
        dtype.min() if dtype.is_integer() else pl.lit(-0.5, dtype), high=dtype.max()
    ).row(0)
    assert decoded(pl.Series([*ends, ends[0]], dtype=dtype)) == [*ends, ends[0]]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    ("levels", "skewed"), [(3, False), (5000, False), (200_000, False), (200_000, True)]
)
def test_text(dtype, levels, skewed):
    random = np.random.default_rng(0)
    numbers = random.zipf(1.1, 300_000) % levels if skewed else random.integers(0, levels, 300_000)
    column = ("a long enough name " + pl.Series(numbers).cast(pl.String)).cast(dtype)
    assert decoded(column) == column.to_list()


def test_a_few_series_with_large_ids_do_not_make_large_tables():
    chunk = PolarsChunk(pl.DataFrame({"s": np.repeat([7, 5000, 90_000], 40_000)}))
    assert chunk.key("s").levels.to_list() == [7, 5000, 90_000]


def test_combinations_stay_apart():
    first, second = pl.Series(["a | b", "a", "a", None]), pl.Series(["c", "b | c", None, "a"])
    key = Key.combine([Key.of(first), Key.of(second)])
    assert key.levels.gather(key.codes).n_unique() == 4


def split_mix(number, seed):
    mixed = (number + (seed + 1) * 0xD1B54A32D192ED03) * 0x9E3779B97F4A7C15 % 2**64
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    return (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64


def plain_hash(text, seed):
    raw = text.encode()
    words = (
        int.from_bytes(raw[at : at + 8], "little") + split_mix(len(raw) - at, 0)
        for at in range(0, len(raw) + 1, 8)
    )
    return split_mix(sum(split_mix(word, 0) for word in words), seed)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=30)), st.integers(0, 99))
def test_the_hash_of_text_rests_on_no_library(texts, seed):
    found = level_hashes(pl.Series(texts, dtype=pl.String), seed)
    assert found.tolist() == [plain_hash(text, seed) for text in texts]


def test_a_seeded_split_follows_that_hash():
    shops = [f"shop {number}" for number in range(10)]
    table = {"shop": shops * 20, "y": [2.0**number for number in range(10)] * 20}
    report = bl.evaluate(table, target="y", task="regression", cluster="shop", random_state=7)
    y = 2.0 ** np.array(sorted(range(10), key=lambda number: plain_hash(shops[number], 7)))
    assert report.data["mean"]["test_MAE"] == pytest.approx(abs(y[8:] - y[:6].mean()).mean())
