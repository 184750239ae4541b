"""The errors of a helix that is fitted to hits, in EDM4hep's parameters and order: D0, phi, omega, Z0, tanLambda."""

import math

import numpy as np

from pipeline import kernel

D0, PHI, OMEGA, Z0, SLOPE = range(5)
_UNMEASURED = np.array([1e2, 1, 1e-2, 1e2, 1])  # the errors of a track without hits, which keep every fit finite


@kernel
def _sideways(omega: float, path: float) -> tuple[float, float, float]:
    """How D0 after a path in the xy plane changes with D0, phi and omega at its start."""
    sin, cos = math.sin(0.5 * omega * path), math.cos(0.5 * omega * path)
    return 1.0 - 2.0 * sin * sin, 2.0 * sin * cos / omega, -2.0 * (sin / omega) ** 2


@kernel
def _fill_transport(omega: np.ndarray, path: np.ndarray, matrices: np.ndarray) -> None:
    for i in range(len(path)):
        cos, lever, sagitta = _sideways(omega[i], path[i])
        matrices[i, D0, D0], matrices[i, D0, PHI], matrices[i, D0, OMEGA] = cos, lever, sagitta
        matrices[i, PHI, D0], matrices[i, PHI, PHI], matrices[i, PHI, OMEGA] = -(omega[i] ** 2) * lever, cos, -lever
        matrices[i, Z0, SLOPE] = path[i]


def transport(omega: np.ndarray, path: np.ndarray) -> np.ndarray:
    """How the parameters after a path in the xy plane change with those at its start, to first order: (tracks, 5, 5).

    It leaves out that a change of the circle also changes the path's length, and with that Z0.
    """
    matrices = np.tile(np.eye(5), (len(path), 1, 1))
    _fill_transport(np.array(omega), np.array(path), matrices)
    return matrices


@kernel
def _add_hits(
    omega: np.ndarray, track: np.ndarray, paths: np.ndarray, resolutions: np.ndarray, sums: np.ndarray
) -> None:
    for hit, i in enumerate(track):
        across, along = _sideways(omega[i], paths[hit]), (1.0, paths[hit])
        for a in range(3):
            for b in range(3):
                sums[i, a, b] += across[a] * across[b] / resolutions[hit, 0] ** 2
        for a in range(2):
            for b in range(2):
                sums[i, Z0 + a, Z0 + b] += along[a] * along[b] / resolutions[hit, 1] ** 2


def fit_errors(omega: np.ndarray, track: np.ndarray, paths: np.ndarray, resolutions: np.ndarray) -> np.ndarray:
    """For each track a matrix L, where L Lᵀ is the covariance of a least-squares fit, at the path 0.

    The last three arguments have a row for each hit; `resolutions` are across the track and along z.
    """
    information = np.zeros((len(omega), 5, 5))
    _add_hits(np.array(omega), track, paths, resolutions, information)
    values, vectors = np.linalg.eigh(information * np.outer(_UNMEASURED, _UNMEASURED))
    return _UNMEASURED[:, None] * vectors / np.sqrt(np.maximum(values, 1))[:, None]


def packed(covariances: np.ndarray) -> np.ndarray:
    """As a TrackState holds them: the lower triangle by rows, and zeros for the time."""
    return np.pad(covariances[:, *np.tril_indices(5)], ((0, 0), (0, 6)))
