"""Covariances of four-momenta (px, py, pz, E), packed as EDM4hep has them: the lower triangle, row by row."""

import numpy as np


def unpacked(values: np.ndarray, size: int) -> np.ndarray:
    rows, columns = np.indices((size, size))
    high, low = np.maximum(rows, columns), np.minimum(rows, columns)
    return values[:, high * (high + 1) // 2 + low].astype(float)


def four_momentum_covariance(of_momentum: np.ndarray, momentum: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """From the (n, 3, 3) covariances of the momenta of particles whose mass is fixed."""
    velocity = momentum / np.maximum(energy, 1e-9)[:, None]
    jacobian = np.concatenate([np.broadcast_to(np.eye(3), of_momentum.shape), velocity[:, None]], axis=1)
    return (jacobian @ of_momentum @ jacobian.mT)[:, *np.tril_indices(4)]


def of_helix_momentum(momentum: np.ndarray, omega: np.ndarray, state: np.ndarray) -> np.ndarray:
    """From a track state's packed covariance, in which phi, omega and tanLambda are the members 1, 2 and 4."""
    (x, y, _), zero = momentum.T, np.zeros(len(omega))
    by_member = np.array([[-y, x, zero], -momentum.T / omega, [zero, zero, np.hypot(x, y)]]).T
    return by_member @ unpacked(state, 5)[:, [1, 2, 4]][:, :, [1, 2, 4]] @ by_member.mT


def of_shower_momentum(
    position: np.ndarray, position_error: np.ndarray, energy: np.ndarray, error: np.ndarray
) -> np.ndarray:
    """Of a massless particle from the IP. `position_error` is packed."""
    distance = np.maximum(np.linalg.norm(position, axis=1), 1e-9)[:, None, None]
    along = position[:, :, None] * position[:, None] / distance**2
    across = (np.eye(3) - along) * energy[:, None, None] / distance
    return along * error[:, None, None] ** 2 + across @ unpacked(position_error, 3) @ across
