"""The history file."""

import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

import baselift as bl
from baselift.history import database

ROWS = {
    "y": [0.0, 4.0] * 30,
    "p": [1.0, 3.0] * 30,
    "split": ["train"] * 20 + ["test"] * 40,
}
# Records numbered copies of a report, and prints each number once it is safe.
RECORDER = """
import dataclasses, json, sys
import baselift as bl
history, report = bl.History(sys.argv[1]), bl.Report.from_dict(json.load(open(sys.argv[2])))
for number in range(int(sys.argv[3]), int(sys.argv[4])):
    history.record(dataclasses.replace(report, fingerprint=str(number)))
    print(number, flush=True)
"""
# Stops inside a transaction that is too large for SQLite's cache, so the file is half written.
STALLER = """
import pathlib, sys
from baselift.history.database import writing
with writing(pathlib.Path(sys.argv[1])) as database:
    database.execute("DELETE FROM runs")
    database.execute("INSERT INTO reports VALUES (99, zeroblob(8000000))")
    print(flush=True)
    sys.stdin.read()
"""


def evaluate(**changes):
    settings = {"target": "y", "split": "split", "task": "regression", "predictions": "p"}
    return bl.evaluate(ROWS, **settings | changes)


@pytest.fixture(scope="module")
def report():
    return evaluate()


@pytest.fixture
def history(tmp_path):
    return bl.History(tmp_path / "odd ?#% name.db")


def start(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_a_run_is_kept_once(history, report):
    label = "'); DROP TABLE runs; --\x1b[31m"
    first = history.record(report, period=date(2026, 3, 31), label=label)
    assert history.record(evaluate(), period="2027") == first
    assert history.runs() == [first]
    assert (first.period, first.label, first.rows) == ("2026-03-31", label, 40)
    assert (first.model_score, first.baseline_score, first.skill) == (1, 2, 0.5)
    assert history.report(first.id).to_dict() == report.to_dict()
    assert "\x1b" not in str(history.trend())


def test_runs_are_in_the_order_of_their_periods(history, report):
    periods = ["2026-02", "2026-01-31T23:00-05:00", "20260115", "2025"]
    for period in periods:
        history.record(replace(report, fingerprint=period), period=period)
    expected = ["2025", "2026-01-15", "2026-02", "2026-02-01T04:00:00"]
    assert [run.period for run in history.runs()] == expected


def test_what_cannot_be_recorded_creates_no_file(history, report):
    for given, period, message in [
        (evaluate(fingerprint=False), None, "fingerprint=True"),
        (evaluate(predictions=None), None, "no model"),
        (report.to_dict(), None, "not a dict"),
        (report, "2026-13", "not a date"),
    ]:
        with pytest.raises(bl.InputError, match=message):
            history.record(given, period=period)
    for read in (history.runs, history.trend):
        with pytest.raises(bl.InputError, match="no history"):
            read()
    assert not list(history.path.parent.iterdir())


def test_an_empty_file_is_an_empty_history(history, report):
    history.path.touch()
    assert history.runs() == []
    assert history.path.stat().st_size == 0
    assert history.record(report).id == 1


def overwrite_a_page(path):
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xff" * 4096 + content[8192:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("y,p\n1,2\n" * 50), "not a baselift history"),
        (lambda path: path.write_text("\n"), "not a baselift history"),
        (lambda path: (path.unlink(), run_sql(path, "CREATE TABLE runs (a)")), "not a baselift"),
        (lambda path: run_sql(path, "PRAGMA user_version = 2"), "newer.*Upgrade"),
        (lambda path: run_sql(path, "DROP TABLE scores"), "damaged"),
        (lambda path: os.truncate(path, 6000), "damaged"),
        (overwrite_a_page, "damaged"),
    ],
)
def test_a_bad_file_is_explained_and_left_alone(history, report, spoil, message):
    history.record(report)
    spoil(history.path)
    before = history.path.read_bytes()
    another = replace(report, fingerprint="another")
    for use in (history.runs, history.trend, lambda: history.record(another)):
        with pytest.raises(bl.InputError, match=message):
            use()
    assert history.path.read_bytes() == before
    assert list(history.path.parent.iterdir()) == [history.path]


def test_a_lock_that_stays_is_explained(history, report, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.01)
    with database.writing(history.path), pytest.raises(bl.InputError, match="locked"):
        history.record(report)


def test_processes_can_create_and_write_one_file_at_once(history, report, tmp_path):
    saved = report.save(tmp_path / "report.json")
    children = [start(RECORDER, history.path, saved, first, first + 30) for first in (0, 0, 15, 30)]
    for child in children:
        child.communicate()
        assert child.returncode == 0
    assert sorted(int(run.fingerprint) for run in history.runs()) == list(range(60))


def test_threads_can_share_a_history(history, report):
    copies = [replace(report, fingerprint=str(number % 10)) for number in range(30)]
    with ThreadPoolExecutor(6) as pool:
        assert {run.id for run in pool.map(history.record, copies)} == set(range(1, 11))


def test_killing_a_recorder_loses_no_earlier_run(history, report, tmp_path):
    saved, safe = report.save(tmp_path / "report.json"), set()
    for attempt in range(10):
        with start(RECORDER, history.path, saved, attempt * 1000, attempt * 1000 + 999) as child:
            safe.add(child.stdout.readline().strip())
            time.sleep(attempt * 0.0013)
            child.kill()
            safe.update(child.stdout.read().split())
        runs = history.runs()
        assert safe <= {run.fingerprint for run in runs}
        assert all(history.report(run.id).fingerprint == run.fingerprint for run in runs)


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_half_written_file_is_rolled_back(history, report, earlier):
    runs = [history.record(report) for _ in range(earlier)]
    with start(STALLER, history.path) as child:
        child.stdout.readline()
        child.kill()
    assert history.path.stat().st_size > 1_000_000
    assert history.runs() == runs
    assert history.record(replace(report, fingerprint="next")).id == earlier + 1


def test_a_long_history_is_listed_and_trended_without_its_reports(history, report):
    history.record(report, period="0000")
    run_sql(
        history.path,
        """
        CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
            (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) SELECT i FROM n;
        INSERT INTO runs SELECT i, i, printf('%04d', i - 1), label, recorded_at, benchmark, i,
            target, task, positive, metric, rows, perfect_score, gate, judged FROM runs, n;
        INSERT INTO scores SELECT i, model, baseline, outcome, model_score, baseline_score,
            difference, standard_error, degrees_of_freedom, skill, skill_low, skill_high
            FROM scores, n;
        DELETE FROM reports;
        """,
    )
    trend = history.trend()
    assert len(history.runs()) == len(trend.points) == 10_000
    assert not trend.decayed
    assert len(str(trend).splitlines()) < 50
