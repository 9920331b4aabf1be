"""A document's answer, charts and warnings as one picture, drawn without pyplot."""

from __future__ import annotations

import math
from pathlib import Path

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from baselift.output import replacing
from baselift.views.charts import COLOURS, Axis, Plot, Row, RowChart, Series, is_number
from baselift.views.document import Document, Paragraph, Terms
from baselift.views.lettering import Lettering

# In inches. The figure's height follows from what is drawn.
_WIDTH, _MARGIN, _PLOT_HEIGHT = 9.0, 0.45, 2.4
_TEXT_WIDTH = _WIDTH - 2 * _MARGIN
_BARS_LEFT, _BARS_WIDTH = 4.0, 3.5
_DPI = 130
_MOST_SECTIONS = 6
_GRID, _ZERO = "#e9ecf1", "#7d8796"


def save_png(document: Document, path: Path) -> None:
    figure = to_figure(document)
    with style.context("default"), replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=_DPI)


def to_figure(document: Document) -> Figure:
    # The caller's own settings, such as TeX for all text, must not apply to users' names.
    with style.context(["default", {"text.parse_math": False}]):
        sheet = _Sheet(Lettering.of(repr(document)))
        sheet.opening(document)
        drawn = [
            section
            for section in document.sections
            if any(isinstance(block, RowChart | Plot) for block in section.blocks)
        ]
        decisive = [section for section in document.sections if section.decisive]
        for section in drawn[:_MOST_SECTIONS] + decisive:
            sheet.depth += 0.3
            sheet.paragraph(section.title, 13, bold=True)
            for block in section.blocks:
                if isinstance(block, Paragraph):
                    sheet.paragraph(block.text)
                elif isinstance(block, Terms):
                    sheet.terms(block)
                elif isinstance(block, RowChart):
                    sheet.rows(block)
                elif isinstance(block, Plot):
                    sheet.plot(block)
        if len(drawn) > _MOST_SECTIONS:
            sheet.paragraph("The HTML page has more.", 8.5, "plain")
        return sheet.cut()


