"""The commands init and check."""

import json
import re
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import baselift as bl
from baselift import limits
from baselift.cli import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.csv")


def write(name, seed=0, shift=-1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=2000)
    chance = 1 / (1 + np.exp(-2 * x - shift))
    columns = {
        "x": x,
        "region": rng.choice(["north", "south"], 2000),
        "part": ["Train", "test"] * 1000,
        "y": np.where(rng.random(2000) < chance, "left", "stayed"),
        "good": chance,
        "bad": 1 - chance,
    }
    pl.DataFrame(columns).write_csv(name)


def check(*more, file="a.csv"):
    return main(["check", file, "--target", "y", "--split", "part", "--positive", "left", *more])


def test_init_pins_what_it_inferred():
    assert main(["init", "a.csv", "--target", "y"]) == 0
    assert tomllib.loads(Path("benchmark.toml").read_text()) == {
        "format_version": 1,
        "target": "y",
        "task": "binary_classification",
        "split": "part",
        "positive": "left",
        "classes": ["left", "stayed"],
        "metric": "log_loss",
    }


def test_the_draft_runs_on_data_in_which_the_other_class_is_rarer():
    main(["init", "a.csv", "--target", "y"])
    write("b.csv", seed=1, shift=1.0)
    assert main(["check", "b.csv", "--benchmark", "benchmark.toml", "--pred", "m=good"]) == 0


@pytest.mark.parametrize("target", ["y", "x"])
def test_every_suggestion_works_once_uncommented(target):
    main(["init", "a.csv", "--target", target])
    text = re.sub(r"(?m)^# (\w+ = )", r"\1", Path("benchmark.toml").read_text())
    Path("benchmark.toml").write_text(text.replace("COLUMN", "good"))
    report = bl.Benchmark.load("benchmark.toml").evaluate("a.csv")
    assert {c.tier for c in report.comparisons} == {"trivial", "rule", "simple", "previous"}


def test_init_does_not_choose_between_two_split_columns(capsys):
    pl.read_csv("a.csv").with_columns(other="part").write_csv("b.csv")
    assert main(["init", "b.csv", "--target", "y"]) == 0
    assert bl.Benchmark.load("benchmark.toml").split is None
    assert "set `split`" in capsys.readouterr().out


def test_init_overwrites_only_when_forced(capsys):
    Path("benchmark.toml").write_text("# agreed")
    assert main(["init", "a.csv", "--target", "y"]) == 2
    assert "--force" in capsys.readouterr().err
    assert Path("benchmark.toml").read_text() == "# agreed"
    assert main(["init", "a.csv", "--target", "y", "--force"]) == 0


@pytest.mark.parametrize(
    "more", [["--target", "why"], ["--metric", "NDCG@3"], ["--rule", "r=z > 1"], ["-o", "a.csv"]]
)
def test_init_writes_nothing_for_bad_input(more):
    assert main(["init", "a.csv", "--target", "y", *more]) == 2
    assert not Path("benchmark.toml").exists()


@pytest.mark.parametrize(
    ("more", "code", "summary"),
    [
        (["--pred", "m=good"], 0, "Gate: PASSED"),
        (["--pred", "m=bad"], 1, "Gate: FAILED"),
        (["--pred", "m=good", "--must-beat", "trivial,previous"], 3, "Gate: INCONCLUSIVE"),
    ],
)
def test_exit_codes(capsys, more, code, summary):
    assert check(*more) == code
    assert summary in capsys.readouterr().out


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ([], "no model to check"),
        (["--pred", "good", "--period", "2026-01"], "Add --record"),
        (["--pred", "good", "--record", "h.db", "--period", "March"], "not a date"),
        (["--pred", "good", "--record", "a.csv"], "would replace the data"),
        (["--pred", "good", "--record", "."], "would replace the data"),
        (["--pred", "good", "--rule", "r=x >"], "not a valid SQL"),
    ],
)
def test_bad_input_is_one_line(capsys, more, message):
    assert check(*more) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error
    assert not Path("h.db").exists()


def test_a_rival_that_fails_does_not_let_the_gate_pass():
    Path("broken_rule.py").write_text("def today(rows):\n    raise KeyError('age')")
    Path("b.toml").write_text('rules.today = { function = "broken_rule:today" }')
    assert check("--pred", "good", "--benchmark", "b.toml") == 2
    assert check("--pred", "good", "--benchmark", "b.toml", "--allow-code") == 3


def test_a_failed_gate_still_writes_everything(capsys):
    files = ["--markdown", "m.md", "--junit", "j.xml", "--html", "p.html", "--record", "h.db"]
    assert check("--pred", "mine=bad", "--json", *files) == 1
    assert json.loads(capsys.readouterr().out)["gate"]["result"] == "failed"
    assert "mine" in Path("m.md").read_text()
    assert "mine" in Path("p.html").read_text()
    assert ElementTree.parse("j.xml").find(".//failure") is not None
    assert [run.gate for run in bl.History("h.db").runs()] == ["failed"]


