"""The figures, plots and page of a BeamReport."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote

import numpy as np
from matplotlib.axes import Axes

from pipeline import InputError
from pipeline.base.outputs import Outputs
from processors.analysis.plots import COLOURS, MARKERS
from processors.analysis.publishing import Folder, count_logarithmically
from processors.analysis.report import head, html_table, image, with_error
from processors.common.statistics import Bootstrap, error_of, means_rms_90
from processors.detector.pads import PadGrid
from processors.energy.formulas import FormulaName, Formulas
from processors.testbeam.chambers import dead_pads, noisy_pads
from processors.testbeam.classifier import BEAM_MUON, COSMIC_MUON, ELECTRON, HADRON, KIND, KINDS
from processors.tuning.calibration.formula_fits import Recipe, fit_formulas

_INTRODUCTION = """\
Each event is of the first kind that applies, in the order of the cut flow. A layer is probed with the beam muons'
tracks from the other layers: its efficiency is the share of them that it sees, and its multiplicity the mean number
of touching pads that these fire. Errors are statistical."""
_PUBLISHED = "about 96", "about 1.7"  # CALICE, JINST 10 (2015) P10039 and JINST 11 (2016) P04001
_NAMES = ("noise", "two particles", "cosmic muons", "beam muons", "electrons", "showers from the side", "hadrons")
_VARIABLES = {
    "hits": "Hits",
    "layers_hit": "Layers hit",
    "start_layer": "Start layer (0: no shower)",
    "radius": "Radius [mm]",
    "density": "Density [hits in 3 × 3 pads]",
    "segments": "Track segments",
    "leakage": "Share of the hits in the last 4 layers",
}
_LEPTON = re.compile(r"(e|mu|μ)[+-]?|electrons?|positrons?|muons?", re.IGNORECASE)
_MIN_PROBES, _MIN_TESTED = 10, 10  # muons to judge a layer, and hadrons for a point


def _efficiency(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In %. `sums` has the crossings, those seen, their pads and their squares. The error is that of a flat prior."""
    crossed, seen = sums[:2]
    return 100 * seen / crossed, 100 * np.sqrt((seen + 1) * (crossed - seen + 1) / (crossed + 3)) / (crossed + 2)


