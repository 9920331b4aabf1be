"""What holds for every registered metric and baseline."""

import itertools
from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier, DummyRegressor
from tables import ALPHAS, PLAIN, TIMED, checksum, every_metric, make, same_scores

import baselift as bl

ALL = PLAIN + TIMED


def evaluate(frame, settings, kind, **more):
    return bl.evaluate(frame, **settings, metrics=every_metric(kind), **more)


def of_labels(function, **options):
    """A scikit-learn metric of decisions, as a function of probabilities."""

    def score(y, p, sample_weight):
        decided = p.argmax(axis=1) if p.ndim > y.ndim else (p > 0.5).astype(int)
        return function(y, decided, sample_weight=sample_weight, **options)

    return score


def each_label(function):
    def score(y, p, sample_weight):
        return np.mean([function(y[:, k], p[:, k], sample_weight=sample_weight) for k in (0, 1)])

    return score


def cell(row, column):
    return lambda y, p, sample_weight: sk.confusion_matrix(y, p > 0.5, sample_weight=sample_weight)[
        row, column
    ]


def decisions(average):
    rates = {"precision": sk.precision_score, "recall": sk.recall_score, "F1": sk.f1_score}
    return {
        "accuracy": of_labels(sk.accuracy_score),
        "hamming": of_labels(sk.hamming_loss),
        "balanced_accuracy": of_labels(sk.balanced_accuracy_score),
        "MCC": of_labels(sk.matthews_corrcoef),
        **{name: of_labels(f, average=average, zero_division=0) for name, f in rates.items()},
    }


def pinball(level):
    return lambda y, p, sample_weight: sk.mean_pinball_loss(
        y, p[:, level], alpha=ALPHAS[level], sample_weight=sample_weight
    )


def mean_of(term):
    return lambda y, p, sample_weight: np.mean(
        np.average(term(y, p), weights=sample_weight, axis=0)
    )


NUMBERS = {
    "RMSE": sk.root_mean_squared_error,
    "MAE": sk.mean_absolute_error,
    "R2": sk.r2_score,
    "MAPE": lambda y, p, sample_weight: (
        100 * sk.mean_absolute_percentage_error(y, p, sample_weight=sample_weight)
    ),
    "sMAPE": mean_of(lambda y, p: 200 * abs(y - p) / (abs(y) + abs(p))),
    "WAPE": lambda y, p, sample_weight: (
        100
        * np.mean(np.average(abs(y - p), 0, sample_weight) / np.average(abs(y), 0, sample_weight))
    ),
}
REFERENCE = {
    "regression": NUMBERS,
    "multi_output": NUMBERS,
    "quantile": {
        **{f"pinball@{alpha:.3f}": pinball(level) for level, alpha in enumerate(ALPHAS)},
        "pinball_mean": lambda y, p, sample_weight: np.mean(
            [pinball(k)(y, p, sample_weight) for k in range(3)]
        ),
        "coverage": mean_of(lambda y, p: (p[:, 0] <= y) & (y <= p[:, 2])),
    },
    "binary": {
        "log_loss": sk.log_loss,
        "brier": sk.brier_score_loss,
        "AUC": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
        **decisions("binary"),
        **{"tn": cell(0, 0), "fp": cell(0, 1), "fn": cell(1, 0), "tp": cell(1, 1)},
    },
    "multiclass": {
        "log_loss": sk.log_loss,
        "brier": mean_of(lambda y, p: np.square(p - np.eye(3)[y]).sum(axis=1)),
        "AUC": partial(sk.roc_auc_score, multi_class="ovr"),
        "average_precision": sk.average_precision_score,
        **decisions("macro"),
    },
    "multilabel": {
        "log_loss_macro": each_label(sk.log_loss),
        "log_loss_micro": each_label(sk.log_loss),
        "brier": each_label(sk.brier_score_loss),
        "AUC": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
        "coverage": sk.coverage_error,
        **decisions("macro"),
        "balanced_accuracy": each_label(of_labels(sk.balanced_accuracy_score)),
        "MCC": each_label(of_labels(sk.matthews_corrcoef)),
    },
}


