import io
from datetime import datetime

import pytest
import xlsxwriter

from baselift.errors import InputError


def workbook(**sheets):
    """Each sheet is a list of rows. A cell that starts with # is a formula with that error."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, values in enumerate(rows):
                for at, value in enumerate(values):
                    if str(value).startswith("#"):
                        sheet.write_formula(row, at, "=1/0", None, value)
                    else:
                        sheet.write(row, at, value)
    return content.getvalue()


@pytest.mark.parametrize(
    ("cells", "use", "expected"),
    [
        ([1e-12, 0.123456789012345], "number", [1e-12, 0.123456789012345]),
        ([1e-12, "N/A", "#N/A", "2.5", 1.234], "number", [1e-12, None, None, 2.5, 1.234]),
        (["007", 7], "label", ["007", "7"]),
        ([True, False], "label", [True, False]),
        ([datetime(2024, 2, 1, 9, 30)], "time", [datetime(2024, 2, 1, 9, 30)]),
    ],
)
def test_cells(opened, cells, use, expected):
    table = opened(workbook(data=[["x"], *([value] for value in cells)]), "t.xlsx")
    assert table.read({"x": use})[0]["x"].to_list() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [([1, "#DIV/0!"], "'#DIV/0!' in row 4"), ([1.234, "1,5"], "mixes decimal marks")],
)
def test_bad_cells(opened, cells, message):
    content = workbook(data=[[], [None, "x"], *([None, value] for value in cells)])
    with pytest.raises(InputError, match=message):
        opened(content, "t.xlsx").read({"x": "number"})


def test_two_tables_need_the_option(opened):
    content = workbook(old=[["x", "y"], [1, 2]], new=[["x", "y"], [3, 4]])
    with pytest.raises(InputError, match=r"'old', 'new'.*`sheet`"):
        opened(content, "t.xlsx")
    assert opened(content, "t.xlsx", sheet="New").read({"x": "number"})[0].item() == 3
    with pytest.raises(InputError, match="Did you mean 'new'"):
        opened(content, "t.xlsx", sheet="neu")


def test_empty_and_cut_short(opened):
    with pytest.raises(InputError, match="is empty"):
        opened(workbook(data=[]), "t.xlsx")
    with pytest.raises(InputError, match="damaged"):
        opened(workbook(data=[["x"], [1]])[:-200], "t.xlsx")


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_CELLS"])
def test_limits(opened, monkeypatch, limit):
    monkeypatch.setattr(f"baselift.data.files.workbook.{limit}", 3)
    with pytest.raises(InputError, match="limit"):
        opened(workbook(data=[["x", "y"], [1, 2]]), "t.xlsx")
