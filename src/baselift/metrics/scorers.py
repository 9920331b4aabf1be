"""scikit-learn's scoring names and scorers, as metrics."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from baselift.errors import InputError
from baselift.failures import Failure, attempt
from baselift.metrics.calling import from_sklearn
from baselift.metrics.custom import CustomMetric, metric
from baselift.settings import CLASSIFICATION, MULTICLASS, MULTILABEL, REGRESSION, TASKS

_AVERAGED = (MULTICLASS, MULTILABEL)
# The built-in metric that a scoring name equals, and the tasks in which it does.
BUILT_IN: dict[str, tuple[str, tuple[str, ...]]] = {
    "roc_auc": ("AUC", TASKS),
    "roc_auc_ovr": ("AUC", TASKS),
    "neg_log_loss": ("log_loss", TASKS),
    "neg_brier_score": ("brier", TASKS),
    "matthews_corrcoef": ("MCC", TASKS),
    "neg_mean_absolute_error": ("MAE", TASKS),
    "neg_root_mean_squared_error": ("RMSE", TASKS),
    "f1_macro": ("F1", _AVERAGED),
    "precision_macro": ("precision", _AVERAGED),
    "recall_macro": ("recall", _AVERAGED),
}


def scoring_names() -> list[str]:
    from sklearn.metrics import get_scorer_names

    return get_scorer_names()


def by_scoring_name(name: str) -> tuple[CustomMetric, tuple[str, ...]] | None:
    """Its function and its tasks. An error keeps its own sign, so "neg_" is dropped."""
    from sklearn.metrics import get_scorer

    if (name := name.strip().casefold()) not in scoring_names():
        return None
    scorer = get_scorer(name)
    for_numbers = scorer._score_func.__module__.endswith("_regression")
    described = replace(_described(scorer), name=name.removeprefix("neg_"))
    return described, (REGRESSION,) if for_numbers else CLASSIFICATION


def without_scorer(spec: Any) -> Any:
    """A scorer as its scoring name, or else as a described function. All else stays."""
    if not hasattr(spec, "_score_func"):
        return spec
    from sklearn.metrics import get_scorer

    def parts(scorer: Any) -> tuple[Any, str]:
        return scorer._score_func, repr((scorer._kwargs, scorer._response_method))

    names = (name for name in scoring_names() if parts(get_scorer(name)) == parts(spec))
    return next(names, None) or _described(spec)


def _needs_margins(function: Callable[..., Any]) -> bool:
    """Whether it does more than rank, so that probabilities would score differently."""
    y, margins = np.arange(20) % 3 % 2, np.linspace(-2, 3, 20)
    found = attempt(lambda: [function(y, s) for s in (margins, 1 / (1 + np.exp(-margins)))])
    return not isinstance(found, Failure) and not np.isclose(*found)


def _described(scorer: Any) -> CustomMetric:
    """A scorer shows its parts only through private attributes."""
    function, arguments = scorer._score_func, scorer._kwargs
    scoring = partial(function, **arguments) if arguments else function
    if scorer._response_method == "decision_function" and _needs_margins(scoring):
        raise InputError(
            "The scorer needs a model's `decision_function`, which baselines and columns lack. "
            "Give it response_method='predict' or 'predict_proba'."
        )
    described = metric(
        scoring,
        takes="labels" if scorer._response_method == "predict" else "probabilities",
        own_labels=not from_sklearn(function),
    )
    if described.greater_is_better is not None:  # `make_scorer` calls even an error a score
        return described
    return replace(described, greater_is_better=scorer._sign > 0)