class _Sheet:
    """A figure that is filled from the top down."""

    def __init__(self, lettering: Lettering) -> None:
        self.figure = Figure(figsize=(_WIDTH, 1), dpi=_DPI)
        FigureCanvasAgg(self.figure)
        self.lettering = lettering
        self.depth = _MARGIN
        # One axes covers the sheet and counts in inches from its top left corner.
        self.paper: Axes = self.figure.add_axes((0, 0, 1, 1))
        self.paper.set_axis_off()

    def cut(self) -> Figure:
        height = self.depth + _MARGIN / 2
        self.figure.set_size_inches(_WIDTH, height)
        self.paper.set(xlim=(0, _WIDTH), ylim=(height, 0))
        return self.figure

    def write(
        self,
        text: str,
        x: float,
        y: float,
        size: float = 8.5,
        colour: str = "plain",
        bold: bool = False,
        align: str = "left",
    ) -> None:
        font = self.lettering.font(size, bold)
        text = self.lettering.legible(text)
        self.paper.text(
            x, y, text, font=font, color=COLOURS[colour], ha=align, va="center_baseline"
        )

    def paragraph(
        self,
        text: str,
        size: float = 10,
        colour: str = "actual",
        bold: bool = False,
        width: float = _TEXT_WIDTH,
        left: float = _MARGIN,
        gap: float = 0.06,
    ) -> None:
        for line in self.lettering.wrapped(text, width, size, bold):
            self.write(line, left, self.depth + size / 100, size, colour, bold)
            self.depth += size / 50
        self.depth += gap

    def line(
        self, x: tuple[float, float], y: tuple[float, float], colour: str, width: float
    ) -> None:
        self.paper.add_line(Line2D(x, y, color=colour, linewidth=width, solid_capstyle="butt"))

    def opening(self, document: Document) -> None:
        self.paragraph(document.subject, 9, "plain")
        self.paragraph(f"{document.question} {document.badge}", 11, document.tone, bold=True)
        self.paragraph(document.headline, 15, bold=True)
        for text in document.lead:
            self.paragraph(text)
        for tile in document.tiles:
            if tile.tone != "plain":  # the others repeat the ladder
                self.paragraph(f"{tile.label}: {tile.value.lower()}", colour=tile.tone, bold=True)
        self.paragraph(document.caution, colour="doubt", bold=True, gap=0)

    def terms(self, block: Terms) -> None:
        for term in block.terms:
            self.paragraph(term.name, 9.5, term.tone, bold=True, gap=0)
            self.paragraph(term.text, 9.5)

    def rows(self, chart: RowChart) -> None:
        width = _BARS_LEFT - _MARGIN - 0.2
        for at, row in enumerate(chart.rows):
            if chart.opens_group(at):
                self.depth += 0.06
                self.paragraph(row.group, 8, "plain", bold=True, gap=0)
            top = self.depth
            self.depth += 0.03
            self.paragraph(row.label, 9.5, bold=row.strong, width=width, gap=0)
            self.paragraph(row.note, 7.5, "plain", width=width, gap=0.03)
            self.mark(chart, row, top)
        self.scale(chart.axis, _BARS_LEFT, _BARS_WIDTH)
        self.paragraph(chart.key, 8.5, "plain")

    def mark(self, chart: RowChart, row: Row, top: float) -> None:
        def across(value: float) -> float:
            return _BARS_LEFT + _BARS_WIDTH * chart.axis.share(value)

        y, colour, bar = (top + self.depth) / 2, COLOURS[row.colour], chart.mark == "bar"
        for tick in chart.axis.ticks:
            x = across(tick.at)
            self.line((x, x), (top, self.depth), _GRID if tick.at else _ZERO, 0.8)
        self.write(row.text, _WIDTH - _MARGIN, y, 9.5, "actual", row.strong, "right")
        if row.value is None or not is_number(row.value):
            return
        if bar:
            self.line((across(0), across(row.value)), (y, y), colour, 10)
        else:
            self.paper.plot(across(row.value), y, "o", color=colour, markersize=8)
        if not chart.axis.holds(row.value):
            x = across(row.value) - math.copysign(0.12, row.value)
            self.line((x - 0.02, x + 0.02), (y + 0.1, y - 0.1), "white", 3)
        if row.interval:
            ends = across(row.interval[0]), across(row.interval[1])
            self.line(ends, (y, y), *((COLOURS["actual"], 1.1) if bar else (colour, 2.2)))

    def scale(self, axis: Axis, left: float, width: float) -> None:
        for tick in axis.ticks:
            share = axis.share(tick.at)
            edge = {0.0: "left", 1.0: "right"}.get(share) if len(tick.label) > 6 else None
            self.write(tick.label, left + width * share, self.depth + 0.13, align=edge or "center")
        self.depth += 0.24 if axis.ticks else 0.06
        for line in self.lettering.wrapped(axis.label, width, 8.5):
            self.write(line, left + width / 2, self.depth + 0.08, align="center")
            self.depth += 0.17
        self.depth += 0.06

    def plot(self, chart: Plot) -> None:
        for series in chart.series:
            y = self.depth + 0.09
            x = [_MARGIN + 0.13] if series.style == "dots" else [_MARGIN, _MARGIN + 0.26]
            self.stroke(series, x, [y] * len(x))
            self.paragraph(series.name, 9, left=_MARGIN + 0.36, width=_TEXT_WIDTH - 0.36, gap=0)
        self.depth += 0.06
        self.paragraph(chart.y.label, 8.5, "plain", gap=0.2)
        left = _MARGIN + 0.15 + 0.075 * max(len(tick.label) for tick in chart.y.ticks)
        top, width = self.depth, _WIDTH - _MARGIN - left

        def across(value: float) -> float:
            return left + width * chart.x.share(value)

        def down(value: float | None) -> float:
            known = value is not None and is_number(value)
            return top + _PLOT_HEIGHT * (1 - chart.y.share(value or 0)) if known else math.nan

        for tick in chart.y.ticks:
            y = down(tick.at)
            self.line((left, left + width), (y, y), _GRID if tick.at else _ZERO, 0.8)
            self.write(tick.label, left - 0.08, y, align="right")
        for marker in chart.markers:
            at, late = across(marker.at), chart.x.share(marker.at) > 0.5
            self.line((at, at), (top - 0.18, top + _PLOT_HEIGHT), _ZERO, 0.8)
            beside = at + (-0.06 if late else 0.06)
            self.write(marker.label, beside, top - 0.1, align="right" if late else "left")
        for series in chart.series:
            for at, ends in zip(map(across, series.x), series.intervals):
                if ends:
                    self.line((at, at), (down(ends[0]), down(ends[1])), COLOURS["other"], 1.5)
            self.stroke(series, list(map(across, series.x)), list(map(down, series.y)))
        self.depth += _PLOT_HEIGHT
        self.scale(chart.x, left, width)
        self.paragraph(chart.key, 8.5, "plain")

    def stroke(self, series: Series, x: list[float], y: list[float]) -> None:
        dots = series.style == "dots" or series.bold
        self.paper.plot(
            x,
            y,
            color=COLOURS[series.colour],
            linestyle={"line": "-", "dashes": "--", "dots": ""}[series.style],
            linewidth=1.5,
            marker="o" if dots else "",
            markersize=6 if series.bold else 2.5,
        )
