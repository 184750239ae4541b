"""Choosing the tracks that count, so that each particle is counted once."""

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, SteeringError
from pipeline.events.offsets import filtered, offsets_of
from processors import particles
from processors.detector.description import DetectorProcessor
from processors.tracking import helix
from processors.tracking.states import TrackStates, read_states
from processors.tracking.vertices import Limits, find_pairs, find_parents


class TrackSelector(DetectorProcessor):
    """Makes a charged particle of each track that is not the daughter of another.

    A track that starts where a harder one ends (a kink, an interaction, the next turn of a looper) joins that one's
    particle, after it, and adds no energy. Pairs from photon conversions and Lambda decays get their species.
    """

    tracks: str = Input("Track", "Tracks", "The tracks.", constant="tracks")
    particles: str = Output(
        "ReconstructedParticle", "ChargedParticles", "The charged particles, still without clusters."
    )
    max_impact: float = Parameter(1.0, "A track that misses the IP by more is a secondary, as is one", unit="mm", gt=0)
    max_first_hit: float = Parameter(100.0, "whose first hit is farther from the IP than this.", unit="mm", gt=0)
    max_gap: float = Parameter(450.0, "Longest stretch without hits next to a vertex.", unit="mm", gt=0)
    max_miss: float = Parameter(10.0, "Largest distance between two tracks of one vertex.", unit="mm", gt=0)
    max_momentum: float = Parameter(1000.0, "Harder or straight tracks are taken for failed fits.", unit="GeV", gt=0)
    conversion_mass: float = Parameter(0.03, "A lighter pair is a photon conversion.", unit="GeV", ge=0)
    lambda_window: float = Parameter(0.006, "A pair this near the Lambda's mass is one.", unit="GeV", ge=0)

    def init(self) -> None:
        if not self.geometry.field:
            raise SteeringError(f"tracks have no momentum in {self.geometry.name}, which has no field")

    def process(self, batch: Batch) -> dict[str, Collection]:
        tracks = batch.collection(self.tracks)
        usable = np.flatnonzero(self._momenta(read_states(batch, self.tracks, self.geometry).at_ip) < self.max_momentum)
        if failed := len(tracks) - len(usable):
            self.log.warning("%s: %d of %d tracks are left out as failed fits", self.name, failed, len(tracks))
        states = TrackStates(*(state[usable] for state in read_states(batch, self.tracks, self.geometry)))
        offsets, limits = filtered(tracks.offsets, usable), Limits(self.max_gap, self.max_miss)
        displaced = np.linalg.norm(states.at_ip[:, :2], axis=1) > self.max_impact
        secondary = displaced | (np.linalg.norm(states.first[:, :3], axis=1) > self.max_first_hit)
        parents = find_parents(offsets, states.first, states.last, self._momenta(states.at_ip), secondary, limits)
        partners, paths = find_pairs(offsets, states.first, secondary & (parents < 0), limits)

        rows = np.arange(len(usable))
        leaders = np.where(parents < 0, rows, parents)
        while (leaders != leaders[leaders]).any():
            leaders = leaders[leaders]
        start = np.where(secondary[:, None], helix.advance(states.first, paths), states.at_ip)
        momentum = helix.momentum_of(start, self.geometry.field)
        charge = np.sign(start[:, helix.OMEGA] * self.geometry.field)
        counted = np.flatnonzero(parents < 0)
        columns = particles.charged_columns(
            self._species(momentum, partners)[counted], charge[counted], momentum[counted]
        )
        family = {
            "referencePoint": start[counted, :3],
            "tracks": batch.refs(self.tracks, usable[np.lexsort((parents >= 0, leaders))]),
            "tracks.offsets": offsets_of(np.bincount(leaders, minlength=len(rows))[counted]),
        }
        return {self.particles: Collection.of("ReconstructedParticle", filtered(offsets, counted), columns | family)}

    def _momenta(self, helices: np.ndarray) -> np.ndarray:
        return helix.momentum_size(helices, self.geometry.field)

    def _species(self, momentum: np.ndarray, partners: np.ndarray) -> np.ndarray:
        size, other = np.linalg.norm(momentum, axis=1), momentum[partners]
        paired = (partners >= 0) & (partners[partners] == np.arange(len(partners)))

        def pair_mass(own: int, partner: int) -> np.ndarray:
            energy = np.hypot(size, particles.MASSES[own]) + np.hypot(size[partners], particles.MASSES[partner])
            return np.sqrt(np.maximum(energy**2 - np.sum((momentum + other) ** 2, axis=1), 0))

        converted = paired & (pair_mass(particles.ELECTRON, particles.ELECTRON) < self.conversion_mass)
        from_lambda = np.abs(pair_mass(particles.PROTON, particles.PION) - particles.LAMBDA_MASS)
        from_kaon = np.abs(pair_mass(particles.PION, particles.PION) - particles.KAON_MASS)
        proton = paired & (from_lambda < np.minimum(self.lambda_window, from_kaon))
        return np.select([converted, proton], [particles.ELECTRON, particles.PROTON], particles.PION)
