from datetime import UTC, date, datetime

import polars as pl
import pytest

from baselift.data.files.dates import parse_times
from baselift.errors import InputError


def parsed(cells, order=None):
    return parse_times(pl.Series("t", cells), order)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024/3/5", date(2024, 3, 5)),
        ("5 March 2024", date(2024, 3, 5)),
        ("Tue, March 5th, 2024", date(2024, 3, 5)),
        ("5. März 2024", date(2024, 3, 5)),
        ("05MAR2024", date(2024, 3, 5)),
        ("31.12.99", date(1999, 12, 31)),
        ("2024-03", date(2024, 3, 1)),
        ("Mar 2024", date(2024, 3, 1)),
        ("2024Q3", date(2024, 7, 1)),
        ("2024-03-05 00:00:00", date(2024, 3, 5)),
        ("3/25/2024 12:05 AM", datetime(2024, 3, 25, 0, 5)),
        ("3/25/2024 1:05:09 pm", datetime(2024, 3, 25, 13, 5, 9)),
        ("2024-03-05T01:02:03.25", datetime(2024, 3, 5, 1, 2, 3, 250_000)),
        ("2024-03-05T01:02:03Z", datetime(2024, 3, 5, 1, 2, 3, tzinfo=UTC)),
    ],
)
def test_forms(text, expected):
    assert parsed([None, text, " ", text]).to_list() == [None, expected, None, expected]


@pytest.mark.parametrize("cells", [["01/02/2024", "01/03/2024"], ["01.02.24", "01.03.24"]])
def test_dates_that_fit_both_orders_need_the_option(cells):
    with pytest.raises(InputError, match=r"'t' has '01.02.\d+' in row 0.*`date_order`"):
        parsed(cells)
    assert parsed(cells, "dmy").to_list() == [date(2024, 2, 1), date(2024, 3, 1)]
    assert parsed(cells, "mdy").to_list() == [date(2024, 1, 2), date(2024, 1, 3)]


def test_a_short_year_that_may_come_first_needs_the_option():
    cells = ["24-01-30", "24-01-31"]
    with pytest.raises(InputError, match="'ymd'"):
        parsed(cells)
    assert parsed(cells, "ymd").to_list() == [date(2024, 1, 30), date(2024, 1, 31)]


def test_one_late_date_settles_the_order(column):
    values, _ = column(["01/02/2024"] * 300 + ["13/02/2024"], "time")
    assert values[0] == date(2024, 2, 1)


def test_an_unclear_feature_stays_text(column):
    values, (notice,) = column(["01/02/2024"], "feature")
    assert values == ["01/02/2024"]
    assert "row 2" in notice


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["2024-01-01", "2024-02-30"], None, "'2024-02-30' in row 1, which is not a date"),
        (["2024-01-01 25:00"], None, "not a date"),
        (["13/01/2024", "01/13/2024"], None, "mixes date orders"),
        (["13/01/2024"], "mdy", "does not fit `date_order`"),
        (["2024-01-01 01:00Z", "2024-01-01 02:00"], None, "without one"),
    ],
)
def test_bad_dates(cells, order, message):
    with pytest.raises(InputError, match=message):
        parsed(cells, order)


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/St_Johns", "Asia/Kathmandu", "Japan"])
def test_offsets_keep_the_instant_and_the_clock(zone):
    hours = pl.datetime_range(date(2023, 1, 1), date(2024, 1, 1), "1h", time_zone=zone, eager=True)
    times = parsed(hours.dt.to_string("%Y-%m-%d %H:%M:%S%:z"))
    assert times.dt.epoch().to_list() == hours.dt.epoch().to_list()
    assert times.dt.hour().to_list() == hours.dt.hour().to_list()


def test_offsets_of_no_one_zone_keep_the_instant():
    times = parsed(["2024-01-01 12:00+02:00", "2024-01-01 12:00-05:00"])
    assert times.to_list() == [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (10, 17)]


def test_the_last_day_of_the_calendar():
    assert parsed(["9999-12-31 23:00-05:00"]).dt.hour().to_list() == [23]


def test_integer_steps(column):
    assert column(["1", "2.0"], "time") == ([1, 2], [])
    assert column(["20240131"], "time") == ([date(2024, 1, 31)], [])
    assert "day numbers" in column(["45292", "45293"], "time")[1][0]
