"""The results as one self-contained HTML page."""

import base64
import io
import math
from collections.abc import Callable, Iterator, Sequence
from html import escape

from processors.analysis.identification import IDENTIFICATION, NAMED
from processors.analysis.plots import (
    Plot,
    distinct,
    draw,
    draw_confusion,
    identification_plot,
    plots_of,
    publish,
    select,
    y_label,
)
from processors.analysis.publishing import Folder
from processors.analysis.results import NO_AXIS, Row

_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>TITLE</title><style>
body {font-family: sans-serif; max-width: 75em; margin: 1em auto; padding: 0 1em}
img {max-width: 100%} table {border-collapse: collapse; margin: 1em 0} caption {text-align: left; font-weight: bold}
td, th {padding: 0.2em 0.7em; text-align: right; border-bottom: 1px solid #ddd} th:first-child {text-align: left}
pre {white-space: pre-wrap} figure {display: inline-block; margin: 0.5em}
</style></head><body><h1>TITLE</h1>"""
_INTRODUCTION = """\
Energies are sums over an event's PFOs. The Gaussian is fitted to the whole distribution, then again within ±1.5σ.
Mean90 and RMS90 are of the smallest interval with 90 % of the events. The slope is d ln(Mean90) / d ln(true
energy). S and C are from the fit of S/√E ⊕ C, with E in GeV. Errors are statistical, from a bootstrap in which all
methods share their events, so a difference is known better than its two terms. Points are drawn slightly apart."""


def head(title: str, introduction: str) -> str:
    return f"{_HEAD.replace('TITLE', escape(title))}\n<p>{escape(introduction)}</p>"


def with_error(value: float, error: float) -> str:
    """Rounded to two digits of the error."""
    digits = min(max(1 - math.floor(math.log10(error)), 0), 4) if error > 0 else 2
    return f"{value:.{digits}f} ± {error:.{digits}f}"


def html_table(caption: str, rows: Sequence[Sequence[str]]) -> str:
    """The first row and column hold the headings."""
    cells = [
        [(f"<t{(tag := 'd' if i and j else 'h')}>{escape(cell)}</t{tag}>") for j, cell in enumerate(row)]
        for i, row in enumerate(rows)
    ]
    return f"<table><caption>{escape(caption)}</caption>{''.join(f'<tr>{"".join(row)}</tr>' for row in cells)}</table>"


def _table(
    caption: str,
    rows: Sequence[Row],
    line: Callable[[Row], str],
    column: Callable[[Row], str],
    folder: Folder | None = None,
) -> str:
    cells = {(line(row), column(row)): with_error(row.value, row.error) for row in rows}
    lines, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    table = [["", *columns], *([name, *(cells.get((name, key), "") for key in columns)] for name in lines)]
    if folder:
        folder.table(folder.name_for(f"{rows[0].sample} {caption}"), caption, table)
    return html_table(caption, table)


def image(title: str, png: io.BytesIO) -> str:
    return f'<img alt="{escape(title)}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'


def _plot(plot: Plot, folder: Folder | None) -> Iterator[str]:
    draw(plot, png := io.BytesIO())
    if folder:
        publish(plot, folder)
    yield image(plot.title, png)
    yield "<details><summary>Numbers</summary>"
    for panel in plot.panels:
        caption = y_label(panel[0], plot.curve(plot.panels[0][0]))
        ordered = sorted(panel, key=lambda row: row.x or 0)
        yield _table(caption, ordered, lambda row: f"{row.x:.3g} ({row.events} events)", plot.curve)
    yield "</details>"


def _identification(rows: Sequence[Row], folder: Folder | None) -> Iterator[str]:
    yield "<h2>Identification</h2><p>Each species is weighted as if all were equally frequent. What the digital"
    yield "calorimeter paper calls efficiency is the purity here.</p>"
    draw_confusion(rows, png := io.BytesIO(), folder=folder)
    yield image("confusion matrix", png)
    overall = [row for row in select(rows, axis=NO_AXIS) if not row.quantity.startswith(NAMED)]
    yield _table(f"{rows[0].method}, over all energies (%)", overall, lambda r: r.sample, lambda r: r.quantity, folder)
    if (plot := identification_plot(rows)).panels:
        yield from _plot(plot, folder)


def page(rows: Sequence[Row], steering: str, folder: Folder | None = None) -> str:
    identified, rows = select(rows, group=IDENTIFICATION), [row for row in rows if row.group != IDENTIFICATION]
    samples = [sample for (sample,) in distinct(rows, "sample")]
    links = (f'<a href="#sample{i}">{escape(sample)}</a>' for i, sample in enumerate(samples))
    parts = [head("Energy reconstruction", _INTRODUCTION), f"<p>{' · '.join(links)}</p>"]
    for i, sample in enumerate(samples):
        parts.append(f'<h2 id="sample{i}">{escape(sample)}</h2>')
        for plot in plots_of(select(rows, sample=sample)):
            parts += _plot(plot, folder)
        overall = select(rows, sample=sample, axis=NO_AXIS)
        for group, flow in distinct(overall, "group", "flow"):
            caption = f"{group}, {flow} particle flow, over all energies (%)" if flow else group
            own = select(overall, group=group, flow=flow)
            parts.append(_table(caption, own, lambda r: f"{r.region} {r.quantity}".strip(), lambda r: r.method, folder))
    for (method,) in distinct(identified, "method"):
        parts += _identification(select(identified, method=method), folder)
    parts.append(f"<h2>The job</h2><details><summary>Steering</summary><pre>{escape(steering)}</pre></details>")
    return "\n".join([*parts, "</body></html>\n"])