def dummies(kind, y, n, weight):
    """What scikit-learn's own baselines predict, under our names."""
    blank, rows = np.zeros((len(y), 1)), np.zeros((n, 1))

    def number(strategy, weights=None, **options):
        # Its weighted quantiles do not equal its plain ones on repeated rows, so rows are repeated.
        again = np.repeat(np.arange(len(y)), 1 if weight is None else weight)
        return (
            DummyRegressor(strategy=strategy, **options).fit(blank[again], y[again]).predict(rows)
        )

    def chances(strategy, **options):
        found = (
            DummyClassifier(strategy=strategy, **options)
            .fit(blank, y, sample_weight=weight)
            .predict_proba(rows)
        )
        if kind == "multilabel":
            return np.stack([p[:, 1] for p in found], axis=1).astype(float)
        return (found[:, 1] if kind == "binary" else found).astype(float)

    if kind == "quantile":
        levels = np.stack([number("quantile", quantile=alpha) for alpha in ALPHAS], axis=1)
        single = {
            f"quantile_alpha_{alpha:.3f}": levels[:, [k] * 3] for k, alpha in enumerate(ALPHAS)
        }
        return {"multi_quantile_empirical": levels, "median_for_all": levels[:, [1] * 3], **single}
    if kind in ("regression", "multi_output"):
        quartiles = {f"quantile_p{p}": number("quantile", quantile=p / 100) for p in (25, 75)}
        return {"mean": number("mean"), "median": number("median"), **quartiles}
    if kind == "multilabel":
        fixed = {
            name: chances("constant", constant=[c, c])
            for c, name in enumerate(["all_zero", "all_one"])
        }
        return {
            "per_label_prior": chances("prior"),
            "per_label_most_frequent": chances("most_frequent"),
            **fixed,
        }
    found = {name: chances(name) for name in ("prior", "most_frequent")}
    if kind == "binary":
        found |= {
            name: chances("constant", constant=c)
            for c, name in enumerate(["all_zeros", "all_ones"])
        }
    return found


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", REFERENCE)
def test_metrics_and_constant_baselines_agree_with_scikit_learn(kind, weighted):
    frame, settings = make(kind)
    frame = frame.with_columns(w=np.random.default_rng(1).integers(1, 4, frame.height))
    report = evaluate(frame, settings, kind, weight="w" if weighted else None)
    assert set(every_metric(kind)) - set(REFERENCE[kind]) <= {"normalized_RMSE"}

    def arrays(split):
        rows = frame.filter(split=split)
        y = rows[settings["target"]].to_numpy()
        y = np.searchsorted(["a", "b", "c"], y.astype(str)) if kind == "multiclass" else y
        return (
            y,
            rows[settings["predictions"]["m"]].to_numpy(),
            rows["w"].to_numpy() if weighted else None,
        )

    train_y, _, train_weight = arrays("train")
    for split in ("val", "test"):
        y, model, weight = arrays(split)
        for name, predicted in {"m": model, **dummies(kind, train_y, len(y), train_weight)}.items():
            for metric, reference in REFERENCE[kind].items():
                expected = reference(y, predicted, sample_weight=weight)
                assert report.data[name][f"{split}_{metric}"] == pytest.approx(
                    expected, rel=1e-9, abs=1e-9
                ), (name, metric)


def test_normalized_rmse_divides_by_the_training_deviation():
    frame, settings = make("multi_output")
    train, test = (frame.filter(split=split) for split in ("train", "test"))
    errors = sk.root_mean_squared_error(test["y", "z"], test["m", "mz"], multioutput="raw_values")
    expected = np.mean(errors / train["y", "z"].to_numpy().std(axis=0))
    assert bl.evaluate(frame, **settings).data["m"]["test_normalized_RMSE"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("gain", ["linear", "exponential"])
def test_ranking_metrics_agree_with_scikit_learn_and_with_trying_every_order(gain):
    frame, settings = make("ranking")
    frame = frame.with_columns(pl.col("m").round(0))
    report = bl.evaluate(frame, **settings, metrics=["NDCG@3", "MAP@3", "MRR"], gain=gain)
    expected = []
    for _, rows in frame.filter(split="test").group_by("q"):
        y, p = rows["y"].to_numpy(), rows["m"].to_numpy()
        if not y.any():
            continue
        orders = [
            y[list(o)] > 0
            for o in itertools.permutations(range(6))
            if (np.diff(p[list(o)]) <= 0).all()
        ]
        precisions = [
            (hit.cumsum() / np.arange(1, 7) * hit)[:3].sum() / min(hit.sum(), 3) for hit in orders
        ]
        ndcg = sk.ndcg_score([y if gain == "linear" else 2**y - 1], [p], k=3)
        expected.append(
            [ndcg, np.mean(precisions), np.mean([1 / (hit.argmax() + 1) for hit in orders])]
        )
    found = [report.data["m"][f"test_{name}"] for name in ("NDCG@3", "MAP@3", "MRR")]
    assert found == pytest.approx(np.mean(expected, axis=0), rel=1e-9)


@pytest.mark.parametrize("kind", ALL)
def test_row_order_does_not_change_scores(kind):
    frame, settings = make(kind)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=3)
    same_scores(
        *(evaluate(f, settings, kind) for f in (frame, shuffled)), without=["identity_input_order"]
    )


# These are drawn or shrunk, and a heavy row is still one observation.
COUNT_ROWS = [
    *("uniform", "stratified", "random_within_query", "per_item_relevance"),
    *("per_group_shrunk_mean", "per_group_prior", "per_group_quantile"),
    *("naive_last_class", "rolling_majority_w24"),
]


