"""The page in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from tables import report_page

from baselift.views.notebook import report_html

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
# The page allows no script, so a parent page measures it in a frame.
MEASURE = """
onload = () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, all = (s) => [...page.querySelectorAll(s)];
    const box = (e) => e.getBoundingClientRect(), style = frame.contentWindow.getComputedStyle;
    const collide = (a, b) => b && box(a).right > box(b).left;
    found[frame.name] = {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      smallest: Math.min(...all(".baselift *").map((e) => parseFloat(style(e).fontSize))),
      collisions: all(".bl-ticks").filter((axis) => [...axis.children]
        .filter((e) => box(e).width).some((e, at, shown) => collide(e, shown[at + 1]))).length,
      bars: Object.fromEntries(all("figure")[0].querySelectorAll(".bl-row").values()
        .filter((row) => row.querySelector("[stroke-width='14']"))
        .map((row) => [row.querySelector(".bl-label").firstChild.data.trim(),
                       row.querySelector("[stroke-width='14']").getBBox().width])),
      outside: all("#outside *").map((e) => [...style(e)].map((p) => /origin|size|width|height/
        .test(p) && !p.startsWith("font") ? "" : style(e).getPropertyValue(p)).join()),
    };
  }
  document.body.innerHTML = "<pre></pre>";
  document.querySelector("pre").textContent = JSON.stringify(found);
};
"""
OUTSIDE = "<div id=outside><h1>a</h1><p>b</p><table><tr><td>c</table><small>d</small></div>"


def chromium(page, *options):
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={page.parent / 'profile'}", *options]
    done = subprocess.run([*command, page.as_uri()], capture_output=True, timeout=120, check=True)
    return done.stdout.decode()


@pytest.fixture(scope="module")
def measured(report_of, churn, trend, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    pages = {kind: report_page(report_of(kind)) for kind in ("binary", "panel", "ranking")}
    pages["long names"] = report_page(churn(predictions={"W" * 500: "p_model"}))
    pages["trend"] = trend.save(folder / "trend.html").read_text("utf-8")
    frames = {
        f"{name} {width}": (page, width) for name, page in pages.items() for width in (360, 1100)
    }
    frames["notebook"] = (OUTSIDE + report_html(report_of("binary")), 900)
    frames["empty notebook"] = (OUTSIDE + "<figure></figure>", 900)
    parent = folder / "parent.html"
    tags = (
        f'<iframe name="{name}" width={width} height=900 srcdoc="{html.escape(page)}"></iframe>'
        for name, (page, width) in frames.items()
    )
    parent.write_text(f"<meta charset=utf-8>{''.join(tags)}<script>{MEASURE}</script>", "utf-8")
    return json.loads(
        html.unescape(re.search("<pre>(.*)</pre>", chromium(parent, "--dump-dom"))[1])
    )


@pytest.mark.parametrize("width", [360, 1100])
@pytest.mark.parametrize("name", ["binary", "panel", "ranking", "long names", "trend"])
def test_the_page_fits_is_legible_and_fetches_nothing(measured, name, width):
    found = measured[f"{name} {width}"]
    assert (found["overflow"], found["collisions"], found["requests"]) == (0, 0, 0)
    assert found["smallest"] >= 12


@pytest.mark.parametrize("width", [360, 1100])
def test_bars_are_as_long_as_their_scores(measured, width):
    bars = measured[f"binary {width}"]["bars"]
    assert bars["model"] > 200
    assert bars["today"] / bars["model"] == pytest.approx(29_000 / 92_750, abs=0.002)


def test_a_notebook_keeps_its_own_styles(measured):
    assert len(measured["notebook"]["outside"]) == 7
    assert measured["notebook"]["outside"] == measured["empty notebook"]["outside"]


def test_the_page_prints_on_a_few_sheets(report_of, tmp_path):
    chromium(report_of("binary").save(tmp_path / "r.html"), f"--print-to-pdf={tmp_path / 'r.pdf'}")
    assert 2 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "r.pdf").read_bytes())) <= 5
