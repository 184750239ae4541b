"""Helices in a uniform field along z.

A helix is a row (X, Y, Z, PHI, OMEGA, SLOPE): a point, the azimuth of the momentum there, the signed curvature
(positive for a positive charge, which turns clockwise) and dz/ds. Paths `s` are measured in the xy plane.
"""

import math

import numpy as np

from pipeline import kernel

X, Y, Z, PHI, OMEGA, SLOPE = range(6)
GEV_PER_TESLA_MM = 2.99792458e-4
# edm4hep::TrackState's locations.
AT_IP, AT_FIRST_HIT, AT_LAST_HIT, AT_CALORIMETER = 1, 2, 3, 4


def from_momentum(position: np.ndarray, momentum: np.ndarray, charge: np.ndarray, field: float) -> np.ndarray:
    transverse = np.maximum(np.hypot(momentum[:, 0], momentum[:, 1]), 1e-9)
    phi = np.arctan2(momentum[:, 1], momentum[:, 0])
    return np.column_stack([position, phi, charge * GEV_PER_TESLA_MM * field / transverse, momentum[:, 2] / transverse])


def direction_of(helices: np.ndarray) -> np.ndarray:
    tangent = np.column_stack([np.cos(helices[:, PHI]), np.sin(helices[:, PHI]), helices[:, SLOPE]])
    return tangent / np.hypot(1, helices[:, SLOPE])[:, None]


def momentum_size(helices: np.ndarray, field: float) -> np.ndarray:
    return np.abs(GEV_PER_TESLA_MM * field / helices[:, OMEGA]) * np.hypot(1, helices[:, SLOPE])


def momentum_of(helices: np.ndarray, field: float) -> np.ndarray:
    return momentum_size(helices, field)[:, None] * direction_of(helices)


def _wrapped(angle: np.ndarray) -> np.ndarray:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def centres(helices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, _, phi, omega, _ = helices.T
    return x + np.sin(phi) / omega, y - np.cos(phi) / omega


def farthest_radius(helices: np.ndarray) -> np.ndarray:
    """How far from the z axis each helix gets."""
    return np.hypot(*centres(helices)) + 1 / np.abs(helices[:, OMEGA])


def advance(helices: np.ndarray, path: np.ndarray) -> np.ndarray:
    """The same helices, described at a point further along."""
    (centre_x, centre_y), (_, _, z, phi, omega, slope) = centres(helices), helices.T
    phi = _wrapped(phi - omega * path)
    x, y = centre_x - np.sin(phi) / omega, centre_y + np.cos(phi) / omega
    return np.column_stack([x, y, z + slope * path, phi, omega, slope])


def path_to_beam_line(helices: np.ndarray) -> np.ndarray:
    """The shortest path, forwards or back, to the closest approach to the z axis."""
    (centre_x, centre_y), omega = centres(helices), helices[:, OMEGA]
    phi = np.arctan2(centre_x * np.sign(omega), -centre_y * np.sign(omega))
    return _wrapped(helices[:, PHI] - phi) / omega


def path_to_face(helices: np.ndarray, side_normals: np.ndarray, radius: float, endcap_z: float) -> np.ndarray:
    """The path to where each helix leaves a prism; 0 for one that never does."""
    (centre_x, centre_y), (_, _, z, phi, omega, slope) = centres(helices), helices.T
    with np.errstate(divide="ignore", invalid="ignore"):
        path = np.maximum((np.copysign(endcap_z, slope) - z) / slope, 0)
        for normal_x, normal_y in side_normals:
            # Along the normal, the helix is at centre + sin(normal's azimuth - phi) / omega.
            crossing = np.arcsin((radius - normal_x * centre_x - normal_y * centre_y) * omega)
            turn = np.sign(omega) * (phi - np.arctan2(normal_y, normal_x) + crossing) % (2 * np.pi)
            path = np.fmin(path, turn / np.abs(omega))
    return np.where(np.isfinite(path), path, 0)


@kernel
def point_at(helix: np.ndarray, path: float) -> tuple[float, float, float, float, float, float]:
    """The position and the unit direction after this path."""
    phi, norm = helix[PHI] - helix[OMEGA] * path, 1.0 / math.sqrt(1.0 + helix[SLOPE] ** 2)
    cos, sin = math.cos(phi), math.sin(phi)
    x = helix[X] + (math.sin(helix[PHI]) - sin) / helix[OMEGA]
    y = helix[Y] - (math.cos(helix[PHI]) - cos) / helix[OMEGA]
    return x, y, helix[Z] + helix[SLOPE] * path, cos * norm, sin * norm, helix[SLOPE] * norm


@kernel
def circle_of(helix: np.ndarray) -> tuple[float, float, float]:
    """The x and y of its axis, and its radius."""
    radius = 1.0 / helix[OMEGA]
    return helix[X] + math.sin(helix[PHI]) * radius, helix[Y] - math.cos(helix[PHI]) * radius, abs(radius)


@kernel
def path_towards(helix: np.ndarray, x: float, y: float) -> float:
    """The shortest path, forwards or back, to where it passes a point of the xy plane."""
    dx, dy, cos, sin = x - helix[X], y - helix[Y], math.cos(helix[PHI]), math.sin(helix[PHI])
    ahead, inward = dx * cos + dy * sin, dx * sin - dy * cos
    return math.atan2(ahead * helix[OMEGA], 1.0 - inward * helix[OMEGA]) / helix[OMEGA]
