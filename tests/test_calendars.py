"""Each way to write a calendar gives the scores of plain steps."""

from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from tables import splits

import baselift as bl

MONTHS = pd.date_range("2008-01-01", periods=96, freq="MS")
MONDAYS = pd.date_range("2014-01-06", periods=400, freq="7D")
DAYS = pd.date_range("2019-11-01", periods=500)


def numbered(last, first=1, form="{}{:02}", long_years=()):
    texts = [
        form.format(year, number)
        for year in range(2014, 2023)
        for number in range(first, last + 1 + (year in long_years))
    ]
    return [int(text) for text in texts] if texts[0].isdigit() else texts


def on_days(*days):
    return sorted(m + pd.Timedelta(days=min(d, m.days_in_month) - 1) for m in MONTHS for d in days)


CALENDARS = {
    "52 weeks": (numbered(52), 52),
    "53 weeks": (numbered(53), 53),
    "weeks from 0": (numbered(51, first=0), 52),
    "a shop's long years": (numbered(52, long_years=(2017,)), 52),
    "13 periods": (numbered(13), 13),
    "36 thirds": (numbered(36), 36),
    "ISO weeks": (MONDAYS.strftime("%G%V").astype(int), 52),
    "ISO weeks as text": (MONDAYS.strftime("%G-W%V"), 52),
    "52 weeks as text": (numbered(52, form="{}W{}"), 52),
    "53 weeks, the week first": (numbered(53, form="KW {1}/{0}"), 53),
    "weeks without a letter": (numbered(52, form="{}-{:02}"), 52),
    "pandas' weeks as text": (MONDAYS.to_period("W").astype(str), 52),
    "year and day": (DAYS.strftime("%Y%j").astype(int), 7),
    "year and day as text": (DAYS.strftime("%Y-%j"), 7),
    "ISO week and day": (DAYS.strftime("%G-W%V-%u"), 7),
    "Jan-08": (MONTHS.strftime("%b-%y"), 12),
    "Jan-64 to Dec-71": ((MONTHS - pd.DateOffset(years=44)).strftime("%b-%y"), 12),
    "Q1 95": ([f"Q{q} {year % 100:02}" for year in range(1995, 2015) for q in (1, 2, 3, 4)], 4),
    "1st and 15th": (on_days(1, 15), 24),
    "15th and last": (on_days(15, 31), 24),
    "paydays": ([pd.offsets.BDay().rollback(day) for day in on_days(15, 31)], 24),
    "thirds": (on_days(1, 11, 21), 36),
    "ends of thirds": (on_days(10, 20, 31), 36),
    "numbered thirds": ([int(f"{m:%Y%m}{k}") for m in MONTHS for k in (1, 2, 3)], 36),
    "every other week": (MONDAYS[::2], 26),
}


