"""A folder is one table, and the same one on every engine."""

import datetime as dt
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import baselift as bl
from baselift.data.sources import open_source
from baselift.engines.choice import started_engine
from baselift.engines.plan import scan

NOON = dt.datetime(2024, 5, 1, 12)


@pytest.fixture(params=["memory", "streaming"])
def engine(request):
    return request.param


def read(path, name, engine):
    """A column as the engine's jobs see it, both as values and as a key."""

    def job(chunk):
        key = chunk.key(name)
        return chunk.column(name).to_list(), key.levels.gather(key.codes).to_list()

    source = open_source(path, bl.Benchmark(target="y"))
    with started_engine(source, {name: "feature"}, engine) as started:
        values, as_key = started.run(scan(job))
    assert as_key == [float(v) if isinstance(v, Decimal) else v for v in values]
    return values


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def sales(n=400, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    split = np.where(np.arange(n) < n * 0.6, "train", "test")
    return pd.DataFrame({"x": x, "y": x + random.normal(size=n), "split": split})


def zoned(zone):
    return pa.array([NOON.replace(tzinfo=dt.UTC)], pa.timestamp("us", zone))


WIDENED = {
    "whole numbers, then fractions": ([1, 2], [2.5], [1, 2, 2.5]),
    "narrow, then wide": (pa.array([7], pa.int8()), [70_000], [7, 70_000]),
    "unsigned, then negative": (pa.array([200], pa.uint8()), pa.array([-1], pa.int8()), [200, -1]),
    "single, then double": (pa.array([0.5], pa.float32()), [0.1], [0.5, 0.1]),
    "flags, then counts": ([True], [3], [1, 3]),
    "cents, then mills": ([Decimal("1.25")], [Decimal("1.125")], [1.25, 1.125]),
    "numbers, then codes": ([7], ["07a"], ["7", "07a"]),
    "no type, then text": (pa.nulls(1), ["a"], [None, "a"]),
    "empty numbers, then text": (pa.array([None], pa.float64()), ["a"], [None, "a"]),
    "empty text, then numbers": (pa.array([None], pa.string()), [1.5], [None, 1.5]),
    "no rows, then numbers": (pa.array([], pa.string()), [1.5], [1.5]),
    "categories, then text": (pa.array(["b"]).dictionary_encode(), ["a"], ["b", "a"]),
    "numbered categories": (pa.array([5]).dictionary_encode(), [6], [5, 6]),
    "days, then moments": ([NOON.date()], [NOON], [NOON.replace(hour=0), NOON]),
    "two zones": (zoned("UTC"), zoned("Asia/Tokyo"), [NOON.replace(tzinfo=dt.UTC)] * 2),
}


@pytest.mark.parametrize("case", WIDENED)
def test_types_are_widened_in_either_order(case, engine, tmp_path):
    first, second, both = WIDENED[case]
    for folder, names in (("forth", "ab"), ("back", "ba")):
        for name, values in zip(names, (first, second)):
            write(tmp_path / folder / f"{name}.parquet", v=values)
    assert read(tmp_path / "forth", "v", engine) == both
    assert read(tmp_path / "back", "v", engine) == both[len(first) :] + both[: len(first)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([2**60 + 1], [0.5]),
        (pa.array([2**63 + 1], pa.uint64()), [-1]),
        ([NOON], [0.5]),
        ([NOON], zoned("UTC")),
    ],
)
def test_types_that_nothing_holds_are_refused_only_if_used(first, second, engine, tmp_path):
    for name, values in (("a", first), ("b", second)):
        rows = pa.Table.from_pandas(sales())
        odd = pa.chunked_array([values]).take([0] * len(rows))
        pq.write_table(rows.append_column("v", odd), tmp_path / f"{name}.parquet")
    settings = {"target": "y", "split": "split", "engine": engine}
    assert bl.evaluate(tmp_path, **settings).n_test == 320
    with pytest.raises(bl.InputError, match=r"'v' is .* in different files"):
        bl.evaluate(tmp_path, **settings, groups=["v"])


