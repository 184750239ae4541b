"""A cluster's axis, and the error of its position."""

import numpy as np

from pipeline import kernel
from processors.detector.hits import Hits
from processors.flow.clusters import Members


@kernel
def _second_moments(hits: Hits, members: Members, centres: np.ndarray, moments: np.ndarray, counts: np.ndarray) -> None:
    """Weighted by energy. `counts` is the number of equal hits that would measure a centre as well."""
    for cluster in range(len(centres)):
        total = squares = 1e-30
        for hit in members.hits[members.offsets[cluster] : members.offsets[cluster + 1]]:
            weight = hits.energy[hit] + 1e-9
            total, squares = total + weight, squares + weight * weight
            for i in range(3):
                along = weight * (hits.position[hit, i] - centres[cluster, i])
                for j in range(i + 1):
                    moments[cluster, i, j] += along * (hits.position[hit, j] - centres[cluster, j])
        for i in range(3):
            for j in range(i + 1):
                moments[cluster, i, j] /= total
        counts[cluster] = max(total * total / squares, 1.0)


def axis_and_errors(hits: Hits, members: Members, centres: np.ndarray, cell_size: float) -> dict[str, np.ndarray]:
    """As a Cluster's members. The axis is the principal one of its hits, and points outwards."""
    moments, counts = np.zeros((len(centres), 3, 3)), np.empty(len(centres))
    _second_moments(hits, members, centres, moments, counts)
    spreads, axes = np.linalg.eigh(moments)
    axis = np.where(spreads[:, 2:] > 1e-3, axes[:, :, 2], centres)  # a single hit has none
    axis *= np.where(np.sum(axis * centres, axis=1, keepdims=True) < 0, -1, 1)
    errors = (moments + np.eye(3) * cell_size**2 / 12) / counts[:, None, None]
    return {
        "iTheta": np.arctan2(np.hypot(axis[:, 0], axis[:, 1]), axis[:, 2]),
        "iPhi": np.arctan2(axis[:, 1], axis[:, 0]),
        "positionError.values": errors[:, *np.tril_indices(3)],
    }
