"""Measuring linearity and resolution against the generator's truth."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import Accumulator, Batch, Collection, Input, InputError, OutputFile, Parameter, SteeringError
from processors.analysis.identification import EFFICIENCY, PURITY, identification_rows
from processors.analysis.results import ENERGY, NO_AXIS, Binning, Measurement, Row, Series
from processors.analysis.samples import OTHER, Generated, generated
from processors.common.export import check_suffix, write_table
from processors.detector.description import DetectorProcessor


def summed_energy(pfos: Collection) -> np.ndarray:
    return np.bincount(pfos.events, pfos.finite("energy"), len(pfos.counts))


def hardest_species(pfos: Collection) -> np.ndarray:
    """The PDG code, without sign, of each event's most energetic PFO; 0 if it has none."""
    codes, filled = np.zeros(len(pfos.counts), int), np.flatnonzero(pfos.counts)
    codes[filled] = np.abs(pfos["PDG"][np.lexsort((-pfos.finite("energy"), pfos.events))[pfos.offsets[filled]]])
    return codes


def subset(truth: Generated, rows: np.ndarray) -> Generated:
    return Generated(*(column[rows] for column in truth))


class Study(DetectorProcessor, Accumulator):
    """The base of analyses that compare summed PFO energies with the truth. It writes their table and report."""

    particles: str = Input(
        "MCParticle", "MCParticles", "These simulated particles give each event's true energy and direction."
    )
    report: Path = OutputFile("study.html", "The plots go into this HTML page; --output sets it.", constant="output")
    table: Path | None = OutputFile(
        None, "Every figure goes into this .json or .csv file; null is the report's name with .json."
    )
    figures: bool = Parameter(
        True, "Each plot also goes into the folder NAME-figures as PDF and CSV, and each table as LaTeX."
    )
    regions: dict[str, tuple[float, float]] = Parameter(
        {"barrel": (0, 0.7), "endcap": (0.8, 0.95)},
        "Figures are given for these ranges of |cos θ|, and the first two are compared.",
        min_length=1,
    )
    particle_edges: list[float] = Parameter(
        [0.3, 0.7, 1.5, 3.5, 7, 14, 28, 56, 112, 224],
        "Single particles are binned in true energy with these edges.",
        unit="GeV",
    )
    dijet_edges: list[float] = Parameter(
        [22, 45, 70, 110, 160, 240, 350], "Dijets are binned in true energy with these edges.", unit="GeV"
    )
    cos_theta_edges: list[float] = Parameter(
        [0, 0.14, 0.28, 0.42, 0.56, 0.7, 0.8, 0.9, 0.95], "Events are binned in |cos θ| with these edges."
    )
    min_events: int = Parameter(50, "A point with fewer events than this is left out.", ge=10)
    replicas: int = Parameter(100, "The errors come from this many bootstrap replicas.", ge=20, le=5000)
    reaching_only: bool = Parameter(False, "Leave out single particles that decay or interact in the tracker.")
    available_energy: bool = Parameter(False, "Count a nucleon's energy without its mass, as the networks do.")
    baseline: str | None = Parameter(None, "The other series' gain is given over this one; null is the first.")

    def __init__(self, name: str | None = None, /, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.table = self.table or self.report.with_name(f"{self.report.stem}.json")

    def series(self) -> list[Series]:
        raise NotImplementedError

    def energies(self, batch: Batch) -> list[np.ndarray]:
        """Of each series, per event."""
        raise NotImplementedError

    def extra_rows(self, sample: str, rows: np.ndarray, truth: Generated) -> list[Row]:
        """Further figures of a sample, whose events are these `rows` of the job's."""
        return []

    def overall_rows(self, truth: Generated) -> list[Row]:
        """Figures that need all the samples."""
        return []

    def init(self) -> None:
        assert self.table
        check_suffix(self.report, ".html", ".htm")
        check_suffix(self.table, ".json", ".csv")
        edges = self.particle_edges, self.dijet_edges, self.cos_theta_edges
        if any((np.diff(values) <= 0).any() for values in (*edges, *self.regions.values())):
            raise SteeringError("the edges of bins and regions must rise")
        if self.baseline not in (None, *(methods := dict.fromkeys(series.method for series in self.series()))):
            raise SteeringError(f"the baseline '{self.baseline}' is none of {', '.join(methods)}")
        self.binning = Binning(self.regions, *edges, self.min_events, self.replicas)

    def collect(self, batch: Batch) -> dict[str, Any]:
        truth = generated(batch.collection(self.particles), batch.weights, self.geometry, self.available_energy)
        columns = truth._asdict() | {"energies": np.column_stack(self.energies(batch))}
        return {name: [column] for name, column in columns.items()}

    def gathered(self, name: str) -> np.ndarray:
        return np.concatenate(self.total[name])

    def end(self) -> Mapping[str, Any]:
        from processors.analysis.publishing import Folder
        from processors.analysis.report import page, with_error

        truth, energies = Generated(*map(self.gathered, Generated._fields)), self.gathered("energies")
        results: list[Row] = []
        summary: dict[str, Any] = {}
        for sample, rows in truth.samples():
            rows = rows[truth.reaches[rows]] if self.reaching_only else rows
            summary[f"{sample}: events"] = len(rows)
            if len(rows):
                by_series = dict(zip(self.series(), energies[rows].T, strict=True))
                results += Measurement(sample, subset(truth, rows), by_series, self.binning).rows(self.baseline)
                results += self.extra_rows(sample, rows, subset(truth, rows))
        if others := int(np.sum(truth.species == OTHER)):
            summary["left out, as neither single particles nor dijets"] = others
        if not any(row.quantity == "Mean90 linearity" for row in results):
            found = "".join(f"; {key}: {count}" for key, count in summary.items())
            raise InputError(f"too few events: no energy and region has min_events = {self.min_events}{found}")
        results += self.overall_rows(truth)
        assert self.table
        columns = dict(zip(Row._fields, map(list, zip(*results, strict=True)), strict=True))
        write_table(columns, self.table, self.job.outputs.draft(self.table))
        folder = (
            Folder(self.report.with_name(f"{self.report.stem}-figures"), self.job.outputs) if self.figures else None
        )
        self.job.outputs.draft(self.report).write_text(page(results, self.job.steering, folder), encoding="utf-8")

        first = self.series()[0]
        shown = [series for series in self.series() if series[:2] == first[:2]][-1]
        for row in results:
            is_headline = row.quantity in ("Mean90 linearity", "JER", "RMS90 resolution")
            if is_headline and row.axis == ENERGY and (row.group, row.flow, row.method) == shown:
                key = f"{row.sample}, {row.region}, {row.x:.3g} GeV, {row.method}"
                text = f"{row.quantity} {with_error(row.value, row.error)} %"
                summary[key] = f"{summary[key]}, {text}" if key in summary else text
            elif row.quantity in (EFFICIENCY, PURITY) and row.axis == NO_AXIS:
                summary[f"{row.sample}, {row.method}: {row.quantity}"] = f"{with_error(row.value, row.error)} %"
        return summary | {"report": str(self.report), "table": str(self.table)}


class Performance(Study):
    """Measures the linearity and resolution of single particles and the jet energy resolution of dijets.

    It tells the kinds of event apart by their truth, and writes every figure with its error and a page of plots.
    With `identify`, it also measures how well single particles of several species are told apart.
    """

    pfos: list[str] = Input("ReconstructedParticle", ["PFOs"], "These collections of PFOs are measured and compared.")
    identify: list[str] = Input(
        "ReconstructedParticle", [], "In these collections, an event's hardest PFO names its species."
    )

    def init(self) -> None:
        if not self.pfos or len(set(self.pfos)) < len(self.pfos):
            raise SteeringError("pfos must name one collection or more, each once")
        super().init()

    def series(self) -> list[Series]:
        return [Series("collections", "", name) for name in self.pfos]

    def energies(self, batch: Batch) -> list[np.ndarray]:
        return [summed_energy(batch.collection(name)) for name in self.pfos]

    def collect(self, batch: Batch) -> dict[str, Any]:
        named = {f"species in {name}": [hardest_species(batch.collection(name))] for name in self.identify}
        return super().collect(batch) | named

    def overall_rows(self, truth: Generated) -> list[Row]:
        named = {name: self.gathered(f"species in {name}") for name in self.identify}
        return [
            row for name, species in named.items() for row in identification_rows(name, truth, species, self.binning)
        ]
