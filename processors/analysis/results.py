"""Linearity and resolution of single particles and of jets, as one long table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from processors.analysis.samples import DIJETS, Generated, energy_points
from processors.common.statistics import (
    Bootstrap,
    error_of,
    fit_resolution,
    gaussian_cores,
    local_slopes,
    means_rms_90,
    resolution_of_one_jet,
)

ENERGY, COS_THETA, PHI, NO_AXIS = "energy", "cos_theta", "phi", ""
ALL_ANGLES = "all angles"
MIN_ANGLE_ENERGY = 5.0  # GeV; softer particles only blur the response against angle


class Series(NamedTuple):
    """One way of reconstructing the events."""

    group: str  # series are compared within a group, with its first as the reference
    flow: str
    method: str


class Row(NamedTuple):
    """A figure. `x` is its place along `axis`: the mean true energy in GeV, |cos θ|, or φ in degrees."""

    quantity: str
    sample: str
    region: str
    group: str
    flow: str
    method: str
    axis: str
    x: float | None
    events: int
    value: float
    error: float


@dataclass(frozen=True)
class Binning:
    regions: Mapping[str, tuple[float, float]]
    particle_edges: Sequence[float]
    dijet_edges: Sequence[float]
    cos_theta_edges: Sequence[float]
    min_events: int
    replicas: int


class _Point(NamedTuple):
    """The events of one energy and region."""

    label: int
    x: float
    events: int
    figures: dict[Series, dict[str, np.ndarray]]  # estimates, as shares of the true energy


def _figures(ratios: np.ndarray, bootstrap: Bootstrap, is_dijet: bool) -> dict[str, np.ndarray]:
    mean90, rms90 = bootstrap.estimate(means_rms_90, ratios)
    if is_dijet:
        return {"Mean90": mean90, "RMS90": rms90, "JER": resolution_of_one_jet(mean90, rms90)}
    mean, sigma = bootstrap.estimate(gaussian_cores, ratios)
    return {"mean": mean, "σ/E": sigma / mean, "Mean90": mean90, "RMS90/Mean90": rms90 / mean90}


class Measurement:
    """The figures of one sample. `energies` holds each series' summed PFO energy per event."""

    def __init__(self, name: str, truth: Generated, energies: Mapping[Series, np.ndarray], binning: Binning) -> None:
        self._name, self._truth, self._binning = name, truth, binning
        self._ratios = {series: energy / truth.energy for series, energy in energies.items()}
        self._is_dijet = truth.species[0] == DIJETS
        edges = binning.dijet_edges if self._is_dijet else binning.particle_edges
        self._labels = energy_points(truth.energy, edges, binning.min_events)
        self._rng = np.random.default_rng(0)

    def _point(self, label: int, chosen: np.ndarray, x: np.ndarray) -> Iterator[_Point]:
        if (events := int(chosen.sum())) >= self._binning.min_events and self._truth.weight[chosen].any():
            bootstrap = Bootstrap(weights := self._truth.weight[chosen], self._binning.replicas, self._rng)
            figures = {key: _figures(ratio[chosen], bootstrap, self._is_dijet) for key, ratio in self._ratios.items()}
            yield _Point(label, float(np.average(x[chosen], weights=weights)), events, figures)

    def _between(self, low: float, high: float) -> np.ndarray:
        return (self._truth.cos_theta >= low) & ((self._truth.cos_theta < high) | (high >= 1))

    def _rows(
        self, region: str, series: Series, axis: str, x: float | None, events: int, estimates: Mapping[str, np.ndarray]
    ) -> Iterator[Row]:
        """Quantities are in per cent unless they name a unit."""
        for quantity, estimate in estimates.items():
            scale = 1 if quantity.endswith("(GeV)") else 100
            if math.isfinite(error := scale * error_of(estimate)):
                yield Row(quantity, self._name, region, *series, axis, x, events, float(scale * estimate[0]), error)

    def _curves(self, points: list[_Point], series: Series) -> dict[str, np.ndarray]:
        """An estimate at each energy, by quantity."""
        x = np.array([point.x for point in points])
        raw = {key: np.array([point.figures[series][key] for point in points]) for key in points[0].figures[series]}
        curves = {"Mean90 (GeV)": raw["Mean90"] * x[:, None], "Mean90 linearity": raw["Mean90"] - 1}
        if self._is_dijet:
            return curves | {"RMS90 (GeV)": raw["RMS90"] * x[:, None], "JER": raw["JER"]}
        slopes = local_slopes(x, curves["Mean90 (GeV)"])
        curves |= {"mean (GeV)": raw["mean"] * x[:, None], "linearity": raw["mean"] - 1}
        curves |= {key: raw[key] for key in ("σ/E", "RMS90/Mean90")}
        return curves | {"resolution": raw["σ/E"] / slopes, "RMS90 resolution": raw["RMS90/Mean90"] / slopes}

    def _against_energy(self, region: str, points: list[_Point], baseline: str | None) -> Iterator[Row]:
        curves = {series: self._curves(points, series) for series in self._ratios}
        x, events = np.array([point.x for point in points]), sum(point.events for point in points)
        for series, own in curves.items():
            peers = [other for other in curves if other[:2] == series[:2]]
            rival = next((other for other in peers if other.method == baseline), peers[0])
            differences, overall = {}, {}
            for key in ["JER"] if self._is_dijet else ["resolution", "RMS90 resolution"]:
                if series != peers[0]:
                    differences[f"Δ {key}"] = curves[peers[0]][key] - own[key]
                if series != rival:
                    overall[f"gain in {key} over {rival.method}"] = np.mean(1 - own[key] / curves[rival][key], axis=0)
                if not self._is_dijet:
                    overall[f"S of {key}"], overall[f"C of {key}"] = fit_resolution(x, own[key])
            for i, point in enumerate(points):
                estimates = {key: curve[i] for key, curve in (own | differences).items()}
                yield from self._rows(region, series, ENERGY, point.x, point.events, estimates)
            yield from self._rows(region, series, NO_AXIS, None, events, overall)

    def _between_regions(self, points: dict[str, list[_Point]]) -> Iterator[Row]:
        """The second region's response against the first's, averaged over the energies that both have."""
        for (name, one), (other_name, other) in list(pairwise(points.items()))[:1]:
            pairs = [(a, b) for a in one for b in other if a.label == b.label]
            for series in self._ratios if pairs else ():
                ratios = np.array([b.figures[series]["Mean90"] / a.figures[series]["Mean90"] - 1 for a, b in pairs])
                weights = 1 / np.maximum([error_of(ratio) for ratio in ratios], 1e-9) ** 2
                estimate = {f"Mean90: {other_name} / {name} − 1": weights @ ratios / weights.sum()}
                yield from self._rows("", series, NO_AXIS, None, sum(a.events + b.events for a, b in pairs), estimate)

    def _against_angle(self) -> Iterator[Row]:
        """Jets energy by energy; single particles all together, since only their response is shown."""
        energy = self._truth.energy
        sets = {ALL_ANGLES: energy >= min(MIN_ANGLE_ENERGY, np.median(energy))}
        if self._is_dijet:
            chosen = [self._labels == label for label in np.unique(self._labels)]
            sets = {f"{energy[rows].mean():.3g} GeV": rows for rows in chosen}
        for name, rows in sets.items():
            for edges in pairwise(self._binning.cos_theta_edges):
                for point in self._point(0, rows & self._between(*edges), self._truth.cos_theta):
                    for series, figures in point.figures.items():
                        estimates = {"Mean90 linearity": figures["Mean90"] - 1}
                        estimates |= {"JER": figures["JER"]} if self._is_dijet else {}
                        yield from self._rows(name, series, COS_THETA, point.x, point.events, estimates)

    def rows(self, baseline: str | None) -> list[Row]:
        rows: list[Row] = []
        points = {}
        with np.errstate(divide="ignore", invalid="ignore"):  # a figure that fails is left out
            for region, edges in self._binning.regions.items():
                found = (
                    self._point(label, (self._labels == label) & self._between(*edges), self._truth.energy)
                    for label in np.unique(self._labels)
                )
                points[region] = sorted((point for some in found for point in some), key=lambda point: point.x)
                if points[region]:
                    rows += self._against_energy(region, points[region], baseline)
            return [*rows, *self._between_regions(points), *self._against_angle()]
