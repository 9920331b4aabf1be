"""The `baselift` command."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from types import TracebackType
from typing import NoReturn

from baselift import __version__
from baselift.errors import InputError, unknown
from baselift.text import printable

# Each is a module here with add_arguments(parser) and run(arguments) -> exit code.
COMMANDS = {
    "evaluate": "Score the baselines on a table, and judge models against them.",
    "check": "Hold a model to a benchmark; the exit code says whether the gate passed.",
    "init": "Draft a benchmark file from a table.",
    "history": "Show recorded runs, and whether the model has decayed.",
    "diagnose": "Ask whether the features predict the target, and which ones.",
    "train": "Train boosters on one or more targets and judge them.",
}
BAD_INPUT, OWN_FAULT, INTERRUPTED, TERMINATED = 2, 4, 130, 143


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does, so that scratch files and workers are released."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def _overview() -> Parser:
    parser = Parser(
        prog="baselift",
        description="Is the task hard at all, and does the model really beat trivial baselines?",
        epilog="Exit codes: 0 done or passed, 1 gate failed, 2 bad input, 3 gate inconclusive, "
        "4 a fault in baselift.",
    )
    parser.add_argument("--version", action="version", version=f"baselift {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    return parser


def _dispatch(words: Sequence[str]) -> int:
    if not words or words[0].startswith("-"):
        _overview().parse_args(words or ["--help"])
    if words[0] not in COMMANDS:
        raise unknown("command", words[0], COMMANDS)
    command = importlib.import_module(f"baselift.cli.{words[0]}")
    parser = Parser(prog=f"baselift {words[0]}", description=COMMANDS[words[0]], allow_abbrev=False)
    command.add_arguments(parser)
    arguments, extra = parser.parse_known_args(words[1:])
    if extra and extra[0].startswith("--"):
        raise unknown("option", extra[0].partition("=")[0], parser._option_string_actions)
    if extra:
        parser.error(f"unexpected {extra[0]!r}")
    return int(command.run(arguments))


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated


def _stop_again(lost: sys.UnraisableHookArgs) -> None:
    """Python drops an interrupt that comes during a finaliser, and would run on to a verdict."""
    if not isinstance(lost.exc_value, KeyboardInterrupt):
        return sys.__unraisablehook__(lost)
    number = signal.SIGTERM if isinstance(lost.exc_value, Terminated) else signal.SIGINT
    return threading.Timer(0.01, os.kill, [os.getpid(), number]).start()


def _own_fault(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> NoReturn:
    """Python would exit with 1, which here means that the gate failed."""
    sys.__excepthook__(kind, error, trace)
    print("baselift: stopped by a fault of its own, which is no verdict.", file=sys.stderr)
    raise SystemExit(OWN_FAULT)


def run() -> NoReturn:
    """The whole process. Collecting garbage would mostly walk over modules, so it is made rare."""
    gc.set_threshold(200_000)
    sys.excepthook, sys.unraisablehook = _own_fault, _stop_again
    signal.signal(signal.SIGTERM, _terminate)
    code = main()
    gc.freeze()
    raise SystemExit(code)


def main(words: Sequence[str] | None = None) -> int:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _dispatch(sys.argv[1:] if words is None else words)
        sys.stdout.flush()
    except InputError as error:
        print(f"baselift: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt as stop:
        print("baselift: interrupted.", file=sys.stderr)
        return TERMINATED if isinstance(stop, Terminated) else INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code
