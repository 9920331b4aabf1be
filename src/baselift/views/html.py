"""One offline page: no scripts, no outside requests, charts as inline SVG."""

from __future__ import annotations

from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from baselift.views.charts import COLOURS, Axis, Plot, Series, is_number
from baselift.views.document import Document

if TYPE_CHECKING:
    from jinja2 import Environment

_CANVAS = 1000  # paths are drawn in a square, which is stretched to fit


def to_page(document: Document) -> str:
    return _templates().get_template("page.html").render(document=document, folded=False)


def to_fragment(document: Document) -> str:
    """The same for use inside another page, with the detail folded away."""
    return _templates().get_template("body.html").render(document=document, folded=True)


@cache
def _templates() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("baselift.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(colours=COLOURS, across=_across, down=_down, path=_path)
    environment.tests["known"] = is_number
    return environment


# Marks are placed in percent, so that a chart fits any width and its text keeps its size.
def _across(axis: Axis, value: float) -> str:
    return f"{100 * axis.share(value):.2f}%"


def _down(axis: Axis, value: float) -> str:
    return f"{100 * (1 - axis.share(value)):.2f}%"


def _path(plot: Plot, series: Series) -> str:
    """A missing value breaks the line. A point alone is a stroke of no length, seen as a dot."""
    points = [
        f"{_CANVAS * plot.x.share(x):.1f} {_CANVAS * (1 - plot.y.share(y)):.1f}"
        if y is not None and is_number(y)
        else ""
        for x, y in zip(series.x, series.y)
    ]
    if series.style == "dots":
        return "".join(f"M{point}h0" for point in points if point)
    return "".join(f"M{'L'.join(run)}h0" for known, run in groupby(points, bool) if known)
