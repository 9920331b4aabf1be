"""Every engine gives the in-memory answer."""

import os
import signal
import subprocess
import sys
import tempfile

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from tables import PLAIN, TIMED, checksum, every_metric, make, same_scores, splits

import baselift as bl
from baselift import limits
from baselift.engines import order, pieces
from baselift.metrics import curve


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """Make a few hundred rows go the way that billions do."""
    monkeypatch.setattr(pieces, "PIECE_ROWS", 170)
    monkeypatch.setattr(order, "GATHER_ROWS", 5)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.Client(
        n_workers=1, threads_per_worker=2, processes=False, **options
    ) as client:
        yield client


def written(frame, folder, files):
    folder.mkdir(exist_ok=True)
    for at, rows in enumerate(np.array_split(np.arange(frame.height), files)):
        frame[rows].write_parquet(folder / f"{at:03}.parquet", row_group_size=50)
    return folder


def agree(found, expected, engine):
    assert found.extras["engine"] == engine
    same_scores(found, expected)
    assert (found.strongest, found.notes, found.warnings) == (
        expected.strongest,
        expected.notes,
        expected.warnings,
    )
    assert len(found.comparisons) == len(expected.comparisons)
    for ours, theirs in zip(found.comparisons, expected.comparisons):
        assert (ours.baseline, ours.outcome, ours.status) == (
            theirs.baseline,
            theirs.outcome,
            theirs.status,
        )
        assert ours.interval == pytest.approx(theirs.interval, rel=1e-7)
    for split, interval in expected.extras.get("bootstrap_ci", {}).items():
        assert found.extras["bootstrap_ci"][split] == pytest.approx(interval)


@pytest.mark.parametrize(("files", "shuffled"), [(1, False), (2, True), (7, False), (7, True)])
@pytest.mark.parametrize("kind", PLAIN + TIMED)
def test_streaming(kind, files, shuffled, tmp_path):
    frame, settings = make(kind)
    frame = frame.sample(fraction=1, shuffle=shuffled, seed=0)
    settings["metrics"] = every_metric(kind)
    if kind in TIMED and files == 7:
        settings["horizon"] = 3
    agree(
        bl.evaluate(written(frame, tmp_path, files), **settings, engine="streaming"),
        bl.evaluate(frame, **settings),
        "streaming",
    )


@pytest.mark.parametrize("kind", PLAIN + TIMED)
def test_dask_on_files_and_on_a_dask_frame(kind, tmp_path, client):
    import dask.dataframe

    frame, settings = make(kind)
    frame = frame.sample(fraction=1, shuffle=True, seed=0)
    settings["metrics"] = every_metric(kind)
    expected = bl.evaluate(frame, **settings)
    agree(
        bl.evaluate(written(frame, tmp_path, 3) / "*.parquet", **settings, engine="dask"),
        expected,
        "dask",
    )
    agree(
        bl.evaluate(dask.dataframe.from_pandas(frame.to_pandas(), npartitions=4), **settings),
        expected,
        "dask",
    )


BUSINESS = {
    "rules": {"r": "x > 0.2 OR g = 'g3'", "f": lambda rows: rows["x"] > 0},
    "previous": "old",
    "by": "g",
}
VARIANTS = [
    (
        "binary",
        BUSINESS
        | {
            "metric": bl.payoff(tp="value", fp=-250, budget=20),
            "simple": ["linear", "best_single_feature"],
        },
    ),
    ("binary", {"metric": "AUC", "cluster": "g", "weight": "value"}),
    ("multiclass", {"metric": "F1", "metrics": [bl.metric(checksum, takes="labels")]}),
    (
        "regression",
        {
            "metric": "MAPE",
            "weight": "value",
            "baselines": {"own": lambda train, rows: [train["y"].mean()] * len(rows)},
        },
    ),
    ("regression", {"metric": "MAE", "groups": ["g", "k"]}),
    ("panel", {"cutoff": "c", "metric": "RMSSE"}),
    ("series", {"metric": "MASE"}),
]


@pytest.mark.parametrize("engine", ["streaming", "dask"])
@pytest.mark.parametrize(("kind", "more"), VARIANTS)
def test_rules_money_weights_and_cutoffs(kind, more, engine, tmp_path, request):
    if engine == "dask":
        request.getfixturevalue("client")
    frame, settings = make(kind)
    random = np.random.default_rng(0)
    columns = {
        "x": random.normal(size=frame.height),
        "old": random.random(frame.height),
        "k": random.integers(0, 99, frame.height),
    }
    frame = frame.with_columns(**columns, value=random.uniform(500, 1500, frame.height))
    frame = frame.with_columns(pl.when(pl.col("k") > 3).then("y"))
    if kind == "panel":
        frame = frame.with_columns(c=pl.col("t") - pl.duration(days=1 + pl.col("k") % 5))
    found, expected = (
        bl.evaluate(written(frame, tmp_path, 4), **settings, **more, engine=e)
        for e in (engine, "memory")
    )
    agree(found, expected, engine)
    assert found.extras.get("segments", {}).get("tested") == expected.extras.get(
        "segments", {}
    ).get("tested")


