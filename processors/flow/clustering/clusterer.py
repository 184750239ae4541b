"""The APRIL-like clusterer."""

from typing import Annotated

import numpy as np
from pydantic import Field

from pipeline import Batch, Collection, Input, Output, Parameter
from pipeline.events.offsets import owners
from processors.common.particles import PHOTON
from processors.common.tables import group
from processors.detector.description import CALORIMETERS, ECAL, HCAL, CalorimeterName
from processors.flow import clusters
from processors.flow.clustering.merging import Groups, Merging, merge_fragments
from processors.flow.clustering.shapes import measure_shapes, nearest_fragments
from processors.flow.clustering.trees import Growth, grow_trees
from processors.tracking.entries import FlowProcessor

Length = Annotated[float, Field(ge=1)]
# By name, or a list in the order of CALORIMETERS.
Lengths = (
    dict[CalorimeterName, Length]
    | Annotated[list[Length], Field(min_length=len(CALORIMETERS), max_length=len(CALORIMETERS))]
)
# A connector may skip a layer, which is this far in mm, and go to the side by _SIDEWAYS cells.
_TWO_LAYERS = {"ecal": 15.0, "hcal": 48.0, "muon": 268.0, "lumical": 15.0, "lhcal": 22.0}
_SIDEWAYS = 1.75
_GAP_IN_REACHES = {"ecal": 1.25, "hcal": 1.8, "muon": 4.7, "lumical": 2.1, "lhcal": 2.5}
TREE, TRAIL = "tree", "trail"  # a fragment's shape parameters: its tree, and the track entry whose trail it holds


def _by_name(lengths: Lengths) -> dict[CalorimeterName, float]:
    return lengths if isinstance(lengths, dict) else dict(zip(CALORIMETERS, lengths, strict=True))


