"""Bremsstrahlung: photons that left an electron along its tangent, before its momentum was measured."""

import numpy as np

from pipeline import Collection
from pipeline.events.offsets import owners, take_lists
from processors.common.particles import ELECTRON

_MAX_BEND = 0.25  # rad of azimuth; what a curling electron radiates later lands anywhere


def _angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = vectors.T
    return np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)


def find_radiators(
    charged: Collection, clusters: Collection, cluster_owners: np.ndarray, is_photon: np.ndarray, max_angle: float
) -> np.ndarray:
    """For each cluster, the electron that radiated it, or -1.

    The field keeps an electron's polar angle and turns its azimuth, so its photons land on the arc from where it set
    off for to where its own shower lies.
    """
    theta, phi = _angles(np.column_stack(clusters.xyz("position")))
    own_theta, own_phi = _angles(np.column_stack(charged.xyz("momentum")))
    showers = np.flatnonzero(cluster_owners >= 0)
    showers = showers[np.abs(charged["PDG"][cluster_owners[showers]]) == ELECTRON]
    lists, cluster = take_lists(clusters.offsets, clusters.events[showers])
    shower = showers[owners(lists)]
    electron = cluster_owners[shower]

    turn, bend = ((phi[rows] - own_phi[electron] + np.pi) % (2 * np.pi) - np.pi for rows in (cluster, shower))
    bend = bend.clip(-_MAX_BEND, _MAX_BEND)
    beyond = turn - turn.clip(np.minimum(bend, 0), np.maximum(bend, 0))
    miss = np.hypot(theta[cluster] - own_theta[electron], beyond * np.sin(theta[cluster]))
    found = np.flatnonzero(is_photon[cluster] & (miss < max_angle))
    found = found[np.argsort(-miss[found], kind="stable")]  # the nearest is written last
    radiators = np.full(len(clusters), -1)
    radiators[cluster[found]] = electron[found]
    return radiators


def with_radiation(
    charged: Collection, radiators: np.ndarray, energy: np.ndarray, covariance: np.ndarray
) -> Collection:
    """The particles with the energy of their photons added along their direction, and with its errors."""
    momentum, radiated = (
        np.column_stack(charged.xyz("momentum")),
        np.bincount(radiators + 1, energy, len(charged) + 1)[1:],
    )
    gain, errors = 1 + radiated / np.maximum(np.linalg.norm(momentum, axis=1), 1e-9), charged["covMatrix.values"].copy()
    np.add.at(errors, radiators[radiators >= 0], covariance[radiators >= 0])
    columns = {"momentum": momentum * gain[:, None], "energy": charged["energy"] + radiated, "covMatrix.values": errors}
    return charged.replace(columns)
