"""Names from the data stay text in every view."""

from xml.etree import ElementTree

import polars as pl
import pytest
from matplotlib import rc_context
from matplotlib.text import Text
from tables import report_page

import baselift as bl
from baselift.text import printable
from baselift.views.junit import report_junit
from baselift.views.markdown import escaped, report_markdown
from baselift.views.notebook import report_html
from baselift.views.png import to_figure
from baselift.views.report_document import report_document

NAMES = [
    "<script>x</script><b a=\"'>&amp;]]>",
    "a|b `c` *d* _e_ ~~f~~ [g](h) \\|",
    "two\n\n# lines\r\x00\x1b[31m\ufffe",
    r"$\frac{$ 5$ {{ 7 }} %s",
    "Доход 売上 ελπίδα",
]


@pytest.fixture(scope="module", params=NAMES)
def named(request, customers):
    """A report whose target, class, model, rule, column and segment all carry the name."""
    name = request.param
    column = name.replace("\x00", "")
    table = customers.with_columns(
        pl.col("churned").replace_strict({0: "stay", 1: f"C{name}."}).alias(f"T{column}."),
        pl.col("region").replace({"west": f"S{name}."}).alias(f"B{column}."),
    ).drop("churned")
    report = bl.evaluate(
        table,
        target=f"T{column}.",
        split="split",
        predictions={f"M{name}.": "p_model"},
        rules={f"R{name}.": "active = 0"},
        by=[f"B{column}."],
        metric=bl.payoff(tp=1000, fp=-250),
        bootstrap_ci_threshold=0,
    )
    shown = [f"T{column}.", f"B{column}.", *(f"{role}{name}." for role in "CMRS")]
    return report, [printable(text) for text in shown]


@pytest.mark.parametrize("view", [report_page, report_html])
def test_html(named, view, read_html, churn):
    report, names = named
    page, ordinary = read_html(view(report)), read_html(view(churn(by=["region"])))
    assert [name for name in names if name not in page.text] == []
    assert page.tags <= ordinary.tags
    assert page.attributes <= ordinary.attributes


def test_markdown(named, read_markdown):
    report, names = named
    page = read_markdown(report_markdown(report))
    assert [name for name in names if name not in page.text] == []
    assert not page.tags & {"script", "b", "a", "code", "em", "s", "h1", "img", "pre"}
    assert ["Models", names[3], "92,750", "the model judged"] in page.rows


def test_junit(named):
    report, names = named
    root = ElementTree.fromstring(report_junit(report).encode())
    assert root.find("testsuite").get("name") == f"baselift.{names[0]}"
    assert f"{names[3]} beats {names[4]}" in root.findall(".//testcase/system-out")[1].text


@pytest.mark.filterwarnings("error")
def test_png_never_reads_a_name_as_mathtext_or_lacks_a_glyph(named):
    report, names = named
    with rc_context({"text.usetex": True}):
        figure = to_figure(report_document(report))
    figure.draw_without_rendering()
    texts = [text for text in figure.axes[0].texts if isinstance(text, Text)]
    assert not any(text.get_parse_math() or text.get_usetex() for text in texts)
    assert any(text.get_text().startswith(names[3].partition(" 売")[0]) for text in texts)


@pytest.mark.parametrize(
    "text",
    [
        "- a",
        "+ a",
        "1. a",
        "2) a",
        "# a",
        "> a",
        "---",
        "    a",
        "__a__",
        "![a](b)",
        "<a@b.c>",
        "a\\",
    ],
)
def test_markdown_text_cannot_open_a_block(text, read_markdown):
    page = read_markdown(escaped(text))
    assert (page.tags, page.text) == ({"p"}, text.strip())


def test_markdown_mentions_nobody_and_leaves_ordinary_names_alone():
    assert escaped("@team #12 $x$ :tada:") == r"@&#8288;team \#12 \$x\$ \:tada:"
    assert escaped("per_group_mean: NDCG@10 -0.5") == "per_group_mean: NDCG@10 -0.5"


def test_long_names_are_cut_but_their_sentences_survive_and_they_stay_apart(churn, read_html):
    one, two = ("x" * 3000 + middle + "x" * 3000 for middle in "12")
    report = churn(predictions={one: "p_model"}, rules={two: "active = 0"})
    page = read_html(report_page(report))
    assert "x" * 80 not in page.text
    assert "x beats per_group_prior on test: payoff 92,750 against 65,000." in page.text
    labels = [row.label for row in report_document(report).sections[0].blocks[-1].rows]
    assert len(set(labels)) == len(labels)
    figure = to_figure(report_document(report))
    figure.draw_without_rendering()
    assert max(text.get_window_extent().x1 for text in figure.axes[0].texts) < figure.bbox.x1