@pytest.mark.parametrize("kind", ["regression", "multiclass", "ranking", "panel"])
def test_a_made_split_is_the_same(kind, tmp_path):
    frame, settings = make(kind)
    frame, settings = frame.drop("split"), settings | {"split": None, "predictions": None}
    agree(
        bl.evaluate(written(frame, tmp_path, 3), **settings, engine="streaming"),
        bl.evaluate(frame, **settings),
        "streaming",
    )


@pytest.mark.parametrize("kind", ["binary", "panel"])
def test_separate_tables_arrays_lazy_frames_and_folders_named_by_split(kind, tmp_path):
    frame, settings = make(kind)
    frame = pl.concat(frame.filter(split=split) for split in ("train", "val", "test"))
    expected = bl.evaluate(frame, **settings)
    parts = {split: frame.filter(split=split).drop("split") for split in ("train", "val", "test")}
    arrays = {"m": {split: parts[split]["m"].to_numpy() for split in ("val", "test")}}
    tables = {
        "train": written(parts["train"].drop("m"), tmp_path / "a", 2),
        "val": parts["val"].to_pandas(),
        "test": parts["test"].lazy(),
    }
    agree(
        bl.evaluate(
            **tables, **settings | {"split": None, "predictions": arrays}, engine="streaming"
        ),
        expected,
        "streaming",
    )
    frame.write_parquet(tmp_path / "hive", partition_by="split")
    for engine in ("memory", "streaming"):
        same_scores(bl.evaluate(tmp_path / "hive", **settings, engine=engine), expected)


def test_auc_is_not_an_average_over_partitions(tmp_path):
    frame = pl.DataFrame(
        {"y": [0, 1, 0, 1, 0, 1], "p": [0.5, 0.5, 0.1, 0.2, 0.3, 0.4], "split": splits(2, 0, 4)}
    )
    report = bl.evaluate(
        written(frame, tmp_path, 3), target="y", split="split", predictions="p", engine="streaming"
    )
    assert report.data["model"]["test_AUC"] == 0.75


def test_an_approximate_auc_is_labelled_and_within_its_bound(tmp_path, monkeypatch):
    frame, settings = make("binary", n=6000)
    frame = frame.with_columns(pl.col("m") + np.random.default_rng(0).uniform(0, 0.009, 6000))
    monkeypatch.setattr(limits, "CURVE_POINTS", 300)
    monkeypatch.setattr(order, "GATHER_ROWS", 10**6)
    found = bl.evaluate(written(frame, tmp_path, 2), **settings, engine="streaming")
    error = abs(found.data["m"]["test_AUC"] - bl.evaluate(frame, **settings).data["m"]["test_AUC"])
    assert 0 < error <= found.extras["approximate"]["AUC"]["auc_bound"] < 0.02
    assert any("at most" in note for note in found.notes)


@pytest.mark.parametrize("metric", ["AUC", "average_precision"])
@pytest.mark.parametrize("digits", [1, 3])
def test_the_interval_of_a_curve_is_exact_while_its_scores_are(metric, digits, monkeypatch):
    """There are too many pairs of a score and a cluster to keep, but not too many scores."""
    monkeypatch.setattr(limits, "CURVE_POINTS", 2500)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 3000)
    monkeypatch.setattr(curve, "_BANDS", 16)
    random = np.random.default_rng(0)
    p, site = random.uniform(0.1, 0.9, 12_000).round(digits), np.arange(12_000) % 25
    y = random.random(12_000) < p
    table = {"y": y, "p": p, "site": site, "split": splits(2000, 0, 10_000)}
    table["flat"] = np.full(12_000, 0.4)
    settings = {"target": "y", "split": "split", "predictions": "p", "cluster": "site"}
    settings |= {"metric": metric, "groups": [], "previous": "flat"}
    found = bl.evaluate(table, **settings, engine="streaming")
    agree(found, bl.evaluate(table, **settings), "streaming")
    assert "approximate" not in found.extras
    if metric == "AUC":
        kept = [np.flatnonzero(site[2000:] != out) + 2000 for out in range(25)]
        jackknife = np.std([roc_auc_score(y[rows], p[rows]) for rows in kept]) * 24**0.5
        assert found.comparisons[-1].standard_error == pytest.approx(jackknife, rel=0.05)