@pytest.mark.parametrize("kind", [kind for kind in ALL if kind != "ranking"])
def test_whole_weights_score_as_repeated_rows(kind):
    frame, settings = make(kind)
    weight = np.random.default_rng(2).integers(0, 4, frame.height)
    repeated = frame[np.repeat(np.arange(frame.height), weight)]
    same_scores(
        evaluate(frame.with_columns(w=weight), settings, kind, weight="w"),
        evaluate(repeated, settings, kind),
        without=COUNT_ROWS,
    )


def test_a_query_weight_scores_as_repeating_the_query():
    frame, settings = make("ranking")
    frame = frame.with_columns(w=1 + pl.col("q") % 2)
    repeated = pl.concat([frame, frame.filter(w=2).with_columns(pl.col("q") + 1000)])
    weighted = evaluate(frame, settings, "ranking", weight="w")
    same_scores(weighted, evaluate(repeated.drop("w"), settings, "ranking"), without=COUNT_ROWS)


@pytest.mark.parametrize("factor", [1000, 1 / 7, 1e-9])
@pytest.mark.parametrize("kind", ALL)
def test_the_unit_of_the_weights_changes_nothing(kind, factor):
    frame, settings = make(kind)
    unit = frame["q"] if kind == "ranking" else np.arange(frame.height)
    weight = np.random.default_rng(2).integers(1, 5, frame.height)[unit]
    metrics = [name for name in every_metric(kind) if name not in ("tp", "fp", "tn", "fn")]
    first, second = (
        bl.evaluate(frame.with_columns(w=w), **settings, weight="w", metrics=metrics)
        for w in (weight, weight * factor)
    )
    same_scores(first, second)
    assert first.verdict.status == second.verdict.status
    assert first.verdict.interval == pytest.approx(second.verdict.interval)


@pytest.mark.parametrize("kind", ALL)
def test_held_out_labels_change_no_prediction(kind):
    frame, settings = make(kind)
    # In time, val is the past of test, so only the last split is changed.
    changed = pl.col("split") == "test" if kind in TIMED else pl.col("split") != "train"
    within = ["split", "q"] if kind == "ranking" else ["split"]
    targets = pl.col(settings["target"])
    other = frame.with_columns(
        pl.when(changed).then(targets.reverse().over(within)).otherwise(targets)
    )
    watcher = (lambda y, p: float(np.sum(np.sort(p) ** 3))) if kind == "ranking" else checksum
    metrics = [bl.metric(watcher, takes=takes, name=takes) for takes in ("labels", "probabilities")]
    first, second = (
        bl.evaluate(f, **settings, metrics=metrics, simple=["linear"]) for f in (frame, other)
    )
    assert first.data["m"] != second.data["m"]
    for name, row in first.data.items():
        watched = [column for column in row if column.endswith(("labels", "probabilities"))]
        assert None not in [row[column] for column in watched]
        assert [row[c] for c in watched] == pytest.approx(
            [second.data[name][c] for c in watched]
        ), name


@pytest.mark.parametrize("kind", ALL)
def test_every_kind_of_table_gives_the_same_report(kind, tmp_path):
    frame, settings = make(kind)
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_csv(tmp_path / "t.csv")
    pandas = frame.to_pandas()
    text = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    forms = [
        pandas,
        pandas.astype(dict.fromkeys(text, "category")).set_index(pandas.index[::-1]),
        pandas.astype(dict.fromkeys(text, object)),
        frame.cast(dict.fromkeys(text, pl.Categorical)),
        frame.to_arrow(),
        frame.lazy(),
        {name: frame[name].to_numpy() for name in frame.columns},
        frame.to_dict(as_series=False),
        tmp_path / "t.parquet",
        str(tmp_path / "t.csv"),
    ]
    expected = evaluate(frame, settings, kind)
    for form in forms:
        report = evaluate(form, settings, kind)
        same_scores(report, expected)
        assert report.fingerprint == expected.fingerprint
        assert report.verdict.interval == pytest.approx(expected.verdict.interval)


@pytest.mark.parametrize("kind", ALL)
def test_the_callers_data_is_never_modified(kind):
    frame, settings = make(kind)
    arrays = {name: frame[name].to_numpy().copy() for name in frame.columns}
    pandas = frame.to_pandas()

    def vandal(train, held_out):
        for table in (train, held_out):
            table.iloc[:, 0] = table.iloc[0, 0]
        raise RuntimeError

    evaluate(arrays, settings, kind)
    evaluate(pandas, settings, kind, baselines={"vandal": vandal})
    assert pandas.equals(frame.to_pandas())
    assert all(np.array_equal(arrays[name], frame[name].to_numpy()) for name in arrays)
