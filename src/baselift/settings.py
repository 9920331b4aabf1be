"""Every setting, defined once: keywords, TOML keys and command flags all come from here."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from baselift import limits
from baselift.data.files.options import FileOptions
from baselift.errors import InputError, unknown

TaskName = Literal[
    "regression",
    "quantile_regression",
    "binary_classification",
    "multiclass_classification",
    "multilabel_classification",
    "learning_to_rank",
]
TASKS: tuple[str, ...] = get_args(TaskName)
REGRESSION, QUANTILE, BINARY, MULTICLASS, MULTILABEL, RANKING = TASKS
CLASSIFICATION = (BINARY, MULTICLASS, MULTILABEL)

UNNAMED_MODEL = "model"

SimpleName = Literal["best_single_feature", "linear", "knn", "lgb", "xgb", "cb"]
RivalTier = Literal["trivial", "rule", "simple", "previous"]


def _plain(value: Any) -> Any:
    """NumPy and pandas scalars and vectors as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def _several(value: Any) -> Any:
    value = _plain(value)
    if value is None:
        return ()
    return tuple(value) if isinstance(value, list | tuple | range) else (value,)


def _named_models(value: Any) -> Any:
    if value is None:
        return {}
    by_split = isinstance(value, dict) and value and set(value) <= {"val", "test"}
    return value if isinstance(value, dict) and not by_split else {UNNAMED_MODEL: value}


def _simple_models(value: Any) -> Any:
    if isinstance(value, bool):
        return get_args(SimpleName)[:4] if value else ()
    return _several(value)


Several = BeforeValidator(_several)
Columns = Annotated[tuple[str, ...], Several]
MaybeColumns = Annotated[
    tuple[str, ...] | None,
    BeforeValidator(lambda value: None if value is None else _several(value)),
]
# One name stays a name, as benchmark files and their fingerprints have it.
TimeColumns = Annotated[
    str | tuple[str, ...] | None,
    BeforeValidator(
        lambda value: value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
    ),
]
Label = Annotated[bool | int | float | str, BeforeValidator(_plain)]
Named = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]
Steps = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_plain)]
Share = Annotated[float, Field(ge=0, le=1)]


def _setting(default: Any, description: str, **checks: Any) -> Any:
    return Field(default=default, description=description, **checks)


