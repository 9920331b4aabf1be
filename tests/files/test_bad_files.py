"""Files that cannot be read as they are get one message with the cause."""

import gzip

import pytest

from baselift.data.files.options import FileOptions
from baselift.data.files.reader import open_file
from baselift.errors import InputError

ROWS = "1,2,3\n" * 200
TABLE = f"a,b,c\n{ROWS}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "\n \n", "is empty"),
        ("t.csv", "a,b\n", "no rows below its header"),
        ("t.csv", ROWS, "values where the column names should be"),
        ("t.csv", "a,b, a\n1,2,3\n", "2 columns named 'a'"),
        ("t.csv", bytes(range(256)) * 9, "not text"),
        ("t.csv", f"{TABLE}1,2,3,4\n{ROWS}", "Row 202 .* 4 cells"),
        ("t.csv", f"{TABLE}1,2,3,4\n1,2\n{ROWS}", "Row 202 .* 4 cells"),
        ("t.csv", f"Title\n\n{TABLE}1,2", "Row 204 .* cut short"),
        ("t.csv", f'{TABLE}1,2,"x\n{ROWS}', "Row 202 .* quote"),
        ("t.csv", "a,b\n" + "0.5,1\n" * 200 + '"', "Row 202 .* quote"),
        ("t.csv", TABLE.encode("utf-16")[:-1], "`encoding`"),
        ("t.csv", f"Title\n\na,b,c\n\n{ROWS}\nx,2,3\n", "'x' in row 206"),
        ("t.csv.gz", gzip.compress(TABLE.encode())[:-9], "incomplete gzip"),
        ("t.csv.gz", gzip.compress(b""), "is empty"),
        ("t.jsonl", '{"a": 1}\n\n{"a": ', "Row 3 .* JSON object"),
        ("t.jsonl", "[1, 2]\n", "Row 1 .* JSON object"),
        ("t.jsonl", '{"a": 1}\n\n{"a": "x"}\n', "'x' in row 3"),
        ("t.xlsx", TABLE, "not an xlsx workbook"),
        ("t.pdf", TABLE, "endings"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_message(opened, name, content, message):
    with pytest.raises(InputError, match=message):
        opened(content, name).read({"a": "number"})


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="no file"):
        open_file(tmp_path / "gone.csv", FileOptions())


def test_gzip_limit(opened, monkeypatch):
    monkeypatch.setattr("baselift.data.files.text.MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="limit for gzip"):
        opened(gzip.compress(TABLE.encode()), "t.csv.gz")


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b\nx,1\n\nSource: survey\n", {"footer_rows": 1}, ["x"]),
        ("b,a\n1,x\n2\n", {"pad_short_rows": True}, ["x", None]),
        ("group,group\na,b\nx,1\n", {"header_row": 2}, ["x"]),
        ("a:b\nx:1\n", {"separator": ":"}, ["x"]),
        ("a,b\nŁódź,1\n".encode("cp1250"), {"encoding": "cp1250"}, ["Łódź"]),
        ("a\nx\ny\n", {}, ["x", "y"]),
        ("a,b\nx;y,1\nz;w,2\n", {}, ["x;y", "z;w"]),
        ('a,b\n5" disk,1\n3" disk,2\n', {}, ['5" disk', '3" disk']),
        ('b, a\n1, "x"\n', {}, ["x"]),
        ("a,b\nx,1\n,2\nz,3\n", {}, ["x", None, "z"]),
        ('a,b\nx,1\n"",""\n , \nz,3\n', {}, ["x", "z"]),
    ],
)
def test_awkward_layouts(opened, content, options, expected):
    assert opened(content, **options).read({"a": "key"})[0]["a"].to_list() == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["€", "é", "Añ", "1–2", "“q”", "Åland"])
def test_one_character_beyond_ascii(opened, encoding, word):
    table = opened(f"a,b\n{word},1\nz,2\n".encode(encoding))
    assert table.read({"a": "key"})[0]["a"].to_list() == [word, "z"]


def test_the_first_accent_comes_late(opened):
    content = ("a,b\n" + "plain,1\n" * 80_000 + "café,2\n").encode("cp1252")
    assert opened(content).read({"a": "key"})[0]["a"][-1] == "café"
