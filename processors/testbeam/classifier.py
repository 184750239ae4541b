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
    muon_track_share: float = 0.7  # of its nodes lie on segments
    muon_core_layers: float = 0.2  # or it is a track through the whole stack with a burst of at most this share
    beam_slope: float = 0.35  # the largest tangent of a beam muon's angle
    electron_start: int = 4  # the last layer in which its shower starts
    electron_depth: tuple[float, float] = (4.0, 1.3)  # its hits' mean layer is below a + b ln(hits)
    electron_length: tuple[float, float] = (2.2, 0.42)  # and their RMS
    electron_radius: float = 52.0  # mm
    max_entry: int = 4  # the last layer in which a charged particle of the beam is first seen

    def is_muon(self, shower: Variables) -> np.ndarray:
        is_track = (shower.track_layers >= self.min_layers - 2) & (shower.track_share >= self.muon_track_share)
        return is_track & (shower.busy_layers <= self.muon_core_layers * shower.layers_hit)

    def is_electron(self, shower: Variables) -> np.ndarray:
        size = np.log(shower.hits.clip(1))
        is_short = shower.depth < self.electron_depth[0] + self.electron_depth[1] * size
        is_short &= shower.length < self.electron_length[0] + self.electron_length[1] * size
        starts_early = (
            (shower.start_layer > 0) & (shower.start_layer <= self.electron_start) & (shower.first_layer <= 2)
        )
        return starts_early & is_short & (shower.radius < self.electron_radius)

    def kinds(self, shower: Variables) -> np.ndarray:
        """The first that applies."""
        is_muon, is_faint = self.is_muon(shower), (shower.start_layer == 0) & (shower.track_share < 0.3)
        is_noise = (shower.layers_hit < self.min_layers) | (is_faint & (shower.radius > 3 * self.electron_radius))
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