def _multiplicity(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    seen, pads, squares = sums[1:]
    return pads / seen, np.sqrt((squares / seen - (pads / seen) ** 2).clip(0) / seen)


def _cells(figure: tuple[np.ndarray, np.ndarray]) -> list[str]:
    pairs = zip(*map(np.atleast_1d, figure), strict=True)
    return [with_error(*pair) if np.isfinite(pair).all() else "none" for pair in pairs]


class BeamPage:
    def __init__(self, folder: Path, outputs: Outputs, events: Mapping[str, np.ndarray]) -> None:
        self._folder, self._events, self._kinds = Folder(folder, outputs), events, events[KIND].astype(int)
        self._parts = [head("Beam test", _INTRODUCTION)]
        self.headlines: dict[str, Any] = {}

    def _links(self, *files: str) -> str:
        return " ".join(f'<a href="{quote(self._folder.path.name)}/{file}">{file}</a>' for file in files)

    @contextmanager
    def _plot(self, title: str, numbers: Mapping[str, Any]) -> Iterator[Axes]:
        name, png = self._folder.name_for(title), io.BytesIO()
        with self._folder.plot(name, png) as axes:
            yield axes
        self._folder.numbers(name, numbers)
        caption = f"{escape(title)}<br>{self._links(f'{name}.pdf', f'{name}.csv')}"
        self._parts.append(f"<figure>{image(title, png)}<figcaption>{caption}</figcaption></figure>")

    def _table(self, title: str, rows: Sequence[Sequence[str]]) -> None:
        self._folder.table(self._folder.name_for(title), title, rows)
        self._parts.append(html_table(title, rows))

    def _histograms(self, title: str, label: str, key: str, kinds: Sequence[int]) -> None:
        values, weights = self._events[key], self._events["weight"]
        top = max(values[np.isin(self._kinds, kinds)].max(initial=0), 1e-3)
        edges = np.arange(top + 2) - 0.5 if top < 60 and not (values % 1).any() else np.linspace(0, 1.02 * top, 41)
        sums = {kind: np.histogram(values, edges, weights=weights * (self._kinds == kind))[0] for kind in kinds}
        with self._plot(title, {"from": edges[:-1], "to": edges[1:]} | {KINDS[k]: n for k, n in sums.items()}) as axes:
            for i, (kind, own) in enumerate(sums.items()):
                axes.stairs(own, edges, label=_NAMES[kind], color=COLOURS[i], linestyle=("-", "--", ":", "-.")[i])
            axes.set(xlabel=label, ylabel="Events", xlim=edges[[0, -1]])
            if len(kinds) > 1 and any(own.any() for own in sums.values()):
                count_logarithmically(axes)

    def selection(self) -> None:
        counts, total = np.bincount(self._kinds, minlength=len(KINDS)), len(self._kinds)
        self.headlines |= {"events": total} | dict(zip(_NAMES, counts.tolist(), strict=True))
        rows = zip(_NAMES, map(str, counts), map(str, total - np.cumsum(counts)), strict=True)
        self._parts.append("<h2>Selection</h2>")
        self._table("Cut flow", [["Kind", "Events", "Left after it"], ["all", str(total), ""], *rows])
        is_shower = np.isin(self._kinds, (ELECTRON, HADRON))
        columns = {KIND: np.array(KINDS)[self._kinds], "energy": self._events["energy"] * (self._kinds == HADRON)}
        self._folder.numbers(self._folder.name_for("events"), dict(self._events) | columns)
        self._parts.append(f"<p>Each event's variables are in {self._links('events.csv')}.</p>")
        for key, label in _VARIABLES.items() if is_shower.any() or counts[BEAM_MUON] else ():
            self._histograms(re.split(r" [\[(]", label)[0], label, key, (HADRON, ELECTRON, BEAM_MUON, COSMIC_MUON))

    def _map(self, title: str, label: str, values: np.ndarray) -> None:
        y, x = np.indices(values.shape) + 1
        with self._plot(title, {"x": x.ravel(), "y": y.ravel(), label: values.ravel()}) as axes:
            axes.figure.colorbar(axes.pcolormesh(x, y, values, cmap="viridis"), label=label)
            axes.set(xlabel="Chip along x", ylabel="Chip along y")

    @np.errstate(divide="ignore", invalid="ignore")
    def chambers(self, crossings: np.ndarray, muons: int) -> None:
        """`crossings` has the sums of `_efficiency`, by layer, y and x."""
        self._parts.append("<h2>Chambers</h2>")
        layers, by_layer = np.arange(crossings.shape[1]) + 1, crossings.sum(axis=(2, 3))
        if not (is_on := by_layer[1] > 0).any():
            self._parts.append("<p>No beam muon has a track that is long enough to probe them.</p>")
            return
        whole, off = by_layer[:, is_on].sum(axis=1), layers[~is_on & (by_layer[0] >= _MIN_PROBES)]
        means = _cells(_efficiency(whole)) + _cells(_multiplicity(whole))
        self.headlines |= {"efficiency, %": means[0], "multiplicity": means[1], "layers that are off": off.tolist()}
        rows = [[f"These {muons} muons", *means], ["CALICE's SDHCAL prototype, as published", *_PUBLISHED]]
        self._table("Layers that are on", [["", "Efficiency, %", "Multiplicity"], *rows])
        self._parts.append(f"<p>Layers that see no muon: {', '.join(map(str, off)) or 'none'}.</p>")
        figures = {"Efficiency [%]": _efficiency, "Multiplicity": _multiplicity}
        for (label, figure), key in zip(figures.items(), ("efficiency", "multiplicity"), strict=True):
            values, errors = figure(by_layer)
            numbers = {"layer": layers, "muons": by_layer[0], key: values, "error": errors}
            with self._plot(f"{key.title()} by layer", numbers) as axes:
                axes.errorbar(layers[is_on], values[is_on], errors[is_on], fmt="o", color=COLOURS[0], linewidth=0.8)
                axes.set(xlabel="Layer", ylabel=label, xlim=(0, len(layers) + 1))
            self._map(f"{key.title()} across the layers", label, figure(crossings[:, is_on].sum(axis=1))[0])
        place = np.nonzero(crossings[0])
        chips, names = crossings[:, *place], ("layer", "y", "x")
        numbers = {name: index + 1 for name, index in zip(names, place, strict=True)} | {"muons": chips[0]}
        self._folder.numbers(
            "chips", numbers | {"efficiency": _efficiency(chips)[0], "multiplicity": _multiplicity(chips)[0]}
        )
        rows = list(zip(map(str, layers), _cells(_efficiency(by_layer)), _cells(_multiplicity(by_layer)), strict=True))  # type: ignore[arg-type]
        self._parts.append(
            f"<p>{self._links('chips.csv')} has each layer's map.</p><details><summary>Numbers</summary>"
        )
        self._table("Layers", [["Layer", "Efficiency, %", "Multiplicity"], *rows])
        self._parts.append("</details>")
        self._feedback(np.where(by_layer[0] >= _MIN_PROBES, by_layer, whole[:, None]), whole)

    def _feedback(self, by_layer: np.ndarray, whole: np.ndarray) -> None:
        """A layer with too few muons gets the mean."""
        multiplicities = np.where(by_layer[1] > 0, _multiplicity(by_layer)[0], _multiplicity(whole)[0])
        lists = (_efficiency(by_layer)[0] / 100).round(4).tolist(), multiplicities.round(3).tolist()
        text = "# What muons show, by layer.\nconstants:\n  efficiency: {}\n  multiplicity: {}\n".format(*lists)
        self._folder.draft("chambers.yaml").write_text(text, encoding="utf-8")
        self._parts.append(f"<p>A steering that includes {self._links('chambers.yaml')} simulates these layers.</p>")

    def channels(self, grid: PadGrid, hits: np.ndarray, idle: np.ndarray, factor: float, chance: float) -> None:
        """The counts are by layer, y and x. A layer without any hit is off, and its pads are not listed."""
        noisy = noisy_pads(hits, factor, chance) | noisy_pads(idle, factor, chance)
        dead = dead_pads(hits + idle, chance) & hits.any(axis=(1, 2), keepdims=True)
        lines = ["# Cell IDs for ChannelMask. I and J count from 1."]
        for name, is_bad in (("noisy", noisy), ("dead", dead)):
            layer, y, x = np.nonzero(is_bad)
            cell_ids = grid.cell_ids(np.column_stack([x - grid.reach, y - grid.reach, layer + 1]))
            rows = zip(cell_ids, x + 1, y + 1, layer + 1, strict=True)
            lines += ["{:#x}  # {name}: I {}, J {}, K {}".format(*row, name=name) for row in rows]
            self.headlines[f"{name} pads"] = len(cell_ids)
        self._folder.draft("mask.txt").write_text("\n".join([*lines, ""]), encoding="utf-8")
        self._parts.append(
            f"<h2>Pads</h2><p>{noisy.sum()} are noisy and {dead.sum()} dead; {self._links('mask.txt')} lists them. "
            "A pad is known to be dead only where the beam should have fired it some tens of times.</p>"
        )
        counts, layers = (hits + idle).sum(axis=(1, 2)), np.arange(len(hits)) + 1
        with self._plot("Hits by layer", {"layer": layers, "hits": counts}) as axes:
            axes.stairs(counts, np.arange(len(hits) + 1) + 0.5, color=COLOURS[0])
            axes.set(xlabel="Layer", ylabel="Hits")

    def energies(self) -> None:
        events, is_hadron = self._events, self._kinds == HADRON
        self._parts.append("<h2>Energy</h2>")
        if not is_hadron.any():
            self._parts.append("<p>There are no hadrons.</p>")
            return
        self.headlines["hadrons' median energy, GeV"] = round(float(np.median(events["energy"][is_hadron])), 1)
        self._parts.append("<p>This is by the job's calibration; the shipped one was fitted to simulation.</p>")
        self._histograms("Hadrons' energy", "Energy [GeV]", "energy", [HADRON])
        leptons = [name for name in np.unique(events["beam_particle"]) if _LEPTON.fullmatch(name)]
        rows = np.flatnonzero(is_hadron & (events["beam_energy"] > 0) & ~np.isin(events["beam_particle"], leptons))
        if not len(rows):
            self._parts.append(
                "<p>With the energies of hadron beams, from <code>--set runs=FILE</code>, it also fits.</p>"
            )
            return
        counts, beam = np.column_stack([events[key] for key in ("N1", "N2", "N3")]).astype(float), events["beam_energy"]
        methods, tested = {"calibration": events["energy"]}, rows
        try:
            formulas, _ = fit_formulas(counts[rows[::2]], beam[rows[::2]], Recipe(test_fraction=0, keeps_means=True))
        except InputError as error:
            self._parts.append(f"<p>The formulas were not fitted: {escape(str(error))}.</p>")
            self.headlines["formulas"] = f"not fitted: {error}"
        else:
            methods |= {name: formulas.energy(name, counts) for name in get_args(FormulaName)}
            tested = rows[1::2]
            self._constants(formulas, len(rows) - len(tested))
        self._curves(methods, tested)

    def _constants(self, formulas: Formulas, showers: int) -> None:
        import yaml

        content = {"method": "quadratic", "correction": "none", "formulas": formulas.model_dump(mode="json")}
        self._folder.draft("calibration.yaml").write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
        self._parts.append(
            f"<p>The formulas in {self._links('calibration.yaml')} were fitted to {showers} hadrons. "
            "The curves are from the others.</p>"
        )

    def _curves(self, methods: Mapping[str, np.ndarray], tested: np.ndarray) -> None:
        beam, rng, points = self._events["beam_energy"][tested], np.random.default_rng(0), []
        for energy in np.unique(beam):
            if len(rows := tested[beam == energy]) >= _MIN_TESTED:
                bootstrap = Bootstrap(self._events["weight"][rows], 200, rng)
                for name, values in methods.items():
                    mean, rms = bootstrap.estimate(means_rms_90, values[rows] / energy)
                    points.append(
                        (name, energy, *(x for e in (100 * (mean - 1), 100 * rms / mean) for x in (e[0], error_of(e))))
                    )
        if not points:
            return
        names, energies, *figures = map(np.array, zip(*points, strict=True))
        plots = (
            ("Linearity", "Mean90 / beam energy − 1 [%]", figures[:2]),
            ("Resolution", "RMS90 / Mean90 [%]", figures[2:]),
        )
        for title, label, (values, errors) in plots:
            with self._plot(title, {"method": names, "energy": energies, "percent": values, "error": errors}) as axes:
                for i, name in enumerate(methods):
                    own, look = names == name, {"color": COLOURS[i], "marker": MARKERS[i], "linewidth": 0.8}
                    axes.errorbar(energies[own], values[own], errors[own], label=name, **look)  # type: ignore[arg-type]
                axes.set(xlabel="Beam energy [GeV]", ylabel=label)

    def text(self, steering: str) -> str:
        job = f"<h2>The job</h2><details><summary>Steering</summary><pre>{escape(steering)}</pre></details>"
        return "\n".join([*self._parts, job, "</body></html>\n"])
