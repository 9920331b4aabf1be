"""Reports of every kind, and real parsers to read their views with."""

from dataclasses import dataclass, field
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import baselift as bl
from baselift.history import History
from baselift.report.record import HEALTHY, WORSE
from baselift.suite.record import NO_MODEL, SuiteReport, TargetRow

CHURN = Path(__file__).resolve().parents[2] / "examples" / "churn.csv"
ROWS = 1200
SPLIT = np.repeat(["train", "val", "test"], [720, 240, 240])


@dataclass
class Parsed(HTMLParser):
    tags: set = field(default_factory=set)
    attributes: set = field(default_factory=set)
    pieces: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    headings: list = field(default_factory=list)
    inside: str = ""

    def __post_init__(self):
        super().__init__()

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)
        self.inside = tag if tag in ("style", "td", "th", "h1", "h2", "h3") else self.inside
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.inside = "" if tag == self.inside else self.inside

    def handle_data(self, data):
        data = data.replace("\N{WORD JOINER}", "")
        if self.inside != "style":
            self.pieces.append(data)
        if self.inside in ("td", "th"):
            self.rows[-1][-1] += data
        elif self.inside.startswith("h"):
            self.headings.append(data)

    @property
    def text(self):
        return " ".join(" ".join(self.pieces).split())


@pytest.fixture(scope="session")
def read_html():
    def read(page):
        parsed = Parsed()
        parsed.feed(page)
        parsed.close()
        return parsed

    return read


@pytest.fixture(scope="session")
def read_markdown(read_html):
    from markdown_it import MarkdownIt

    renderer = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return lambda text: read_html(renderer.render(text))


@pytest.fixture(scope="session")
def churn():
    """The example's report, with any settings changed."""

    def evaluate(table=CHURN, **changes):
        settings = {
            "predictions": {"model": "p_model"},
            "rules": {"today": "active = 0 AND age >= 50"},
            "metric": bl.payoff(tp=1000, fp=-250),
        }
        return bl.evaluate(table, target="churned", split="split", **settings | changes)

    return evaluate


@pytest.fixture(scope="session")
def customers():
    return pl.read_csv(CHURN)


def _broken(train, held_out):
    raise ValueError("no licence")


def _cases():
    rng = np.random.default_rng(0)
    signal, group = rng.normal(size=ROWS), rng.integers(0, 4, ROWS)
    y = signal + 2 * group + 0.5 * rng.normal(size=ROWS)
    plain = {"split": SPLIT, "y": y, "m": signal + 2 * group, "x": signal}
    grade = np.digitize(y, [2, 4])
    item, day = np.divmod(np.arange(20 * 210), 210)
    level = 30 + 3 * item + 8 * np.sin(2 * np.pi * day / 7) + 3 * rng.normal(size=len(day))
    panel = {
        "split": np.select([day < 70, day < 140], ["train", "val"], "test"),
        "store": [f"store {k}" for k in item],
        "day": np.datetime64("2024-01-01", "us") + day * np.timedelta64(1, "D"),
        "y": level + rng.normal(size=len(day)),
        "m": level + 7 * (item == 3),
    }
    chances = {f"p{k}": np.where(grade == k, 0.6, 0.2) for k in range(3)}
    labels = {"y": (y > 3).astype(int), "z": (signal > 0).astype(int), "p": chances["p2"]}
    exact = {"bootstrap_ci_threshold": 0}  # no bootstrap, so no TIE, so there is an overlay
    tied = {"split": SPLIT, "y": np.tile([-1.0, 0, 1], ROWS // 3), "m": signal}
    return {
        "regression": (plain, exact),
        "worse": (plain | {"m": -y}, exact),
        "tie": (tied, {}),
        "no model": (plain, {"predictions": None, **exact}),
        "no strongest": (plain | {"y": np.ones(ROWS)}, {"predictions": None, "task": "regression"}),
        "too few rows": ({name: values[715:725] for name, values in plain.items()}, {}),
        "failed row": (plain, {"baselines": {"vendor": _broken}}),
        "null scores": (
            plain | {"y": np.ones(ROWS)},
            {
                "metric": bl.metric(lambda y, p: float("nan"), greater_is_better=True),
                "task": "regression",
            },
        ),
        "panel": (panel, {"time": "day", "series": "store", "horizon": "split", **exact}),
        "ranking": (plain | {"y": grade, "q": np.arange(ROWS) // 12}, {"query": "q", **exact}),
        "quantile": (
            plain | {"low": plain["m"] - 1},
            {"quantile_alphas": [0.1, 0.5], "predictions": {"m": ["low", "m"]}, **exact},
        ),
        "multi-output": (
            plain | {"z": 100 * y, "mz": 100 * plain["m"]},
            {"target": ["y", "z"], "predictions": {"m": ["m", "mz"]}, **exact},
        ),
        "multiclass": (
            {"split": SPLIT, "y": np.array(["a", "b", "c"])[grade], **chances},
            {"predictions": {"m": list(chances)}, **exact},
        ),
        "multilabel": (
            {"split": SPLIT, **labels, "pz": chances["p1"]},
            {"target": ["y", "z"], "predictions": {"m": ["p", "pz"]}, **exact},
        ),
    }


CASES = _cases()


@pytest.fixture(scope="session")
def report_of(churn):
    @cache
    def report(kind):
        if kind == "binary":
            return churn()
        table, settings = CASES[kind]
        defaults = {"target": "y", "split": "split", "predictions": {"m": "m"}}
        return bl.evaluate(table, **defaults | settings)

    return report


@pytest.fixture(params=["binary", *CASES])
def any_report(request, report_of):
    return report_of(request.param)


@pytest.fixture
def suite(report_of):
    found = SuiteReport()
    found.reports = {"sales": report_of("regression"), "returns": report_of("worse")}
    scores = {"metric": "RMSE", "split": "test", "baseline": "mean", "model": "m"}
    found.rows = [
        TargetRow(target="sales", target_type="regression", status=HEALTHY, reason="", **scores,
                  baseline_score=2.5, model_score=0.5, lift=5.0),
        TargetRow(target="returns", target_type="regression", status=WORSE, reason="", **scores,
                  baseline_score=2.5, model_score=10.0, lift=0.25),
        TargetRow(target="notes", target_type="regression", status=NO_MODEL, reason="It is text."),
    ]  # fmt: skip
    found.warnings = [{"target": "sales", "token": "POSSIBLE_LEAK", "message": "Check x."}]
    return found


@pytest.fixture(scope="session")
def trend(tmp_path_factory):
    """Five good months, then three poor ones."""
    history = History(tmp_path_factory.mktemp("history") / "runs.db")
    for month, noise in enumerate([0.3] * 5 + [0.85] * 3, 1):
        rng = np.random.default_rng(month)
        y = rng.normal(size=ROWS)
        table = {"split": SPLIT, "y": y, "m": y + noise * rng.normal(size=ROWS)}
        report = bl.evaluate(table, target="y", split="split", predictions={"gbm": "m"})
        history.record(report, period=f"2025-{month:02}")
    return history.trend()
