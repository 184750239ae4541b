"""Moving events by the symmetries of a barrel in a solenoid: turns by whole sides, and the mirror z -> -z."""

from typing import NamedTuple

import numpy as np

from pipeline import Collection
from processors.detector.description import Part

_ALONG_Z = np.array([False, False, False, True, True, False])  # of D0, phi, omega, Z0, tanLambda and time
_CHANGES_SIGN = np.not_equal.outer(_ALONG_Z, _ALONG_Z)[np.tril_indices(6)]  # a packed covariance's terms, in a mirror


class Moves(NamedTuple):
    """One for each event."""

    angle: np.ndarray
    mirror: np.ndarray  # 1 or -1

    def of_vectors(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, events: np.ndarray) -> np.ndarray:
        cos, sin = np.cos(self.angle)[events], np.sin(self.angle)[events]
        return np.column_stack([cos * x - sin * y, sin * x + cos * y, self.mirror[events] * z])

    def of_particles(self, particles: Collection) -> Collection:
        members = "vertex", "endpoint", "momentum", "momentumAtEndpoint"
        return particles.replace(
            {member: self.of_vectors(*particles.xyz(member), particles.events) for member in members}
        )

    def of_tracks(self, tracks: Collection) -> Collection:
        events = np.repeat(tracks.events, np.diff(tracks["trackStates.offsets"]))
        columns = {
            "trackStates.referencePoint": self.of_vectors(*tracks.xyz("trackStates.referencePoint"), events),
            "trackStates.phi": (tracks["trackStates.phi"] + self.angle[events] + np.pi) % (2 * np.pi) - np.pi,
            "trackStates.Z0": tracks["trackStates.Z0"] * self.mirror[events],
            "trackStates.tanLambda": tracks["trackStates.tanLambda"] * self.mirror[events],
            "trackStates.covMatrix.values": tracks["trackStates.covMatrix.values"]
            * np.where(_CHANGES_SIGN, self.mirror[events, None], 1),
        }
        return tracks.replace(columns)

    def of_hits(self, hits: Collection, part: Part) -> Collection:
        """Of the cell ID only a barrel's stave follows, since it gives the layer's normal."""
        cell_ids = hits["cellID"]
        if part.layout == "barrel" and part.stave_angle.step:
            field, step = part.bit_field(hits, "stave"), np.radians(part.stave_angle.step)
            turned = field.decode(cell_ids) + np.rint(self.angle / step).astype(int)[hits.events]
            cell_ids = cell_ids & ~field.mask | field.encode((turned - 1) % round(2 * np.pi / abs(step)) + 1)
        return hits.replace({"position": self.of_vectors(*hits.xyz("position"), hits.events), "cellID": cell_ids})


def all_moves(sides: int) -> Moves:
    return Moves(np.tile(2 * np.pi * np.arange(sides) / sides, 2), np.repeat([1, -1], sides))
