"""A collection's track states as helices."""

from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, EventError
from pipeline.events.offsets import owners
from processors.detector.description import Detector
from processors.tracking import helix

MAX_TRACKS = 5000  # in an event
FACE_TOLERANCE = 50.0  # mm; a state "at the calorimeter" that is farther from its face is not used
_MEMBERS = "D0", "Z0", "phi", "omega", "tanLambda", "referencePoint.x", "referencePoint.y", "referencePoint.z"
_LARGEST = 1e9  # of any of those; only a failed fit has more
_STRAIGHT = 1e-9  # 1/mm, or 10⁶ GeV in 3.5 T
_STAND_IN = 0, 0, 0, 0, 1e-3, 1  # the helix of a track that has none, so that all arithmetic stays finite
# As shares of the tracker's size: where its outermost sensors begin, and the hole that the beam needs at its ends.
_EDGE_RADIUS, _EDGE_LENGTH = 0.98, 0.95
_FORWARD_RADIUS, _FORWARD_LENGTH = 0.25, 0.7
_TURNING = 0.9  # of a curling track's largest distance from the beam


class TrackStates(NamedTuple):
    """Each track's helix at four places. A missing state follows from the nearest one that is there."""

    at_ip: np.ndarray
    first: np.ndarray
    last: np.ndarray
    face: np.ndarray
    row_at_ip: np.ndarray  # of the stored state behind `at_ip`; -1 for a track without a helix

    def take(self, rows: np.ndarray) -> TrackStates:
        return TrackStates(*(table[rows] for table in self))


def at_face(helices: np.ndarray, detector: Detector) -> np.ndarray:
    front = detector.front
    return helix.advance(helices, helix.path_to_face(helices, front.side_normals, front.barrel_radius, front.endcap_z))


def curls(helices: np.ndarray, detector: Detector) -> np.ndarray:
    """Whether tracks turn back before the barrel calorimeter."""
    return helix.farthest_radius(helices) < detector.front.barrel_radius


def loops(helices: np.ndarray, detector: Detector) -> np.ndarray:
    """Whether tracks curl, and make half a turn within the length from the IP to the endcap."""
    half_pitch = np.pi * np.abs(helices[:, helix.SLOPE] / helices[:, helix.OMEGA])
    return curls(helices, detector) & (half_pitch < detector.front.endcap_z)


def ends_early(last: np.ndarray, detector: Detector) -> np.ndarray:
    """Whether tracks have their last hit well inside the tracker, and not by the beam, where it has no sensors.

    ILD fits only the first outward arc of a track that curls, with the hits sorted by radius (MarlinTrk's
    finaliseLCIOTrack, as FullLDCTracking calls it). Its "last hit" is where it turns back, and says nothing of its end.
    """
    if detector.tracker is None:
        return np.zeros(len(last), bool)
    radius, length = np.hypot(last[:, helix.X], last[:, helix.Y]), np.abs(last[:, helix.Z])
    turns_back = radius > _TURNING * helix.farthest_radius(last)
    radius, length = radius / detector.tracker.radius, length / detector.tracker.half_length
    is_forward = (radius < _FORWARD_RADIUS) & (length > _FORWARD_LENGTH)
    is_inside = (radius < _EDGE_RADIUS) & (length < _EDGE_LENGTH)
    return is_inside & ~is_forward & ~turns_back


def read_states(batch: Batch, name: str, detector: Detector) -> TrackStates:
    tracks = batch.collection(name)
    return batch.derive(("track states", name, detector.name), lambda: _states(tracks, detector))


def _states(tracks: Collection, detector: Detector) -> TrackStates:
    if tracks.counts.max(initial=0) > MAX_TRACKS:
        raise EventError(int(tracks.counts.argmax()), f"it has {tracks.counts.max()} tracks; the limit is {MAX_TRACKS}")
    track, location = owners(tracks["trackStates.offsets"]), tracks["trackStates.location"]
    members = np.array([tracks[f"trackStates.{member}"] for member in _MEMBERS], float)
    is_sound = ~np.isin(track, track[~(np.abs(members) < _LARGEST).all(axis=0)])
    d0, z0, phi, omega, slope, x, y, z = np.where(is_sound, members, 0)
    helices = np.column_stack([x - d0 * np.sin(phi), y + d0 * np.cos(phi), z + z0, phi, omega, slope])
    is_placed = (location != helix.AT_CALORIMETER) | (np.abs(detector.front.depth(*helices[:, :3].T)) < FACE_TOLERANCE)
    is_usable = is_placed & (np.abs(omega) > _STRAIGHT)
    helices, location = np.vstack([helices, _STAND_IN]), np.append(location, 0)  # for the row -1

    def rows(*preferred: int) -> np.ndarray:
        """Each track's first state at the most preferred place, or -1."""
        found = np.full(len(tracks), -1)
        for wanted in reversed(preferred):
            usable = np.flatnonzero((location[:-1] == wanted) & is_usable)
            owner, first = np.unique(track[usable], return_index=True)
            found[owner] = usable[first]
        return found

    at_ip, first = rows(helix.AT_IP, helix.AT_FIRST_HIT), rows(helix.AT_FIRST_HIT, helix.AT_IP)
    last, given = rows(helix.AT_LAST_HIT, helix.AT_FIRST_HIT, helix.AT_IP), rows(helix.AT_CALORIMETER)
    face, nearest = helices[given], helices[at_ip]
    face[given < 0] = at_face(helices[last[given < 0]], detector)
    elsewhere = location[at_ip] != helix.AT_IP
    nearest[elsewhere] = helix.advance(nearest[elsewhere], helix.path_to_beam_line(nearest[elsewhere]))
    # Without a state at the last hit, nothing says that the track ends early.
    end = np.where((location[last] == helix.AT_LAST_HIT)[:, None], helices[last], face)
    return TrackStates(nearest, helices[first], end, face, at_ip)
