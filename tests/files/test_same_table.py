"""One table, saved in every way, reads the same."""

import csv
import gzip
import io
from datetime import date, timedelta

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

USES = {"day": "time", "city": "key", "sales": "number", "won": "label", "units": "feature"}
CLEAN = pl.DataFrame(
    {
        "day": [date(2024, 1, 1) + timedelta(days) for days in range(24)],
        "city": ["Zürich", "São Paulo", "Paris, TX"] * 8,
        "sales": [None if row == 3 else 617.25 * row - 700 for row in range(24)],
        "won": ["yes", "no", "no"] * 8,
        "units": [400 * row for row in range(24)],
    }
)
SWAP_MARKS = str.maketrans(".,", ",.")


def records(day="%Y-%m-%d", number=str, missing="", header=CLEAN.columns, won=str):
    return [header] + [
        [d.strftime(day), city, missing if sales is None else number(sales), won(w), number(units)]
        for d, city, sales, w, units in CLEAN.iter_rows()
    ]


def text(rows=None, separator=",", end="\n", **style):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=end, **style).writerows(rows or records())
    return out.getvalue()


def european(value):
    return f"{value:,}".translate(SWAP_MARKS)


def with_gaps(gap):
    rows = records()
    return [rows[0], gap, *rows[1:9], gap, gap, *rows[9:], gap]


TITLES = [["Sales, by city"], ["Exported:", "2024-02-01"], []]
SPELLINGS = {
    "yes": iter(["Yes", "TRUE", " Y", "1", *["yes"] * 4]),
    "no": iter(["FALSE", "no", "no", "N"] * 4),
}
FORMS = {
    "clean": text(),
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "pipes": text(separator="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "decimal commas": text(records(number=lambda x: str(x).replace(".", ",")), ";"),
    "european thousands": text(records(number=european), ";"),
    "quoted decimal commas": text(records(number=lambda x: str(x).replace(".", ","))),
    "english thousands": text(records(number="{:,}".format)),
    "spaced thousands": text(records(number=lambda x: european(x).replace(".", "\u202f")), ";"),
    "swiss thousands": text(records(number=lambda x: f"{x:,}".replace(",", "'"))),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(separator="\t", end="\r\n").encode("utf-16"),
    "utf-16 without a mark": text().encode("utf-16-le"),
    "windows-1252": text().encode("cp1252"),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "mixed line ends": text(end="\r").replace("\r", "\n", 5).replace("\r", "\r\n", 5),
    "no last line end": text().rstrip(),
    "titles": text(TITLES + records()),
    "padded titles": text([row + [""] * (5 - len(row)) for row in TITLES] + records()),
    "titles and decimal commas": text(TITLES + records(number=european), ";"),
    "excel's separator line": "sep=;\n" + text(separator=";"),
    "blank lines": text(with_gaps([])),
    "blank last lines": text() + "\n\n",
    "empty rows": text(with_gaps([""] * 5)),
    "spaces in names": text(records(header=[f" {name}\u00a0" for name in CLEAN.columns])),
    "unnamed index": text([[at or "", *row] for at, row in enumerate(records())]),
    "trailing separators": text([[*row, ""] for row in records()]),
    **{f"missing as {word}": text(records(missing=word)) for word in ("NA", "N/A", "null", " ")},
    **{
        f"dates as {layout}": text(records(day=layout))
        for layout in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%y", "%B %d, %Y")
    },
    "spellings of a label": text(records(won=lambda word: next(SPELLINGS[word]))),
}


def assert_clean(table):
    assert table.schema == dict(CLEAN.schema)
    frame, notices = table.read(USES)
    assert_frame_equal(frame, CLEAN, check_exact=True)
    return notices


@pytest.mark.parametrize("form", FORMS)
def test_text_form(opened, form):
    assert assert_clean(opened(FORMS[form])) == []


def test_gzip(opened):
    assert_clean(opened(gzip.compress(text().encode("cp1252")), "table.csv.gz"))


def test_json_lines(opened):
    assert_clean(opened("\n" + CLEAN.write_ndjson().replace("null", "NaN"), "table.jsonl"))


def test_workbook_with_the_table_on_a_later_sheet(opened):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("Cover").write_row(0, 0, ["Prepared for", "the board"])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Sales by city")
        CLEAN.write_excel(book, sheet, position="B4")
    (notice,) = assert_clean(opened(content.getvalue(), "table.xlsx"))
    assert "'Data'" in notice


def test_names_keep_their_case(opened):
    assert list(opened(" Day ,SALES\n1,2\n").schema) == ["Day", "SALES"]


@pytest.mark.parametrize(
    "form", ["clean", "titles", "crlf", "missing as NA", "blank last lines", "byte-order mark"]
)
def test_regular_files_are_not_read_record_by_record(opened, monkeypatch, form):
    monkeypatch.delattr("baselift.data.files.delimited.DelimitedFile._by_record")
    assert_clean(opened(FORMS[form]))
