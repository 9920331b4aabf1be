"""The gate as JUnit XML, which CI systems show as test results."""

from __future__ import annotations

from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from baselift.text import printable
from baselift.views import summary

if TYPE_CHECKING:
    from baselift.report.report import Report

# CI systems show a skipped case as green, so an inconclusive check is an error instead.
_TAGS = {"failed": "failure", "inconclusive": "error"}


def report_junit(report: Report) -> str:
    """One test case for each check of the gate."""
    checks = _checks(report)
    results = [check["result"] for check in checks]
    name = printable(f"baselift.{report.target_name}")
    counts = {
        "tests": str(len(checks)),
        "failures": str(results.count("failed")),
        "errors": str(results.count("inconclusive")),
        "time": f"{report.elapsed_s:.3f}",
    }
    root = Element("testsuites", counts, name="baselift")
    suite = SubElement(root, "testsuite", counts, name=name, skipped="0")
    for check in checks:
        case = SubElement(suite, "testcase", classname=name, name=check["tier"])
        result, reason = check["result"], printable(check["reason"])
        if result == "passed":
            SubElement(case, "system-out").text = reason
        else:
            SubElement(case, _TAGS[result], type=result, message=reason).text = reason
    SubElement(suite, "system-out").text = printable(summary.answer(report))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _checks(report: Report) -> list[dict[str, str]]:
    """Never none, because a file without test cases counts as a pass."""
    if report.gate is None:
        reason = "There is no model to hold to the gate."
        return [{"tier": "gate", "result": "inconclusive", "reason": reason}]
    nothing = {"tier": "gate", "result": report.gate.result, "reason": "No tier was checked."}
    return report.gate.checks or [nothing]
