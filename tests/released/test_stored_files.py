"""What users stored with a release opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from released.written import BENCHMARKS, answers, monthly

import baselift as bl

FOLDER = Path(__file__).parent / "0.1.0"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


def holds(found, stored):
    """Whether all that was stored is still there. Keys may have been added."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_report(name, tmp_path):
    stored = json.loads((FOLDER / f"{name}.json").read_text())
    report = bl.Report.from_dict(stored)
    assert holds(report.to_dict(), stored)
    for ending in ("html", "md"):
        report.save(tmp_path / f"report.{ending}")
        assert stored["verdict"]["baseline"] in (tmp_path / f"report.{ending}").read_text()


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_keeps_its_settings_and_its_fingerprints(name):
    assert bl.Benchmark.load(FOLDER / f"{name}.toml") == bl.Benchmark(**BENCHMARKS[name])
    stored = json.loads((FOLDER / f"{name}.json").read_text())["extras"]["fingerprints"]
    assert monthly(name, 1).extras["fingerprints"] == stored


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_new_run_continues_a_history(name, tmp_path):
    history = bl.History(shutil.copy(FOLDER / "history.db", tmp_path))
    assert [history.report(run.id).verdict.model for run in history.runs()] == ["m"] * 6
    history.record(monthly(name, 3), period="2026-03")
    trend = history.trend()
    assert [point.period[:7] for point in trend.points] == ["2026-01", "2026-02", "2026-03"]
    assert not trend.decayed


# scikit-learn warns of a pickle from another of its versions.
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file", ANSWERS)
def test_a_model_predicts_as_it_did(file):
    model = bl.load_model(FOLDER / file, allow_code=file.endswith("own.model"))
    np.testing.assert_allclose(answers(model), ANSWERS[file], rtol=1e-6)
