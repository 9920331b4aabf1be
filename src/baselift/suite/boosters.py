"""LightGBM, XGBoost and CatBoost behind one face. Each fit learns one column of answers."""

from __future__ import annotations

import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from baselift.arrays import Array, run_lengths, run_starts
from baselift.baselines.learners import booster_library, lightgbm_objective
from baselift.engines.base import THREADS

_PATIENCE = 30  # rounds without a gain on the stopping rows
_THREADED_CELLS = 300_000  # below this, threads cost more than they save


@dataclass(frozen=True)
class Examples:
    """Rows to learn from. For ranking, the rows of a query are adjacent."""

    matrix: Array
    y: Array  # numbers, gains, or class codes from 0
    weight: Array | None = None
    query: Array | None = None
    start: Array | None = None  # a raw score to boost from; LightGBM only

    def subset(self, mask: Array) -> Examples:
        parts: Any = (None if part is None else part[mask] for part in vars(self).values())
        return Examples(*parts)

    @property
    def query_sizes(self) -> Array | None:
        return None if self.query is None else run_lengths(run_starts(self.query), len(self.y))

    @property
    def query_weights(self) -> Array | None:
        """One weight for each query, where there are queries."""
        if self.weight is None or self.query is None:
            return self.weight
        return self.weight[run_starts(self.query)]


@dataclass(frozen=True)
class Goal:
    categorical: list[int]
    seed: int
    rounds: int
    learning_rate: float
    classes: int = 0  # 0 for numbers
    alpha: float | None = None  # the quantile to learn, in place of the mean


class Predictor(ABC):
    """Something fitted. It gives (rows,) numbers or (rows, classes) probabilities."""

    kind: ClassVar[str]  # its name in a saved model
    suffix: ClassVar[str]

    @abstractmethod
    def predict(self, features: Any) -> Array: ...

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def from_bytes(cls, content: bytes) -> Self: ...


@dataclass(frozen=True)
class Booster(Predictor):
    native: Any  # the library's own model

    @classmethod
    @abstractmethod
    def fit(cls, goal: Goal, train: Examples, stop: Examples | None = None) -> Self:
        """Boost for `goal.rounds`, or keep the rounds that did best on `stop`."""

    @property
    @abstractmethod
    def rounds(self) -> int: ...


def _threads(matrix: Array) -> int:
    return THREADS if matrix.size >= _THREADED_CELLS else 1


def both_classes(positive: Array) -> Array:
    return np.stack([1 - positive, positive], axis=1)


