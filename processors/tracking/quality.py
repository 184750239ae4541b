"""How well a track was measured, by its own fit."""

from typing import NamedTuple

import numpy as np

from pipeline import Collection
from processors.tracking.helix import OMEGA
from processors.tracking.states import TrackStates

_VARIANCES = [0, 9, 5]  # the places of those of D0, Z0 and omega in a state's packed covariance


class Quality(NamedTuple):
    """What a file does not fill is 0, and counts as good."""

    error: np.ndarray  # of the momentum, over the momentum
    impact_error: np.ndarray  # of D0, in mm
    z_error: np.ndarray  # of Z0, in mm
    chi2: np.ndarray  # per degree of freedom
    hits: np.ndarray  # in the fit
    has_failed: np.ndarray  # it has no helix, a NaN, or fewer measurements than parameters

    def take(self, rows: np.ndarray) -> Quality:
        return Quality(*(column[rows] for column in self))


def quality_of(tracks: Collection, rows: np.ndarray, states: TrackStates) -> Quality:
    """Of these rows of a collection, whose states are given."""
    covariances, ndf = tracks["trackStates.covMatrix.values"][:, _VARIANCES], tracks["ndf"][rows]
    variances = np.vstack([covariances, np.zeros(3)])[states.row_at_ip]
    figures = np.abs(np.column_stack([variances, tracks["chi2"][rows]]))  # rounding can turn a variance's sign
    has_failed = (states.row_at_ip < 0) | (ndf < 0) | ~np.isfinite(figures).all(axis=1)
    impact, z, curvature, chi2 = np.where(has_failed, 0, figures.T)
    hits = np.where(ndf > 0, (ndf + 5.0) / 2, 0)  # a hit measures two coordinates, and a helix has five parameters
    error = np.sqrt(curvature) / np.abs(states.at_ip[:, OMEGA])
    return Quality(error, np.sqrt(impact), np.sqrt(z), chi2 / np.maximum(ndf, 1), hits, has_failed)
