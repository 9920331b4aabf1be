"""A report as log lines."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from baselift.text import number, printable
from baselift.views.terminal import render

if TYPE_CHECKING:
    from baselift.report.report import Report

PREFIX = "[DUMMY_BASELINES]"
logger = logging.getLogger("baselift")
logger.addHandler(logging.NullHandler())


def say(level: int, line: str) -> None:
    logger.log(level, "%s %s", PREFIX, printable(line))


def log_warning(token: str, target: str, message: str) -> None:
    say(logging.WARNING, f"WARN {token} target={target!r} {message}")


def log_floor(report: Report) -> None:
    """At most four INFO lines, and the whole table at DEBUG."""
    if logger.isEnabledFor(logging.INFO):
        for line in _floor_lines(report):
            say(logging.INFO, f"target={report.target_name!r} {line}")
    if logger.isEnabledFor(logging.DEBUG):
        for line in filter(None, render(report, every_row=True).splitlines()):
            say(logging.DEBUG, line)


def log_warnings(report: Report) -> None:
    for warning in report.warnings:
        log_warning(warning["token"], report.target_name, warning["message"])


def _floor_lines(report: Report) -> list[str]:
    sizes = f"n_train={report.n_train} n_val={report.n_val} n_test={report.n_test}"
    period = f" ts_period={report.ts_period_used}" if report.ts_period_used else ""
    lines = [f"{report.target_type} {sizes}{period}"]
    if report.strongest is None:
        reason = next(entry["reason"] for entry in report.skipped if entry["what"] == "strongest")
        return [*lines, f"strongest=None: {reason}"]
    score, floor = report.data[report.strongest][report.primary_metric], report.extras["floor_lift"]
    lines.append(
        f"strongest={report.strongest} {report.primary_metric}={number(score)} "
        f"lift_vs_{floor['constant']}={number(floor['lift'])}"
    )
    if paired := report.extras.get("paired_bootstrap"):
        low, high = map(number, paired["delta_ci"])
        lines.append(
            f"runner_up={paired['runner_up']} delta={number(paired['delta'])} [{low}, {high}] "
            f"wins={paired['p_strongest_beats']:.0%}{' TIE' * report.extras['tie']}"
        )
    return lines + [f"plot={report.plot_path}"] * bool(report.plot_path)
