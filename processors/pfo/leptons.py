"""Telling electrons and muons from charged hadrons by their showers."""

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, kernel
from processors import particles
from processors.clustering.clusters import Members, charged_rows, read_members
from processors.detector.description import CALORIMETERS, ECAL, HCAL, MUON
from processors.detector.hits import HitProcessor, Hits

Line = tuple[float, float]
_HITS, _ENERGY, _DEPTH = range(3)


@kernel
def _tally(hits: Hits, members: Members, owners: np.ndarray, sums: np.ndarray) -> None:
    """Add up, by particle and calorimeter, its hits, their energy and that times their depth."""
    for cluster, particle in enumerate(owners):
        for place in range(members.offsets[cluster], members.offsets[cluster + 1] if particle >= 0 else 0):
            hit = members.hits[place]
            sums[_HITS, hits.calorimeter[hit], particle] += 1.0
            sums[_ENERGY, hits.calorimeter[hit], particle] += hits.energy[hit]
            sums[_DEPTH, hits.calorimeter[hit], particle] += hits.energy[hit] * hits.depth[hit]


class LeptonIdentifier(HitProcessor):
    """Marks as muons the charged pions that reach the muon system with little loss, and as electrons those that leave
    their whole momentum p early in the ECAL, in many small hits. Energies are the hits' nominal ones, in GeV."""

    charged: str = Input("ReconstructedParticle", "ChargedParticles", "From TrackSelector.", constant="charged")
    clusters: str = Input("Cluster", "Showers", "Their clusters.")
    output: str = Output("ReconstructedParticle", "IdentifiedParticles", "The same particles, in the same order.")
    muon_hits: int = Parameter(4, "A muon has this many hits in the muon system.", ge=1)
    muon_loss: Line = Parameter((8.0, 0.2), "It leaves less than a + b p in the ECAL and HCAL.")
    electron_match: Line = Parameter((0.75, 1.5), "An electron's range of ECAL energy over p.")
    electron_leak: float = Parameter(0.05, "Its HCAL energy is less than this part of that.", gt=0)
    electron_depth: Line = Parameter(
        (62.0, 9.0), "The mean depth of its ECAL energy is less than a + b ln p.", unit="mm"
    )
    electron_hit: Line = Parameter((0.028, 0.01), "Its mean ECAL hit has less than a + b ln p.", unit="GeV")

    def process(self, batch: Batch) -> dict[str, Collection]:
        charged = batch.collection(self.charged)
        sums = np.zeros((3, len(CALORIMETERS), len(charged)))
        owners = charged_rows(batch.collection(self.clusters), charged)
        _tally(self.hits(batch), read_members(self, batch, self.clusters), owners, sums)
        hits, energy, depth = sums
        momentum = np.column_stack(charged.xyz("momentum")).astype(float)
        size = np.linalg.norm(momentum, axis=1)
        log = np.log(np.maximum(size, 1))
        is_muon = (hits[MUON] >= self.muon_hits) & (
            energy[ECAL] + energy[HCAL] < np.polyval(self.muon_loss[::-1], size)
        )
        is_electron = (
            (energy[ECAL] > self.electron_match[0] * size)
            & (energy[ECAL] < self.electron_match[1] * size)
            & (energy[HCAL] < self.electron_leak * energy[ECAL])
            & (depth[ECAL] < energy[ECAL] * np.polyval(self.electron_depth[::-1], log))
            & (energy[ECAL] < hits[ECAL] * np.polyval(self.electron_hit[::-1], log))
        )
        species = np.abs(charged["PDG"])
        found = np.select([is_muon, is_electron], [particles.MUON, particles.ELECTRON], particles.PION)
        columns = particles.charged_columns(
            np.where(species == particles.PION, found, species), charged["charge"], momentum
        )
        return {self.output: charged.replace(columns)}
