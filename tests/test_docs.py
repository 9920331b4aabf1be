"""The examples in the docs run, their links lead somewhere, and the catalogue is current."""

import doctest
import importlib
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from baselift.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    names = {"__name__": "example"}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("baselift "):
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("module", ["baselift.benchmark", "baselift.metrics.payoff"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed


def test_the_catalogue_is_current_and_explains_every_baseline():
    page = runpy.run_path(str(ROOT / "docs" / "make_catalogue.py"))["page"]()
    assert page == (ROOT / "docs" / "catalogue.md").read_text(encoding="utf-8")
    assert "Follows a fixed recipe" not in page
