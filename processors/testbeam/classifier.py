"""Telling a beam's particles apart by their shower variables."""

from typing import Any

import numpy as np
import pydantic

from pipeline import Batch, Collection, Flag, Input, Output, Parameter
from processors.detector.description import Data
from processors.detector.hits import HitProcessor
from processors.detector.pads import PadGrid
from processors.flow.clusters import read_members, with_shapes
from processors.testbeam.nodes import Showers, showers_of
from processors.testbeam.variables import Tracks, Variables, tracks_of, variables_of

KIND = "kind"  # a shape parameter: the place among KINDS
KINDS = ("noise", "double", "cosmic_muon", "beam_muon", "electron", "side_shower", "hadron")
NOISE, DOUBLE, COSMIC_MUON, BEAM_MUON, ELECTRON, SIDE_SHOWER, HADRON = range(len(KINDS))


class Cuts(Data):
    """The defaults are for layers of 2 cm of steel."""

    min_layers: pydantic.PositiveInt = 7  # that a particle hits
    noise_radius: float = 150.0  # mm, beyond which hits without a shower or a track are scattered
    muon_track_share: tuple[float, float] = (0.7, 0.9)  # of its nodes lie on segments, with no busy layer and with five
    muon_busy_share: float = 0.2  # of its layers may be busy, with delta rays or a photon
    beam_slope: float = 0.35  # the largest tangent of a beam muon's angle
    electron_core: float = 0.72  # the least share of its hits near the axis
    # Each is a + b ln(hits).
    electron_depth: tuple[float, float] = (2.0, 1.65)
    electron_length: tuple[float, float] = (1.9, 0.65)
    electron_density: tuple[float, float] = (0.1, 0.55)
    max_entry: int = 4  # the last layer in which a charged particle of the beam is first seen

    def is_muon(self, shower: Variables) -> np.ndarray:
        is_track = shower.track_share >= np.interp(shower.busy_layers, (0, 5), self.muon_track_share)
        return is_track & (shower.busy_layers <= self.muon_busy_share * shower.layers_hit)

    def is_electron(self, shower: Variables) -> np.ndarray:
        limits = self.electron_depth, self.electron_length, self.electron_density
        depth, length, density = (a + b * np.log(shower.hits.clip(1)) for a, b in limits)
        is_compact = (shower.length < length) & (shower.density > density) & (shower.core_share > self.electron_core)
        return is_compact & (shower.depth < depth) & (shower.first_layer <= 2) & (shower.busy_layers > 0)

    def kinds(self, shower: Variables) -> np.ndarray:
        """The first that applies."""
        is_muon, is_faint = self.is_muon(shower), (shower.start_layer == 0) & (shower.track_share < 0.3)
        is_noise = (shower.layers_hit < self.min_layers) | (is_faint & (shower.radius > self.noise_radius))
        is_steep = shower.track_slope > self.beam_slope
        tests = is_noise, shower.entering > 1, is_muon & is_steep, is_muon, self.is_electron(shower)
        is_stray = (shower.first_layer > self.max_entry) | ((shower.entering == 0) & (shower.start_layer == 0))
        return np.select([*tests, is_stray], range(HADRON), HADRON)


def measured(processor: HitProcessor, batch: Batch, clusters: str) -> tuple[PadGrid, Showers, Tracks]:
    grid, showers = showers_of(processor, batch, read_members(processor, batch, clusters))
    return grid, showers, tracks_of(showers, grid)


class ShowerClassifier(HitProcessor):
    """Gives a stack's clusters their shower variables and their kind, as shape parameters.

    The kind is the first that applies of 0 noise, 1 two particles, 2 a cosmic muon, 3 a beam muon, 4 an electron,
    5 a shower that did not enter at the front, and 6 a hadron.
    """

    detector = "SDHCAL_prototype"  # type: ignore[assignment]
    input: str = Input("Cluster", "Showers", "These clusters are measured.")
    output: str = Output("Cluster", "ClassifiedShowers", "This gets the input's clusters, with the shape parameters.")
    cuts: Cuts = Parameter({}, "These cuts replace the defaults that docs/beam.md lists.")
    hadron = Flag("The event has a hadron from the beam.")
    electron = Flag("The event has an electron.")
    beam_muon = Flag("The event has a muon along the beam.")
    cosmic_muon = Flag("The event has a steep muon.")
    double = Flag("The event has two particles.")

    def process(self, batch: Batch) -> dict[str, Any]:
        clusters: Collection = batch.collection(self.input)
        grid, showers, tracks = measured(self, batch, self.input)
        kinds = self.cuts.kinds(variables := variables_of(showers, grid, tracks))
        flags = {
            name: np.bincount(clusters.events, kinds == KINDS.index(name), len(batch)) > 0 for name in self.flag_names
        }
        return flags | {self.output: with_shapes(clusters, variables._asdict() | {KIND: kinds})}
