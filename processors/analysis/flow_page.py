"""The figures, plots and page of a FlowReport."""

import io
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.outputs import Outputs
from processors.analysis.plots import COLOURS, MARKERS
from processors.analysis.publishing import Folder, count_logarithmically
from processors.analysis.report import head, html_table, image, with_error
from processors.common.statistics import Bootstrap, error_of, means_rms_90, resolution_of_one_jet, weighted_means

_INTRODUCTION = """\
The truth is the generator's final particles, without neutrinos, overlaid background and those within 0.1 rad of the
beam. Energy and mass are those of all of an event's particles. Mean90 and RMS90 are of the smallest interval with
90 % of the events' weight, and the jet energy resolution is √2 RMS90 / Mean90, as for two jets. The angle is that
of the jets' axis. Errors are statistical, from a bootstrap in which all PFOs share their events, so a difference is
known better than its two terms."""
_TAIL = 0.1
_MIN_MASS = 20.0  # GeV; a lighter event's mass has no meaningful ratio
_MAX_POINTS = 8


class _Page:
    def __init__(self, folder: Folder, labels: Sequence[str], columns: Mapping[str, np.ndarray], replicas: int) -> None:
        self._folder, self._labels, self._columns, self._replicas = folder, labels, columns, replicas
        self._rng, self._weights = np.random.default_rng(0), columns["weight"]

    def _each(self, key: str) -> list[np.ndarray]:
        return [self._columns[f"{place}/{key}"] for place in range(len(self._labels))]

    def _bootstrap(self, rows: np.ndarray) -> Bootstrap:
        return Bootstrap(self._weights[rows], self._replicas, self._rng)

    def event_figures(self) -> dict[str, list[np.ndarray]]:
        """Estimates, for each collection."""
        figures: dict[str, list[np.ndarray]] = {}
        for key, rows in (("energy", self._weights >= 0), ("mass", self._columns["mass"] > _MIN_MASS)):
            bootstrap = self._bootstrap(rows) if rows.sum() > 1 else None
            for ratio in (values[rows] / self._columns[key][rows] for values in self._each(key)) if bootstrap else ():
                assert bootstrap
                mean90, rms90 = bootstrap.estimate(means_rms_90, ratio)
                own = {f"{key}: Mean90 − 1": mean90 - 1, f"{key}: RMS90 / Mean90": rms90 / mean90}
                if key == "energy":
                    mean, square, high, low = (
                        bootstrap.estimate(weighted_means, v)
                        for v in (ratio, ratio**2, ratio > 1 + _TAIL, ratio < 1 - _TAIL)
                    )
                    own |= {"jet energy resolution": resolution_of_one_jet(mean90, rms90)}
                    own |= {"energy: plain RMS": np.sqrt(np.maximum(square - mean**2, 0))}
                    own |= {f"events over {_TAIL:.0%} too high": high, f"events over {_TAIL:.0%} too low": low}
                for name, estimate in own.items():
                    figures.setdefault(name, []).append(estimate)
        return figures

    def particle_figures(self) -> dict[str, list[np.ndarray]]:
        bootstrap = self._bootstrap(self._weights >= 0)
        keys = [key[2:] for key, values in self._columns.items() if key.startswith("0/") and values.ndim == 2]
        return {
            key: [np.divide(*(bootstrap.estimate(weighted_means, c) for c in counts.T)) for counts in self._each(key)]
            for key in keys
        }

    def table(self, title: str, figures: Mapping[str, list[np.ndarray]]) -> Iterator[str]:
        headings = [*self._labels, *(f"{self._labels[0]} − {label}" for label in self._labels[1:])]
        cells = {name: [*own, *(own[0] - other for other in own[1:])] for name, own in figures.items()}
        numbers = [
            (name, heading, 100 * each[0], 100 * error_of(each))
            for name, own in cells.items()
            for heading, each in zip(headings, own, strict=True)
        ]
        texts = iter(with_error(value, error) if np.isfinite(error) else "none" for *_, value, error in numbers)
        rows, name = (
            [["In %", *headings], *([key, *(next(texts) for _ in headings)] for key in cells)],
            self._folder.name_for(title),
        )
        self._folder.numbers(
            name, dict(zip(("figure", "pfos", "percent", "error"), map(list, zip(*numbers, strict=True)), strict=True))
        )
        self._folder.table(name, title, rows)
        yield html_table(title, rows) + _links(name, "csv", "tex")

    def _shown(self, name: str, title: str, png: io.BytesIO) -> str:
        return (
            f"<figure>{image(title, png)}<figcaption>{escape(title)} {_links(name, 'pdf', 'csv')}</figcaption></figure>"
        )

    def curves(self, title: str, key: str, label: str, per_point: int) -> Iterator[str]:
        """Points of equally many events, as far as those of one true value can be parted."""
        x, ratios = self._columns[key], [own / self._columns["energy"] for own in self._each("energy")]
        groups = np.array_split(np.argsort(x, kind="stable"), np.clip(len(x) // per_point, 1, _MAX_POINTS))
        numbers: list[tuple[str, float, int, float, float]] = []
        for rows in groups:
            bootstrap, middle = self._bootstrap(rows), float(np.average(x[rows], weights=self._weights[rows] + 1e-300))
            for own, ratio in zip(self._labels, ratios, strict=True):
                estimate = 100 * resolution_of_one_jet(*bootstrap.estimate(means_rms_90, ratio[rows]))
                numbers.append((own, middle, len(rows), estimate[0], error_of(estimate)))
        name, png = self._folder.name_for(title), io.BytesIO()
        self._folder.numbers(
            name,
            dict(
                zip(("pfos", label, "events", "percent", "error"), map(list, zip(*numbers, strict=True)), strict=True)
            ),
        )
        with self._folder.plot(name, png) as axes:
            for i, own in enumerate(self._labels):
                _, places, _, values, errors = map(np.array, zip(*numbers[i :: len(self._labels)], strict=True))
                look: dict[str, Any] = {"color": COLOURS[i % len(COLOURS)], "marker": MARKERS[i % len(MARKERS)]}
                axes.errorbar(places, values, errors, label=own, linewidth=0.8, **look)
            axes.set(
                xlabel=label,
                ylabel="Jet energy resolution [%]",
                ylim=(0, None),
                xlim=(0, 1) if key == "cos_theta" else None,
            )
        yield self._shown(name, title, png)

    def histograms(
        self, title: str, label: str, values: Mapping[str, np.ndarray], edges: np.ndarray, unit: str
    ) -> Iterator[str]:
        """The outer bins take in what lies beyond them. A ratio has a logarithmic scale, for its tails."""
        name, png, numbers = self._folder.name_for(title), io.BytesIO(), dict[str, list[Any]]()
        with self._folder.plot(name, png) as axes:
            for i, (own, each) in enumerate(values.items()):
                sums, squares = (
                    np.histogram(each.clip(edges[0], edges[-1]), edges, weights=self._weights**n)[0] for n in (1, 2)
                )
                axes.stairs(
                    sums,
                    edges,
                    label=own,
                    color=COLOURS[i % len(COLOURS)],
                    linewidth=1.1,
                    linestyle=("-", "--", ":")[i % 3],
                )
                rows = {
                    "pfos": [own] * len(sums),
                    "from": edges[:-1],
                    "to": edges[1:],
                    "events": sums,
                    "error": np.sqrt(squares),
                }
                numbers = {key: [*numbers.get(key, ()), *column] for key, column in rows.items()}
            axes.set(xlabel=label, ylabel=f"Events / {edges[1] - edges[0]:.3g}{unit}", xlim=edges[[0, -1]])
            if not unit:
                count_logarithmically(axes)
        self._folder.numbers(name, numbers)
        yield self._shown(name, title, png)

    def plots(self, per_point: int) -> Iterator[str]:
        masses = dict(zip(self._labels, self._each("mass"), strict=True))
        everyone, weights = np.concatenate([*masses.values()]), np.tile(self._weights, len(masses))
        low, high = np.quantile(everyone, [0.01, 0.99], weights=weights, method="inverted_cdf")
        width = min(step for step in np.outer(10.0 ** np.arange(-1, 6), [1, 2, 5]).ravel() if step >= (high - low) / 40)
        edges = width * np.arange(max(low // width - 3, 0), high // width + 5)
        yield from self.histograms("Mass", "Mass of all particles [GeV]", masses, edges, " GeV")
        ratios = {
            label: own / self._columns["energy"] for label, own in zip(self._labels, self._each("energy"), strict=True)
        }
        yield from self.histograms("Tails", "Reconstructed / true energy", ratios, np.linspace(0.7, 1.3, 41), "")
        yield from self.curves("Resolution against energy", "energy", "True visible energy [GeV]", per_point)
        yield from self.curves("Resolution against angle", "cos_theta", "|cos θ| of the jets' axis", per_point)


def _links(name: str, *endings: str) -> str:
    return " ".join(f'<a href="{name}.{ending}">{ending.upper()}</a>' for ending in endings)


def write_report(
    path: Path,
    outputs: Outputs,
    labels: Sequence[str],
    columns: Mapping[str, np.ndarray],
    worst: Sequence[Sequence[Any]],
    per_point: int,
    replicas: int,
) -> dict[str, str]:
    """Returns the headline figures."""
    folder = Folder(path, outputs)
    page, parts = _Page(folder, labels, columns, replicas), [head("Particle flow", _INTRODUCTION)]
    with np.errstate(divide="ignore", invalid="ignore"):  # a species that no event has gets no figure
        figures = page.event_figures()
        parts += [
            *page.table("Events", figures),
            *page.table("Particles", page.particle_figures()),
            *page.plots(per_point),
        ]
    parts.append(f"<h2>The worst events of {escape(labels[0])}</h2><ul>" * bool(worst))
    for number, (_, title, scene) in enumerate(worst, 1):
        folder.draft(f"worst-{number}.html").write_text(scene, encoding="utf-8")
        parts.append(f'<li><a href="worst-{number}.html">{escape(title)}</a></li>')
    folder.draft("report.html").write_text(
        "\n".join([*parts, "</ul>" * bool(worst), "</body></html>\n"]), encoding="utf-8"
    )
    shown = zip(labels, figures["energy: RMS90 / Mean90"], figures["energy: Mean90 − 1"], strict=True)
    return {
        label: "RMS90 {} %, bias {} %".format(*(with_error(100 * each[0], 100 * error_of(each)) for each in estimates))
        for label, *estimates in shown
    }
