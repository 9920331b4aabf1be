"""The report as a record, its fingerprint and the cache."""

import io
import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import PLAIN, TIMED, checksum, make, splits

import baselift as bl
from baselift import evaluation, limits, output, progress, running
from baselift.baselines import best_values


@pytest.mark.parametrize("kind", PLAIN + TIMED)
def test_a_report_survives_json(kind, tmp_path):
    frame, settings = make(kind)
    report = bl.evaluate(frame, **settings)
    again = bl.Report.from_dict(json.loads(report.save(tmp_path / "r.json").read_text()))
    assert again == report and str(again) == str(report)
    assert report.table["name"].to_list() == list(report.data)
    assert (
        report.table.filter(name="m")[report.primary_metric].item()
        == report.data["m"][report.primary_metric]
    )


def test_a_stored_report_of_schema_1_0_opens_whole():
    stored = json.loads((Path(__file__).parent / "stored" / "report-1.0.json").read_text())
    report = bl.Report.from_dict(stored)
    added = {"least_difference": None}
    stored["verdict"] |= added
    stored["comparisons"] = [comparison | added for comparison in stored["comparisons"]]
    assert report.to_dict() == stored | {"notices": []}
    assert str(report).startswith("Not shown: m is not shown to beat per_group_prior")
    with pytest.raises(bl.InputError, match="upgrade"):
        bl.Report.from_dict(stored | {"schema_version": "2.0"})


def test_names_cannot_steer_the_terminal():
    frame, settings = make("regression")
    text = str(bl.evaluate(frame, **settings | {"predictions": {"\x1b[2Jm\nWARN": "m"}}))
    assert "\x1b" not in text and "\\x1b[2Jm\\nWARN" in text


def test_the_fingerprint_follows_all_that_decides_the_result():
    y = np.random.default_rng(0).normal(size=1000)
    table = {"y": y, "split": splits(600, 200, 200), "unused": y}

    def printed(changes=None, **settings):
        return bl.fingerprint(table | (changes or {}), target="y", split="split", **settings)

    different = [
        printed(),
        printed({"split": splits(300, 100, 600)}),
        printed({"y": np.append(y[:-1], 0)}),
        printed({"y": y[::-1]}),
        printed(metric="MAE"),
        printed(random_state=1),
        printed(predictions=y + 1),
        printed(predictions=y + 2),
        printed(rules={"r": "unused"}),
        printed({"unused": y + 1}, rules={"r": "unused"}),
        printed(metrics=[lambda a, b: 1]),
        printed(metrics=[lambda a, b: 2]),
    ]
    assert len(set(different)) == len(different)
    assert printed({"unused": y + 1}, engine="memory", random_state=42) == different[0]
    assert bl.evaluate(table, target="y", split="split").fingerprint == different[0]


def test_a_benchmark_keeps_its_fingerprint_when_only_its_wording_changes():
    frame, settings = make("regression")
    rules = {"a": "m", "b": "m + 1"}

    def printed(**more):
        return bl.evaluate(frame, **settings, **more).extras["fingerprints"]["benchmark"]

    expected = printed(metric="MAE", rules=rules)
    assert printed(metric="mae", rules=dict(reversed(rules.items())), metrics="R2") == expected
    assert printed(metric="MAE", rules={"a": "m"}) != expected


def test_large_tables_are_fingerprinted_on_request(monkeypatch):
    frame, settings = make("regression")
    monkeypatch.setattr(limits, "FINGERPRINT_ROWS", 10)
    assert bl.evaluate(frame, **settings).fingerprint is None
    assert bl.evaluate(frame, **settings, fingerprint=True).fingerprint == bl.fingerprint(
        frame, **settings
    )


def test_the_cache(tmp_path, monkeypatch):
    frame, settings = make("binary")
    runs = []
    monkeypatch.setattr(
        running, "evaluate_prepared", lambda *a: runs.append(1) or evaluation.evaluate_prepared(*a)
    )
    first, second = (bl.evaluate(frame, **settings, cache=tmp_path) for _ in range(2))
    assert (len(runs), second) == (1, first)
    bl.evaluate(frame.with_columns(pl.col("m") / 2), **settings, cache=tmp_path)
    (tmp_path / f"{first.fingerprint}.json").write_text("{ cut sho")
    assert bl.evaluate(frame, **settings, cache=tmp_path).data == first.data
    assert len(runs) == 3


def test_the_cache_never_answers_for_the_users_own_code(tmp_path):
    frame, settings = make("regression")
    state = {}
    for state["level"] in (1.0, 2.0):
        report = bl.evaluate(
            frame,
            **settings,
            rules={"r": lambda rows: [state["level"]] * len(rows)},
            cache=tmp_path,
        )
        assert report.data["r"]["test_MAE"] == pytest.approx(
            (frame.filter(split="test")["y"] - state["level"]).mean()
        )


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "r.json").write_text("old")
    with pytest.raises(KeyboardInterrupt), output.replacing(tmp_path / "r.json") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r.json", "old")]


def test_the_main_job_loads_no_heavy_library():
    script = """
import sys, baselift as bl
print(bl.evaluate({"y": __import__("numpy").arange(100.0)}, target="y"))
assert not {"pandas", "sklearn", "scipy", "matplotlib", "lightgbm", "jinja2"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_benchmark_is_frozen_and_reusable():
    benchmark = bl.Benchmark(target="y", split="split", metric="MAE")
    frame, _ = make("regression")
    assert benchmark.evaluate(frame, predictions="m").verdict.metric == "MAE"
    assert benchmark.evaluate(frame).verdict is None
    with pytest.raises(ValueError, match="frozen"):
        benchmark.metric = "RMSE"


@pytest.mark.parametrize(
    ("kind", "more", "name"),
    [
        ("regression", {"metric": "MAE"}, "per_group_median"),
        ("regression", {"metric": bl.metric(checksum, greater_is_better=True)}, "best_constant"),
        ("quantile", {}, "per_group_quantile"),
        ("series", {"quantile_alphas": 0.5}, "seasonal_quantile_p7"),
    ],
)
def test_a_baseline_that_is_fitted_on_a_sample_says_so(kind, more, name, monkeypatch):
    frame, settings = make(kind)

    def sampled():
        candidates = bl.evaluate(frame, **settings, **more).candidates
        return [n for n, about in candidates.items() if "sample" in " ".join(about["notes"])]

    assert sampled() == []
    monkeypatch.setattr(limits, "GROUP_QUANTILE_SAMPLE", 60)
    monkeypatch.setattr(best_values, "_ROWS", 60)
    assert name in sampled() and "per_group_mean" not in sampled()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    written = threading.Event()

    class Stream(io.StringIO):
        def isatty(self):
            return terminal

        def flush(self):
            written.set()

    monkeypatch.setattr(sys, "stderr", stream := Stream())
    monkeypatch.setattr(progress, "_PATIENCE_S", 0.001)
    with progress.progress("training\nmodels"):
        written.wait(30 if terminal else 0.05)
    assert ("training\\nmodels" in stream.getvalue()) == terminal
    assert stream.getvalue().endswith("\r\x1b[K") == terminal
