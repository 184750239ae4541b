"""A collection's track states as helices."""

from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, EventError
from pipeline.events.offsets import owners
from processors.detector.description import Detector
from processors.tracking import helix

MAX_TRACKS = 5000  # in an event
FACE_TOLERANCE = 50.0  # mm; a state "at the calorimeter" that is farther from its face is not used
STRAIGHT = 1e-12  # 1/mm; stands for a failed fit's curvature of 0, and is far too hard for any selection


class TrackStates(NamedTuple):
    """Each track's helix at four places. A missing state follows from the nearest one that is there."""

    at_ip: np.ndarray
    first: np.ndarray
    last: np.ndarray
    face: np.ndarray


def at_face(helices: np.ndarray, detector: Detector) -> np.ndarray:
    front = detector.front
    return helix.advance(helices, helix.path_to_face(helices, front.side_normals, front.barrel_radius, front.endcap_z))


def ends_early(last: np.ndarray, detector: Detector) -> np.ndarray:
    """Whether tracks have their last hit well inside the tracker, and not by the beam, where it has no sensors."""
    if detector.tracker is None:
        return np.zeros(len(last), bool)
    radius, length = np.hypot(last[:, helix.X], last[:, helix.Y]), np.abs(last[:, helix.Z])
    is_forward = (radius < 0.25 * detector.tracker.radius) & (length > 0.7 * detector.tracker.half_length)
    return (radius < 0.98 * detector.tracker.radius) & (length < 0.95 * detector.tracker.half_length) & ~is_forward


def read_states(batch: Batch, name: str, detector: Detector) -> TrackStates:
    tracks = batch.collection(name)
    return batch.derive(("track states", name, detector.name), lambda: _states(tracks, detector))


def _states(tracks: Collection, detector: Detector) -> TrackStates:
    if tracks.counts.max(initial=0) > MAX_TRACKS:
        raise EventError(int(tracks.counts.argmax()), f"it has {tracks.counts.max()} tracks; the limit is {MAX_TRACKS}")
    d0, z0, phi, omega, slope = (
        tracks.finite(f"trackStates.{member}").astype(float) for member in ("D0", "Z0", "phi", "omega", "tanLambda")
    )
    x, y, z = tracks.xyz("trackStates.referencePoint")
    curvature = np.where(omega == 0, STRAIGHT, omega)
    helices = np.column_stack([x - d0 * np.sin(phi), y + d0 * np.cos(phi), z + z0, phi, curvature, slope])
    track, location = owners(tracks["trackStates.offsets"]), tracks["trackStates.location"]
    is_placed = (location != helix.AT_CALORIMETER) | (np.abs(detector.front.depth(*helices[:, :3].T)) < FACE_TOLERANCE)

    def rows(*preferred: int) -> np.ndarray:
        """Each track's first state at the most preferred place. One without a curvature is the last resort."""
        found = np.full(len(tracks), -1)
        choices = [(location == wanted) & is_placed & (omega != 0) for wanted in preferred]
        for usable in map(np.flatnonzero, [*choices, np.isin(location, preferred) & (location <= helix.AT_FIRST_HIT)]):
            owner, first = np.unique(track[usable], return_index=True)
            found[owner] = np.where(found[owner] < 0, usable[first], found[owner])
        return found

    at_ip = rows(helix.AT_IP, helix.AT_FIRST_HIT)
    if (at_ip < 0).any():
        problem = f"a track in {tracks.name} has no state at the IP or at its first hit"
        raise EventError(tracks.events[at_ip.argmin()], problem)
    first = helices[rows(helix.AT_FIRST_HIT, helix.AT_IP)]
    last = rows(helix.AT_LAST_HIT, helix.AT_FIRST_HIT, helix.AT_IP)
    given = rows(helix.AT_CALORIMETER)
    face = helices[given]
    face[given < 0] = at_face(helices[last[given < 0]], detector)
    # Without a state at the last hit, nothing says that the track ends early.
    end = np.where((location[last] == helix.AT_LAST_HIT)[:, None], helices[last], face)
    return TrackStates(helices[at_ip], first, end, face)