def test_a_column_that_some_files_lack_is_empty_there_and_said_to_be(engine, tmp_path):
    sales().to_parquet(tmp_path / "a.parquet")
    sales().assign(shop="north")[["shop", "split", "y"]].to_parquet(tmp_path / "b.parquet")
    assert read(tmp_path, "shop", engine) == [None] * 400 + ["north"] * 400
    report = bl.evaluate(tmp_path, target="y", split="split", groups=["shop"], engine=engine)
    assert any("'shop' is absent from 1 of 2 files" in w["message"] for w in report.warnings)


@pytest.mark.parametrize(
    ("key", "spellings", "values"),
    [
        ("store", ["01", "1"], ["01", "1"]),
        ("zip", ["01234", "99999"], ["01234", "99999"]),
        ("store", ["-3", "12"], [-3, 12]),
        ("version", ["1.1", "1.10"], ["1.1", "1.10"]),
        ("account", ["1", "9" * 25], ["1", "9" * 25]),
        ("code", ["1e3", "2e3"], ["1e3", "2e3"]),
        ("month", ["01", "12"], [1, 12]),
        ("day", ["2024-05-01"], [NOON.date()]),
        ("day", ["2024-05-01", "2024-13-01"], ["2024-05-01", "2024-13-01"]),
        ("at", ["2024-05-01%2012%3A00%3A00"], [NOON]),
        ("town", ["NA", "S%C3%A3o%20Paulo"], ["NA", "São Paulo"]),
        ("store", ["7", "__HIVE_DEFAULT_PARTITION__"], [7, None]),
        ("open", ["False", "true"], [False, True]),
    ],
)
def test_folder_keys_lose_nothing(key, spellings, values, engine, tmp_path):
    for spelling in spellings:
        write(tmp_path / f"{key}={spelling}" / "0.parquet", y=[1.0])
    assert read(tmp_path, key, engine) == values


def test_keys_come_only_from_below_the_path(tmp_path):
    write(tmp_path / "run=3" / "store=a" / "0.parquet", y=[1.0])
    for path, names in {
        "": ["y", "run", "store"],
        "run=3": ["y", "store"],
        "run=3/*/*.parquet": ["y", "store"],
        "run=*/store=a": ["y", "run", "store"],
        "run=3/store=a/0.parquet": ["y"],
    }.items():
        assert open_source(tmp_path / path, bl.Benchmark(target="y")).names == names


def test_hidden_entries_are_skipped_unless_the_path_spells_them(engine, tmp_path):
    table = tmp_path / "_lake" / "[table]"
    names = ["a/0", "a/.0", "a/_1", "_temporary/0", ".staging/0"]
    for number, name in enumerate(names):
        write(table / f"{name}.parquet", y=[number])
    (table / "_SUCCESS").touch()
    assert read(table, "y", engine) == [0]
    for pattern in ("*", "*/*", "**/*.parquet"):
        assert read(table.parent / pattern, "y", engine) == [0]
    assert read(table.parent / "*" / "_temporary" / "*", "y", engine) == [3]


def test_a_broken_part_is_named(engine, tmp_path):
    sales().to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-40])
    with pytest.raises(bl.InputError, match=r"b\.parquet"):
        bl.evaluate(tmp_path, target="y", engine=engine)


@pytest.fixture
def delta(tmp_path):
    """Overwritten, added to and deleted from, with a file that was never committed."""
    deltalake = pytest.importorskip("deltalake")
    root, options = tmp_path / "table", {"delta_write_options": {"partition_by": ["shop"]}}
    pl.DataFrame({"shop": ["01", "a b"], "y": [-1, -2]}).write_delta(root, **options)
    rows = pl.DataFrame({"shop": ["01", "01", "a b"], "y": [1, 2, 3]})
    rows.write_delta(root, mode="overwrite", **options)
    pl.DataFrame({"shop": ["1"], "y": [4]}).write_delta(root, mode="append", **options)
    deltalake.DeltaTable(root).delete("y = 2")
    write(root / "shop=01" / "stray.parquet", y=[-3])
    return root


def test_a_delta_table_is_read_at_its_current_version(delta, engine):
    for path in (delta, delta / "**" / "*.parquet"):
        assert sorted(read(path, "y", engine)) == [1, 3, 4]
        assert sorted(read(path, "shop", engine)) == ["01", "1", "a b"]
    assert read(delta / "shop=01", "y", engine) == [1]


