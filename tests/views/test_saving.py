"""Files: their formats, their names, and JUnit."""

import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

import baselift as bl
from baselift.views.charts import COLOURS
from baselift.views.files import safe_name, save_overlay
from baselift.views.junit import report_junit
from baselift.views.png import to_figure
from baselift.views.report_document import report_document

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def colours_in(path):
    with Image.open(path) as image:
        found = {"#{:02x}{:02x}{:02x}".format(*rgba) for _, rgba in image.getcolors(1 << 24)}
    return {name for name, colour in COLOURS.items() if colour in found}


def test_each_ending_writes_its_format(report_of, tmp_path):
    report = report_of("binary")
    endings = ("json", "md", "HTML", "png", "xml")
    saved = {ending: report.save(tmp_path / "new" / f"r.{ending}") for ending in endings}
    assert sorted(saved.values()) == sorted((tmp_path / "new").iterdir())
    assert json.loads(saved["json"].read_text()) == report.to_dict()
    assert saved["md"].read_text("utf-8").startswith("## Yes: ")
    assert saved["HTML"].read_text("utf-8").startswith("<!DOCTYPE html>")
    assert ElementTree.parse(saved["xml"]).getroot().get("tests") == "2"
    assert {"model", "rival", "rule", "good"} <= colours_in(saved["png"])


@pytest.mark.parametrize("kind", ["no strongest", "null scores", "too few rows", "failed row"])
def test_a_picture_is_drawn_of_what_little_there_is(report_of, kind, tmp_path):
    assert "actual" in colours_in(report_of(kind).save(tmp_path / "r.png"))


def test_a_picture_holds_the_warnings_that_it_points_to(report_of):
    texts = to_figure(report_document(report_of("failed row"))).axes[0].texts
    assert "no licence (PARTIAL_FAILURE)" in " ".join(text.get_text() for text in texts)


def test_an_unknown_ending_lists_the_known_ones(report_of, tmp_path):
    with pytest.raises(bl.InputError, match=r"\.json, \.md, \.html, \.png or \.xml"):
        report_of("binary").save(tmp_path / "r.pdf")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "kind",
    [
        "binary",
        "regression",
        "panel",
        "ranking",
        "quantile",
        "multi-output",
        "multiclass",
        "multilabel",
    ],
)
def test_every_task_has_an_overlay(report_of, kind, tmp_path):
    assert {"model", "rival"} <= colours_in(save_overlay(report_of(kind), tmp_path))


def test_a_tie_has_no_overlay_to_save(report_of, tmp_path):
    with pytest.raises(bl.InputError, match="no overlay"):
        save_overlay(report_of("tie"), tmp_path)


def test_the_target_cannot_steer_the_plot_out_of_its_folder(customers, tmp_path):
    folder = tmp_path / "a" / "plots"
    table = customers.rename({"churned": "../../out"})
    report = bl.evaluate(table, target="../../out", split="split", plot_dir=folder)
    assert list(tmp_path.rglob("*.png")) == [Path(report.plot_path)]
    assert Path(report.plot_path).parent == folder


def test_safe_names_are_harmless_and_distinct():
    names = ["a", "A", "a b", "a_b", "a/b", "a\\b", "..", ".", "", "nul", "売上", "利益", "\udc80"]
    names += ["x" * 300, "x" * 301, "a\n", "-a", safe_name("A")]
    safe = [safe_name(name) for name in names]
    assert len({name.lower() for name in safe}) == len(names)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,80}", name) for name in safe)
    assert (safe_name("churned"), "nul" in safe) == ("churned", False)


