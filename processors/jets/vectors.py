"""Four-momenta as rows of (px, py, pz, E), and their sums."""

import numpy as np

from pipeline import Collection
from processors.common.particles import is_visible


def four_momenta(particles: Collection) -> np.ndarray:
    momentum = np.column_stack(particles.xyz("momentum")).astype(float)
    if particles.type.name == "MCParticle":
        return np.column_stack([momentum, np.hypot(np.linalg.norm(momentum, axis=1), particles.finite("mass"))])
    return np.column_stack([momentum, particles.finite("energy")])


def visible_rows(particles: Collection) -> np.ndarray:
    """All reconstructed particles, or those simulated ones that a detector can see."""
    return np.flatnonzero(is_visible(particles)) if particles.type.name == "MCParticle" else np.arange(len(particles))


def summed(vectors: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(labels, column, count) for column in vectors.T]).astype(float)


def masses(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(vectors[:, 3] ** 2 - np.sum(vectors[:, :3] ** 2, axis=1), 0))
