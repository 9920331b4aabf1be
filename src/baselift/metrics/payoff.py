"""Money as a metric."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baselift.arrays import Array
from baselift.data.rows import Rows
from baselift.data.sources import find_column
from baselift.errors import InputError
from baselift.metrics.label import added_up
from baselift.metrics.metric import Mean, Metric, Terms
from baselift.metrics.sample import Sample
from baselift.settings import BINARY

Amount = float | str
OUTCOMES = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class Payoff:
    tp: Amount = 0.0
    fp: Amount = 0.0
    fn: Amount = 0.0
    tn: Amount = 0.0
    budget: int | None = None

    @property
    def columns(self) -> list[str]:
        return [amount for name in OUTCOMES if isinstance(amount := getattr(self, name), str)]

    @property
    def cut_off(self) -> float | None:
        """The probability above which acting pays, if it is the same for every row."""
        if self.columns:
            return None
        gain, loss = self.stakes(None)
        return loss / (gain + loss)

    def spelt_as(self, columns: tuple[str, ...]) -> Payoff:
        amounts = {name: getattr(self, name) for name in OUTCOMES}
        named: Any = {n: find_column(a, columns) for n, a in amounts.items() if isinstance(a, str)}
        return replace(self, **named)

    def amount(self, outcome: str, rows: Rows | None) -> Any:
        amount = getattr(self, outcome)
        if not isinstance(amount, str):
            return amount
        assert rows is not None
        values = rows.numbers(amount)
        if not (known := np.isfinite(values)).all():
            where = rows.where(int(known.argmin()))
            raise InputError(f"The amount {amount!r} is missing in {where}. Give every row one.")
        return values

    def stakes(self, rows: Rows | None) -> tuple[Any, Any]:
        """What acting gains on a positive row, and what it loses on a negative one."""
        tp, fp, fn, tn = (self.amount(outcome, rows) for outcome in OUTCOMES)
        return tp - fn, tn - fp

    def expected_gain(self, chance: Array, rows: Rows | None) -> Array:
        gain, loss = self.stakes(rows)
        return chance * gain - (1 - chance) * loss

    def pays(self, chance: Array, rows: Rows | None) -> Array:
        cut_off = self.cut_off
        return self.expected_gain(chance, rows) > 0 if cut_off is None else chance > cut_off

    def idle_and_gain(self, y: Array, rows: Rows | None) -> tuple[Array, Array]:
        """Each row's money if it is left alone, and what acting on it adds."""
        gain, loss = self.stakes(rows)
        idle = np.where(y == 1, self.amount("fn", rows), self.amount("tn", rows))
        return idle, np.where(y == 1, gain, -loss)

    def metric(self) -> Metric:
        def terms(sample: Sample) -> Terms:
            idle, gain = self.idle_and_gain(sample.y, sample.source)
            return [idle + sample.labels() * gain], sample.weight

        amounts = ", ".join(
            f"{name} = {amount!r}" if isinstance(amount, str) else f"{name} = {amount:,.15g}"
            for name in OUTCOMES
            if (amount := getattr(self, name)) != 0
        )
        about = f"The total money that the decisions earn ({amounts})."
        money = Mean(terms, decides=True)
        return Metric("payoff", about, (BINARY,), money, added_up, True, None, functional="rate")


def payoff(
    *, tp: Amount = 0, fp: Amount = 0, fn: Amount = 0, tn: Amount = 0, budget: int | None = None
) -> Payoff:
    """The total money earned by acting on the rows that are predicted positive.

    Each amount is a number or the name of a column; costs are negative. `tp` is earned by acting
    on a positive row, `fp` by acting on a negative one, `fn` and `tn` by leaving them alone.
    `budget` is the most rows that may be acted on in each held-out split.

    >>> payoff(tp=1000, fp=-250).cut_off
    0.2
    """
    amounts: dict[str, Any] = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    for name, amount in amounts.items():
        if isinstance(amount, numbers.Real) and math.isfinite(amount):
            amounts[name] = float(amount)
        elif not isinstance(amount, str):
            raise InputError(
                f"The payoff's `{name}` cannot be {amount!r}. Give a number or a column."
            )
    if budget is not None and not (isinstance(budget, numbers.Integral) and budget >= 1):
        raise InputError(
            f"The payoff's `budget` cannot be {budget!r}. Give a whole number of rows."
        )
    result = Payoff(**amounts, budget=None if budget is None else int(budget))
    if not result.columns:
        gain, loss = result.stakes(None)
        if gain < 0 or loss < 0 or gain == loss == 0:
            raise InputError(
                "With these amounts a right decision earns no more than a wrong one. "
                "Costs are negative: for example payoff(tp=1000, fp=-250)."
            )
    return result
