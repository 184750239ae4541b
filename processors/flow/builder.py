"""Particle flow objects from charged particles and clusters."""

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, Processor
from pipeline.events.offsets import filtered
from pipeline.events.pool import Pool
from processors.common.covariance import four_momentum_covariance, of_shower_momentum
from processors.common.particles import NEUTRON, PHOTON
from processors.common.tables import group
from processors.flow.clusters import SHARE, charged_rows, shapes_of
from processors.flow.radiation import find_radiators, with_radiation


class PFOBuilder(Processor):
    """Makes a PFO of each particle that has tracks, with their momentum, and of each cluster that has no track.

    The PFO of a cluster is a photon (22) or a neutral hadron (2112). It is massless and points away from the IP.
    A photon that an electron has radiated joins that electron instead.
    """

    charged: str | None = Input(
        "ReconstructedParticle",
        "ChargedParticles",
        "These particles have tracks; null means that there are none.",
        constant="charged",
    )
    clusters: str = Input("Cluster", "Clusters", "These clusters, with their energies, are the particles' showers.")
    pfos: str = Output(
        "ReconstructedParticle", "PFOs", "This gets each event's PFOs with tracks, and then those without."
    )
    min_photon_energy: float = Parameter(0.05, "Softer photons are dropped.", unit="GeV", ge=0)
    min_hadron_energy: float = Parameter(0.15, "Softer neutral hadrons are dropped.", unit="GeV", ge=0)
    radiation_angle: float = Parameter(
        0.005, "A photon this near an electron's tangent is its bremsstrahlung; 0 joins none.", unit="rad", ge=0
    )

    def process(self, batch: Batch) -> dict[str, Collection]:
        clusters = batch.collection(self.clusters)
        nothing = Collection.of("ReconstructedParticle", np.zeros(len(batch) + 1), {})
        charged = batch.collection(self.charged) if self.charged else nothing
        owners, is_photon = charged_rows(clusters, charged), clusters["type"] == PHOTON
        energy = clusters.finite("energy") * shapes_of(clusters).get(SHARE, 1)
        is_neutral = (owners < 0) & (energy > np.where(is_photon, self.min_photon_energy, self.min_hadron_energy))

        radiators = find_radiators(charged, clusters, owners, is_neutral & is_photon, self.radiation_angle)
        position = np.column_stack(clusters.xyz("position"))
        momentum = position * (energy / np.maximum(np.linalg.norm(position, axis=1), 1e-9))[:, None]
        spread = of_shower_momentum(position, clusters["positionError.values"], energy, clusters["energyError"])
        covariance = four_momentum_covariance(spread, momentum, energy)
        charged = with_radiation(charged, radiators, energy, covariance)
        offsets, members = group(np.maximum(owners, radiators), len(charged))
        charged = charged.replace({"clusters.offsets": offsets, "clusters": batch.refs(self.clusters, members)})

        kept = np.flatnonzero(is_neutral & (radiators < 0))
        columns = {
            "PDG": np.where(is_photon[kept], PHOTON, NEUTRON),
            "energy": energy[kept],
            "momentum": momentum[kept],
            "covMatrix.values": covariance[kept],
            "clusters.offsets": np.arange(len(kept) + 1),
            "clusters": batch.refs(self.clusters, kept),
        }
        neutral = Collection.of("ReconstructedParticle", filtered(clusters.offsets, kept), columns)
        return {self.pfos: Pool([charged, neutral], len(batch)).merged()}
