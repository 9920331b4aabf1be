"""Numbers, labels and names: what is read, and what is asked about."""

import pytest

from baselift.errors import InputError


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.234"], None),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,00,000.5", "3"], [100000.5, 3]),
        (["$1,200.50", "($3.00)", "−$4.10", "5.5-"], [1200.5, -3, -4.1, -5.5]),
        (["12,3 %", "50%"], [0.123, 0.5]),
        (["1e-3", "None", "2", "NaN"], [0.001, None, 2, None]),
        (["007", "8"], [7, 8]),
    ],
)
def test_numbers(column, cells, expected):
    assert column(cells, "number")[0] == (expected or [1.5, 1234])


def test_a_mark_that_may_be_thousands_needs_the_option(column):
    with pytest.raises(InputError, match=r"'x' has '1\.234' in row 3.*`decimal`"):
        column(["12", "1.234"], "number")
    assert column(["12", "1.234"], "number", decimal=",")[0] == [12, 1234]
    assert column(["12", "1.234"], "number", decimal=".")[0] == [12, 1.234]


def test_quoted_commas_cast_doubt_on_a_point(opened):
    with pytest.raises(InputError, match="`decimal`"):
        opened('x,tags\n1.234,"1,2"\n2.345,3\n').read({"x": "number"})


def test_a_point_in_a_comma_file_is_decimal(opened):
    assert opened("x,y\n1.234,a\n2.345,b\n").read({"x": "number"})[0]["x"].to_list() == [
        1.234,
        2.345,
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,5", "2.5"], r"mixes decimal marks: '1,5' in row 2 and '2\.5' in row 3"),
        (["$1", "€2"], "mixes currencies"),
        (["1", "2", "tbd"], r"'x' has 'tbd' in row 4.*`na_values`"),
    ],
)
def test_bad_numbers(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(cells, "number")


@pytest.mark.parametrize("use", ["number", "label", "key"])
@pytest.mark.parametrize("usual", ["3", "0.5"])
def test_a_word_far_below_the_sample(column, use, usual):
    cells = [usual] * 500 + ["pending"]
    with pytest.raises(InputError, match="'pending' in row 502"):
        column(cells, use)
    assert column(cells, use, na_values=["Pending"])[0] == [float(usual)] * 500 + [None]


def test_a_word_in_a_feature_is_a_notice(column):
    values, (notice,) = column(["1"] * 9 + ["?"], "feature")
    assert values == ["1"] * 9 + ["?"]
    assert "'?' in row 11" in notice


def test_a_number_can_mean_missing(column):
    assert column(["1.5", "-999"], "number", na_values=["-999"])[0] == [1.5, None]


def test_text_columns(column):
    assert column(["1", "2", "3+"], "label", text_columns=["X"])[0] == ["1", "2", "3+"]
    with pytest.raises(InputError, match="Did you mean 'other'"):
        column(["1"], "label", text_columns=["othr"])


@pytest.mark.parametrize("use", ["label", "key", "feature"])
def test_leading_zeros_make_another_label(column, use):
    assert column(["7"] * 300 + ["007"], use)[0] == ["7"] * 300 + ["007"]


def test_long_ids_keep_every_digit(column):
    ids = ["12345678901234567890123", "12345678901234567890124"]
    assert column(ids, "key")[0] == ids


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["TRUE", "false", "True", ""], [True, False, True, None]),
        (["Yes", "No"], ["Yes", "No"]),
        (["yes", "Yes", "Yes", "1", "NO"], ["Yes"] * 4 + ["NO"]),
        (["true", "true", "yes", "false"], [True, True, True, False]),
        (["1", "1", "yes", "0"], [1, 1, 1, 0]),
        (["None", "Mild", "N/A"], ["None", "Mild", None]),
        (["1", "0", "NA"], [1, 0, None]),
    ],
)
def test_labels(column, cells, expected):
    assert column(cells, "label")[0] == expected


def test_target_and_prediction_share_their_spelling(opened):
    frame, _ = opened("y,p\nYes,TRUE\nNo,FALSE\n").read({"y": "label", "p": "label"})
    assert frame.rows() == [("Yes", "Yes"), ("No", "No")]


def test_every_split_word_may_differ_in_case(column):
    assert column(["Training", "training", "training", "test"], "key")[0][0] == "training"


def test_a_prediction_shares_the_codes_of_its_target(opened):
    frame, _ = opened("y,p\n007,7\n7,7\n").read({"y": "label", "p": "label"})
    assert frame.rows() == [("007", "7"), ("7", "7")]


def test_names_that_differ_in_case_or_spacing(column):
    cells = ["New York", "new  york ", "New York", "Rome"]
    with pytest.raises(InputError, match=r"in row 2 .*'new  york ' in row 3.*`spellings`"):
        column(cells, "key")
    assert column(cells, "key", spellings="merge")[0] == ["New York"] * 3 + ["Rome"]
    assert column(cells, "key", spellings="keep") == (cells, [])
    values, (notice,) = column(cells, "feature")
    assert values == cells
    assert "`spellings`" in notice


def test_two_encodings_of_an_accent_are_one_name(column):
    assert column(["caf\u00e9", "cafe\u0301"], "key") == (["café", "café"], [])


def test_split_names_come_in_any_case(column):
    assert column(["train", "Train", "train", "TEST "], "key")[0] == ["train"] * 3 + ["TEST"]


def test_namibia(column):
    values, (notice,) = column(["DE", "NA"], "key")
    assert values == ["DE", None]
    assert "`keep_values`" in notice
    assert column(["DE", "NA"], "key", keep_values=["NA"]) == (["DE", "NA"], [])


@pytest.mark.parametrize("last", ["Total,33", "Grand total,", ",33"])
def test_totals_row(opened, last):
    content = "shop,y\n" + "".join(f"s{y},{y}\n" for y in range(3, 9)) + last
    with pytest.raises(InputError, match=r"Row 8 looks like a totals row.*`totals_row`"):
        opened(content).read({"y": "number"})
    frame, (notice,) = opened(content, totals_row="drop").read({"y": "number"})
    assert frame["y"].to_list() == [3, 4, 5, 6, 7, 8]
    assert "Row 8" in notice
    assert opened(content, totals_row="keep").read({"y": "number"})[0].height == 7


def test_an_ordinary_last_row_is_never_dropped(opened):
    table = opened("brand,y\nTotal,1\nShell,2\nTotal,3\n", totals_row="drop")
    assert table.read({"y": "number"})[0].height == 3


def test_a_total_that_may_be_a_name_is_pointed_out(column):
    _, (notice,) = column(["a", "Total", "b"], "feature")
    assert "'Total' in row 3" in notice


def test_a_large_file_reads_like_a_small_one(opened):
    table = opened("y,g,note\n" + '1, a,"x,\ny"\n0,NA,z\n' * 60_000)
    frame, _ = table.read({"y": "label", "g": "key"})
    assert frame.rows() == [(1, "a"), (0, None)] * 60_000
