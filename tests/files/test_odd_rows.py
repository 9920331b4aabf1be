"""Rows that are no data, or do not fit the header."""

import csv
import io

import numpy as np
import pytest

import baselift as bl
from baselift import InputError
from baselift.data.files import delimited, grid


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(delimited, "_SMALL_BYTES", 0)


def test_the_grid_check_agrees_with_the_csv_module(monkeypatch):
    random, answers = np.random.default_rng(0), []
    cells = ["", "a", "12.5", '"a,b"', '"two\nlines, ""quoted"""', "x" * 70]
    for _ in range(300):
        monkeypatch.setattr(grid, "BLOCK_BYTES", int(random.integers(5, 300)))
        widths = 3 + random.choice([0, -1, 1, 2], 12, p=[0.91, 0.05, 0.02, 0.02])
        text = "\n".join(",".join(random.choice(cells, width)) for width in widths)
        text += random.choice(["", "\n", "\n\n"])
        expected = all(len(row) == 3 for row in csv.reader(io.StringIO(text)) if row)
        assert grid.is_grid(text.encode(), 0, ",", 3, 12) == expected
        answers.append(expected)
    assert 50 < sum(answers) < 250


@pytest.mark.parametrize(
    "bad", [["1,a,b,c", "1,a"], ["1,a", "1,a,b,c"], ["1,a,b,c,d", "1"], ['1,"a,b"']]
)
def test_ragged_rows_do_not_hide_each_other_in_a_large_file(opened, bad):
    lines = ["y,g,h", *[f"1,{'a' * 50},b"] * 90_000, *bad, "1,a,b"]
    with pytest.raises(InputError, match="Row 90002 "):
        opened("\n".join(lines)).read({"y": "number"})


@pytest.mark.parametrize(
    "content",
    [
        '"g" "y"\n"1" "a b" 1.5\n"2" "c" 2\n',
        "g\ty\nMazda RX4\ta b\t1.5\nValiant\tc\t2\n",
        "g;y\r\n7;a b;1,5\r\n3;c;2\r\n",
        "g,y\n0,a b,1.5\n1,c,2\n",
    ],
)
def test_row_names_without_a_cell_in_the_header(opened, content):
    frame, _ = opened(content).read({"g": "key", "y": "number"})
    assert frame.rows() == [("a b", 1.5), ("c", 2)]


@pytest.mark.parametrize(
    "content",
    [
        "id,y\n1,2,5\n2,3,5\n",
        "id,y\n1,2.5,5\n2,3.5,5\n",
        "k,y\n71,2.5,5\n72,3.5,5\n",
        "g;y\na;b;1\na;c;2\n",
    ],
)
def test_other_long_rows_are_no_row_names(opened, content):
    with pytest.raises(InputError, match=r"Row 2 .* has 3 cells"):
        opened(content).read({"y": "number"})


BLOCKS = {"North": [3, 4, 5], "South": [10, 20], "East": [7, 1, 1]}


def sheet(label, summary=sum, above=False, end=""):
    lines = ["region,y"]
    for name, values in BLOCKS.items():
        rows, total = [f"{name},{y}" for y in values], f"{label.format(name)},{summary(values)}"
        lines += [total, *rows] if above else [*rows, total]
    return "\n".join([*lines, "West,2", end])


@pytest.mark.parametrize(
    "content",
    [
        sheet("{} Total"),
        sheet("{} Total", end="Grand Total,53"),
        sheet("Total for {}", max),
        sheet("{} Ergebnis"),
        sheet("{} Average", np.mean),
        sheet("Subtotal", max),
        sheet("Total"),
        sheet("TOTAL", above=True),
    ],
)
def test_subtotals_are_refused_dropped_or_kept(opened, content, size):
    uses = {"region": "feature", "y": "number"}
    with pytest.raises(InputError, match=r"Row \d+ looks like a totals row.*`totals_row`"):
        opened(content).read(uses)
    frame, (notice,) = opened(content, totals_row="drop").read(uses)
    assert frame["y"].to_list() == [3, 4, 5, 10, 20, 7, 1, 1, 2]
    assert "left out" in notice
    assert opened(content, totals_row="keep").read(uses)[0].height >= 12


@pytest.mark.parametrize("label", ["{} Total", "Total", ""])
def test_subtotals_are_found_where_their_label_is_not_read(opened, label):
    with pytest.raises(InputError, match="Row 5 looks like a totals row"):
        opened(sheet(label)).read({"y": "number"})


def test_rows_keep_their_numbers_after_subtotals_are_dropped(opened):
    with pytest.raises(InputError, match="'x' in row 14"):
        opened(sheet("{} Total", end="West,x"), totals_row="drop").read({"y": "number"})


def test_a_total_among_dates_is_dropped(opened):
    content = "day,y\n2024-01-01,1\n2024-01-02,2\nTotal,9\n2024-02-01,4\n"
    frame, _ = opened(content, totals_row="drop").read({"day": "time", "y": "number"})
    assert frame["y"].to_list() == [1, 2, 4]


