"""From the text of one SQL expression to a tree.

Polars cannot be asked first: its parser opens any file that a subquery names, and takes cubic time
over a long chain of operators. It only ever sees text that is written afresh from this tree.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "word", "number", "text", "interval", "chain", "comparison", "among", "call", "case", "other"
]

_TOKEN = re.compile(
    r"""\s+|--[^\r\n]*|/\*.*?\*/
    |(?P<token>'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`
    |(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w)|[^\W\d][\w$\#@]*
    |<=>|<>|[<>=!]=|!?~~?\*?|\^@|\|\||//|::|->>?|(?!/\*)[-+*/%<>=&|()\[\],.;])""",
    re.VERBOSE | re.DOTALL,
)
ORDERINGS = ("<", "<=", ">", ">=")
_COMPARISONS = (*ORDERINGS, "=", "==", "<>", "!=", "<=>")
_MATCHES = ("LIKE", "ILIKE", "RLIKE", "REGEXP", "^@")
_ARITHMETIC = (("|",), ("&",), ("XOR",), ("+", "-"), ("*", "/", "//", "%", "||"))
_RESERVED = {"AND", "OR", "WHEN", "THEN", "ELSE", "FROM", "AS", "BETWEEN", "IS", "IN"}
_TAKE_FROM = ("EXTRACT", "SUBSTRING", "SUBSTR", "TRIM", "OVERLAY")
_QUERIES = {"SELECT", "FROM", ";"}
_CHANGING = {"NOW", "RANDOM", "LOCALTIME", "LOCALTIMESTAMP"}
_CHANGING |= {"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"}
_UNIT = re.compile(r"(YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|(MILLI|MICRO|NANO)?SECOND)S?")
_DEEPEST, _LONGEST_CLAUSE = 30, 100


class RuleError(Exception):
    """What is wrong, and the fix, in words that follow the name of the rule."""


def invalid(cause: str) -> RuleError:
    return RuleError(
        f"is not a valid SQL expression: {cause}. Write it like active = 0 AND age >= 50, "
        """with text in 'single' and odd names in "double" quotes."""
    )


def a_query() -> RuleError:
    return RuleError("is a query. Give one expression, such as age >= 50.")


@dataclass(frozen=True)
class Node:
    kind: Kind
    parts: tuple[Node | str, ...]  # operands and the tokens between them, in the order written


def parse(text: str) -> Node:
    parser = _Parser(_tokens(text))
    tree = parser.expression()
    parser.expect("")
    return tree


def _tokens(text: str) -> list[str]:
    tokens: list[str] = []
    at = 0
    while at < len(text):
        if not (match := _TOKEN.match(text, at)):
            raise invalid(f"it cannot be read from {text[at : at + 20]!r} on")
        tokens += filter(None, [match["token"]])
        at = match.end()
    if {"SELECT", ";"} & {token.upper() for token in tokens}:
        raise a_query()
    return tokens


def _is_word(token: str) -> bool:
    return token[:1].isalpha() or token[:1] in ("_", '"', "`")


class _Parser:
    """One method for each level of precedence, the loosest first."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens, self.at, self.depth = [*tokens, "", ""], 0, 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].upper()

    def take(self) -> str:
        if not self.peek():
            raise self.unexpected()
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, *wanted: str) -> list[str]:
        return [self.take().upper()] if self.peek() in wanted else []

    def expect(self, wanted: str) -> list[str]:
        if self.peek() != wanted:
            raise self.unexpected()
        return self.accept(wanted) if wanted else []

    def unexpected(self) -> RuleError:
        if self.peek() in _QUERIES:
            return a_query()
        found = self.tokens[self.at][:40]
        return invalid(f"{found!r} is out of place" if found else "it ends too soon")

    def nested(self, read: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise RuleError(f"nests more than {_DEEPEST} deep. Work a part of it out as a column.")
        node = read()
        self.depth -= 1
        return node

    def joined(self, kind: Kind, operators: Collection[str], read: Callable[[], Node]) -> Node:
        parts: list[Node | str] = [first := read()]
        while not (kind == "comparison" and len(parts) > 1 and self.at_flag()) and (
            operator := self.accept(*operators)
        ):
            parts += [*operator, read()]
        return Node(kind, tuple(parts)) if len(parts) > 1 else first

    def expression(self) -> Node:
        return self.nested(lambda: self.joined("chain", ["OR"], self.conjunction))

    def conjunction(self) -> Node:
        return self.joined("chain", ["AND"], self.negation)

    def negation(self) -> Node:
        if self.accept("NOT"):
            return Node("other", ("NOT", self.nested(self.negation)))
        node = self.joined("comparison", _COMPARISONS, self.arithmetic)
        node = self.tested(self.tested(node))  # as in x IN (1, 2) IS TRUE
        if self.at_flag():
            return Node(
                "comparison", (Node("other", ("(", node, ")")), self.take(), self.operand())
            )
        return node

    def at_flag(self) -> bool:
        return self.peek() in _COMPARISONS and self.peek(1) in ("TRUE", "FALSE")

    def tested(self, subject: Node) -> Node:
        start: tuple[Node | str, ...]
        if self.accept("IS"):
            start = (subject, "IS", *self.accept("NOT"))
            if self.accept("DISTINCT"):
                return Node("among", (*start, "DISTINCT", *self.expect("FROM"), self.arithmetic()))
            return Node("other", (*start, self.take()))
        start = (subject, *self.accept("NOT"))
        if self.accept("BETWEEN"):
            low = self.arithmetic()
            return Node("among", (*start, "BETWEEN", low, *self.expect("AND"), self.arithmetic()))
        if self.peek() == "IN" and self.peek(1) == "(":
            return Node("among", (*start, *self.accept("IN"), *self.listed("(", ")")))
        if self.peek() in _MATCHES or "~" in self.peek()[:2].strip("!")[:1]:
            match = (*start, self.take(), self.arithmetic())
            return Node(
                "other", (*match, "ESCAPE", self.take()) if self.accept("ESCAPE") else match
            )
        if len(start) > 1:
            raise self.unexpected()
        return subject

    def arithmetic(self, level: int = 0) -> Node:
        if level == len(_ARITHMETIC):
            return self.signed()
        return self.joined("chain", _ARITHMETIC[level], lambda: self.arithmetic(level + 1))

    def signed(self) -> Node:
        if sign := self.accept("-", "+"):
            return Node("other", (*sign, self.nested(self.signed)))
        return self.suffixed(self.operand())

    def suffixed(self, node: Node) -> Node:
        if self.peek() == "[":
            node = Node("other", (node, *self.listed("[", "]")))
        elif self.accept("::"):
            dtype = [self.take(), *self.accept("PRECISION", "VARYING", "UNSIGNED")]
            if self.peek() in ("WITH", "WITHOUT"):
                dtype += [self.take(), *self.expect("TIME"), *self.expect("ZONE")]
            node = Node("call", ("CAST", "(", node, "AS", *dtype, *self.clause(), ")"))
        elif access := self.accept(".", "->", "->>"):
            node = Node("other", (node, *access, self.take()))
        else:
            return node
        return self.nested(lambda: self.suffixed(node))

    def operand(self) -> Node:
        word, following = self.peek(), self.peek(1)
        if word in ("(", "["):
            return Node("other", self.listed(word, ")" if word == "(" else "]"))
        if word[:1] == "'":
            return Node("text", (self.take(),))
        if word.lstrip(".")[:1].isdigit():
            return Node("number", (self.take(),))
        if not _is_word(word) or word in _RESERVED:
            raise self.unexpected()
        if word in _CHANGING and (following == "(" or word not in ("NOW", "RANDOM")):
            raise RuleError(
                f"reads {word}, which is not in the table and differs from run to run. "
                "Use a column, or a fixed value such as DATE '2024-06-30'."
            )
        if word == "CASE":
            return self.case()
        if word == "INTERVAL" and (following[:1] == "'" or following[:1].isdigit()):
            span = [self.take(), self.take()]
            return Node(
                "interval", (*span, *([self.take()] if _UNIT.fullmatch(self.peek()) else []))
            )
        if following[:1] == "'" and word in ("DATE", "TIME", "TIMESTAMP", "DATETIME"):
            return Node("other", (self.take(), self.take()))
        return self.call() if following == "(" else Node("word", (self.take(),))

    def listed(self, opening: str, closing: str) -> tuple[Node | str, ...]:
        parts: list[Node | str] = [*self.expect(opening), self.expression()]
        while self.accept(",") and self.peek() != closing:
            parts += [",", self.expression()]
        return (*parts, *self.expect(closing))

    def case(self) -> Node:
        """Each WHEN is given its whole condition, and the last operand is that of ELSE."""
        self.take()
        subject = None if self.peek() == "WHEN" else self.expression()
        parts: list[Node] = []
        ends = 1
        while not parts or self.peek() == "WHEN":
            self.expect("WHEN")
            when = self.expression()
            self.expect("THEN")
            if subject:
                left, right = (Node("other", ("(", side, ")")) for side in (subject, when))
                when = Node("comparison", (left, "=", right))
            parts += [when, self.expression()]
            # A ladder of ELSE CASE is read as one CASE, however long it is.
            if self.tokens_are("ELSE", "CASE", "WHEN") and self.closes_at_once():
                self.at, subject, ends = self.at + 2, None, ends + 1
        parts.append(self.expression() if self.accept("ELSE") else Node("word", ("NULL",)))
        for _ in range(ends):
            self.expect("END")
        return Node("case", tuple(parts))

    def tokens_are(self, *wanted: str) -> bool:
        return tuple(map(str.upper, self.tokens[self.at : self.at + len(wanted)])) == wanted

    def closes_at_once(self) -> bool:
        """Whether the CASE that comes next is all of its ELSE."""
        opened = 0
        for at in range(self.at + 1, len(self.tokens) - 1):
            opened += {"CASE": 1, "END": -1}.get(self.tokens[at].upper(), 0)
            if not opened:
                return self.tokens[at + 1].upper() == "END"
        return False

    def call(self) -> Node:
        name = self.take().upper()
        if name.strip('"`') in ("COLUMNS", "VALUES", "EXISTS") or name.startswith("READ_"):
            raise a_query()
        parts: list[Node | str] = [name, *self.expect("("), *self.accept("DISTINCT", "*")]
        if name == "TRIM":
            parts += self.accept("LEADING", "TRAILING", "BOTH")
        between = (",", "FOR", "PLACING", "IN", *(["FROM"] if name in _TAKE_FROM else []))
        if self.peek() != ")":
            parts.append(self.expression())
        while word := self.accept(*between):
            parts += [*word, self.expression()]
        if self.peek() in ("AS", "ORDER"):
            parts += self.verbatim()
        parts += self.expect(")")
        while self.peek() in ("OVER", "FILTER") and self.peek(1) == "(":
            parts += [self.take(), *self.clause()]
        return Node("call", tuple(parts))

    def clause(self) -> list[str]:
        return ["(", *self.verbatim(), *self.expect(")")] if self.accept("(") else []

    def verbatim(self) -> list[str]:
        """A type or a window, up to the bracket that closes it."""
        tokens: list[str] = []
        opened = 0
        while opened or self.peek() != ")":
            if self.peek() in _QUERIES or len(tokens) > _LONGEST_CLAUSE:
                raise self.unexpected()
            opened += (self.peek() == "(") - (self.peek() == ")")
            tokens.append(self.take())
        return tokens
