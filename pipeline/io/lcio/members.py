"""The members of EDM4hep that follow from several of LCIO's, or from other objects, as k4EDM4hep2LcioConv has them."""

from collections.abc import Callable

import numpy as np

from pipeline.events.collection import Refs
from pipeline.events.offsets import offsets_of, owners
from pipeline.io.lcio.objects import Table

_STATUS_BITS = 0x7F800000  # 23 to 30; the highest only tells whether an endpoint is stored
_BORN_ON_THE_WAY = 1 << 28  # its vertex is not its parent's endpoint
_PRIMARY_VERTEX = 1 << 1


def _cell_ids(table: Table) -> np.ndarray:
    low = table.values("cellID0").view(np.uint32).astype(np.uint64)
    return low | table.values("cellID1").view(np.uint32).astype(np.uint64) << 32 if "cellID1" in table else low


def _at_end(table: Table, name: str) -> np.ndarray:
    offsets, ends = table.items("end")
    values = np.zeros((len(offsets) - 1, 3))
    values[np.diff(offsets) > 0] = ends.values(name)
    return values


def _plane_covariance(table: Table) -> np.ndarray:
    covariance = np.zeros((table.offsets[-1], 3, 3))
    for axis in "uv":
        theta, phi = table.values(axis).T
        error = np.array([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)]) * table.values(
            f"d{axis}"
        )
        covariance += error.T[:, :, None] * error.T[:, None]
    return covariance[:, *np.tril_indices(3)]


def _degrees_of_freedom(table: Table) -> np.ndarray:
    from scipy.special import chdtriv

    found = chdtriv(1 - table.values("probability").astype(float), table.values("chi2"))
    return np.rint(np.where((found >= 0) & (found < 1e6), found, 0))


def _states(table: Table) -> Table:
    return table.items("trackStates")[1]


MEMBERS: dict[tuple[str | None, str], Callable[[Table], np.ndarray]] = {
    (None, "cellID"): _cell_ids,
    ("MCParticle", "simulatorStatus"): lambda table: table.values("simulatorStatus") & _STATUS_BITS,
    ("MCParticle", "helicity"): lambda table: np.nan_to_num(table.values("spin")[:, 2]).clip(-1e9, 1e9),
    ("MCParticle", "momentumAtEndpoint"): lambda table: _at_end(table, "momentumAtEndpoint"),
    ("TrackerHitPlane", "covMatrix"): _plane_covariance,
    ("Track", "trackStates.time"): lambda table: np.full(_states(table).offsets[-1], -1),
    ("Track", "trackStates.covMatrix"): lambda table: np.pad(_states(table).values("covMatrix"), ((0, 0), (0, 6))),
    ("Vertex", "type"): lambda table: _PRIMARY_VERTEX * (table.values("primary") != 0),
    ("Vertex", "ndf"): _degrees_of_freedom,
}
# The fields that these members, and the collections that go with a type, take in.
TAKEN_IN = {
    *("cellID0", "cellID1", "end", "contributions", "dEdx", "dEdxError"),
    *("primary", "associatedParticle", "startVertex", "particleIDUsed"),
}


def daughters_of(particles: Table, own_id: int, offsets: np.ndarray, parents: Refs) -> tuple[np.ndarray, np.ndarray]:
    """LCIO stores only the parents. Returns the offsets of each particle's daughters, and their rows."""
    children = owners(offsets)[parents.ids == own_id]
    rows = parents.indices[parents.ids == own_id] + particles.offsets[owners(particles.offsets)[children]]
    return offsets_of(np.bincount(rows, minlength=len(offsets) - 1)), children[np.argsort(rows, kind="stable")]


def endpoints_of(particles: Table, offsets: np.ndarray, daughters: np.ndarray) -> np.ndarray:
    """As LCIO gives them: where none is stored, the vertex of the first daughter that was born at the end."""
    points, is_stored = _at_end(particles, "endpoint"), np.diff(particles.items("end")[0]) > 0
    mothers = owners(offsets)
    chosen = np.flatnonzero(
        ~is_stored[mothers] & (particles.values("simulatorStatus")[daughters] & _BORN_ON_THE_WAY == 0)
    )
    mothers, first = np.unique(mothers[chosen], return_index=True)
    points[mothers] = particles.values("vertex")[daughters[chosen[first]]]
    return points
