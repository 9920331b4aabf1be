import json
import subprocess
import sys

import polars as pl
import pytest

import baselift as bl
from baselift.cli import main

QUICK = ["--split", "split", "--max-rounds", "10"]


@pytest.fixture
def file(table, tmp_path):
    table.rename({"size": "../size"}).write_csv(tmp_path / "data.csv")
    return str(tmp_path / "data.csv")


def test_train_writes_models_predictions_and_reports(file, table, tmp_path, capsys):
    out, page = tmp_path / "out", tmp_path / "page.html"
    words = ["--targets", "amount,../size", "--models", "lgb,linear", "--out", str(out)]
    assert main(["train", file, *words, "--html", str(page), *QUICK]) == 0
    printed = capsys.readouterr()
    assert "CROSS-TARGET VERDICT" in printed.out and not printed.err
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "out", "page.html"}
    assert {path.name for path in out.iterdir()} == {"suite.json", "suite.html", "targets"}
    assert len(list(out.glob("targets/*/report.json"))) == 2
    predictions = pl.read_csv(out / "targets/amount/predictions.csv")
    assert predictions["row"].to_list() == list(range(400, 600))
    again = bl.load_model(out / "targets/amount/lgb.model").predict(file)
    assert predictions["lgb"].to_list() == pytest.approx(again[400:])


def test_json_is_alone_on_standard_output(file, capsys):
    assert (
        main(["train", file, "--target", "amount,x", "--models", "cb,xgb", "--json", *QUICK]) == 0
    )
    assert list(json.loads(capsys.readouterr().out)["dummy_baselines"]["regression"]) == [
        "amount, x"
    ]
    words = ["--target", "amount", "--exclude", "fate,../size", "--json"]
    assert main(["diagnose", file, "--split", "split", *words]) == 0
    assert json.loads(capsys.readouterr().out)["dominant_feature"] == "x"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--targets"),
        (["--targets", "fate", "--task", "regression"], "No model could be trained"),
        (["--targets", "amount", "--out", __file__], "Cannot write"),
    ],
)
def test_bad_input_gets_one_message(file, capsys, words, message):
    assert main(["train", file, *words, *QUICK]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_help_imports_nothing_heavy():
    code = (
        "import sys; sys.argv = ['baselift']; import baselift.cli.train, baselift.cli.diagnose;"
        "sys.exit(bool({'polars', 'sklearn', 'lightgbm'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_two_runs_are_never_mixed_in_a_folder(file, tmp_path, monkeypatch):
    def files():
        return {p.name: p.read_bytes() for p in (tmp_path / "out").rglob("*") if p.is_file()}

    def interrupt(*_):
        raise KeyboardInterrupt

    words = ["train", file, "--targets", "amount", "--out", str(tmp_path / "out"), *QUICK]
    assert main(words) == 0
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr("baselift.suite.record.SuiteReport.save", interrupt)
        assert main([*words, "--exclude", "x"]) == 130
    assert files() == before
    assert main([*words, "--enabled", "false", "--diagnosis", "false"]) == 0
    assert set(files()) == {"lgb.model", "predictions.csv", "suite.json", "suite.html"}


def test_a_target_that_a_file_cannot_give_does_not_stop_the_others(file):
    models, suite = bl.train_suite(file, ["amount", "fate"], task="regression", max_rounds=10)
    assert models["amount"] and suite.rows[1].status == "NO_MODEL_TRAINED"
