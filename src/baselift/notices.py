"""What qualifies a verdict: a code, its facts as fields, and its effect."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from baselift.text import against, number

# "informs": a note. "explains": the reason also says why there is no win. "doubts_gate": the
# gate cannot pass. "withholds_win": an outcome of `better` becomes `inconclusive`.
Effect = Literal["informs", "explains", "doubts_gate", "withholds_win"]
Columns = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Notice(ABC):
    code: ClassVar[str]
    effect: ClassVar[Effect] = "informs"

    tier: str | None = None  # the tier, and the model, that it concerns; None for all
    model: str | None = None

    @property
    @abstractmethod
    def message(self) -> str: ...

    def concerns(self, model: str, tier: str) -> bool:
        return self.model in (None, model) and self.tier in (None, tier)

    def to_dict(self) -> dict[str, Any]:
        return {"code": self.code, "effect": self.effect, **vars(self), "message": self.message}


def _joined(columns: Columns) -> str:
    return " and ".join(map(repr, columns))


# What was inferred, or read


@dataclass(frozen=True)
class FileRemark(Notice):
    code = "FILE_NOTICE"
    text: str
    column: str | None = None

    @property
    def message(self) -> str:
        return self.text


@dataclass(frozen=True)
class WriteSkipped(Notice):
    code = "WRITE_SKIPPED"
    setting: str

    @property
    def message(self) -> str:
        return (
            f"The benchmark file's `{self.setting}` lies outside its own folder, so it is not "
            "used. Give that path yourself, or pass allow_code=True or --allow-code."
        )


@dataclass(frozen=True)
class TimeInferred(Notice):
    code = "TIME_INFERRED"
    columns: Columns
    events: bool

    @property
    def message(self) -> str:
        rows = "; the rows are read as events, not as a series" if self.events else ""
        return f"`time` was inferred as {_joined(self.columns)}{rows}. Set time=[] if it is none."


@dataclass(frozen=True)
class SeriesInferred(Notice):
    code = "SERIES_INFERRED"
    columns: Columns
    count: int

    @property
    def message(self) -> str:
        return (
            f"`series` was inferred as {_joined(self.columns)}: {self.count:,} series. "
            "Set series=[] if there are none."
        )


@dataclass(frozen=True)
class TimePassedOver(Notice):
    code = "TIME_PASSED_OVER"
    columns: Columns
    cause: Literal["out_of_order", "no_series", "missing", "unreadable"]

    @property
    def message(self) -> str:
        why = {
            "out_of_order": "the splits do not follow each other along it",
            "no_series": "the rows do not form a series along it",
            "missing": "some rows lack a value",
            "unreadable": "not all of its values can be read as times",
        }[self.cause]
        return f"{_joined(self.columns)} is not taken as `time`, because {why}."


@dataclass(frozen=True)
class OwnOutputNoKey(Notice):
    code = "OWN_OUTPUT_IS_NO_KEY"
    column: str

    @property
    def message(self) -> str:
        return (
            f"{self.column!r} holds decisions of {self.model}, or bands of its scores, so it is "
            "no group key."
        )


@dataclass(frozen=True)
class ClassesNumbered(Notice):
    code = "CLASSES_NUMBERED"
    label: str | int | float | bool

    @property
    def message(self) -> str:
        return f"{self.model} does not name its classes; its class 1 is read as {self.label!r}."


@dataclass(frozen=True)
class MixedColumn(Notice):
    code = "COLUMN_OF_MIXED_TYPES"
    column: str

    @property
    def message(self) -> str:
        return f"{self.column!r} holds values of several types, so it was not tried as a group key."


@dataclass(frozen=True)
class CopiesAreOneUnit(Notice):
    code = "COPIES_ARE_ONE_UNIT"
    split: str
    share: float

    @property
    def message(self) -> str:
        return (
            f"About {self.share:.0%} of the {self.split} rows have copies there, which the "
            "interval counts as one observation."
        )


@dataclass(frozen=True)
class SomeRowsSeen(Notice):
    code = "SOME_ROWS_SEEN_IN_TRAINING"
    split: str
    share: float

    @property
    def message(self) -> str:
        return (
            f"About {self.share:.0%} of the {self.split} rows repeat training rows, which "
            "flatters a model that remembers them."
        )


# Why there is no win


@dataclass(frozen=True)
class KeyDeniesWin(Notice):
    code, effect = "KEY_DENIES_WIN", "explains"
    columns: Columns

    @property
    def message(self) -> str:
        return (
            f"Only grouping by {_joined(self.columns)} denies it the win. If such a column is "
            "not known beforehand, name it in `exclude`."
        )


@dataclass(frozen=True)
class MayBeOtherClass(Notice):
    code, effect = "MAY_BE_OTHER_CLASS", "explains"
    auc: float
    positive: str | int | float | bool

    @property
    def message(self) -> str:
        return (
            f"The AUC of {self.model} is {number(self.auc)}, clearly under 0.5, so its column may "
            f"be the other class's. Give the probability of {self.positive!r}, or set `positive`."
        )


@dataclass(frozen=True)
class ConstantIsPerfect(Notice):
    code, effect = "CONSTANT_IS_PERFECT", "explains"
    baseline: str
    metric: str
    alternatives: tuple[str, ...]

    @property
    def message(self) -> str:
        return (
            f"A constant, {self.baseline}, makes {self.metric} perfect, so no model can win by "
            f"it. Set `metric` to one that can judge: {', '.join(self.alternatives)}."
        )


# Why a win does not stand


@dataclass(frozen=True)
class HorizonUnknown(Notice):
    code, effect = "HORIZON_UNKNOWN", "withholds_win"
    baseline: str
    metric: str
    score: float

    @property
    def message(self) -> str:
        return (
            f"It is not shown to beat {self.baseline} one step ahead ({self.metric} "
            f"{number(self.score)}), and it may have used lags. Set `horizon` to how many steps "
            "ahead it forecasts, or to 'split'."
        )


@dataclass(frozen=True)
class LastValueHolds(Notice):
    code, effect = "LAST_VALUE_HOLDS", "withholds_win"
    baseline: str
    metric: str
    score: float

    @property
    def message(self) -> str:
        return (
            f"The errors wander too much to show that it beats {self.baseline} ({self.metric} "
            f"{number(self.score)}). A rolling backtest over a longer period would help."
        )


@dataclass(frozen=True)
class WorseWhenScaled(Notice):
    code, effect = "WORSE_WHEN_SCALED", "withholds_win"
    baseline: str
    model_score: float
    baseline_score: float

    @property
    def message(self) -> str:
        return (
            f"With every series counting equally it is worse than {self.baseline} (RMSSE "
            f"{against(self.model_score, self.baseline_score)}). Set `metric` to RMSE if the "
            "large series matter most, or to RMSSE."
        )


@dataclass(frozen=True)
class RowsSeen(Notice):
    code, effect = "ROWS_SEEN_IN_TRAINING", "withholds_win"
    split: str
    share: float

    @property
    def message(self) -> str:
        return (
            f"About {self.share:.0%} of the {self.split} rows are training rows over again, so "
            "memory alone could give that lead. Choose a `split` that holds out other rows."
        )


@dataclass(frozen=True)
class SeriesWithoutTime(Notice):
    code, effect = "SERIES_WITHOUT_TIME", "withholds_win"
    columns: Columns
    out_of_order: bool

    @property
    def message(self) -> str:
        fault, fix = "not all of it can be read as times", "Write it like 2024-01-31"
        if self.out_of_order:
            fault, fix = "the splits overlap in time", "Let train, val and test follow each other"
        return (
            f"The target follows its own past along {_joined(self.columns)}, but {fault}, so no "
            f"time baseline ran. {fix}, or set time=[]."
        )


@dataclass(frozen=True)
class MixedTimeColumn(Notice):
    code, effect = "TIME_OF_MIXED_TYPES", "withholds_win"
    column: str

    @property
    def message(self) -> str:
        return (
            f"{self.column!r} may be the time, but holds values of several types or zones. Give "
            "it one type, or set time=[]."
        )


@dataclass(frozen=True)
class NoForecast(Notice):
    code, effect = "HORIZON_WITHOUT_ORDER", "withholds_win"
    disorder: str

    @property
    def message(self) -> str:
        return f"It cannot be judged as a forecast, because {self.disorder}"


# Why a tier may lack the rival that was meant. A gate never passes for want of one.


@dataclass(frozen=True)
class TimeBaselinesSkipped(Notice):
    code, effect = "SPLITS_NOT_IN_TIME_ORDER", "doubts_gate"
    disorder: str

    @property
    def message(self) -> str:
        return f"The time baselines did not run: {self.disorder}"


@dataclass(frozen=True)
class KeyMayBeMisspelt(Notice):
    code, effect = "KEY_MAY_BE_MISSPELT", "doubts_gate"
    column: str
    remark: str

    @property
    def message(self) -> str:
        return self.remark


@dataclass(frozen=True)
class RuleNeverVaries(Notice):
    code, effect = "RULE_NEVER_VARIES", "doubts_gate"
    rule: str

    @property
    def message(self) -> str:
        return (
            f"The rule {self.rule!r} gives one answer on every training row. "
            "Check the spelling of its text."
        )


@dataclass(frozen=True)
class RivalUnscored(Notice):
    code, effect = "RIVAL_UNSCORED", "doubts_gate"
    rival: str
    metric: str
    split: str

    @property
    def message(self) -> str:
        return f"{self.rival} has no {self.metric} on {self.split}."


@dataclass(frozen=True)
class RivalFailed(Notice):
    code, effect = "RIVAL_FAILED", "doubts_gate"
    rival: str
    failure: str

    @property
    def message(self) -> str:
        return f"{self.rival} failed to run: {self.failure}"
