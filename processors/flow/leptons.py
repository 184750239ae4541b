"""Telling electrons and muons from charged hadrons by their showers."""

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, kernel
from processors.common import particles
from processors.detector.description import CALORIMETERS, ECAL, HCAL, MUON
from processors.detector.hits import HitProcessor, Hits
from processors.flow.clusters import ELECTRON_CHANCE, MUON_CHANCE, Members, charged_rows, read_members, shapes_of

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
    """Names the charged pions that are electrons or muons.

    The clusters of a Reclusterer hold its network's chances for that. Other clusters are judged by cuts, and so are all
    once a steering changes one of the cuts: a muon reaches the muon system with little loss, and an electron leaves its
    whole momentum p early in the ECAL, in many small hits. The cuts take the hits' nominal energies, in GeV.
    """

    charged: str = Input(
        "ReconstructedParticle",
        "ChargedParticles",
        "These particles from a TrackSelector are named.",
        constant="charged",
    )
    clusters: str = Input("Cluster", "Showers", "These clusters are the particles' showers.")
    output: str = Output(
        "ReconstructedParticle", "IdentifiedParticles", "This gets the named particles, in the order of the input."
    )
    min_chance: float | None = Parameter(
        0.5, "A particle is a lepton from this chance on; null uses the cuts on any clusters.", gt=0, le=1
    )
    max_birth: float = Parameter(
        30.0, "An electron that starts farther from the beam stands for a converted photon.", unit="mm", gt=0
    )
    muon_hits: int = Parameter(4, "By the cuts, a muon has this many hits in the muon system.", ge=1)
    muon_loss: Line = Parameter((8.0, 0.2), "By the cuts, a muon leaves less than a + b p in the ECAL and HCAL.")
    electron_match: Line = Parameter((0.75, 1.5), "By the cuts, an electron's ECAL energy over p is in this range.")
    electron_leak: float = Parameter(0.05, "By the cuts, an electron's HCAL over ECAL energy is less than this.", gt=0)
    electron_depth: Line = Parameter(
        (62.0, 9.0), "By the cuts, the mean depth of an electron's ECAL energy is less than a + b ln p.", unit="mm"
    )
    electron_hit: Line = Parameter(
        (0.028, 0.01), "By the cuts, an electron's mean ECAL hit has less than a + b ln p.", unit="GeV"
    )

    def process(self, batch: Batch) -> dict[str, Collection]:
        charged, clusters = batch.collection(self.charged), batch.collection(self.clusters)
        owners, shapes = charged_rows(clusters, charged), shapes_of(clusters)
        momentum = np.column_stack(charged.xyz("momentum")).astype(float)
        if self.min_chance and MUON_CHANCE in shapes and not self._has_own_cuts():
            chances = np.zeros((2, len(charged) + 1))
            chances[:, owners] = shapes[MUON_CHANCE], shapes[ELECTRON_CHANCE]
            is_muon, is_electron = ((chances >= self.min_chance) & (chances >= chances[::-1]))[:, :-1]
        else:
            is_muon, is_electron = self._by_cuts(batch, owners, np.linalg.norm(momentum, axis=1))
        lepton = np.select([is_muon, is_electron], [particles.MUON, particles.ELECTRON])
        is_renamed = (np.abs(charged["PDG"]) == particles.PION) & (lepton > 0)
        pdg = np.where(is_renamed, -charged["charge"] * lepton, charged["PDG"])
        is_converted = (np.abs(pdg) == particles.ELECTRON) & (
            np.hypot(*charged.xyz("referencePoint")[:2]) > self.max_birth
        )
        pdg, charge = np.where(is_converted, particles.PHOTON, pdg), charged["charge"] * ~is_converted
        return {self.output: charged.replace(particles.kinematics(pdg, charge, momentum))}

    def _has_own_cuts(self) -> bool:
        fields = type(self.settings).model_fields
        return any(getattr(self, n) != fields[n].default for n in fields if n.startswith(("muon_", "electron_")))

    def _by_cuts(self, batch: Batch, owners: np.ndarray, momentum: np.ndarray) -> np.ndarray:
        sums = np.zeros((3, len(CALORIMETERS), len(momentum)))
        _tally(self.hits(batch), read_members(self, batch, self.clusters), owners, sums)
        (hits, energy, depth), log = sums, np.log(np.maximum(momentum, 1))
        loses_little = energy[ECAL] + energy[HCAL] < np.polyval(self.muon_loss[::-1], momentum)
        is_electron = (
            (energy[ECAL] > self.electron_match[0] * momentum)
            & (energy[ECAL] < self.electron_match[1] * momentum)
            & (energy[HCAL] < self.electron_leak * energy[ECAL])
            & (depth[ECAL] < energy[ECAL] * np.polyval(self.electron_depth[::-1], log))
            & (energy[ECAL] < hits[ECAL] * np.polyval(self.electron_hit[::-1], log))
        )
        return np.array([(hits[MUON] >= self.muon_hits) & loses_little, is_electron])