class Clusterer(FlowProcessor):
    """Connects hits into oriented trees, starting from the tracks' trails, and cuts the trees into fragments.

    It then matches tracks and merges nearby fragments into clusters. `Reclusterer` does that better.
    """

    photons: str | None = Input("Cluster", None, "Each of these photons from a PhotonFinder becomes one fragment.")
    fragments: str | None = Output(
        "Cluster", None, "This gets the pieces of showers, each most likely of one particle."
    )
    clusters: str | None = Output(
        "Cluster", "Showers", "This gets the clusters that fixed rules merge from the fragments."
    )
    reach: Lengths = Parameter(
        {},
        "Connectors are at most this long, as in {hcal: 100}; other calorimeters' follow from their cells.",
        unit="mm",
    )
    weak_connector: float = Parameter(0.8, "Trees are cut at connectors longer than this share of the reach.", gt=0)
    length_power: int = Parameter(
        2, "A hit keeps the connector with the least (1.05 − cos) × length² to this power.", ge=1, le=10
    )
    min_hits: int = Parameter(4, "The hits of a smaller fragment are free.", ge=1)
    max_hits: int = Parameter(40, "A branch of this many hits is cut off as a fragment.", ge=2)
    recovery: float = Parameter(1.5, "A free hit joins a fragment within this many reaches.", gt=0)
    haze: float = Parameter(14.0, "Hits that stay free are grouped in cubes of this many reaches.", gt=0)
    time_resolution: float | None = Parameter(
        None,
        "Connectors must be causal within this resolution of the HCAL's times; null ignores times.",
        unit="ns",
        ge=0,
        constant="time_resolution",
    )
    merge_gap: Lengths = Parameter(
        {},
        "A cluster may have gaps this wide, as in {hcal: 250}; other calorimeters' follow from their reach.",
        unit="mm",
    )
    stochastic_term: float = Parameter(
        0.6, "A shower is compared with its track, as χ, by this σ(E) / √E.", unit="√GeV", gt=0
    )
    max_chi: float = Parameter(1.5, "A charged cluster grows only up to this χ.")
    small_fragment: float = Parameter(
        1.0, "A fragment with less energy than this merges over three times the gap.", unit="GeV", ge=0
    )
    track_cone: float = Parameter(
        550.0, "Clusters this near a track's line join it if they lower its χ².", unit="mm", gt=0
    )
    photon_ecal_share: float = Parameter(
        0.95, "A neutral cluster with a larger share of its energy in the ECAL is a photon.", gt=0, le=1
    )

    def init(self) -> None:
        cells = dict(zip(CALORIMETERS, self.geometry.cell_sizes, strict=True))
        reaches = {name: _TWO_LAYERS[name] + _SIDEWAYS * cells[name] for name in cells} | _by_name(self.reach)
        gaps = {name: _GAP_IN_REACHES[name] * reaches[name] for name in cells} | _by_name(self.merge_gap)
        reach, tolerance = np.array([*reaches.values()]), np.full(len(CALORIMETERS), np.inf)
        if self.time_resolution is not None:
            tolerance[HCAL] = 3 * np.sqrt(2) * self.time_resolution
        sizes = self.length_power, self.min_hits, self.max_hits, self.recovery, self.haze
        self._growth = Growth(reach, 1.5 * self.geometry.cell_sizes, self.weak_connector * reach, tolerance, *sizes)
        limits = self.stochastic_term, self.max_chi, self.small_fragment, self.track_cone
        self._merging = Merging(np.array([*gaps.values()]), *limits)

    def process(self, batch: Batch) -> dict[str, Collection]:
        hits, pool, entries, trails = self.hits(batch), self.hit_pool(batch), self.entries(batch), self.trails(batch)
        taken, photon_leaders = np.zeros(len(pool), bool), np.empty(0, np.int64)
        if self.photons:
            photons = clusters.read_members(self, batch, self.photons)
            taken[photons.hits], photon_leaders = True, photons.hits[photons.offsets[owners(photons.offsets)]]
        leaders, tree_leaders = grow_trees(hits, trails, taken, self._growth)
        if self.photons:
            leaders[photons.hits] = tree_leaders[photons.hits] = photon_leaders
        labels, offsets, roots = clusters.renumber(leaders, hits.offsets)
        # A fragment's root is on a trail if any of its hits is.
        is_photon, trees, matches = taken[roots], tree_leaders[roots], np.where(taken[roots], -1, trails[roots])

        made, events = {}, owners(offsets)
        if self.fragments:
            shapes = {
                TREE: clusters.indices_in_event(trees, events, hits.offsets),
                TRAIL: clusters.indices_in_event(matches, events, entries.offsets),
            }
            made[self.fragments] = clusters.make_clusters(hits, pool, labels, offsets, PHOTON * is_photon, shapes)
        if self.clusters:
            made[self.clusters] = self._merge(batch, labels, offsets, is_photon, trees, matches)
        return made

    def _merge(
        self,
        batch: Batch,
        labels: np.ndarray,
        offsets: np.ndarray,
        is_photon: np.ndarray,
        trees: np.ndarray,
        matches: np.ndarray,
    ) -> Collection:
        hits, entries = self.hits(batch), self.entries(batch)
        shapes = measure_shapes(hits, offsets, clusters.Members(*group(labels, offsets[-1])))
        particles = np.append(entries.particle, -1)[matches]
        expected = np.bincount(entries.particle, entries.energy).astype(float)
        groups = Groups(np.arange(len(particles)), shapes.energy.astype(float), particles, is_photon, expected)
        neighbours = nearest_fragments(shapes, 3.0 * self._merging.gaps.max())
        merge_fragments(groups, shapes, entries, neighbours, trees, self._merging)
        merged, offsets, leaders = clusters.renumber(groups.roots, offsets)
        ecal_energy = np.bincount(merged, shapes.energy * (shapes.calorimeter == ECAL))
        in_ecal = ecal_energy > self.photon_ecal_share * np.bincount(merged, shapes.energy)
        types = PHOTON * ((particles[leaders] < 0) & (is_photon[leaders] | in_ecal))
        matched = {clusters.CHARGED_PARTICLE: self.particle_indices(batch, particles[leaders], offsets)}
        return clusters.make_clusters(hits, self.hit_pool(batch), merged[labels], offsets, types, matched)