class Settings(FileOptions):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    target: Columns = Field(
        description="The column to predict; several for multi-output or multilabel.",
        min_length=1,
        max_length=limits.OUTPUTS,
    )
    task: TaskName | None = _setting(None, "The kind of task. Inferred when absent.")
    split: str | None = _setting(None, "The column that says train, val or test.")
    predictions: Annotated[dict[str, Any], BeforeValidator(_named_models)] = _setting(
        {}, "The models to judge: a name, and the column or columns with its predictions."
    )
    previous: Any = _setting(None, "The predictions of the model that is in production now.")
    rules: Named = _setting({}, "Rules of thumb: a name, and an SQL expression over the columns.")
    baselines: Named = _setting({}, "Your own baselines: a name, and an estimator or function.")
    simple: Annotated[tuple[SimpleName, ...], BeforeValidator(_simple_models)] = _setting(
        (), "Quick untuned models to fit as rivals: true for the usual four, or their names."
    )
    metric: Any = _setting(None, "The headline metric, which decides the verdict.")
    metrics: Annotated[tuple[Any, ...], Several] = _setting((), "More metrics to show.")

    positive: Label | None = _setting(
        None, "The positive label. Default: 1, true, yes, else the rarer."
    )
    classes: Annotated[tuple[Label, ...], Several] = _setting(
        (), "The labels, in the order of the probability columns.", max_length=limits.CLASSES
    )
    threshold: Share | None = _setting(None, "The probability from which a row counts as positive.")
    groups: MaybeColumns = _setting(
        None, "Keys to try for per-group baselines. Default: text, ids and few-valued columns."
    )
    exclude: Columns = _setting(
        (),
        "Columns to keep from default keys, inference and learned rivals, as when known too late.",
    )
    cluster: MaybeColumns = _setting(
        None, "Rows that share this key are not independent. Default: the chosen group key."
    )
    weight: str | None = _setting(None, "The column of sample weights.")
    by: Columns = _setting((), "Columns in whose segments to look for losses to the rival.")

    time: TimeColumns = _setting(
        None, "The column of dates or steps, or its parts, as year and month. Inferred when absent."
    )
    series: MaybeColumns = _setting(
        None, "The columns that tell the series of a panel apart. Inferred when absent."
    )
    horizon: Steps | Literal["split"] | None = _setting(
        None, "How many steps old the model's inputs are, or 'split' for one origin per split."
    )
    cutoff: str | None = _setting(None, "The column with each row's forecast origin.")
    season: Steps | None = _setting(None, "A known period, in steps; also the lag of MASE.")
    ts_extra_periods: Annotated[tuple[Steps, ...], Several] = _setting(
        (), "More periods to try.", max_length=limits.PERIODS
    )

    query: str | None = _setting(None, "Ranking: the column that says which list a row is in.")
    item: str | None = _setting(None, "Ranking: the column that names what is ranked.")
    gain: Literal["linear", "exponential"] = _setting(
        "linear", "Ranking: how NDCG values relevance."
    )
    quantile_alphas: Annotated[tuple[Share, ...], Several] = _setting(
        (), "Quantile levels, in the order of the columns.", max_length=limits.QUANTILE_LEVELS
    )

    must_beat: Annotated[tuple[RivalTier, ...], Several] = _setting(
        ("trivial", "rule"), "The gate needs the model to be better than these tiers."
    )
    must_not_trail: Annotated[tuple[RivalTier, ...], Several] = _setting(
        ("previous",), "The gate passes only if the model is shown not to trail these."
    )
    margins: dict[RivalTier, Annotated[float, Field(ge=0)]] = _setting(
        {}, "For a tier, the lead that the gate needs or the lag it allows, in the metric's units."
    )
    best_model_min_lift: float = _setting(1.05, "The lift that a healthy model reaches.", ge=1)

    per_group_max_cardinality_ratio: float = _setting(
        0.5, "A key with more levels than this share of the training rows is skipped.", gt=0
    )
    per_group_min_val_coverage_pct: float = _setting(
        50, "The percentage of held-out rows whose group must be known.", ge=0, le=100
    )
    per_group_high_overlap_threshold: Share = _setting(
        0.5, "The share of held-out rows in well-known groups that earns a note."
    )
    stratified_n_repeats: int = _setting(
        20,
        "Draws of a random classifier; the default falls past 316 classes.",
        ge=1,
        le=limits.REPEATS,
    )
    random_within_query_n_repeats: int = _setting(
        10, "Draws of the random ranking.", ge=1, le=limits.REPEATS
    )
    bootstrap_ci_threshold: int = _setting(
        2000, "Splits with fewer rows get a bootstrap of the strongest baseline.", ge=0
    )
    bootstrap_ci_n_resamples: int = _setting(
        2000, "Resamples for the strongest baseline's interval.", ge=1, le=limits.RESAMPLES
    )
    paired_bootstrap_n_resamples: int = _setting(
        1000, "Resamples for its difference from the runner-up.", ge=1, le=limits.RESAMPLES
    )
    strongest_min_beat_runner_up_prob: Share = _setting(
        0.7, "Winning a smaller share of resamples than this is a tie."
    )
    random_state: int = _setting(42, "The seed of every random choice.", ge=0, lt=2**31)

    engine: Literal["auto", "memory", "streaming", "dask"] = _setting(
        "auto", "Where the work is done. All give the same answers."
    )
    fingerprint: bool | None = _setting(
        None, f"Whether to fingerprint the run. Default: up to {limits.FINGERPRINT_ROWS:,} rows."
    )
    cache: Path | None = _setting(None, "A folder of reports to reuse when nothing has changed.")
    plot_dir: Path | None = _setting(None, "A folder for the plot of the strongest baseline.")

    def __init__(self, /, **settings: Any) -> None:
        for name in settings.keys() - type(self).model_fields.keys():
            raise unknown("setting", name, type(self).model_fields)
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise explained(error) from None

    def changed(self, **changes: Any) -> Self:
        """A copy with some settings replaced."""
        return type(self)(**(self.stated() | changes)) if changes else self

    def stated(self) -> dict[str, Any]:
        """The settings that were given, not left at their defaults."""
        fields = type(self).model_fields
        return {name: getattr(self, name) for name in fields if name in self.model_fields_set}

    @property
    def needing_time(self) -> list[str]:
        """The stated settings that mean nothing without a time."""
        names = ("series", "horizon", "cutoff", "season", "ts_extra_periods")
        return [name for name in names if getattr(self, name)]

    def require_time(self) -> None:
        """Called when there turns out to be no time."""
        for name in self.needing_time:
            raise InputError(f"`{name}` needs `time`. Name the column of dates or steps.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.time == ():
            self.require_time()
        for tier in self.margins.keys() - {*self.must_beat, *self.must_not_trail}:
            raise InputError(
                f"`margins` names {tier!r}, which the gate does not count. "
                "Add it to `must_beat` or `must_not_trail`."
            )
        if self.cutoff and self.horizon:
            raise InputError("`cutoff` and `horizon` both say where forecasts start. Keep one.")
        if len({f"{alpha:.3f}" for alpha in self.quantile_alphas}) < len(self.quantile_alphas):
            raise InputError("`quantile_alphas` repeats a level (to 3 decimals). List each once.")
        if len({name.strip() for name in self.target}) < len(self.target):
            raise InputError("`target` repeats a column. List each once.")
        return self


def explained(error: ValidationError) -> InputError:
    problem = error.errors()[0]
    if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
        return cause
    name = problem["loc"][0] if problem["loc"] else "settings"
    if problem["type"] == "missing":
        return InputError(f"`{name}` is required. {Settings.model_fields[str(name)].description}")
    if problem["type"] == "literal_error":
        return unknown(f"`{name}`", problem["input"], problem["ctx"]["expected"].split("'")[1::2])
    given = repr(problem["input"])[:60]
    hint = ", or 'split'" if name == "horizon" else ""
    return InputError(f"`{name}` cannot be {given}. {problem['msg']}{hint}.")
