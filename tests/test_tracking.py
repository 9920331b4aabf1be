import json
import math
import sys
from pathlib import Path

import pytest

import baselift as bl
from baselift.tracking import key_part

ROWS = {"y": [0.0, 4.0] * 30, "p": [1.0, 3.0] * 30, "split": ["train"] * 20 + ["test"] * 40}
ODD_NAMES = ["a@b", "a?b", "a_b", "../up", "..", "x" * 300, "x" * 301, "é\n漢", " ", "a/b", "a:b"]


def evaluate(names=("gbm",)):
    predictions = dict.fromkeys(names, "p")
    return bl.evaluate(ROWS, target="y", split="split", task="regression", predictions=predictions)


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    for name in ("RUN_ID", "EXPERIMENT_ID", "EXPERIMENT_NAME"):
        monkeypatch.delenv(f"MLFLOW_{name}", raising=False)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    monkeypatch.chdir(tmp_path)
    return pytest.importorskip("mlflow")


def test_a_new_run_holds_the_scores_the_verdict_and_the_report(mlflow):
    report = evaluate()
    run = mlflow.get_run(report.log_to_mlflow())
    assert (run.info.status, mlflow.active_run()) == ("FINISHED", None)
    assert run.data.metrics["baselift/y/scores/gbm/test_RMSE"] == 1
    assert run.data.metrics["baselift/y/scores/mean/test_RMSE"] == 2
    assert run.data.metrics["baselift/y/vs_trivial/skill"] == 0.5
    assert run.data.tags["baselift/y/gate"] == "passed"
    saved = mlflow.MlflowClient().download_artifacts(run.info.run_id, "baselift/y/report.json")
    assert json.loads(Path(saved).read_text()) == report.to_dict()


def test_the_active_run_or_a_named_one_is_used(mlflow):
    other = mlflow.MlflowClient().create_run("0").info.run_id
    with mlflow.start_run() as active:
        assert evaluate().log_to_mlflow(other) == other
        assert not mlflow.get_run(active.info.run_id).data.metrics
        for _ in range(2):
            assert evaluate().log_to_mlflow() == active.info.run_id
        assert mlflow.active_run().info.run_id == active.info.run_id
    with pytest.raises(bl.InputError, match="Check the run id"):
        evaluate().log_to_mlflow("0" * 32)


def test_names_that_mlflow_refuses_are_logged_and_kept_apart(mlflow):
    metrics = mlflow.get_run(evaluate(ODD_NAMES).log_to_mlflow()).data.metrics
    assert sum(k.endswith("test_RMSE") and v == 1 for k, v in metrics.items()) == len(ODD_NAMES)
    rows = ROWS | {"q": [row // 2 for row in range(60)]}
    ranking = bl.evaluate(rows, target="y", split="split", query="q", predictions={"m": "p"})
    metrics = mlflow.get_run(ranking.log_to_mlflow()).data.metrics
    assert metrics["baselift/y/scores/m/test_NDCG_at_10"] == 1


def test_a_respelt_name_does_not_take_the_place_of_another():
    assert key_part("NDCG@10") != key_part("NDCG_at_10")


def test_missing_mlflow_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(bl.InputError, match=r"pip install 'baselift\[mlflow\]'"):
        evaluate().log_to_mlflow()


def test_a_report_without_a_model_clears_the_verdict_of_an_earlier_one(mlflow):
    run_id = evaluate().log_to_mlflow()
    evaluate(()).log_to_mlflow(run_id)
    tags = mlflow.get_run(run_id).data.tags
    assert "baselift/y/strongest" in tags
    assert not {f"baselift/y/{name}" for name in ("gate", "outcome", "model")} & set(tags)


def test_a_metric_that_a_later_report_lacks_does_not_stay(mlflow):
    run_id = evaluate(["old"]).log_to_mlflow()
    evaluate(["new"]).log_to_mlflow(run_id)
    found = mlflow.get_run(run_id).data.metrics
    assert math.isnan(found["baselift/y/scores/old/test_RMSE"])
    assert found["baselift/y/scores/new/test_RMSE"] == 1