@pytest.mark.parametrize(
    "names",
    [
        ["Total", "Shell", "BP"],
        ["Total Recall", "Alien", "Heat"],
        ["Colgate", "Colgate Total", "Crest", "Elmex"],
        ["Good", "Average", "Above Average", "Below Average", "Poor"],
        ["Cloudy", "", "Sunny"],
    ],
)
def test_ordinary_names_are_no_subtotals(opened, names):
    values = np.random.default_rng(0).integers(1, 99, 60)
    rows = "".join(f"{name},{y}\n" for name, y in zip(np.resize(names, 60), values))
    table = opened(f"name,y\n{rows}", totals_row="drop")
    assert table.read({"name": "key", "y": "number"})[0].height == 60


def test_labels_that_happen_to_add_up_are_no_subtotals(opened):
    content = "name,y\n" + ",1\n" * 3 + "a,1\nb,0\nc,0\n" * 3
    assert opened(content).read({"y": "label"})[0].height == 12


def test_totals_in_a_block_of_their_own(opened):
    content = "region,y\nA,1\nA,2\nB,5\nB,7\nTotal,6\nTotal,9\n"
    frame, _ = opened(content, totals_row="drop").read({"y": "number"})
    assert frame["y"].to_list() == [1, 2, 5, 7]


def towns(folder, names, encoding):
    text = "town,y\n" + "".join(f"{name},{at}.5\n" for at, name in enumerate(names)) * 20
    (folder / "a.csv").write_text(text, encoding=encoding)
    (folder / "b.csv").write_text(text, encoding="utf-8")
    return {"train": folder / "a.csv", "test": folder / "b.csv", "target": "y"}


@pytest.mark.parametrize(
    ("names", "encoding"),
    [(["Омск", "Тула", "Уфа"], "cp1251"), (["Łódź", "Plzeň", "Brno"], "cp1250")],
)
def test_files_in_two_encodings_need_the_other_one_named(tmp_path, names, encoding):
    files = towns(tmp_path, names, encoding)
    with pytest.raises(
        InputError, match=r"'town'.* train file a.csv, which is not UTF-8.*`encoding`"
    ):
        bl.evaluate(**files)
    assert bl.evaluate(**files, encoding=encoding).data["per_group_mean"]["test_RMSE"] < 0.1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings_that_are_read_unasked_may_be_mixed(tmp_path, encoding):
    report = bl.evaluate(**towns(tmp_path, ["Köln", "Orléans", "Bonn"], encoding))
    assert report.data["per_group_mean"]["test_RMSE"] < 0.1


@pytest.mark.parametrize("word", ["Total", "All", "(all)", "Overall"])
def test_subtotals_under_a_grand_total_are_all_dropped(tmp_path, word):
    values = np.random.default_rng(0).integers(50, 150, (6, 10))
    lines = ["region,product,y"]
    for region, row in enumerate(values):
        lines += [f"r{region},p{k},{y}" for k, y in enumerate(row)] + [
            f"r{region},{word},{row.sum()}"
        ]
    (tmp_path / "t.csv").write_text("\n".join([*lines, f"Total,,{values.sum()}"]))
    report = bl.evaluate(tmp_path / "t.csv", target="y", totals_row="drop")
    assert report.n_train + report.n_val + report.n_test == 60


@pytest.mark.parametrize(
    "labels",
    [["Subtotal gastrectomy", "Biopsy"], ["1", "Average", "3"], ["grand total too high", "ok"]],
)
def test_labels_that_only_sound_like_totals_are_data(tmp_path, labels):
    rows = [f"{labels[k % len(labels)]},{k % 7}.5" for k in range(90)]
    (tmp_path / "t.csv").write_text("\n".join(["kind,y", *rows]))
    report = bl.evaluate(tmp_path / "t.csv", target="y", totals_row="drop")
    assert report.n_train + report.n_val + report.n_test == 90


@pytest.mark.parametrize("other", ["utf-8", "utf-16"])
def test_code_pages_that_share_some_letters_still_clash(tmp_path, other):
    text = "\n".join(["town,y", *["Kraków,1.5", "Łódź,9.5"] * 20])
    files = {"train": tmp_path / "a.csv", "test": tmp_path / "b.csv"}
    for path, encoding in zip(files.values(), ("cp1250", other)):
        path.write_text(text, encoding=encoding)
    with pytest.raises(InputError, match="encoding"):
        bl.evaluate(**files, target="y", task="regression")
    report = bl.evaluate(**files, target="y", task="regression", encoding="cp1250")
    assert report.data["per_group_mean"]["test_RMSE"] == pytest.approx(0)


def test_row_names_before_a_column_of_ids(opened):
    content = "customer_id\ty\n0\t701\t1.5\n1\t702\t2\n2\t709\t4\n"
    frame, _ = opened(content).read({"customer_id": "key", "y": "number"})
    assert frame.rows() == [(701, 1.5), (702, 2), (709, 4)]
    with pytest.raises(InputError, match=r"Row 2 .* has 3 cells"):
        opened("id\ty\n1\t0\t0.2\n2\t1\t0.7\n3\t0\t0.1\n").read({"y": "number"})