def test_a_delta_table_among_other_files(delta, engine):
    write(delta.parent / "more.parquet", y=[5])
    assert sorted(read(delta.parent, "y", engine)) == [1, 3, 4, 5]


def test_a_delta_table_has_one_row_order(tmp_path):
    pytest.importorskip("deltalake")
    for y in range(12):
        pl.DataFrame({"y": [y]}).write_delta(tmp_path, mode="append")
    assert len({tuple(read(tmp_path, "y", e)) for e in ("memory", "streaming") * 3}) == 1


def test_a_delta_table_asks_for_its_extra(tmp_path, monkeypatch):
    (tmp_path / "_delta_log").mkdir()
    sales().to_parquet(tmp_path / "0.parquet")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(bl.InputError, match="`delta` extra"):
        bl.evaluate(tmp_path, target="y")


@pytest.mark.parametrize("with_schema", [False, True])
def test_old_spark_timestamps_reach_the_year_9999(with_schema, engine, tmp_path):
    stamps = [dt.datetime(1600, 1, 1), NOON, dt.datetime(9999, 12, 31), None]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": with_schema}
    pq.write_table(pa.table({"ends": stamps}), tmp_path / "a.parquet", **options)
    write(tmp_path / "b.parquet", ends=[NOON])
    assert read(tmp_path, "ends", engine) == [*stamps, NOON]


def test_times_at_an_offset_that_polars_lacks_keep_their_clock(engine, tmp_path):
    table = sales().assign(at=pd.date_range("2024-01-01T00:00+05:30", periods=400, freq="h"))
    table[:150].to_parquet(tmp_path / "a.parquet", row_group_size=40)
    table[150:].to_parquet(tmp_path / "b.parquet")
    assert read(tmp_path, "at", engine) == table["at"].dt.tz_localize(None).tolist()
    report = bl.evaluate(
        tmp_path, target="y", split="split", engine=engine.replace("memory", "auto")
    )
    assert report.n_test == 160 and "naive_last" in report.data


@pytest.mark.parametrize("name", [None, "position"])
def test_a_saved_index_is_no_feature(name, engine, tmp_path):
    table = sales().sort_values("y", ignore_index=True).sample(frac=1, random_state=0)
    table.rename_axis(name).to_parquet(tmp_path / "0.parquet")
    report = bl.evaluate(tmp_path, target="y", split="split", simple=["linear"], engine=engine)
    assert report.extras["features"] == ["x"]


@pytest.mark.parametrize("name", [None, "when"])
@pytest.mark.parametrize("frequency", ["D", "W", "M", "Q", "Y", None])
def test_a_saved_index_of_times_is_still_the_time(name, frequency, engine, tmp_path):
    table = sales(100)
    table.index = pd.period_range("1950-01-01", periods=100, freq=frequency or "D", name=name)
    table = table if frequency else table.to_timestamp()
    table.to_parquet(tmp_path / "0.parquet")
    starts = table.index.to_timestamp() if frequency else table.index
    assert read(tmp_path, name or "__index_level_0__", engine) == starts.to_pydatetime().tolist()
    report = bl.evaluate(tmp_path, target="y", split="split", engine=engine)
    errors = table.y[60:] - table.y.iloc[59]
    assert report.data["naive_last"]["test_RMSE"] == pytest.approx((errors**2).mean() ** 0.5)


def test_a_file_that_is_rewritten_during_a_run_is_refused(tmp_path):
    sales().to_parquet(tmp_path / "0.parquet")

    def rewriting(rows):
        sales(seed=1).to_parquet(tmp_path / "0.parquet")
        return rows["x"]

    with pytest.raises(bl.InputError, match="persist"):
        bl.evaluate(tmp_path, target="y", split="split", rules={"r": rewriting}, engine="streaming")


