"""Separate files give what one file gives, and messages name rows as the file does."""

import polars as pl
import pytest

from baselift.data.files.options import FileOptions
from baselift.data.sources import open_source, open_tables
from baselift.engines.pieces import cut
from baselift.errors import InputError


@pytest.fixture(params=["memory", "streaming"])
def chunks(request, tmp_path):
    def read(source, uses):
        if request.param == "memory":
            return [source.load(uses)]
        pieces, shape = cut(source, uses, lambda: tmp_path)
        return [piece.open(shape) for piece in pieces]

    return read


@pytest.fixture
def separate(tmp_path):
    def write(train, test, test_name="b.csv", **options):
        paths = {"train": tmp_path / "a.csv", "test": tmp_path / test_name}
        paths["train"].write_text(train)
        paths["test"].write_text(test)
        return open_tables(None, paths, FileOptions(**options))

    return write


def table(cells):
    return "x;other\n" + "".join(f"{cell};r\n" for cell in cells)


def values(chunks):
    return [str(value) for chunk in chunks for value in chunk.column("x")]


@pytest.mark.parametrize(
    ("train", "test", "use", "expected"),
    [
        (["Yes", "Yes", "No"], ["yes"], "key", ["Yes", "Yes", "No", "Yes"]),
        (["Yes", "Yes", "No"], ["true"], "label", ["Yes", "Yes", "No", "Yes"]),
        (["007", "7"], ["7"], "key", ["007", "7", "7"]),
        (["1,5"], ["1,234"], "number", ["1.5", "1.234"]),
        (["1.5"], ["1.234", "1,234"], "number", ["1.5", "1.234", "1234.0"]),
        (["31/01/2024"], ["01/02/2024"], "time", ["2024-01-31", "2024-02-01"]),
    ],
)
def test_cells_are_settled_over_all_files(chunks, separate, train, test, use, expected):
    assert values(chunks(separate(table(train), table(test)), {"x": use})) == expected


def test_spellings_are_compared_between_files(chunks, separate):
    files = table(["South", "North", "North"]), table(["NORTH"])
    places = r"row 3 of the train file a\.csv.*row 2 of the test file b\.csv"
    with pytest.raises(InputError, match=places):
        chunks(separate(*files), {"x": "key"})
    assert values(chunks(separate(*files, spellings="merge"), {"x": "key"}))[-1] == "North"
    source = separate(*files)
    chunks(source, {"x": "feature"})
    assert "kept apart" in source.notices[0].text


@pytest.mark.parametrize(
    ("name", "test"),
    [("b.csv", "X,p\n1.234,1\n2.000,1\n"), ("b.jsonl", '{"x": 1.234}\n{"x": 2.0}\n')],
)
def test_decimal_points_keep_their_value_beside_commas(chunks, separate, name, test):
    source = separate(table(["1,5"]), test, name)
    assert values(chunks(source, {"x": "number"})) == ["1.5", "1.234", "2.0"]


def test_each_file_has_its_own_totals_row(chunks, separate):
    source = separate("x;k\n1;a\n1;Total\n", "x;k\n2;a\n2;Total\n", totals_row="drop")
    assert values(chunks(source, {"x": "number"})) == ["1", "2"]
    assert "Row 3 of the test file b.csv" in source.notices[1].text


def test_rows_are_named_as_the_file_shows_them(chunks, separate, tmp_path):
    source = separate(table("12"), "Title\n\nx;other\n1;r\n\n2;r\n")
    last = chunks(source, {"x": "number"})[-1]
    assert last.where(last.height - 1) == "row 6 of the test file b.csv"
    (alone,) = chunks(open_source(tmp_path / "b.csv", FileOptions()), {"x": "number"})
    assert alone.where(1) == "row 6"


def test_other_tables_count_from_0(chunks, tmp_path):
    frame = pl.DataFrame({"x": [1, 2]})
    frame.write_csv(tmp_path / "a.csv")
    source = open_tables(None, {"train": tmp_path / "a.csv", "test": frame}, FileOptions())
    last = chunks(source, {"x": "number"})[-1]
    assert last.where(last.height - 1) == "row 1 of the test table, counting from 0"
    (alone,) = chunks(open_source(frame, FileOptions()), {"x": "number"})
    assert alone.where(1) == "row 1, counting from 0"


@pytest.mark.parametrize("pattern", ["m?.csv", ""])
def test_globs_and_folders_are_for_parquet(tmp_path, pattern):
    (tmp_path / "m1.csv").write_text(table("12"))
    with pytest.raises(InputError, match="for Parquet only"):
        open_source(tmp_path / pattern, FileOptions())
