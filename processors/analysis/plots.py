"""Which plots a table of results gives, and drawing them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from processors.analysis.hit_counts import HITS, HITS_AT_REFERENCE
from processors.analysis.identification import EFFICIENCY, FAKE_RATE, NAMED, PURITY
from processors.analysis.publishing import Folder
from processors.analysis.results import COS_THETA, ENERGY, PHI, Row

# Okabe and Ito's colours, which stay apart for the colour-blind.
COLOURS = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999"
MARKERS = "osv^D*PX"
STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 10, "lines.markersize": 5}  # names come from users
_X_LABELS = {ENERGY: "true energy (GeV)", COS_THETA: "|cos θ|", PHI: "folded φ (degrees)"}
_Y_LABELS = {
    HITS: "mean number of hits",
    HITS_AT_REFERENCE: "mean number of hits, scaled to 20 GeV",
    "mean (GeV)": "Gaussian mean (GeV)",
    "linearity": "Gaussian mean / true − 1 (%)",
    "Mean90 linearity": "Mean90 / true − 1 (%)",
    "resolution": "Gaussian σ / mean / slope (%)",
    "RMS90 resolution": "RMS90 / Mean90 / slope (%)",
    "JER": "JER = √2 RMS90 / Mean90 (%)",
    "Δ resolution": "σ / mean / slope: {} − method (%)",
    "Δ RMS90 resolution": "RMS90 / Mean90 / slope: {} − method (%)",
    "Δ JER": "JER: {} − method (%)",
    EFFICIENCY: "efficiency = TP / (TP + FN) (%)",
    PURITY: "purity = TP / (TP + FP) (%)",
    FAKE_RATE: "fake rate = FP / (FP + TN) (%)",
}
_SINGLE = "linearity", "resolution", "Δ resolution", "Mean90 linearity", "RMS90 resolution", "Δ RMS90 resolution"
_DIJET = "Mean90 linearity", "JER", "Δ JER"
_FLOW_FIGURES = {"real": "10 and 11", "perfect": "12 and 13"}


class Plot(NamedTuple):
    title: str
    panels: list[list[Row]]  # each of one quantity along one axis
    curve: Callable[[Row], str] = lambda row: row.method  # what tells the curves of a panel apart


def select(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(getattr(row, key) == value for key, value in wanted.items())]


def distinct(rows: Sequence[Row], *keys: str) -> list[tuple[Any, ...]]:
    return list(dict.fromkeys(tuple(getattr(row, key) for key in keys) for row in rows))


def _title(*parts: str, figures: str = "") -> str:
    return ", ".join(filter(None, parts)) + (f" (as the paper's fig. {figures})" if figures else "")


def _paper_figures(sample: str, region: str, group: str, flow: str) -> str:
    if sample == "dijets" and group == "methods":
        return _FLOW_FIGURES.get(flow, "") if region == "barrel" else "14" * (flow == "real")
    is_like_the_papers = sample.startswith("K0L") and region == "barrel" and flow == "real"
    return {"methods": "8 and 9", "corrections": "7"}.get(group, "") * is_like_the_papers


def _sample_plots(sample: str, rows: list[Row]) -> Iterator[Plot]:
    hits = select(rows, group="hits")
    yield Plot(_title(sample, "hits", figures="4"), [select(hits, quantity=HITS)])
    by_angle = [select(hits, quantity=HITS_AT_REFERENCE, axis=axis) for axis in (COS_THETA, PHI)]
    yield Plot(_title(sample, "hits by correction", figures="5"), [p for p in by_angle if len(distinct(p, "x")) > 1])
    measured = [row for row in rows if row.group != "hits"]
    by_energy = select(measured, axis=ENERGY)
    for region, group, flow in distinct(by_energy, "region", "group", "flow"):
        own = select(by_energy, region=region, group=group, flow=flow)
        singles = ("mean (GeV)", "Mean90 linearity", "RMS90 resolution") if group == "corrections" else _SINGLE
        panels = [select(own, quantity=key) for key in (_DIJET if sample == "dijets" else singles)]
        figures = _paper_figures(sample, region, group, flow)
        yield Plot(_title(sample, region, group, flow and f"{flow} particle flow", figures=figures), panels)
    for (method,) in distinct(select(by_energy, group="methods"), "method")[-1:]:
        own = select(by_energy, group="methods", method=method)
        panels = [select(own, quantity=key) for key in ("Mean90 linearity", "JER", "RMS90 resolution")]
        yield Plot(_title(sample, method, "by particle flow and region"), panels, lambda r: f"{r.flow}, {r.region}")
    for (method,) in distinct(own := select(by_energy, group="collections"), "method")[-1:]:
        if len(distinct(own, "region")) > 1:
            panels = [
                select(own, method=method, quantity=key) for key in ("Mean90 linearity", "JER", "RMS90 resolution")
            ]
            yield Plot(_title(sample, method, "by region"), panels, lambda row: row.region)
    by_angle_rows = select(measured, axis=COS_THETA)
    for region, group, flow in distinct(by_angle_rows, "region", "group", "flow"):
        own = select(by_angle_rows, region=region, group=group, flow=flow)
        if len(distinct(own, "x")) > 1 and flow == by_angle_rows[0].flow:
            panels = [select(own, quantity=key) for key in ("Mean90 linearity", "JER")]
            yield Plot(_title(sample, region, group, "against |cos θ|"), panels)


def plots_of(rows: Sequence[Row]) -> Iterator[Plot]:
    for (sample,) in distinct(rows, "sample"):
        for plot in _sample_plots(sample, select(rows, sample=sample)):
            if panels := [panel for panel in plot.panels if panel]:
                yield plot._replace(panels=panels)


def identification_plot(rows: Sequence[Row]) -> Plot:
    panels = [select(rows, quantity=key, axis=ENERGY) for key in (EFFICIENCY, PURITY, FAKE_RATE)]
    return Plot(_title(rows[0].method, "identification"), [panel for panel in panels if panel], lambda row: row.sample)


def _draw_matrix(axes: Axes, cells: Sequence[Row]) -> Any:
    true, named = ([name for (name,) in distinct(cells, key)] for key in ("sample", "quantity"))
    image = axes.imshow(np.reshape([row.value for row in cells], (len(true), -1)), cmap="Blues", vmin=0, vmax=100)
    for row in cells:
        place, colour = (named.index(row.quantity), true.index(row.sample)), "white" if row.value > 55 else "black"
        axes.text(*place, f"{row.value:.1f}\n± {row.error:.1f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(named)), [name.removeprefix(NAMED) for name in named])
    axes.set_yticks(range(len(true)), true)
    axes.set(xlabel="named (%)", ylabel="true")
    axes.minorticks_off()
    return image


def _columns(rows: Sequence[Row]) -> dict[str, list[Any]]:
    return dict(zip(Row._fields, map(list, zip(*rows, strict=True)), strict=True))


def draw_confusion(rows: Sequence[Row], file: Any, dpi: int = 90, folder: Folder | None = None) -> None:
    """Rows are true species and add up to 100 %."""
    cells, title = [row for row in rows if row.quantity.startswith(NAMED)], _title(rows[0].method, "confusion")
    with rc_context(STYLE):
        figure = Figure(figsize=(6.5, 4.8), layout="constrained")
        figure.colorbar(_draw_matrix(figure.add_subplot(title=title), cells), label="share of the true species (%)")
        figure.savefig(file, format="png", dpi=dpi)
    if folder:
        folder.numbers(name := folder.name_for(title), _columns(cells))
        with folder.plot(name) as axes:
            _draw_matrix(axes, cells)


def y_label(row: Row, reference: str) -> str:
    return _Y_LABELS[row.quantity].format(reference)


def _draw_panel(axes: Axes, rows: list[Row], plot: Plot, curves: list[str]) -> None:
    first, places = rows[0], np.array([row.x for row in rows])
    is_logarithmic = first.axis == ENERGY and first.quantity not in (HITS, "mean (GeV)")
    for i, name in enumerate(curves):
        if points := sorted((row.x, row.value, row.error) for row in rows if plot.curve(row) == name):
            x, value, error = np.array(points).T
            # Slightly apart, so that error bars do not hide each other.
            shift = (i - (len(curves) - 1) / 2) * 0.007 * (first.quantity not in (HITS, "mean (GeV)"))
            x = (
                x * (places.max() / places.min()) ** shift * np.exp(shift)
                if is_logarithmic
                else x + shift * np.ptp(places)
            )
            style: dict[str, Any] = {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}
            axes.errorbar(x, value, error, label=name, linewidth=0.8, elinewidth=1.1, **style)
    if is_logarithmic:
        axes.set(xscale="log", xlim=(places.min() / 1.4, places.max() * 1.4))
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if places.max() > 2 * places.min() else "all"))
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    if "linearity" in first.quantity or first.quantity.startswith("Δ"):
        axes.axhline(0, color="grey", linewidth=0.8)
    elif first.quantity == "mean (GeV)":
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    x_label = "dijet energy (GeV)" if (first.sample, first.axis) == ("dijets", ENERGY) else _X_LABELS[first.axis]
    axes.set(xlabel=x_label, ylabel=y_label(first, curves[0]))
    axes.grid(alpha=0.25)


def draw(plot: Plot, file: Any, dpi: int = 90) -> None:
    """As a PNG."""
    curves = list(dict.fromkeys(plot.curve(row) for panel in plot.panels for row in panel))
    columns = min(len(plot.panels), 3)
    lines = -(-len(plot.panels) // columns)
    with rc_context(STYLE):
        figure = Figure(figsize=(max(4.4 * columns, 6.5), 3.7 * lines + 0.7), layout="constrained")
        for place, panel in enumerate(plot.panels, 1):
            _draw_panel(figure.add_subplot(lines, columns, place), panel, plot, curves)
        handles: dict[Any, Any] = {bar.get_label(): bar for axes in figure.axes for bar in axes.containers}
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=2 * columns + 2, frameon=False)
        figure.suptitle(plot.title)
        figure.savefig(file, format="png", dpi=dpi)


def publish(plot: Plot, folder: Folder) -> None:
    """Each panel by itself."""
    curves = list(dict.fromkeys(plot.curve(row) for panel in plot.panels for row in panel))
    for panel in plot.panels:
        title = f"{plot.title.partition(' (')[0]} {panel[0].quantity.replace('Δ', 'difference in')} {panel[0].axis}"
        folder.numbers(name := folder.name_for(title), _columns(panel))
        with folder.plot(name) as axes:
            _draw_panel(axes, panel, plot, curves)
