import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, ndcg_score

import baselift as bl

BOOSTERS = ["cb", "lgb", "xgb"]
HEALTHY = "TASK_NON_TRIVIAL_AND_MODELS_HEALTHY"


def test_flights_with_two_targets_and_three_boosters(real, logged):
    models, metadata = bl.train_suite(
        real("flights.parquet"), ["arr_delay", "air_time"], BOOSTERS, max_rounds=12
    )
    assert [(row.target, row.model in BOOSTERS) for row in metadata.rows] == [
        ("arr_delay", True),
        ("air_time", True),
    ]
    assert metadata.rows[0].status == HEALTHY
    assert logged("CROSS-TARGET VERDICT") and "HEALTH: " in logged()[-1]
    assert not logged("POSSIBLE_LEAK") and not logged("SPLIT_OVERLAP")
    for trained in models.values():
        assert list(trained) == BOOSTERS
        for model in trained.values():
            assert not {"tailnum", "arr_delay", "air_time"} & set(model.feature_names_in_)
    assert "but tried as a group key: 'tailnum'" in " ".join(metadata.notes["air_time"])


def test_tailnum_is_kept_from_the_trees_and_can_win_as_the_group_key(real):
    flights = pl.read_parquet(real("flights.parquet")).select("tailnum", "origin", "air_time")
    models, metadata = bl.train_suite(flights, "air_time", max_rounds=5, diagnosis=False)
    assert models["air_time"]["lgb"].feature_names_in_ == ["origin"]
    assert metadata.reports["air_time"].extras["per_group"]["cat_col"] == "origin, tailnum"


def test_insteval_as_ranking(real):
    ratings = pl.read_parquet(real("insteval.parquet"))
    models, metadata = bl.train_suite(
        ratings, "rating", BOOSTERS, query="student_id", item="lecturer_id", max_rounds=4
    )
    native = {name: model.heads[0].predictor.native for name, model in models["rating"].items()}
    assert "objective=lambdarank" in native["lgb"].model_to_string()
    assert "rank:ndcg" in native["xgb"].save_config()
    assert native["cb"].get_all_params()["loss_function"].startswith("YetiRank")
    # No feature names the lecturer, so a lecturer's own record wins.
    assert metadata.rows[0].status == "MODELS_WORSE_THAN_TRIVIAL"
    scored = metadata.predictions["rating"].filter(pl.col("split") == "test")
    lists = ratings[scored["row"]].with_columns(scored["lgb"]).partition_by("student_id")
    expected = [ndcg_score([q["rating"]], [q["lgb"]], k=10) if len(q) > 1 else 1 for q in lists]
    assert metadata.reports["rating"].data["lgb"]["test_NDCG@10"] == pytest.approx(
        np.mean(expected)
    )


def test_emotions_as_multilabel(real):
    songs = pl.read_csv(real("emotions.csv"))
    labels = [name for name in songs.columns if songs[name].dtype == pl.Int64 and "-" in name]
    models, metadata = bl.train_suite(
        songs, [labels], BOOSTERS, split="split", max_rounds=5, diagnosis=False
    )
    (name,) = metadata["dummy_baselines"]["multilabel_classification"]
    test = songs.filter(pl.col("split") == "test")
    chances = models[name]["xgb"].predict_proba(test)
    expected = np.mean([log_loss(test[label], chances[:, k]) for k, label in enumerate(labels)])
    assert metadata.reports[name].data["xgb"]["test_log_loss_macro"] == pytest.approx(expected)
    assert len(labels) == 6 and metadata.health == (1, 1)


def test_jura_as_multi_output(real):
    models, metadata = bl.train_suite(
        real("jura.csv"), [["Cd", "Co", "Cu"]], BOOSTERS, split="split", max_rounds=20
    )
    assert models["Cd, Co, Cu"]["cb"].predict(real("jura.csv")).shape == (359, 3)
    assert (metadata.rows[0].metric, metadata.health) == ("normalized_RMSE", (1, 1))
    json.dumps(metadata, allow_nan=False)
