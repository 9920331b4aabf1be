"""From a parsed rule to shallow Polars expressions that mean what its author meant."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import lru_cache

import polars as pl

from baselift.sql.syntax import ORDERINGS, Node, RuleError, a_query, invalid, parse

_DEEPEST = 8  # a deeper part is worked out first, as a column, which keeps the cost linear
_STEP = "\0"  # begins the name of such a column
_TAKE_ONE_TYPE = ("COALESCE", "IFNULL", "NULLIF", "GREATEST", "LEAST")
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_OTHER_DATE = re.compile(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}\b")
_WRITE_A_DATE = "Write a date like '2024-05-31', in quotes."


@dataclass(frozen=True)
class _Term:
    text: str
    depth: int = 0
    dtype: pl.DataType | None = None  # if its form shows it
    quoted: str | None = None  # the value, if it is text in quotes


def _expression(text: str) -> pl.Expr:
    try:
        expression = pl.sql_expr(f"({text})")
    except pl.exceptions.PolarsError as error:
        raise invalid(str(error).splitlines()[0]) from error
    if expression.meta.has_multiple_outputs():
        raise a_query()
    return expression


def _unworkable(error: Exception) -> RuleError:
    return RuleError(
        f"cannot be worked out: {str(error).splitlines()[0]}. "
        "Check that it compares numbers with numbers and text with text."
    )


def _joined(*parts: _Term | str, dtype: pl.DataType | None = None) -> _Term:
    depth = max((part.depth for part in parts if isinstance(part, _Term)), default=0)
    return _Term(" ".join(p if isinstance(p, str) else p.text for p in parts), depth + 1, dtype)


@lru_cache(maxsize=64)
def compiled(text: str, schema: tuple[tuple[str, pl.DataType], ...] | None) -> Program:
    return Program(parse(text), None if schema is None else dict(schema))


class Program:
    """Expressions to work out in turn. Without a `schema`, they only tell what the rule reads."""

    def __init__(self, tree: Node, schema: Mapping[str, pl.DataType] | None = None) -> None:
        self._schema = None if schema is None else dict(schema)
        self._steps: dict[str, pl.Expr] = {}
        self._dated_text: set[str] = set()  # text columns that are put in order as dates
        self._accented = False  # then é as one character and as two must be equal
        self._step(_expression(self._term(tree).text))

    @property
    def columns(self) -> list[str]:
        roots = (root for step in self._steps.values() for root in step.meta.root_names())
        return [root for root in dict.fromkeys(roots) if root not in self._steps]

    @property
    def row_by_row(self) -> bool:
        steps = self._steps.values()
        return all(step.meta.is_row_separable(schema=self._schema) for step in steps)

    def run(self, columns: Mapping[str, pl.Series], height: int) -> pl.Series:
        for name in self._dated_text:
            text = columns[name].alias("")
            if len(others := text.filter(~text.str.contains(_ISO_DATE))):
                raise RuleError(
                    f"compares {name!r} with a date, but it holds text such as {others[0]!r}. "
                    "Convert that column to dates."
                )
        known = {
            name: column.str.normalize("NFC")
            if self._accented and column.dtype == pl.String
            else column
            for name, column in columns.items()
        }
        last_read = {root: n for n, step in self._steps.items() for root in step.meta.root_names()}
        for name, step in self._steps.items():
            inputs = {
                root: known.pop(root) if last_read[root] == name else known[root]
                for root in dict.fromkeys(step.meta.root_names())
            }
            frame = pl.DataFrame(inputs or [pl.zeros(height, pl.Int8, eager=True)])
            try:
                known[name] = frame.with_columns(step.alias(name)).get_column(name)
            except pl.exceptions.PolarsError as error:
                raise _unworkable(error) from error
        return known[name]

    def _step(self, expression: pl.Expr, dtype: pl.DataType | None = None) -> _Term:
        name = f"{_STEP}{len(self._steps)}"
        self._steps[name] = expression
        if self._schema is not None and dtype is not None:
            self._schema[name] = dtype
        return _Term(f'"{name}"', dtype=dtype)

    def _shallow(self, term: _Term) -> _Term:
        if term.depth < _DEEPEST:
            return term
        return self._step(_expression(term.text), self._dtype(term))

    def _dtype(self, term: _Term) -> pl.DataType:
        if term.dtype is not None or self._schema is None:
            return term.dtype or pl.Null()
        expression = _expression(term.text)
        schema = {root: self._schema[root] for root in expression.meta.root_names()}
        try:
            return pl.LazyFrame(schema=schema).select(expression).collect_schema().dtypes()[0]
        except pl.exceptions.PolarsError as error:
            raise _unworkable(error) from error

    def _term(self, node: Node) -> _Term:
        first = node.parts[0]
        if node.kind == "word" and isinstance(first, str):
            return _Term(first, dtype=(self._schema or {}).get(first))
        if node.kind == "text" and isinstance(first, str):
            self._accented |= not first.isascii()
            first = unicodedata.normalize("NFC", first)
            return _Term(first, dtype=pl.String(), quoted=first[1:-1])
        if node.kind in ("number", "interval"):
            dtype = pl.Float64() if node.kind == "number" else pl.Duration()
            return _Term(" ".join(map(str, node.parts)), dtype=dtype)
        terms = [self._term(part) for part in node.parts if isinstance(part, Node)]
        words = [part for part in node.parts if isinstance(part, str)]
        if words == ["(", ")"] and first == "(":
            (inner,) = terms
            return _Term(f"({inner.text})", inner.depth, inner.dtype, inner.quoted)
        if node.kind == "chain":
            return self._chain(terms, words)
        if node.kind == "comparison":
            return self._shallow(self._comparison(node, terms, words))
        if node.kind == "case":
            return self._case(terms)
        if node.kind == "among" or first in _TAKE_ONE_TYPE:
            terms = self._alike(terms, ordered="BETWEEN" in words)
        elif first == "IF":
            terms[1:] = self._alike(terms[1:])
        remaining = iter(terms)
        term = _joined(*(next(remaining) if isinstance(p, Node) else p for p in node.parts))
        if first in ("CAST", "TRY_CAST") and terms and self._dtype(terms[0]) == pl.Duration:
            self._alike([terms[0], term])  # as a number, it would count microseconds
        if node.kind == "call" and (first in ("ANY", "ALL", "SOME")):
            return _Term(term.text, term.depth, pl.Null())  # no value without its comparison
        return self._shallow(term)

    def _chain(self, terms: list[_Term], operators: list[str]) -> _Term:
        logical = operators[0] in ("AND", "OR")
        left, *rest = map(self._truth, terms) if logical else terms
        for operator, right in zip(operators, rest):
            if operator in ("+", "-") and right.text.isdigit() and self._dtype(left) == pl.Date:
                right = _Term(f"INTERVAL '{right.text} days'", dtype=pl.Duration())  # as in SQL
            elif left.quoted and re.match(_ISO_DATE, left.quoted) and right.dtype == pl.Duration:
                left = self._time(left.quoted, pl.Datetime("us"))
            elif operator in ("+", "-", "%"):
                left, right = self._alike([left, right])
            dtype = pl.Boolean() if logical else None
            left = self._shallow(_joined(left, operator, right, dtype=dtype))
        return left

    def _truth(self, term: _Term) -> _Term:
        """Polars would join two counts bit by bit, so that 1 AND 2 is false."""
        if self._schema is None or not self._dtype(term).is_numeric():
            return term
        if not _expression(term.text).meta.root_names():
            raise RuleError(
                f"joins the bare number {term.text} with AND or OR. "
                "Give each side its own comparison, or write x IN (1, 2)."
            )
        return _joined("(", term, "<> 0 )")

    def _comparison(self, node: Node, terms: list[_Term], operators: list[str]) -> _Term:
        for side in node.parts[2:]:
            if (
                isinstance(side, Node)
                and side.kind == "chain"
                and side.parts[1] in ("&", "|", "XOR")
            ):
                raise RuleError(
                    f"has {side.parts[1]} after a comparison, where it works on bits and binds "
                    "first. Join conditions with AND or OR."
                )
        pairs = list(zip(terms, operators, terms[1:]))
        if len(pairs) > 1 and not set(operators) <= set(ORDERINGS):
            raise RuleError(
                f"chains {' and '.join(operators[:2])} without brackets. Join the comparisons "
                "with AND, or put the first in brackets."
            )
        conditions = []
        for left, operator, right in pairs:
            left, right = self._alike([left, right], ordered=operator in ORDERINGS)
            conditions.append(_joined(left, operator, right, dtype=pl.Boolean()))
        if len(conditions) == 1:
            return conditions[0]
        whole = self._chain(conditions, ["AND"] * (len(conditions) - 1))  # a < x < b
        return _joined("(", whole, ")", dtype=pl.Boolean())

    def _case(self, terms: list[_Term]) -> _Term:
        *results, rest = self._alike([*terms[1::2], terms[-1]])
        branches = [_joined("WHEN", when, "THEN", then) for when, then in zip(terms[::2], results)]
        for start in reversed(range(0, len(branches), _DEEPEST)):
            some = branches[start : start + _DEEPEST]
            rest = _joined("CASE", *some, "ELSE", rest, "END")
            rest = self._shallow(_Term(rest.text, _DEEPEST if start else rest.depth))
        return rest

    def _alike(self, terms: Sequence[_Term], ordered: bool = False) -> list[_Term]:
        """Operands that must be of one type: beside a time, text is a time and a number is not."""
        dtypes = [self._dtype(term) for term in terms]
        temporal = next((dtype for dtype in dtypes if dtype.is_temporal()), None)
        if temporal is None:
            if ordered:
                self._note_dates_as_text(terms)
            return list(terms)
        if any(dtype.is_numeric() for dtype in dtypes):
            raise RuleError(
                "mixes a duration with a bare number, which has no unit. Write INTERVAL '30 days', "
                "or count the days with (later - earlier) / INTERVAL '1 day'."
                if temporal == pl.Duration
                else f"mixes a date or time with a bare number. {_WRITE_A_DATE} "
                "Write a length of time like INTERVAL '30 days'."
            )
        return [t if t.quoted is None else self._time(t.quoted, temporal) for t in terms]

    def _time(self, text: str, beside: pl.DataType) -> _Term:
        if beside == pl.Duration:
            return _Term(f"INTERVAL '{text}'", dtype=beside)
        read: Callable[[str], datetime | time]
        read = time.fromisoformat if beside == pl.Time else datetime.fromisoformat
        try:
            moment = read(text.strip())
        except ValueError:
            fix = "Write a time like '14:30'." if beside == pl.Time else _WRITE_A_DATE
            raise RuleError(f"compares a date or time with {text!r}. {fix}") from None
        zone = getattr(beside, "time_zone", None)
        if moment.tzinfo and not zone:
            raise RuleError(f"compares {text!r} with times that have no zone. Drop its offset.")
        value = pl.lit(moment)
        if zone and moment.tzinfo:
            value = value.dt.convert_time_zone(zone)
        elif zone:  # by the column's own clock
            value = value.dt.replace_time_zone(zone, ambiguous="earliest")
        return self._step(value, beside if beside == pl.Time else pl.Datetime("us", zone))

    def _note_dates_as_text(self, terms: Sequence[_Term]) -> None:
        """Dates that are left as text are in order only if they are all in ISO form."""
        if self._schema is None:
            return
        for text in filter(None, (term.quoted for term in terms)):
            if _OTHER_DATE.match(text):
                raise RuleError(f"would put {text!r} in order as text. {_WRITE_A_DATE}")
            if re.match(_ISO_DATE, text):
                sides = (_expression(term.text).meta for term in terms if term.quoted is None)
                names = (side.output_name() for side in sides if side.is_column())
                self._dated_text |= {
                    n for n in names if n not in self._steps and self._schema[n] == pl.String
                }
