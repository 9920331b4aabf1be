"""The simple tier: quick models, and the user's own baselines, fitted on the training rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from baselift import limits
from baselift.arrays import Array
from baselift.baselines.constant import clamped_levels
from baselift.baselines.features import Encoder, Scaler
from baselift.baselines.given import as_candidate
from baselift.baselines.interpret import Raw, as_raw
from baselift.baselines.learners import LEARN_QUANTILES, LEARNERS, Lesson
from baselift.data.rows import Rows
from baselift.data.sampling import TrainingSample, training_sample
from baselift.engines.plan import Plan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate, Forecast, Predict, Prediction
from baselift.metrics.metric import Metric
from baselift.models.anatomy import model_and_columns
from baselift.models.answers import asker_for
from baselift.models.feeding import Feed, has_booster, named_inputs
from baselift.problem import Journal, Problem
from baselift.progress import progress
from baselift.settings import QUANTILE

Fitted = dict[str, Candidate | Failure]


def _sample(problem: Problem, columns: list[str], size: int, native: bool) -> Plan[TrainingSample]:
    train = problem.facts.train
    sample = yield from training_sample(
        columns, size, train.n, problem.settings.random_state, native
    )
    if sample.weight is None:
        return sample
    return replace(sample, weight=sample.weight / sample.weight.mean())


def _candidate(name: str, predict: Predict, *notes: str | None) -> Candidate:
    def remembered(rows: Rows) -> Prediction:
        return rows.once(("simple", name), lambda: predict(rows))

    return Candidate(name, remembered, "simple", tuple(dict.fromkeys(filter(None, notes))))


def simple_models(problem: Problem, headline: Metric, journal: Journal) -> Plan[Fitted]:
    if not problem.settings.simple:
        return {}
    sample = yield from _sample(problem, problem.roles.features, limits.SIMPLE_SAMPLE, False)
    encoder = Encoder.fit(sample.frame)
    if not encoder.sources:
        journal.skip(
            "simple models", "there is no feature column besides ids and columns with a role"
        )
        return {}
    journal.extras["features"] = list(dict.fromkeys(encoder.sources))
    matrix = encoder.matrix(sample.frame)
    fitted: Fitted = {}
    for name in problem.settings.simple:
        with progress(f"fitting {name}"):
            fitted[name] = attempt(_fit_simple, problem, headline, name, sample, encoder, matrix)
    return fitted


def _fit_simple(
    problem: Problem,
    headline: Metric,
    name: str,
    sample: TrainingSample,
    encoder: Encoder,
    matrix: Array,
) -> Candidate:
    task, notes = problem.task, [sample.note]

    def learn(y: Array, classes: int = 0, alpha: float | None = None) -> Callable[[Array], Array]:
        if (y == y[0]).all():
            return lambda new: np.ones((len(new), 1)) if classes else np.full(len(new), y[0])
        lesson = Lesson(
            encoder, matrix, y, sample.weight, classes, problem.settings.random_state, alpha
        )
        predict, note = LEARNERS[name](lesson)
        notes.append(note)
        return predict

    def for_numbers(y: Array) -> Callable[[Array], Forecast]:
        if task.kind == QUANTILE and name in LEARN_QUANTILES:
            levels = [learn(y, alpha=float(alpha)) for alpha in clamped_levels(problem)]
            return lambda new: Forecast(np.stack([level(new) for level in levels]).astype(float))
        predict, spread = learn(y), np.zeros(1)
        if task.kind == QUANTILE:
            spread = np.quantile(y - predict(matrix), clamped_levels(problem))[:, None]
        return lambda new: Forecast(predict(new) + spread)

    def for_classes(y: Array, output: int) -> Callable[[Array], Forecast]:
        seen, codes = np.unique(y, return_inverse=True)
        predict, prior = learn(codes, len(seen)), problem.facts.prior(output)

        def forecast(new: Array) -> Forecast:
            chances = np.repeat(prior[:, None], len(new), axis=1)  # stays for a class not sampled
            chances[seen] = predict(new).T * prior[seen].sum()
            labels = None
            if headline.functional == "balance" and problem.settings.threshold is None:
                labels = (chances / prior.clip(1e-300)[:, None]).argmax(axis=0)
            return Forecast(chances[1] if task.two_class else chances, labels=labels)

        return forecast

    outputs = [
        for_classes(y, k) if task.classifies else for_numbers(y) for k, y in enumerate(sample.y)
    ]

    def predict(rows: Rows) -> Prediction:
        new = rows.once("features", lambda: encoder.matrix(rows.frame(problem.roles.features)))
        return tuple(output(new) for output in outputs)

    return _candidate(name, predict, *notes)


def own_baseline(problem: Problem, name: str, baseline: Any) -> Plan[Candidate | Failure]:
    """An estimator, which is cloned and fitted, or a function f(train, held_out)."""
    roles, what = problem.roles, f"The baseline {name!r}"
    size = problem.facts.train.n if problem.resident else limits.OUT_OF_MEMORY_SAMPLE
    estimator, stated = model_and_columns(baseline)
    estimator = baseline if estimator is None else estimator
    if hasattr(estimator, "fit"):
        raw = takes_raw_columns(estimator)
        columns = roles.allowed_inputs if raw else roles.features
        if stated is not None:
            columns = named_inputs(what, stated, roles)
            if barred := [column for column in columns if column not in roles.allowed_inputs]:
                raise InputError(f"{what} may not learn from {listed(barred)}. Leave that out.")
        sample = yield from _sample(problem, columns, size, raw)
        with progress(f"fitting {name}"):
            fitted = attempt(_fit_estimator, problem, what, estimator, sample, columns, raw)
        if isinstance(fitted, Failure):
            return fitted
        problem, answer, notes = fitted
    elif callable(baseline):
        sample = yield from _sample(problem, [*roles.allowed_inputs, *roles.targets], size, True)
        notes = []

        def answer(rows: Rows) -> Raw:
            train = sample.frame.clone() if hasattr(sample.frame, "clone") else sample.frame.copy()
            found = baseline(train, rows.native(roles.allowed_inputs))
            return as_raw(found, what, len(roles.targets))
    else:
        raise InputError(f"{what} must be an estimator or a function f(train, held_out).")
    candidate = yield from as_candidate(problem, what, name, "simple", answer)
    if isinstance(candidate, Failure):
        return candidate
    return replace(candidate, notes=(*filter(None, [sample.note]), *notes, *candidate.notes))


def takes_raw_columns(estimator: Any) -> bool:
    """Whether it is a pipeline that begins by choosing or encoding columns itself."""
    if not getattr(estimator, "steps", None):
        return False
    first = type(estimator.steps[0][1])
    chooses = first.__name__.endswith(("ColumnTransformer", "FunctionTransformer", "Encoder"))
    return chooses or not first.__module__.startswith("sklearn.")


def _fit_estimator(
    problem: Problem,
    what: str,
    estimator: Any,
    sample: TrainingSample,
    columns: list[str],
    raw: bool,
) -> tuple[Problem, Callable[[Rows], Raw], list[str]]:
    """The problem in the terms that it learnt, its answers, and notes."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    task = problem.task
    prepare: Callable[[Any], Any] = Feed(columns, [], boosted=has_booster(estimator))
    if not raw:
        encoder = Encoder.fit(sample.frame)
        scaler = Scaler.fit(encoder, encoder.matrix(sample.frame))
        prepare = lambda frame: scaler.dense(encoder.matrix(frame))  # noqa: E731
    y = sample.y.T if len(sample.y) > 1 else sample.y[0]
    model = clone(estimator, safe=False)
    weighs = sample.weight is not None and has_fit_parameter(model, "sample_weight")
    model.fit(prepare(sample.frame), y, **({"sample_weight": sample.weight} if weighs else {}))
    # It learnt class codes, so its answers are read as codes.
    codes = tuple(range(task.n_classes))
    coded = replace(
        problem, task=replace(task, classes=(codes,) * len(task.classes), column_order=codes)
    )
    ask = asker_for(coded, what, model)

    def answer(rows: Rows) -> Raw:
        return ask(prepare(rows.native(columns) if raw else rows.frame(columns)))

    return coded, answer, ["fitted without weights"] * (sample.weight is not None and not weighs)
