"""Tracks from simulated tracker hits: a stand-in for track finding and fitting."""

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, Port, SteeringError, kernel
from pipeline.events.offsets import filtered
from pipeline.random import normal
from processors.detector.description import DetectorProcessor, Tracker
from processors.tracking import helix
from processors.tracking.states import at_face

# SimTrackerHit.quality: the hit is booked on this particle but was made by a daughter that was not kept.
_BY_SECONDARY = 1 << 30
_OMEGA_VARIANCE = 5  # its place in a track state's packed covariance


@kernel
def _deviates(offsets: np.ndarray, keys: np.ndarray) -> np.ndarray:
    values = np.empty(offsets[-1])
    for event in range(len(keys)):
        for track in range(offsets[event], offsets[event + 1]):
            values[track] = normal(keys[event : event + 1])
    return values


@kernel
def _first_and_last(particles: np.ndarray, times: np.ndarray, ends: np.ndarray) -> None:
    """Fill each particle's row of `ends` with its earliest and its latest hit."""
    for hit, particle in enumerate(particles):
        if particle >= 0:
            if ends[particle, 0] < 0 or times[hit] < times[ends[particle, 0]]:
                ends[particle, 0] = hit
            if ends[particle, 1] < 0 or times[hit] >= times[ends[particle, 1]]:
                ends[particle, 1] = hit


class TrackMaker(DetectorProcessor):
    """Makes a track of each singly charged particle with enough tracker hits, and smears its curvature.

    Tracks have states at the IP, the first and last hits and the calorimeter face, and no species or parentage.
    """

    particles: str = Input("MCParticle", "MCParticles", "The simulated particles.")
    tracks: str = Output("Track", "Tracks", "The tracks.")
    links: str = Output("TrackMCParticleLink", "TrackMCLinks", "Each track's particle.")
    min_pt: float = Parameter(0.1, "Slower particles get no track.", unit="GeV", gt=0)
    min_silicon_hits: int = Parameter(4, "A track needs this many silicon hits, or", ge=1)
    min_gas_hits: int = Parameter(15, "this many hits in the gaseous tracker.", ge=1)
    resolution: float = Parameter(2e-5, "σ(1/pT) at high momentum.", unit="1/GeV", ge=0)
    scattering: float = Parameter(1e-3, "Adds this / (pT sin θ) to σ(1/pT), in quadrature.", ge=0)

    @property
    def _tracker(self) -> Tracker:
        if self.geometry.tracker is None or not self.geometry.field:
            raise SteeringError(f"{self.name} needs a tracker and a field, which {self.geometry.name} lacks")
        return self.geometry.tracker

    @property
    def _hit_names(self) -> list[str]:
        return self._tracker.silicon + self._tracker.gas

    def inputs(self) -> list[Port]:
        return super().inputs() + [Port(name, "SimTrackerHit") for name in self._hit_names]

    def process(self, batch: Batch) -> dict[str, Collection]:
        particles, pool = batch.collection(self.particles), batch.pool(*self._hit_names)
        makers = {}
        for hits in pool.parts:
            hits.xyz("position"), hits.xyz("momentum")  # checked while their collection is known
            rows = batch.pool(self.particles).rows(hits, "particle")
            makers[hits.name] = np.where((hits["quality"] & _BY_SECONDARY == 0) & (rows >= 0), rows, -1)
        counts = {name: np.bincount(rows + 1, minlength=len(particles) + 1)[1:] for name, rows in makers.items()}
        chosen = np.flatnonzero(self._trackable(particles, counts))
        offsets = filtered(particles.offsets, chosen)

        ends = np.full((len(particles), 2), -1)
        times = pool.interleave([hits.finite("time") for hits in pool.parts])
        _first_and_last(pool.interleave(list(makers.values())), np.array(times), ends)
        charge, field = particles["charge"][chosen], self.geometry.field

        def helices(source: Collection, place: str) -> np.ndarray:
            position, momentum = (np.column_stack(source.xyz(member)).astype(float) for member in (place, "momentum"))
            return helix.from_momentum(position, momentum, charge, field)

        born = helices(particles.take(chosen, offsets), "vertex")
        first, last = (helices(pool.merged().take(ends[chosen, end], offsets), "position") for end in (0, 1))
        at_ip = helix.advance(born, helix.path_to_beam_line(born))
        states = np.stack([at_ip, first, last, at_face(last, self.geometry)], axis=1)
        deviates = _deviates(offsets, batch.random_keys(*self._hit_names))
        numbers = np.array([counts[name][chosen] for name in self._tracker.hit_number_order or self._hit_names]).T
        columns = self._state_columns(states, deviates) | {
            # As in ILD: the hits used in the fit and the hits found, for each subdetector.
            "subdetectorHitNumbers": np.repeat(numbers.ravel(), 2),
            "subdetectorHitNumbers.offsets": np.arange(len(chosen) + 1) * 2 * numbers.shape[1],
        }
        tracks = Collection.of("Track", offsets, columns).named(self.tracks)
        link = {"from": tracks.own_refs(), "to": batch.refs(self.particles, chosen), "weight": np.ones(len(chosen))}
        return {self.tracks: tracks, self.links: Collection.of("TrackMCParticleLink", offsets, link)}

    def _trackable(self, particles: Collection, counts: dict[str, np.ndarray]) -> np.ndarray:
        silicon, gas = (sum(counts[name] for name in names) for names in (self._tracker.silicon, self._tracker.gas))
        return (
            (np.abs(particles.finite("charge")) == 1)
            & (np.hypot(*particles.xyz("momentum")[:2]) > self.min_pt)
            & self.geometry.front.encloses(*particles.xyz("vertex"))
            & ((silicon >= self.min_silicon_hits) | (gas >= self.min_gas_hits))
        )

    def _state_columns(self, states: np.ndarray, deviates: np.ndarray) -> dict[str, np.ndarray]:
        """`states` is (tracks, 4 locations, helix)."""
        x, y, z, phi, omega, slope = np.moveaxis(states, 2, 0)
        per_gev = abs(helix.GEV_PER_TESLA_MM * self.geometry.field)
        scattering = self.scattering * np.abs(omega[:, 0]) * np.hypot(1, slope[:, 0])
        sigma = np.hypot(self.resolution * per_gev, scattering)
        covariance = np.zeros((*omega.shape, 21))
        covariance[:, 0, _OMEGA_VARIANCE] = sigma**2
        at_ip = np.arange(4) == 0  # there the reference point is the origin; elsewhere it is on the track
        members = {
            "location": np.broadcast_to(helix.AT_IP + np.arange(4), omega.shape),
            "D0": at_ip * (y * np.cos(phi) - x * np.sin(phi)),
            "Z0": at_ip * z,
            "phi": phi,
            "omega": omega * (1 + deviates * sigma / np.abs(omega[:, 0]))[:, None],
            "tanLambda": slope,
            "time": np.full(omega.shape, -1.0),
        } | {f"referencePoint.{axis}": ~at_ip * values for axis, values in zip("xyz", (x, y, z), strict=True)}
        return {f"trackStates.{member}": values.ravel() for member, values in members.items()} | {
            "trackStates.covMatrix.values": covariance.reshape(-1, 21),
            "trackStates.offsets": 4 * np.arange(len(states) + 1),
        }
