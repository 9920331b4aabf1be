"""What the page says, and that it says no more than the report bears out."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from tables import report_page

import baselift as bl
from baselift.views import glossary
from baselift.views.charts import RowChart, label_axis, number_axis
from baselift.views.markdown import report_markdown
from baselift.views.notebook import report_html
from baselift.views.report_document import report_document


def chart_of(report, title):
    (found,) = (s for s in report_document(report).sections if s.title == title)
    return found.blocks[-1]


def test_the_example_opens_in_money_and_keeps_its_order(report_of, read_html):
    page = read_html(report_page(report_of("binary")))
    assert page.headings == [
        "The model earns 27,750 more than the best trivial baseline, and 63,750 more than the "
        "rule “today”.",
        "From trivial to model",
        "Could the difference be chance?",
        "Predictions against what happened",
        "Payoff against cut-off",
        "Do the metrics agree?",
        "Release gate: passed",
        "Notes",
        "All scores",
        "What the names mean",
    ]
    assert "Amounts are totals over the 912 test rows." in page.text
    assert "cut-off used: 0.2" in page.text
    assert ["today rule", "24,750", "29,000"] in [row[:3] for row in page.rows]


def test_every_report_makes_an_offline_page_and_the_same_one_after_json(any_report, read_html):
    text = report_page(any_report)
    page = read_html(text)
    assert not page.tags & {"script", "link", "img", "iframe", "a", "object"}
    assert not page.attributes & {"src", "href"}
    assert not re.search(r"url\(|@import|https?:|\bNone\b|\bnan\b|\binf\b", text)
    for about in any_report.extras["metrics"].values():
        assert about["about"] in page.text
    again = bl.Report.from_dict(json.loads(any_report.to_json()))
    assert report_page(again) == text
    assert report_markdown(again) == report_markdown(any_report)


def test_every_trivial_baseline_is_explained(any_report):
    unknown = glossary.meaning("unheard of", {"tier": "trivial", "notes": []})
    trivial = {n: about for n, about in any_report.candidates.items() if about["tier"] == "trivial"}
    assert [n for n, about in trivial.items() if glossary.meaning(n, about) == unknown] == []


@pytest.mark.parametrize(
    ("kind", "badge", "headline"),
    [
        ("regression", "Yes", "The model beats the best trivial baseline."),
        ("worse", "No", "The model is worse than the best trivial baseline."),
        ("too few rows", "Not shown", "The model is not shown to beat the best trivial baseline."),
        ("null scores", "Not shown", "The model cannot be judged on these rows."),
        ("no strongest", "No model judged", "These rows cannot show which baseline is strongest."),
    ],
)
def test_the_headline_follows_the_verdict(report_of, kind, badge, headline):
    document = report_document(report_of(kind))
    assert (document.badge, document.headline) == (badge, headline)
    assert (document.tone == "good") == (badge == "Yes")


def test_a_rule_that_wins_is_in_the_headline(churn, customers):
    table = customers.with_columns(cancelled=pl.col("churned"))
    document = report_document(churn(table, rules={"oracle": "cancelled = 1"}, exclude="cancelled"))
    assert (document.badge, document.tone) == ("Partly", "doubt")
    assert document.headline.endswith(", but earns 83,250 less than the rule “oracle”.")
    assert "A rule scores better than the model." in document.caution
    assert document.tiles[-1].value == "Failed"


def test_no_amount_is_claimed_for_a_lead_within_noise(churn, customers):
    near = pl.when(pl.col("customer_id") % 40 == 0).then(0.0).otherwise("p_model")
    report = churn(customers.with_columns(old=near), previous="old")
    assert report.comparisons[-1].difference > 0
    assert report_document(report).headline.endswith("is not shown to out-earn the previous model.")


def test_a_narrow_win_is_called_narrow(churn):
    document = report_document(churn(best_model_min_lift=3))
    assert document.badge == "Barely"
    assert document.headline.endswith("best trivial baseline, but only narrowly.")


def test_each_interval_is_drawn_on_what_it_belongs_to(report_of):
    report = report_of("binary")
    low, _, high = report.extras["bootstrap_ci"]["test"]
    ladder = chart_of(report, "From trivial to model")
    assert {r.label: r.interval for r in ladder.rows if r.interval} == {
        "per_group_prior": [low, high]
    }
    leads = chart_of(report, "Could the difference be chance?")
    assert [(r.label, r.value, r.interval) for r in leads.rows] == [
        (c.baseline, c.difference, c.interval) for c in report.comparisons
    ]


def test_a_hopeless_baseline_runs_off_the_scale(churn):
    ladder = chart_of(churn(metric="log_loss"), "From trivial to model")
    assert ladder.axis.high < 1 < max(row.value for row in ladder.rows)
    assert "runs off the scale" in ladder.key


def test_a_tie_is_stated_and_has_no_overlay(report_of, read_html):
    page = read_html(report_page(report_of("tie")))
    assert "TIE: mean is not clearly ahead of median" in page.text
    assert "Predictions against what happened" not in page.headings


def test_amounts_by_row_have_no_single_cut_off(churn):
    plot = chart_of(churn(metric=bl.payoff(tp="monthly_fee", fp=-10)), "Payoff against cut-off")
    assert plot.markers == []
    assert "no single cut-off" in plot.key


def test_a_losing_series_is_named_and_flagged_at_the_top(report_of):
    report = report_of("panel")
    rows = chart_of(report, "Where the model loses").rows
    assert [row.label for row in rows if row.group == "Shown to lose"] == ["store = store 3"]
    assert "loses to seasonal_mean_p7 in 1 of" in report_document(report).caution


def test_metrics_that_disagree_are_listed(churn, read_html):
    page = read_html(report_page(churn(metrics=["recall"])))
    assert "Metrics disagree on test: model leads by payoff" in page.text
    assert ["recall", "all_ones", "1"] in [row[:3] for row in page.rows]


def test_a_failed_row_is_shown_with_its_reason(report_of, read_html):
    page = read_html(report_page(report_of("failed row")))
    assert ["vendor simple, failed", "-", "-", "-", "-"] in page.rows
    assert "no licence" in page.text
    assert "Something failed to run. Read the warning below." in page.text


def test_many_classes_and_segments_stay_small():
    n = 12_000
    y = np.array([f"class {k}" for k in np.arange(n) % 150])
    table = {"y": y, "m": np.roll(y, 1), "shop": [f"shop {k}" for k in np.arange(n) // 20]}
    table["split"] = np.where(np.arange(n) < 3000, "train", "test")
    settings = {"metric": "accuracy", "by": ["shop"], "groups": [], "predictions": {"m": "m"}}
    report = bl.evaluate(table, target="y", split="split", **settings)
    assert report.extras["segments"]["tested"] == 450
    assert len(report_page(report).encode()) < 60_000


def test_a_report_swollen_in_every_way_stays_under_500_kb(report_of):
    report = report_of("binary")
    metrics = {f"{k} {'é&' * 100}": report.extras["metrics"]["AUC"] for k in range(30)}
    scores = {f"{split}_{name}": 0.5 for name in metrics for split in ("val", "test")}
    data = {name: row | scores for name, row in report.data.items()}
    candidates = dict(report.candidates)
    for k in range(120):
        name = f"{k} {'表&' * 200}"
        data[name] = data["model"]
        candidates[name] = candidates["model"] | {"tier": ("rule", "simple", "model")[k % 3]}
    swollen = replace(
        report,
        data=data,
        candidates=candidates,
        extras=report.extras | {"metrics": report.extras["metrics"] | metrics},
        notes=["<" * 5000] * 100,
        warnings=[{"token": "FILE_NOTICE", "message": "<" * 5000}] * 100,
    )
    page = report_page(swollen)
    assert len(page.encode()) < 500_000
    assert "The JSON file has all." in page


def test_markdown_puts_the_gate_first_and_folds_the_detail(report_of, read_markdown):
    page = read_markdown(report_markdown(report_of("binary")))
    assert page.headings[0].startswith("Yes: The model earns 27,750 more")
    assert page.headings[1] == "Release gate: passed"
    assert ["Models", "model", "92,750", "the model judged"] in page.rows
    assert "details" in page.tags


def test_notebook_styles_are_scoped(report_of):
    fragment = report_html(report_of("binary"))
    assert report_of("binary")._repr_html_() == fragment
    (css,) = re.findall(r"<style>(.*?)</style>", fragment, re.DOTALL)
    rules = [rule.strip() for rule in re.findall(r"([^{}]+)\{", css)]
    selectors = [
        s.strip() for rule in rules if not rule.startswith("@media") for s in rule.split(",")
    ]
    assert len(selectors) > 40
    assert all(selector.split()[0] == ".baselift" for selector in selectors)


@pytest.mark.parametrize(
    "values",
    [
        [0],
        [5],
        [-5],
        [None],
        [0, 92_750],
        [1e-9, 3e-9],
        [1e9, 1e9 + 3],
        [-1e18, 1e20],
        [0.3, 0.3001],
    ],
)
def test_an_axis_holds_its_values_and_its_labels_differ(values):
    axis = number_axis(values)
    assert all(axis.holds(value) for value in values if value is not None)
    assert all(axis.holds(tick.at) for tick in axis.ticks)
    assert len({tick.label for tick in axis.ticks}) == len(axis.ticks) >= 2


def test_axis_labels():
    assert [t.label for t in number_axis([0, 92_750], steps=2).ticks] == ["0", "50k", "100k"]
    assert [t.label for t in label_axis(["2025-01-01"]).ticks] == ["2025-01-01"]
    assert [t.at for t in label_axis(["2025-01-01"] * 21).ticks] == [0, 4, 8, 12, 16, 20]


def test_the_class_overlay_holds_the_mean_probabilities(report_of):
    chart = chart_of(report_of("multiclass"), "Predictions against what happened")
    assert isinstance(chart, RowChart)
    assert [row.text for row in chart.rows if row.label == "m"] == ["60.0%"] * 3