@pytest.mark.parametrize("engine", ["memory", "streaming"])
@pytest.mark.parametrize("metric", ["RMSE", "MAE", "R2"])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_model_that_is_a_baseline_but_for_rounding_ties_with_it(noise, metric, engine):
    random = np.random.default_rng(0)
    shop = np.arange(900) % 3
    y = 7.1 + 0.7 * shop + noise * random.normal(size=900) + noise * (np.arange(900) >= 600)
    means = np.array([np.mean(y[:600][shop[:600] == code]) for code in range(3)])
    table = {"y": y, "shop": shop, "w": np.full(900, 0.1), "split": splits(600, 0, 300)}
    table |= {"m": means[shop] * (1 + 1e-15), "old": means[shop]}
    settings = {"predictions": "m", "previous": "old", "weight": "w", "metric": metric}
    report = bl.evaluate(table, target="y", split="split", **settings, engine=engine)
    scores = {report.data[name][f"test_{metric}"] for name in ("model", "per_group_mean")}
    assert len(scores) == 1
    (previous,) = (c for c in report.comparisons if c.tier == "previous")
    assert (previous.difference, previous.outcome) == (0, "inconclusive")
    assert report.gate.checks[-1]["result"] == "passed"


def test_a_small_error_is_not_taken_for_rounding():
    y = np.random.default_rng(0).normal(size=200) * 1e-20
    table = {"y": y, "m": y + 1e-29, "split": splits(100, 0, 100)}
    report = bl.evaluate(table, target="y", split="split", predictions="m")
    assert report.data["model"]["test_RMSE"] == pytest.approx(1e-29, rel=1e-5, abs=0)


@pytest.mark.parametrize("engine", ["memory", "streaming"])
@pytest.mark.parametrize("rare", [3, 7, 11])
def test_classes_of_equal_weight_are_level(rare, engine):
    y = np.arange(rare * 100) % rare == 0
    table = {"y": y, "w": np.where(y, 0.1 * (rare - 1), 0.1)}
    table["split"] = splits(rare * 60, 0, rare * 40)
    settings = {"weight": "w", "metrics": ["recall"], "engine": engine}
    scores = bl.evaluate(table, target="y", split="split", **settings).data
    assert scores["prior"]["test_recall"] == scores["most_frequent"]["test_recall"] == 0


@pytest.mark.parametrize(
    "values", [[0.0, -0.0, 1.0], [-1e300, 1e-300, 3.0], [-2.5, -2.5, -1.0, 7.0]]
)
def test_narrowed_quantiles_are_exact_for_ties_and_extremes(values):
    y = np.random.default_rng(0).choice(values, 900).clip(-1e150, 1e150)
    table = {"y": y, "split": splits(801, 0, 99)}
    report = bl.evaluate(table, target="y", split="split", task="regression", engine="streaming")
    for name, level in (("quantile_p25", 0.25), ("median", 0.5), ("quantile_p75", 0.75)):
        assert report.data[name]["test_MAE"] == pytest.approx(
            abs(y[801:] - np.quantile(y[:801], level)).mean()
        )


def test_auto_streams_large_files_and_scratch_files_are_removed(tmp_path, monkeypatch):
    frame, settings = make("panel")
    folder, scratch = written(frame, tmp_path / "data", 3), tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert bl.evaluate(folder, **settings).extras["engine"] == "memory"
    monkeypatch.setattr(limits, "CELLS_IN_MEMORY", 1000)
    assert bl.evaluate(folder, **settings).extras["engine"] == "streaming"
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("engine", ["streaming", "dask"])
def test_errors_name_the_row_of_the_whole_table(engine, tmp_path, request):
    if engine == "dask":
        request.getfixturevalue("client")
    frame, settings = make("regression")
    frame[555, "m"] = None
    with pytest.raises(bl.InputError, match="row 555"):
        bl.evaluate(written(frame, tmp_path, 4), **settings, engine=engine)
    with pytest.raises(bl.InputError, match="other rows"):
        bl.evaluate(tmp_path, target="y", split="split", rules={"r": "AVG(m)"}, engine=engine)


def test_a_worker_killed_mid_run_changes_nothing(tmp_path):
    distributed = pytest.importorskip("distributed")
    frame, settings = make("panel")
    folder, marker, driver = written(frame, tmp_path / "data", 4), tmp_path / "killed", os.getpid()

    def rule(rows):
        if os.getpid() != driver and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows["t"].dt.day()

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.Client(n_workers=2, threads_per_worker=1, processes=True, **options):
        found = bl.evaluate(folder, **settings, rules={"r": rule}, engine="dask")
    assert marker.exists()
    agree(found, bl.evaluate(frame, **settings, rules={"r": rule}), "dask")


def test_without_a_client_dask_runs_on_loopback_and_shuts_down():
    pytest.importorskip("distributed")
    script = """
import numpy as np, psutil, baselift as bl

def listening():
    found = psutil.Process().net_connections()
    return {socket.laddr.ip for socket in found if socket.status == "LISTEN"}

def rule(rows):
    return [float(listening() == {"127.0.0.1"})] * len(rows)

table = {"y": np.ones(100), "x": np.arange(100)}
report = bl.evaluate(table, target="y", task="regression", rules={"r": rule}, engine="dask")
assert (report.extras["engine"], report.data["r"]["test_RMSE"]) == ("dask", 0)
assert not listening()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