def seasonal(stamps, period):
    random, n = np.random.default_rng(0), len(stamps)
    y = np.resize(10 * random.normal(size=period), n) + random.normal(size=n)
    return pd.DataFrame({"period": stamps, "y": y, "split": splits(n - n // 5, 0, n // 5)})


def check_season(report, frame, period):
    """The seasonal naive forecast, one step ahead, by counting rows."""
    errors = frame.y.diff(period).to_numpy()[(frame.split == "test").to_numpy()]
    found = report.data[f"seasonal_naive_p{period}"]["test_MAE"]
    assert found == pytest.approx(np.abs(errors).mean())


def evaluate(data, **more):
    return bl.evaluate(data, target="y", split="split", **{"horizon": 1} | more)


@pytest.mark.parametrize("name", CALENDARS)
@pytest.mark.parametrize("way", ["named, in a file", "inferred, in a file", "inferred"])
def test_a_season_keeps_its_phase(name, way, tmp_path):
    stamps, period = CALENDARS[name]
    frame = seasonal(stamps, period)
    data = frame.drop(index=[3, 20]).sample(frac=1, random_state=0)
    if "file" in way:
        data.to_csv(data := tmp_path / "t.csv", index=False)
    report = evaluate(data, time="period" if "named" in way else None)
    check_season(report, frame, period)
    assert report.data["naive_last"]["test_MAE"] == pytest.approx(
        frame.y.diff()[frame.split == "test"].abs().mean()
    )


@pytest.mark.parametrize("weeks", [52, 53])
def test_year_and_week_in_two_columns(weeks):
    frame = seasonal(numbered(weeks), weeks)
    frame["year"], frame["week"] = np.divmod(frame.pop("period"), 100)
    check_season(evaluate(frame), frame, weeks)


def test_a_cutoff_in_numbered_weeks():
    frame = seasonal(numbered(53, form="{}-W{:02}"), 53)
    report = evaluate(frame.assign(c=frame.period.shift(2).bfill()), horizon=None, cutoff="c")
    expected = frame.y.diff(2)[frame.split == "test"].abs().mean()
    assert report.data["naive_last"]["test_MAE"] == pytest.approx(expected)


def test_a_key_like_a_month_stays_a_name(tmp_path):
    frame = seasonal(np.resize(["Jan-21", "Jul-23", "Mar-31"], 90), 3)
    frame.to_csv(tmp_path / "t.csv", index=False)
    rule = "CASE period WHEN 'Jan-21' THEN 1.5 ELSE 0 END"
    report = evaluate(tmp_path / "t.csv", horizon=None, groups=["period"], rules={"r": rule})
    errors = frame.y - 1.5 * (frame.period == "Jan-21")
    assert report.data["r"]["test_MAE"] == pytest.approx(errors[72:].abs().mean())


def test_half_months_are_called_so():
    assert evaluate(seasonal(on_days(1, 16), 24)).extras["ts_diagnostics"]["step"] == "1/2 month"


@pytest.mark.parametrize("days", [50, 365])
def test_days_without_a_year_are_not_taken_for_months(days):
    stamps = pd.date_range("2023-01-01", periods=days).strftime("%b-%d")
    with pytest.raises(bl.InputError, match=r"'Jan-01' in row 0.*year in full"):
        evaluate(seasonal(stamps, 7), time="period")


@pytest.mark.parametrize("offset", ["+05:30", "-03:30", "+02:00"])
@pytest.mark.parametrize("form", ["pandas", "index", "arrow"])
def test_a_fixed_offset_keeps_its_clock(offset, form):
    frame = seasonal(pd.date_range(f"2024-01-01T00:00{offset}", periods=600, freq="h"), 24)
    tables = {"pandas": frame, "index": frame.set_index("period"), "arrow": pa.table(frame)}
    rule = "EXTRACT(hour FROM period) + CAST(period >= '2024-01-23' AS INT)"
    rules = {} if form == "index" else {"r": rule}
    report = evaluate(tables[form], rules=rules)
    check_season(report, frame, 24)
    if rules:
        errors = frame.y - frame.period.dt.hour - (frame.period.dt.day >= 23)
        assert report.data["r"]["test_MAE"] == pytest.approx(errors[480:].abs().mean())


@pytest.mark.parametrize(
    "index",
    [
        MONTHS,
        pd.Index(MONTHS.date),
        MONTHS.to_period("M"),
        pd.MultiIndex.from_product([["a"], MONTHS.date]),
        pd.MultiIndex.from_product([["a"], MONTHS.to_period("M")], names=["shop", "month"]),
        pd.MultiIndex.from_arrays([MONTHS.year, MONTHS.month], names=["year", "month"]),
    ],
    ids=["timestamps", "dates", "periods", "unnamed levels", "named levels", "year and month"],
)
def test_time_in_a_pandas_index(index):
    frame = seasonal(MONTHS, 12).drop(columns="period").set_axis(index)
    check_season(evaluate(frame), frame, 12)


def test_a_panel_in_a_pandas_index():
    one = seasonal(MONTHS.to_period("M"), 12).set_index("period").rename_axis(None)
    frame = pd.concat({"a": one, "b": one.assign(y=50 - one.y)}, names=["shop"])
    check_season(evaluate(frame), frame, 12)


def in_files(frame, rows, folder):
    for start in range(0, len(frame), rows):
        frame[start : start + rows].to_parquet(folder / f"{start:05}.parquet", index=False)
    return folder


HOURS = pd.date_range("2024-03-10", periods=600, freq="h", tz="Europe/Berlin")


def test_datetime_objects_with_two_offsets_keep_their_clock():
    frame = seasonal(pd.Series([datetime.fromisoformat(str(h)) for h in HOURS], dtype=object), 24)
    report = evaluate(frame.assign(y=HOURS.hour**2 / 7))
    assert report.data["seasonal_naive_p24"]["test_MAE"] == 0


@pytest.mark.parametrize("time", ["period", None])
@pytest.mark.parametrize(
    ("stamps", "period"),
    [
        (DAYS[:100].strftime("%m/%d/%Y"), 7),
        (DAYS[:100].strftime("%d.%m.%y"), 7),
        (numbered(52, form="{}-{:02}")[:200], 52),
        (CALENDARS["Jan-64 to Dec-71"][0], 12),
        ([hour.isoformat() for hour in HOURS], 24),
    ],
    ids=["month first", "short years", "weeks", "centuries", "a clock change"],
)
def test_partitions_read_text_as_the_whole_table_does(stamps, period, time, tmp_path):
    frame = seasonal(stamps, period)
    folder = in_files(frame, len(frame) // 17, tmp_path)
    whole, parts = evaluate(frame, time=time), evaluate(folder, time=time, engine="streaming")
    for name in ("naive_last", f"seasonal_naive_p{period}"):
        assert parts.data[name]["test_MAE"] == pytest.approx(whole.data[name]["test_MAE"])


def test_partitions_read_a_cutoff_in_one_order(tmp_path):
    frame = seasonal(DAYS[:100].strftime("%d/%m/%Y"), 7)
    folder = in_files(frame.assign(c=frame.period.shift(3).bfill()), 5, tmp_path)
    report = evaluate(folder, time="period", cutoff="c", horizon=None, engine="streaming")
    assert report.data["naive_last"]["test_MAE"] == pytest.approx(frame.y.diff(3)[80:].abs().mean())


def test_partitions_in_two_date_orders_are_refused(tmp_path):
    stamps = [*DAYS[:30].strftime("%d/%m/%Y"), *DAYS[30:60].strftime("%m/%d/%Y")]
    with pytest.raises(bl.InputError, match=r"mixes date orders: '12/13/2019' in row 42"):
        evaluate(in_files(seasonal(stamps, 7), 30, tmp_path), time="period", engine="streaming")
