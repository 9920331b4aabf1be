"""Over generated tables and settings, every engine gives the memory engine's whole report.

Set ENGINE_SEEDS, such as to 1000, to try more than the usual few.
"""

import os

import polars as pl
import pytest
from configurations import Dice, as_a_writer_guesses, configuration, differences, parts_of

import baselift as bl

SEEDS = int(os.environ.get("ENGINE_SEEDS", "24"))
# So that a thousand rows are sampled as millions are.
SMALL_SAMPLES = {
    "baselines.key_screen._ROWS": (150, 150),
    "baselines.key_screen._HELD_OUT_ROWS": 120,
    "baselines.best_values._ROWS": 100,
    "inference.copies._PROBES": 100,
    "inference.copies._QUICK_ROWS": 100,
    "temporal.unnamed_time._SAMPLE_ROWS": 200,
    "temporal.unnamed_series._SAMPLE_ROWS": 200,
    "limits.GROUP_QUANTILE_SAMPLE": 150,
    "limits.SIMPLE_SAMPLE": 150,
}


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.Client(n_workers=1, processes=False, **options) as client:
        yield client


def folder_of(table, dice, folder):
    folder.mkdir()
    for at, part in enumerate(parts_of(table, dice)):
        part = as_a_writer_guesses(part)
        part.write_parquet(folder / f"{at:02}.parquet", row_group_size=dice.pick(40, 1000))
    return folder


def dask_frame_of(table, dice):
    import dask.dataframe

    whole = table.to_pandas()
    parts = [whole.iloc[rows["at"]] for rows in parts_of(table.with_row_index("at"), dice)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_map(lambda at: parts[at], range(len(parts)), meta=whole[:0])


def stored(table, settings, dice, folder, engine):
    """The keywords that give the rows to the engine, and those that give them to memory."""
    form = dice.pick("folder", "folder", "frame", "pandas", "lazy", "tables", "keyed")
    if engine == "dask" and form in ("frame", "lazy"):
        return ({"data": dask_frame_of(table, dice)},) * 2
    if form == "tables" and "split" in settings:
        by_split = {split: rows for (split,), rows in table.group_by("split", maintain_order=True)}
        tables = {
            s: folder_of(rows.drop("split"), dice, folder / s) for s, rows in by_split.items()
        }
        return (tables | {"split": None},) * 2
    if form == "keyed" and (keys := sorted({"split", "store"}.intersection(table.columns))):
        for values, rows in table.group_by(keys):
            inside = folder.joinpath(*map("{}={}".format, keys, values))
            inside.mkdir(parents=True)
            as_a_writer_guesses(rows.drop(keys)).write_parquet(inside / "0.parquet")
        return ({"data": folder},) * 2
    if form in ("folder", "tables", "keyed"):
        return {"data": folder_of(table, dice, folder / "all")}, {"data": table}
    forms = {"frame": pl.DataFrame, "pandas": pl.DataFrame.to_pandas, "lazy": pl.DataFrame.lazy}
    return ({"data": forms[form](table)},) * 2


def answer(keywords):
    try:
        return bl.evaluate(**keywords).to_dict()
    except bl.InputError as error:
        return {"refused": str(error)}


def both_answers(seed, engine, folder, monkeypatch):
    table, settings = configuration(seed)
    dice = Dice([seed, 1])
    monkeypatch.setattr("baselift.engines.pieces.PIECE_ROWS", table.height // dice.pick(2, 5, 13))
    monkeypatch.setattr("baselift.engines.order.GATHER_ROWS", dice.pick(5, 10**6))
    for name, size in SMALL_SAMPLES.items() if dice.chance(0.4) else ():
        monkeypatch.setattr(f"baselift.{name}", size)
    own, plain = stored(table, settings, dice, folder, engine)
    return answer(settings | own | {"engine": engine}), answer(
        settings | plain | {"engine": "memory"}
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_streaming(seed, tmp_path, monkeypatch):
    assert not list(differences(*both_answers(seed, "streaming", tmp_path, monkeypatch)))


@pytest.mark.parametrize("seed", range(SEEDS, SEEDS + SEEDS // 6))
def test_dask(seed, tmp_path, monkeypatch, client):
    assert not list(differences(*both_answers(seed, "dask", tmp_path, monkeypatch)))