@pytest.mark.parametrize(
    "step",
    [
        lambda part: part.assign(split=np.random.default_rng().permutation(part.split)),
        lambda part: part.sample(frac=1),
        lambda part: part[np.random.default_rng().random(len(part)) < 0.5],
    ],
)
def test_a_dask_frame_that_varies_must_be_persisted(step):
    dd = pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(sales(), 3).map_partitions(step)
    settings = {"target": "y", "split": "split"}
    with pytest.raises(bl.InputError, match="persist"):
        bl.evaluate(frame, **settings, engine="streaming")
    fixed = frame.persist()
    found = bl.evaluate(fixed, **settings, engine="streaming").data["mean"]
    assert found == pytest.approx(bl.evaluate(fixed.compute(), **settings).data["mean"])


def test_a_lazy_frame_that_varies_is_worked_out_once():
    """Were the split drawn anew, a user's own target would be in their training mean."""
    y = np.random.default_rng(0).normal(size=6000)
    frame = pl.LazyFrame(
        {"user_id": np.arange(6000) // 6, "y": y, "split": ["train", "test"] * 3000}
    )
    frame = frame.with_columns(pl.col("split").shuffle())
    scores = bl.evaluate(frame, target="y", split="split", engine="streaming").data
    assert scores["per_group_mean"]["test_RMSE"] > 1.1 * scores["mean"]["test_RMSE"]


@pytest.mark.parametrize(
    "first, second, expected",
    [
        (pa.array([0.1, 2.5], pa.float32()), [0.1, 1 / 3], [0.1, 2.5, 0.1, 1 / 3]),
        ([7.0, float("nan")], ["7", "x"], ["7", None, "7", "x"]),
        ([b"north", "süd".encode()], ["north", None], ["north", "süd", "north", None]),
        ([NOON], ["2024-05-02"], [NOON, dt.datetime(2024, 5, 2)]),
    ],
)
def test_a_value_is_one_level_however_each_part_stores_it(
    tmp_path, engine, first, second, expected
):
    write(tmp_path / "1.parquet", k=first)
    write(tmp_path / "2.parquet", k=second)
    assert read(tmp_path, "k", engine) == expected


@pytest.mark.parametrize(
    "frequency", ["W-SUN", "W-MON", "W-THU", "W-SAT", "Q-MAR", "Q-DEC", "Y-JUN"]
)
def test_saved_periods_begin_when_pandas_says(tmp_path, engine, frequency):
    periods = pd.period_range("1969-01-01", periods=70, freq=frequency, name="p")
    pd.DataFrame({"y": 1.0}, index=periods).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path, "p", engine) == periods.to_timestamp().to_pydatetime().tolist()


def test_a_saved_range_with_a_name_is_a_column(tmp_path, engine, monkeypatch):
    monkeypatch.setattr("baselift.engines.pieces.PIECE_ROWS", 10)
    table = pd.DataFrame({"y": 1.0}, index=pd.RangeIndex(1900, 2000, 2, name="year"))
    table[:35].to_parquet(tmp_path / "1.parquet", row_group_size=10)
    table[35:].to_parquet(tmp_path / "2.parquet")
    assert read(tmp_path, "year", engine) == list(range(1900, 2000, 2))


def test_parts_are_found_whatever_their_writer_calls_them(tmp_path, engine):
    names = [
        "a/1.parquet",
        "a/2.parquet.gzip",
        "a/3.parq",
        "a/4_0",
        "b/5.parquet",
        "a/6.parquet.bak",
    ]
    for number, name in enumerate(names):
        write(tmp_path / name, k=[number])
    (tmp_path / "a" / "README").write_text("no part")
    (tmp_path / "a" / "linked").symlink_to(tmp_path / "b")
    (tmp_path / "a" / "loop").symlink_to(tmp_path / "a")
    assert read(tmp_path / "a", "k", engine) == [0, 1, 2, 3, 4]


def test_an_index_that_is_a_range_in_one_part_and_a_column_in_the_next(tmp_path, engine):
    for name, index in (("1", pd.RangeIndex(3)), ("2", pd.Index([3, 4, 9]))):
        pd.DataFrame({"y": 1.0}, index=index.rename("t")).to_parquet(tmp_path / f"{name}.parquet")
    assert read(tmp_path, "t", engine) == [0, 1, 2, 3, 4, 9]