def test_drawing_does_not_load_pyplot(report_of, tmp_path):
    report_of("binary").save(tmp_path / "r.json")
    code = (
        "import json, sys, baselift; "
        "baselift.Report.from_dict(json.load(open('r.json'))).save('r.png'); "
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("kind", "cases", "failures", "errors"),
    [
        ("binary", {"trivial": "system-out", "rule": "system-out"}, "0", "0"),
        ("worse", {"trivial": "failure"}, "1", "0"),
        ("too few rows", {"trivial": "error"}, "0", "1"),
        ("no model", {"gate": "error"}, "0", "1"),
    ],
)
def test_junit_is_green_only_when_the_gate_passed(report_of, kind, cases, failures, errors):
    suite = ElementTree.fromstring(report_junit(report_of(kind)).encode()).find("testsuite")
    assert {case.get("name"): case[0].tag for case in suite.iter("testcase")} == cases
    assert (suite.get("failures"), suite.get("errors")) == (failures, errors)


def test_a_suite_in_every_view(suite, tmp_path, read_html, read_markdown):
    page = read_html(suite.save(tmp_path / "s.html").read_text("utf-8"))
    assert page.headings[0].endswith("on 1 of 3 targets.")
    assert page.rows[1:] == [
        ["returns RMSE on test", "Worse", "2.500 mean", "10 m", "0.250"],
        ["notes", "No model", "-", "-", "-"],
        ["sales RMSE on test", "Better", "2.500 mean", "0.5000 m", "5.000"],
    ]
    assert "sales: Check x. (POSSIBLE_LEAK)" in page.text
    assert read_html(suite._repr_html_()).rows == page.rows
    assert "It is text." in read_markdown(suite.save(tmp_path / "s.md").read_text("utf-8")).text
    assert json.loads(suite.save(tmp_path / "s.json").read_text())["health"]["healthy"] == 1
    assert {"good", "bad", "model"} <= colours_in(suite.save(tmp_path / "s.png"))


def test_a_huge_suite_stays_small_and_keeps_its_troubled_targets(suite, tmp_path, read_html):
    healthy = [replace(suite.rows[0], target=f"target {k}") for k in range(2000)]
    suite.rows = healthy + suite.rows
    suite.reports |= {row.target: suite.reports["sales"] for row in healthy}
    path = suite.save(tmp_path / "s.html")
    assert path.stat().st_size < 500_000
    assert read_html(path.read_text("utf-8")).rows[1][1] == "Worse"


def test_a_trend_in_every_view(trend, tmp_path, read_html, read_markdown):
    page = read_html(trend.save(tmp_path / "t.html").read_text("utf-8"))
    assert "Decayed" in page.text
    assert page.text.count(trend.answer) == 1
    assert [row[1] for row in page.rows[1:]] == [point.state for point in trend.points]
    assert page.rows[-1][:2] == ["2025-08", "decayed"]
    assert read_html(trend._repr_html_()).rows == page.rows
    assert trend.answer in read_markdown(trend.save(tmp_path / "t.md").read_text("utf-8")).text
    assert json.loads(trend.save(tmp_path / "t.json").read_text()) == trend.to_dict()
    assert {"model", "rival", "bad"} <= colours_in(trend.save(tmp_path / "t.png"))


def test_a_trend_of_one_unjudged_period_or_of_thousands(trend, tmp_path):
    blank = dict.fromkeys(("skill", "skill_low", "skill_high", "model_score", "baseline_score"))
    point = replace(trend.points[0], state="unjudged", label="<b>$x$", **blank)
    lone = replace(trend, points=[point], decayed=False)
    assert "&lt;b&gt;$x$" in lone.save(tmp_path / "t.html").read_text("utf-8")
    assert "actual" in colours_in(lone.save(tmp_path / "t.png"))
    long = replace(trend, points=trend.points * 1000)
    assert long.save(tmp_path / "t.html").stat().st_size < 500_000


def test_the_example_file_is_what_its_script_writes():
    script = runpy.run_path(str(EXAMPLES / "make_churn.py"))
    made = script["with_model"](script["customers"](np.random.default_rng(script["SEED"])))
    assert_frame_equal(made, pl.read_csv(EXAMPLES / "churn.csv"), abs_tol=2e-3, check_dtypes=False)
    assert (EXAMPLES / "churn.csv").stat().st_size < 200_000
