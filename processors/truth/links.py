"""Links from reconstructed objects to simulated particles."""

import numpy as np

from pipeline import Batch, Collection, Input, Output, Port, kernel
from pipeline.events.offsets import filtered, owners
from processors.common.tables import full
from processors.detector.hits import HitProcessor
from processors.digitization import simulated
from processors.flow.clusters import labels_of, read_members
from processors.truth.ancestry import TruthProcessor, link_targets


@kernel
def _main_contributors(
    offsets: np.ndarray, particles: np.ndarray, energies: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """For each simulated hit, the particle that left most energy in it. `sums` is zero for every particle."""
    main = full(len(offsets) - 1, -1)
    for hit in range(len(main)):
        for step in range(offsets[hit], offsets[hit + 1]):
            if particles[step] >= 0:
                sums[particles[step]] += energies[step]
                if main[hit] < 0 or sums[particles[step]] > sums[main[hit]]:
                    main[hit] = particles[step]
        for step in range(offsets[hit], offsets[hit + 1]):
            sums[max(particles[step], 0)] = 0.0
    return main


def hit_makers(batch: Batch, sim_hits: str, particles: str) -> np.ndarray:
    (steps, rows), pool = simulated.contributions_of(batch, sim_hits), batch.pool(particles)
    offsets = batch.collection(sim_hits)["contributions.offsets"]
    makers, energies = pool.rows(steps, "particle")[rows], steps.finite("energy")[rows]
    return _main_contributors(offsets, makers, energies, np.zeros(len(pool) + 1))


class HitTruthLinker(HitProcessor, simulated.SimHitReader):
    """Links each digitised hit to the particle that left most energy in its simulated hit."""

    particles: str = Input("MCParticle", "MCParticles", "The hits are linked to these simulated particles.")
    links: str = Output("CaloHitMCParticleLink", "HitMCLinks", "This gets a link from each hit to its particle.")

    def inputs(self) -> list[Port]:
        links = [Port(simulated.links_name(source.name), "CaloHitSimCaloHitLink") for source in self.sources]
        return (
            super().inputs() + links + self.sim_ports(name for source in self.sources for name in source.part.sim_names)
        )

    def process(self, batch: Batch) -> dict[str, Collection]:
        pool, particles = self.hit_pool(batch), batch.pool(self.particles)
        per_source = []
        for name, _, part in self.sources:
            main = batch.pool(*part.sim_names).interleave(
                [hit_makers(batch, each, self.particles) for each in part.sim_names]
            )
            per_source.append(
                np.append(main, -1)[link_targets(batch, simulated.links_name(name), [name], *part.sim_names)]
            )
        found = pool.interleave(per_source)
        linked = np.flatnonzero(found >= 0)
        ends = {"from": pool.refs(linked), "to": particles.refs(found[linked]), "weight": np.ones(len(linked))}
        return {self.links: Collection.of("CaloHitMCParticleLink", filtered(pool.offsets, linked), ends)}


def hit_pfos(processor: HitProcessor, batch: Batch, pfos: str, clusters: str) -> np.ndarray:
    """Each hit's PFO as a row in the batch, or -1."""
    of_cluster = np.full(len(batch.collection(clusters)) + 1, -1)
    of_cluster[batch.follow(pfos, "clusters", clusters)] = owners(batch.collection(pfos)["clusters.offsets"])
    return of_cluster[labels_of(read_members(processor, batch, clusters), len(processor.hit_pool(batch)))]


class PFOTruthLinker(TruthProcessor):
    """Links each PFO to simulated particles, with the share of the PFO that each accounts for as the weight.

    A charged PFO has one link, to its first track's particle. A neutral one has a link to each shower in its hits.
    """

    pfos: str = Input("ReconstructedParticle", "PFOs", "These PFOs are linked to particles.")
    clusters: str = Input("Cluster", "Clusters", "The PFOs were made from these clusters.")
    links: str = Output("RecoMCParticleLink", "PFOMCLinks", "This gets the links from PFOs to particles.")

    def process(self, batch: Batch) -> dict[str, Collection]:
        pfos, count = batch.collection(self.pfos), len(batch.collection(self.particles)) + 1
        first_track = pfos["tracks.offsets"]
        has_track = np.diff(first_track) > 0
        pfo, owner = hit_pfos(self, batch, self.pfos, self.clusters), self.truth(batch).owner
        neutral = np.flatnonzero(~np.append(has_track, True)[pfo])
        pfo, owner, energy = pfo[neutral], owner[neutral], self.hits(batch).energy[neutral] + 1e-12
        if self.charged:
            tracks = batch.follow(self.pfos, "tracks", self.tracks)[first_track[:-1][has_track]]
            tracked = link_targets(batch, self.track_links, [self.tracks], self.particles)[tracks]
            pfo, owner = np.append(pfo, np.flatnonzero(has_track)), np.append(owner, tracked)
            energy = np.append(energy, np.ones(len(tracks)))
        known = owner >= 0
        pairs, pair = np.unique(pfo[known] * count + owner[known], return_inverse=True)
        source, target = np.divmod(pairs, count)
        weight = np.bincount(pair, energy[known]) / np.bincount(pfo, energy)[source]
        ends = {"from": batch.refs(self.pfos, source), "to": batch.refs(self.particles, target), "weight": weight}
        return {self.links: Collection.of("RecoMCParticleLink", filtered(pfos.offsets, source), ends)}
