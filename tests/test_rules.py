"""A rule means what its author meant, or is refused with the fix."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss
from tables import splits

import baselift as bl
from baselift.sql import program


@pytest.fixture(scope="module")
def orders():
    random, n = np.random.default_rng(0), 400
    days = random.integers(0, 200, n)
    last = pd.Timestamp("2024-06-30") - pd.to_timedelta(days, unit="D")
    return pd.DataFrame(
        {
            "y": random.integers(0, 2, n),
            "split": splits(200, 0, 200),
            "days": days,
            "visits": random.integers(0, 3, n),
            "note": random.choice(["select", "it's -- ok", "a;b"], n),
            "town": np.where(days > 30, "K\u00f6ln", np.where(days > 9, "Ko\u0308ln", "Bonn")),
            "empty": np.nan,
            "as_of": pd.Timestamp("2024-06-30"),
            "last": last,
            "day": last.date,
            "zoned": last.tz_localize("Asia/Tokyo"),
            "iso": last.strftime("%Y-%m-%d"),
            "written": last.strftime("%d/%m/%Y"),
        }
    )


def evaluate(data, rule, **more):
    return bl.evaluate(data, target="y", split="split", rules={"r": rule}, groups=[], **more)


@pytest.mark.parametrize(
    ("rule", "meant"),
    [
        ("30 < days < 100", "30 < days < 100"),
        ("100 >= days > 30 OR visits = 0", "30 < days <= 100 or visits == 0"),
        ("NOT 30 < days < 100", "not 30 < days < 100"),
        ("days NOT BETWEEN 30 AND 99 AND visits > 0", "(days < 30 or days > 99) and visits > 0"),
        ("as_of - last > INTERVAL '30 days'", "days > 30"),
        ("as_of - last > '30 days'", "days > 30"),
        ("day < DATE '2024-06-30' - 30", "days > 30"),
        ("last < '2024-06-30' - INTERVAL '30 days'", "days > 30"),
        ("last::timestamp without time zone < '2024-05-31'", "days > 30"),
        ("visits IN (0, 2,)", "visits != 1"),
        ("days > 40 = TRUE", "days > 40"),
        ("days BETWEEN 9 AND 50 = FALSE", "days < 9 or days > 50"),
        (
            "CASE WHEN days < 5 THEN 1 ELSE CASE WHEN days < 9 THEN 0 ELSE 2 END + 1 END = 1",
            "days < 9",
        ),
        (
            "".join(f"CASE WHEN days = {k} THEN TRUE ELSE " for k in range(50))
            + "FALSE"
            + " END" * 50,
            "days < 50",
        ),
        ("(as_of - last) / INTERVAL '1 day' > 30", "days > 30"),
        ("last + INTERVAL '30 days' < as_of", "days > 30"),
        ("last < '2024-05-31'", "days > 30"),
        ("day < DATE '2024-05-31'", "days > 30"),
        ("day < '2024-05-31T12:00'", "days >= 30"),
        ("zoned < '2024-05-31'", "days > 30"),
        ("iso < '2024-05-31'", "days > 30"),
        ("'2024-05-01' <= day < '2024-06-01'", "29 < days <= 60"),
        ("day BETWEEN '2024-05-01' AND '2024-05-31'", "29 < days <= 60"),
        ("day IN ('2024-06-29', '2024-06-20', '2024-06-10')", "days in (1, 10, 20)"),
        ("town = 'K\u00f6ln'", "days > 9"),
        ("town LIKE 'Ko\u0308%'", "days > 9"),
        ("visits AND days", "visits != 0 and days != 0"),
        ("note IN ('select', 'a;b') -- it's no query", "note in ('select', 'a;b')"),
        ("/* ' */ note = 'it''s -- ok'", "note not in ('select', 'a;b')"),
        ("CASE visits WHEN 0 THEN days > 9 ELSE FALSE END", "visits == 0 and days > 9"),
        ("days - 10 - 2 * visits % 3 > 50", "days - 10 - 2 * visits % 3 > 50"),
        (" OR ".join(f"days = {k}" for k in range(0, 900, 3)), "days % 3 == 0"),
    ],
    ids=lambda text: text[:40],
)
def test_a_rule_flags_the_rows_that_pandas_does(orders, rule, meant):
    row, flagged = evaluate(orders, rule, metrics=["tp", "fp"]).data["r"], orders[200:].query(meant)
    assert (row["test_tp"], row["test_fp"]) == pytest.approx(
        (flagged.y.sum(), (1 - flagged.y).sum())
    )


@pytest.mark.parametrize(
    ("rule", "fix"),
    [
        ("as_of - last > 30", "INTERVAL '30 days'"),
        ("as_of - last BETWEEN 1 AND 30", "INTERVAL '30 days'"),
        ("CAST(as_of - last AS INT) > 30", "INTERVAL '30 days'"),
        ("last + 30 < as_of", "INTERVAL '30 days'"),
        ("last < 2024-05-31", "in quotes"),
        ("last < '31/05/2024'", "'2024-05-31'"),
        ("written < '2024-05-31'", "Convert that column to dates"),
        ("last < CURRENT_DATE", "differs from run to run"),
        ("empty = 'a'", "no values in 'empty'"),
        ("days = visits = 1", "AND"),
        ("visits = 1 OR 2", r"IN \(1, 2\)"),
        ("days > 30 & visits > 0", "AND or OR"),
        ("days > 30 visits", "'visits' is out of place"),
        ("days > 30) OR (TRUE", "out of place"),
        ("(" * 200 + "days" + ")" * 200, "nests more than"),
        ("/* days */ y > 0", "reads the target"),
        ("COLUMNS('^y$') > 0", "is a query"),
    ],
    ids=lambda text: text[:40],
)
def test_a_doubtful_rule_is_refused_with_the_fix(orders, rule, fix):
    with pytest.raises(bl.InputError, match=fix):
        evaluate(orders, rule)


@pytest.mark.parametrize(
    "form",
    [
        "days IN (SELECT k FROM read_csv('{}'))",
        "/*'*/ days IN (SELECT k FROM read_csv('{}')) --'",
        "days IN (FROM read_csv('{}'))",
        "EXISTS (FROM read_csv/**/('{}'))",
        "SUM(days) OVER (ORDER BY (FROM read_csv('{}'))) > 0",
    ],
)
def test_a_query_never_reaches_polars(orders, form, tmp_path, monkeypatch):
    seen, parse = [], pl.sql_expr
    monkeypatch.setattr(pl, "sql_expr", lambda text: seen.append(text) or parse(text))
    with pytest.raises(bl.InputError, match="is a query"):
        evaluate(orders, form.format(tmp_path / "other.csv"))
    assert not any("other.csv" in text for text in seen)


@pytest.mark.parametrize("joint", [" + ", " AND ", " OR NOT "])
def test_polars_is_given_text_in_proportion_to_the_rule(joint, monkeypatch):
    """Its own cost is cubic in the depth of what it is given."""
    seen, parse = [], pl.sql_expr
    monkeypatch.setattr(pl, "sql_expr", lambda text: seen.append(len(text)) or parse(text))
    rule = joint.join(["x"] * 1000)
    program.compiled(rule, (("x", pl.Int64()),))
    assert max(seen) < 300
    assert sum(seen) < 50 * len(rule)


@pytest.mark.parametrize("engine", ["memory", "streaming"])
@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("row", [5, 395])
def test_one_fraction_anywhere_makes_a_rule_a_probability(orders, row, positive, engine, tmp_path):
    table = orders[["y", "split"]].assign(p=(orders.days > 90) * 1.0)
    table.loc[row, "p"] = 0.5
    for start in range(0, 400, 100):
        table[start : start + 100].to_parquet(tmp_path / f"{start:03}.parquet", index=False)
    report = evaluate(tmp_path, "p", engine=engine, positive=positive, metric="brier")
    expected = brier_score_loss(table.y[200:] == positive, table.p[200:])
    assert report.data["r"]["test_brier"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "rule", ["days > AVG(days)", "ROW_NUMBER() OVER () > 9", "DATE(written) < '2024-05-31'"]
)
def test_partitions_refuse_a_rule_that_other_rows_decide(orders, rule):
    with pytest.raises(bl.InputError, match="looks at other rows"):
        evaluate(orders, rule, engine="streaming")


def test_partitions_take_a_rule_of_several_types(orders):
    rule = "note = 'a;b' OR DATE(written, '%d/%m/%Y') < '2024-05-31' AND 0 < visits < 2"
    row = evaluate(orders, rule, metrics=["tp"], engine="streaming").data["r"]
    flagged = orders[200:].query("note == 'a;b' or days > 30 and visits == 1")
    assert row["test_tp"] == pytest.approx(flagged.y.sum())