class LightGBM(Booster):
    kind, suffix = "lgb", "txt"

    @classmethod
    def fit(cls, goal: Goal, train: Examples, stop: Examples | None = None) -> Self:
        import lightgbm

        options: dict[str, Any] = {
            "verbose": -1,
            "seed": goal.seed,
            "learning_rate": goal.learning_rate,
            "num_threads": _threads(train.matrix),
            "deterministic": True,
            "force_col_wise": True,
            # The default of 20 leaves a small table without any split.
            "min_data_in_leaf": int(np.clip(len(train.y) // 20, 2, 20)),
            "min_data_per_group": int(np.clip(len(train.y) // 50, 2, 100)),
        }
        if train.query is not None:
            # Its labels are places in a list of gains.
            gains = np.unique(np.concatenate([e.y for e in (train, stop) if e]))
            train = replace(train, y=np.searchsorted(gains, train.y))
            stop = stop and replace(stop, y=np.searchsorted(gains, stop.y))
            options |= {"objective": "lambdarank", "label_gain": gains.tolist(), "eval_at": [10]}
        else:
            options |= lightgbm_objective(goal.classes, goal.alpha)

        def dataset(examples: Examples, reference: Any = None) -> Any:
            return lightgbm.Dataset(
                examples.matrix,
                examples.y,
                reference=reference,
                weight=examples.weight,
                group=examples.query_sizes,
                init_score=examples.start,
                categorical_feature=goal.categorical,
            )

        data = dataset(train)
        if stop is None:
            return cls(lightgbm.train(options, data, goal.rounds))
        stopping: Any = [lightgbm.early_stopping(_PATIENCE, verbose=False)]
        fitted = lightgbm.train(
            options, data, goal.rounds, [dataset(stop, data)], callbacks=stopping
        )
        return cls.from_bytes(fitted.model_to_string(fitted.best_iteration).encode())

    @property
    def rounds(self) -> int:
        return self.native.current_iteration()

    def raw_scores(self, features: Array) -> Array:
        return self.native.predict(features, raw_score=True, num_threads=_threads(features))

    def predict(self, features: Array) -> Array:
        return self.native.predict(features, num_threads=_threads(features))

    def to_bytes(self) -> bytes:
        return self.native.model_to_string().encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        import lightgbm

        return cls(lightgbm.Booster(model_str=content.decode()))


class XGBoost(Booster):
    kind, suffix = "xgb", "json"

    @classmethod
    def fit(cls, goal: Goal, train: Examples, stop: Examples | None = None) -> Self:
        xgboost = booster_library("xgb")
        options: dict[str, Any] = {
            "verbosity": 0,
            "seed": goal.seed,
            "learning_rate": goal.learning_rate,
            "nthread": _threads(train.matrix),
        }
        if train.query is not None:
            options |= {"objective": "rank:ndcg", "ndcg_exp_gain": False, "eval_metric": "ndcg@10"}
        elif goal.classes > 2:
            options |= {"objective": "multi:softprob", "num_class": goal.classes}
        elif goal.classes:
            options |= {"objective": "binary:logistic"}
        elif goal.alpha is not None:
            options |= {"objective": "reg:quantileerror", "quantile_alpha": goal.alpha}
        types = ["c" if at in goal.categorical else "q" for at in range(train.matrix.shape[1])]

        def dataset(examples: Examples) -> Any:
            return xgboost.DMatrix(
                examples.matrix,
                examples.y,
                weight=examples.query_weights,
                group=examples.query_sizes,
                feature_types=types,
                enable_categorical=True,
                nthread=options["nthread"],
            )

        if stop is None:
            return cls(xgboost.train(options, dataset(train), goal.rounds))
        fitted = xgboost.train(
            options,
            dataset(train),
            goal.rounds,
            evals=[(dataset(stop), "stop")],
            early_stopping_rounds=_PATIENCE,
            verbose_eval=False,
        )
        return cls(fitted[: fitted.best_iteration + 1])

    @property
    def rounds(self) -> int:
        return self.native.num_boosted_rounds()

    def predict(self, features: Array) -> Array:
        return self.native.inplace_predict(features)

    def to_bytes(self) -> bytes:
        return bytes(self.native.save_raw("json"))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(booster_library("xgb").Booster(model_file=bytearray(content)))


class CatBoost(Booster):
    kind, suffix = "cb", "cbm"

    @classmethod
    def fit(cls, goal: Goal, train: Examples, stop: Examples | None = None) -> Self:
        catboost = booster_library("cb")
        options: dict[str, Any] = {
            "logging_level": "Silent",
            "allow_writing_files": False,
            "random_seed": goal.seed,
            "iterations": goal.rounds,
            "learning_rate": goal.learning_rate,
            "thread_count": _threads(train.matrix),
            "max_ctr_complexity": 1,  # combinations of categories cost several times as much
            "loss_function": "RMSE",
        }
        if train.query is not None:
            options |= {"loss_function": "YetiRank", "eval_metric": "NDCG:top=10"}
        elif goal.classes:
            options |= {"loss_function": "MultiClass" if goal.classes > 2 else "Logloss"}
        elif goal.alpha is not None:
            options |= {"loss_function": f"Quantile:alpha={goal.alpha}"}

        def pool(examples: Examples) -> Any:
            weighs = "weight" if examples.query is None else "group_weight"
            return catboost.Pool(
                _with_whole_codes(examples.matrix, goal.categorical),
                examples.y,
                cat_features=goal.categorical,
                group_id=examples.query,
                **{weighs: examples.weight},
            )

        stopping = {"eval_set": pool(stop), "early_stopping_rounds": _PATIENCE} if stop else {}
        return cls(catboost.CatBoost(options).fit(pool(train), **stopping))

    @property
    def rounds(self) -> int:
        return self.native.tree_count_

    def predict(self, features: Array) -> Array:
        classifies = self.native.get_all_params()["loss_function"] in ("Logloss", "MultiClass")
        return self.native.predict(
            _with_whole_codes(features, self.native.get_cat_feature_indices()),
            prediction_type="Probability" if classifies else "RawFormulaVal",
            thread_count=_threads(features),
        )

    def to_bytes(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:  # it can only write to a path
            path = Path(folder, "model.cbm")
            self.native.save_model(str(path))
            return path.read_bytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(booster_library("cb").CatBoost().load_model(blob=content))


def _with_whole_codes(matrix: Array, categorical: list[int]) -> Any:
    """CatBoost takes no floats as categories."""
    import pandas  # which CatBoost depends on

    columns = {
        at: np.nan_to_num(column, nan=-1).astype(np.int32) if at in categorical else column
        for at, column in enumerate(matrix.T)
    }
    return pandas.DataFrame(columns, copy=False)


BOOSTERS: dict[str, type[Booster]] = {"cb": CatBoost, "lgb": LightGBM, "xgb": XGBoost}
