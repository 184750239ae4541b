"""Whose energy a hit is: a track's, or a neutral particle's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Input, Port, kernel
from pipeline.events.model import DataType
from processors.common.particles import ELECTRON, PHOTON
from processors.common.tables import full
from processors.tracking import helix
from processors.tracking.entries import FlowProcessor
from processors.tracking.naming import links_of

CHARGED, ELECTROMAGNETIC, HADRONIC = range(3)


class Truth(NamedTuple):
    """For each hit; all are -1 for one without a link."""

    owner: np.ndarray  # the simulated particle whose shower it is part of
    entry: np.ndarray  # that particle's track entry, or -1
    kind: np.ndarray  # CHARGED, ELECTROMAGNETIC or HADRONIC


@kernel
def find_owners(parents: np.ndarray, has_track: np.ndarray, left_tracker: np.ndarray) -> np.ndarray:
    """Each particle's nearest ancestor (or itself) with a track, or else the earliest one that left the tracker."""
    owners = full(len(parents), -1)
    for particle in range(len(parents)):
        ancestor = owners[particle] = particle
        for _ in range(len(parents)):  # bounded, should a damaged record have a cycle
            if has_track[ancestor] or left_tracker[ancestor]:
                owners[particle] = ancestor
            if has_track[ancestor] or parents[ancestor] < 0:
                break
            ancestor = parents[ancestor]
    return owners


def first_parents(batch: Batch, particles: str) -> np.ndarray:
    """Each particle's first parent as a row in the batch, or -1."""
    offsets = batch.collection(particles)["parents.offsets"]
    listed = np.append(batch.pool(particles).rows(batch.collection(particles), "parents"), -1)
    return np.where(np.diff(offsets) > 0, listed[offsets[:-1]], -1)


def link_targets(batch: Batch, links: str, sources: list[str], *targets: str) -> np.ndarray:
    """For each object in the pool of `sources`, the row in that of `targets` of its heaviest link, or -1."""
    collection, pool = batch.collection(links), batch.pool(*sources)
    origins, ends = pool.rows(collection, "from"), batch.pool(*targets).rows(collection, "to")
    usable = np.flatnonzero((origins >= 0) & (ends >= 0))
    usable = usable[np.argsort(collection["weight"][usable], kind="stable")]
    found = np.full(len(pool), -1)
    found[origins[usable]] = ends[usable]
    return found


class TruthProcessor(FlowProcessor):
    """A processor that knows whose each hit and each track is."""

    particles: str = Input("MCParticle", "MCParticles", "These simulated particles are the truth.")
    hit_links: str = Input(
        "CaloHitMCParticleLink", "HitMCLinks", "These links from a HitTruthLinker give each hit's particle."
    )
    track_links: str = Input(
        "TrackMCParticleLink", "TrackMCLinks", "These links give each track's particle.", constant="track_links"
    )

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self.track_links = links_of(self.tracks, vars(self.settings)["track_links"], self.geometry)

    def inputs(self) -> list[Port]:
        return [port for port in super().inputs() if self.charged or port.name != self.track_links]

    def entry_particles(self, batch: Batch) -> np.ndarray:
        """The simulated particle of each track entry, or -1."""
        track = self.entries(batch).track
        return link_targets(batch, self.track_links, [self.tracks], self.particles)[track] if self.charged else track

    def truth(self, batch: Batch) -> Truth:
        key = "truth", self.hit_pool(batch), self.charged, self.particles, self.hit_links, self.track_links
        return batch.derive(key, lambda: self._truth(batch))

    def _is_unmeasured_photon(self, batch: Batch, parents: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """Bremsstrahlung that its electron's track lacks is a particle of its own, to be found in the calorimeter."""
        particles = batch.collection(self.particles)
        momentum, pdg = np.linalg.norm(particles.xyz("momentum"), axis=0), np.abs(particles["PDG"])
        measured = np.append(helix.momentum_size(self.entries(batch).states.at_ip, self.geometry.field), np.inf)
        lacking = momentum[parents] - measured[entries[parents]]
        is_early = self.geometry.front.encloses(*particles.xyz("vertex"))
        return (pdg == PHOTON) & (pdg[parents] == ELECTRON) & is_early & (lacking > momentum / 2)

    def _truth(self, batch: Batch) -> Truth:
        particles, front = batch.collection(self.particles), self.geometry.front
        # Each table has one entry more, which index -1 finds.
        entries = np.full(len(particles) + 1, -1)
        entries[self.entry_particles(batch)] = np.arange(len(self.entries(batch).track))
        entries[-1] = -1
        parents = first_parents(batch, self.particles)
        parents = np.where(self._is_unmeasured_photon(batch, parents, entries), -1, parents)
        simulated = particles["simulatorStatus"] != 0
        left_tracker = simulated & ~front.encloses(*particles.xyz("endpoint"))
        owners = np.append(find_owners(parents, entries[:-1] >= 0, left_tracker), -1)
        showers_early = np.isin(np.abs(particles["PDG"]), (PHOTON, ELECTRON))
        kinds = np.append(np.select([entries[:-1] >= 0, showers_early], [CHARGED, ELECTROMAGNETIC], HADRONIC), -1)
        owner = owners[link_targets(batch, self.hit_links, [source.name for source in self.sources], self.particles)]
        return Truth(owner, entries[owner], kinds[owner])
