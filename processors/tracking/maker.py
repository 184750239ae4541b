"""Tracks from simulated tracker hits: a stand-in for track finding and fitting."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import PositiveFloat

from pipeline import Batch, Collection, Input, Output, Parameter, Port, SteeringError, kernel
from pipeline.events.model import DataType
from pipeline.events.offsets import filtered
from pipeline.events.random import normal
from processors.detector.description import DetectorProcessor, Tracker
from processors.detector.hits import MM_PER_NS
from processors.tracking import errors, helix
from processors.tracking.naming import tracks_among
from processors.tracking.states import at_face

# SimTrackerHit.quality: the hit is booked on this particle but was made by a daughter that was not kept.
_BY_SECONDARY = 1 << 30
# A track's random numbers: five for its fit, then its curvature, two angles each at its first and last hit, and its χ².
_CURVATURE, _FIRST_ANGLES, _LAST_ANGLES, _CHI2, _DEVIATES = 5, [6, 7], [8, 9], 10, 11


class _Arcs(NamedTuple):
    """The hits that tracks are fitted to, by particle and then by time."""

    rows: np.ndarray  # in the pool of all tracker hits
    particle: np.ndarray
    path: np.ndarray  # in the xy plane, from the particle's first hit
    collection: np.ndarray  # its place in the pool


@kernel
def _deviates(offsets: np.ndarray, keys: np.ndarray) -> np.ndarray:
    values = np.empty((offsets[-1], _DEVIATES))
    for event in range(len(keys)):
        for track in range(offsets[event], offsets[event + 1]):
            for i in range(_DEVIATES):
                values[track, i] = normal(keys[event : event + 1])
    return values


class TrackMaker(DetectorProcessor):
    """Makes a track of each singly charged particle with enough tracker hits, with the errors that a fit would have.

    As in ILD, a track that curls ends after half a turn, and one far from the IP is not found. Its errors follow from
    its hits' number and lever arm, and from scattering. It has states at the IP, the first and last hits and the
    calorimeter's face, each with its covariance, and no species or parentage.
    """

    particles: str = Input("MCParticle", "MCParticles", "The tracks are made for these simulated particles.")
    tracks: str = Output("Track", "Tracks", "This gets the tracks.")
    links: str = Output("TrackMCParticleLink", "TrackMCLinks", "This gets a link from each track to its particle.")
    min_pt: float = Parameter(0.1, "A particle with less transverse momentum gets no track.", unit="GeV", gt=0)
    min_silicon_hits: int = Parameter(4, "This many silicon hits are enough for a track.", ge=1)
    min_gas_hits: int = Parameter(15, "This many hits in the gaseous tracker are enough for a track.", ge=1)
    max_impact: float = Parameter(500.0, "A track with a larger D0 or Z0 is not found.", unit="mm", gt=0)
    silicon_resolution: tuple[PositiveFloat, PositiveFloat] = Parameter(
        (0.005, 0.02), "A silicon hit has these errors, across the track and along z.", unit="mm"
    )
    gas_resolution: tuple[PositiveFloat, PositiveFloat] = Parameter(
        (0.1, 1.0), "A hit in the gas has these errors, across the track and along z.", unit="mm"
    )
    resolution: float = Parameter(2e-5, "σ(1/pT) is at least this, however good the hits.", unit="1/GeV", ge=0)
    scattering: float = Parameter(
        1e-3, "Scattering adds this / (pT sin θ) to σ(1/pT), more on a short track, and this × GeV / p to angles.", ge=0
    )
    ideal: bool = Parameter(False, "Follow every particle to its end, and smear nothing but the curvature.")
    only_if_missing: bool = Parameter(False, "Make nothing if the input has these tracks, or the detector's own.")

    _is_idle = False

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self._is_idle = self.only_if_missing and tracks_among(existing, self.tracks, self.geometry) in existing

    def outputs(self) -> list[Port]:
        return [] if self._is_idle else super().outputs()

    @property
    def _tracker(self) -> Tracker:
        if self.geometry.tracker is None or not self.geometry.field:
            raise SteeringError(f"{self.name} needs a tracker and a field, which {self.geometry.name} lacks")
        return self.geometry.tracker

    @property
    def _hit_names(self) -> list[str]:
        return self._tracker.silicon + self._tracker.gas

    def inputs(self) -> list[Port]:
        if self._is_idle:
            return []
        return super().inputs() + [Port(name, "SimTrackerHit") for name in self._hit_names]

    def process(self, batch: Batch) -> dict[str, Collection]:
        if self._is_idle:
            return {}
        particles, arcs, names = batch.collection(self.particles), self._arcs(batch), self._hit_names
        places = arcs.particle * len(names) + arcs.collection
        counts = np.bincount(places, minlength=len(particles) * len(names)).reshape(-1, len(names))
        born = self._helices(particles, "vertex", np.where(particles.finite("charge") == 0, 1, particles["charge"]))
        at_ip = helix.advance(born, helix.path_to_beam_line(born))
        chosen = np.flatnonzero(self._trackable(particles, counts, at_ip))
        offsets, hits = filtered(particles.offsets, chosen), batch.pool(*names).merged()

        is_used = np.isin(arcs.particle, chosen)
        arcs = _Arcs(*(column[is_used] for column in arcs))
        ends = np.searchsorted(arcs.particle, chosen), np.searchsorted(arcs.particle, chosen, "right") - 1
        charge = particles["charge"][chosen]
        first, last = (self._helices(hits.take(arcs.rows[end], offsets), "position", charge) for end in ends)
        states = np.stack([at_ip[chosen], first, last, at_face(last, self.geometry)], axis=1)
        spreads = self._spreads(
            states, arcs._replace(particle=np.searchsorted(chosen, arcs.particle)), arcs.path[ends[1]]
        )
        deviates = _deviates(offsets, batch.random_keys(*names))
        ndf = np.maximum(2 * counts[chosen].sum(axis=1) - 5, 0) * (not self.ideal)
        numbers = counts[chosen][:, [names.index(name) for name in self._tracker.hit_number_order or names]]
        columns = _state_columns(states, spreads, deviates) | {
            "ndf": ndf,
            "chi2": np.maximum(ndf + np.sqrt(2 * ndf) * deviates[:, _CHI2], 0),
            # As in ILD: the hits used in the fit and the hits found, for each subdetector.
            "subdetectorHitNumbers": np.repeat(numbers.ravel(), 2),
            "subdetectorHitNumbers.offsets": np.arange(len(chosen) + 1) * 2 * numbers.shape[1],
        }
        tracks = Collection.of("Track", offsets, columns).named(self.tracks)
        link = {"from": tracks.own_refs(), "to": batch.refs(self.particles, chosen), "weight": np.ones(len(chosen))}
        return {self.tracks: tracks, self.links: Collection.of("TrackMCParticleLink", offsets, link)}

    def _helices(self, source: Collection, place: str, charge: np.ndarray) -> np.ndarray:
        position, momentum = (np.column_stack(source.xyz(member)).astype(float) for member in (place, "momentum"))
        return helix.from_momentum(position, momentum, charge, self.geometry.field)

    def _arcs(self, batch: Batch) -> _Arcs:
        pool, makers = batch.pool(*self._hit_names), []
        for hits in pool.parts:
            hits.xyz("position"), hits.xyz("momentum"), hits.finite("time")  # checked while their collection is known
            rows = batch.pool(self.particles).rows(hits, "particle")
            makers.append(np.where(hits["quality"] & _BY_SECONDARY == 0, rows, -1))
        hits, particle = pool.merged(), pool.interleave(makers)
        rows = np.flatnonzero(particle >= 0)
        rows = rows[np.lexsort((hits["time"][rows], particle[rows]))]
        particle = particle[rows]
        first = rows[np.searchsorted(particle, particle)]
        x, y, z = (axis[first].astype(float) for axis in hits.xyz("momentum"))
        energy = np.sqrt(x * x + y * y + z * z + batch.collection(self.particles).finite("mass")[particle] ** 2) + 1e-12
        flown = MM_PER_NS * (hits["time"][rows] - hits["time"][first]) / energy
        is_kept = (abs(helix.GEV_PER_TESLA_MM * self.geometry.field) * flown < np.pi) | self.ideal
        arcs = _Arcs(rows, particle, flown * np.hypot(x, y), pool.repeat(np.arange(len(pool.parts)))[rows])
        return _Arcs(*(column[is_kept] for column in arcs))

    def _trackable(self, particles: Collection, counts: np.ndarray, at_ip: np.ndarray) -> np.ndarray:
        silicon, gas = (part.sum(axis=1) for part in np.hsplit(counts, [len(self._tracker.silicon)]))
        impact = np.maximum(np.hypot(at_ip[:, helix.X], at_ip[:, helix.Y]), np.abs(at_ip[:, helix.Z]))
        return (
            (np.abs(particles["charge"]) == 1)
            & (np.hypot(*particles.xyz("momentum")[:2]) > self.min_pt)
            & self.geometry.front.encloses(*particles.xyz("vertex"))
            & ((silicon >= self.min_silicon_hits) | (gas >= self.min_gas_hits))
            & ((impact < self.max_impact) | self.ideal)
        )

    def _spreads(self, states: np.ndarray, arcs: _Arcs, length: np.ndarray) -> np.ndarray:
        """How each random number moves each parameter of each state: (tracks, 4, 5, _DEVIATES)."""
        omega, secant = states[:, 1, helix.OMEGA], np.hypot(1, states[:, 1, helix.SLOPE])
        per_gev, first = abs(helix.GEV_PER_TESLA_MM * self.geometry.field), np.zeros((len(states), 5, _DEVIATES))
        scattered = self.scattering * np.abs(omega) * secant
        if self.ideal:
            first[:, errors.OMEGA, _CURVATURE] = np.hypot(self.resolution * per_gev, scattered)
            return np.stack([first] * 4, axis=1)
        is_gas = arcs.collection[:, None] >= len(self._tracker.silicon)
        resolutions = np.where(is_gas, self.gas_resolution, self.silicon_resolution)
        first[:, :, :5] = errors.fit_errors(omega, arcs.particle, arcs.path, resolutions)
        last = errors.transport(omega, length) @ first
        lacking = np.maximum((self.resolution * per_gev) ** 2 - np.sum(first[:, errors.OMEGA] ** 2, axis=1), 0)
        scattered *= np.maximum(self._tracker.radius / (length * secant + 1), 1)
        angle = self.scattering * np.abs(omega) / per_gev  # as a turn of the azimuth
        for spread, columns in ((first, _FIRST_ANGLES), (last, _LAST_ANGLES)):
            spread[:, errors.OMEGA, _CURVATURE] = np.sqrt(lacking + scattered**2)
            spread[:, [errors.PHI, errors.SLOPE], columns] = np.column_stack([angle, angle * secant])
        front = self.geometry.front
        onwards = helix.path_to_face(states[:, 2], front.side_normals, front.barrel_radius, front.endcap_z)
        back = errors.transport(omega, helix.path_to_beam_line(states[:, 1]))
        return np.stack([back @ first, first, last, errors.transport(omega, onwards) @ last], axis=1)


def _state_columns(states: np.ndarray, spreads: np.ndarray, deviates: np.ndarray) -> dict[str, np.ndarray]:
    """`states` is (tracks, 4 locations, helix)."""
    x, y, z, phi, omega, slope = np.moveaxis(states, 2, 0)
    shifts = np.moveaxis(np.sum(spreads * deviates[:, None, None], axis=3), 2, 0)
    at_ip = np.arange(4) == 0  # there the reference point is the origin; elsewhere it is on the track
    members = {
        "location": np.broadcast_to(helix.AT_IP + np.arange(4), omega.shape),
        "D0": at_ip * (y * np.cos(phi) - x * np.sin(phi)) + shifts[errors.D0],
        "Z0": at_ip * z + shifts[errors.Z0],
        "phi": phi + shifts[errors.PHI],
        "omega": omega + shifts[errors.OMEGA],
        "tanLambda": slope + shifts[errors.SLOPE],
        "time": np.full(omega.shape, -1.0),
    } | {f"referencePoint.{axis}": ~at_ip * values for axis, values in zip("xyz", (x, y, z), strict=True)}
    return {f"trackStates.{member}": values.ravel() for member, values in members.items()} | {
        "trackStates.covMatrix.values": errors.packed((spreads @ spreads.swapaxes(2, 3)).reshape(-1, 5, 5)),
        "trackStates.offsets": 4 * np.arange(len(states) + 1),
    }