def test_record_fingerprints_a_large_table_and_keeps_a_run_once(monkeypatch, capsys):
    monkeypatch.setattr(limits, "FINGERPRINT_ROWS", 10)
    for period in ("2026-01", "2026-02"):
        assert check("--pred", "good", "--record", "h.db", "--period", period, "--label", "a") == 0
    assert "recorded before" in capsys.readouterr().out
    assert [(run.period, run.label) for run in bl.History("h.db").runs()] == [("2026-01", "a")]


def test_record_and_history_show_decay(capsys):
    for month, column in enumerate(["good", "good", "good", "bad", "bad"], 1):
        write("a.csv", seed=month)
        check("--pred", f"m={column}", "--record", "h.db", "--period", f"2026-0{month}")
        assert ("WARN MODEL_DECAY" in capsys.readouterr().out) == (month == 5)
    assert main(["history", "h.db", "--json", "--html", "t.html", "--save", "t.json"]) == 0
    trend = json.loads(capsys.readouterr().out)
    assert [point["state"] for point in trend["points"]][-2:] == ["fell", "decayed"]
    assert json.loads(Path("t.json").read_text()) == trend
    assert "2026-05" in Path("t.html").read_text()
    assert main(["history", "h.db", "--runs"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 6


def test_the_published_rule_from_a_drafted_file(real):
    data = str(real("bank_churn.csv"))
    rule, payoff = "today=IsActiveMember = 0 AND Age >= 50", "payoff(tp=1000,fp=-250)"
    assert main(["init", data, "--target", "Exited", "--rule", rule, "--metric", payoff]) == 0
    assert bl.Benchmark.load("benchmark.toml").evaluate(data).data["today"]["test_payoff"] == 65250


def test_labels_cannot_change_the_pinned_metric(capsys):
    guess = pl.when(pl.col("good") > 0.5).then(pl.lit("left")).otherwise(pl.lit("stayed"))
    pl.read_csv("a.csv").with_columns(guess=guess).write_csv("a.csv")
    main(["init", "a.csv", "--target", "y"])
    assert check("--benchmark", "benchmark.toml", "--pred", "guess") == 2
    assert "only labels" in capsys.readouterr().err
    assert main(["init", "a.csv", "--target", "y", "--pred", "guess", "--force"]) == 0
    assert bl.Benchmark.load("benchmark.toml").metric == "balanced_accuracy"


@pytest.mark.parametrize(
    "words",
    [
        "history runs --html runs",
        "evaluate a.csv --target y --html ./a.csv",
        "evaluate a.csv --target y --html link.html",
        "evaluate a.csv --target y --html b.csv",
        "evaluate a.csv --target y --html runs",
        "evaluate a.csv --target y --html r.html --save r.pdf",
        "evaluate --train a.csv --test b.csv --target y --save link.html",
        "check a.csv --benchmark b.toml --markdown b.toml",
        "check a.csv --benchmark b.toml --junit a.csv",
        "check a.csv --benchmark b.toml --record b.csv",
        "check a.csv --benchmark b.toml --record new --html new",
        "check a.csv --benchmark b.toml --markdown r.md --save r.md",
        "init a.csv --benchmark b.toml -o b.toml --force",
        "train targets/y/predictions.csv --targets y --out .",
        "train a.csv --targets y --out run --html run/suite.json",
        "train a.csv --targets y --out run --html run",
    ],
)
def test_no_output_replaces_what_matters(capsys, words):
    Path("targets/y").mkdir(parents=True)
    write("b.csv")
    write("targets/y/predictions.csv")
    Path("link.html").symlink_to("a.csv")
    Path("b.toml").write_text('target = "y"\npredictions = { m = "good" }')
    check("--pred", "good", "--record", "runs")

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    assert main(words.split()) == 2
    assert re.search("would replace|Cannot save", capsys.readouterr().err)
    assert files() == before


def test_earlier_reports_are_replaced():
    words = ["--pred", "good", "--html", "r.html", "--junit", "r.xml", "--record", "runs.db"]
    assert check(*words) == check(*words) == 0


@pytest.mark.parametrize(
    "words",
    [
        *(f"check a.csv --{f}" for f in ("benchmark", "html", "save", "markdown", "junit")),
        *(f"check a.csv --{f}" for f in ("record", "cache", "plot-dir", "train", "val", "test")),
        *("evaluate", "init a.csv -o", "train a.csv --out", "history", "history h --benchmark"),
    ],
)
def test_an_empty_path_is_refused(capsys, words):
    assert main([*words.split(), ""]) == 2
    assert "is empty" in capsys.readouterr().err
