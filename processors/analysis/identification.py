"""How well the species of single particles are told apart."""

import math
from collections.abc import Iterator

import numpy as np

from processors.analysis.results import ENERGY, NO_AXIS, Binning, Row
from processors.analysis.samples import Generated, energy_points, name_of
from processors.common.statistics import error_of

IDENTIFICATION, NAMED, MEAN = "identification", "named ", "mean of the species"
EFFICIENCY, PURITY, FAKE_RATE = "efficiency", "purity", "fake rate"


def _confusion(sums: np.ndarray, squares: np.ndarray, replicas: int, rng: np.random.Generator) -> np.ndarray:
    """Estimates of the share of each true species that gets each name, from sums of weights and their squares."""
    shares = sums / sums.sum(axis=1, keepdims=True)
    sizes = np.rint(sums.sum(axis=1) ** 2 / squares.sum(axis=1)).astype(int)  # the effective numbers of events
    drawn = rng.multinomial(sizes, shares, (replicas, len(sizes))) / sizes[:, None]
    return np.moveaxis(np.concatenate([shares[None], drawn]), 0, -1)


def figures_of(shares: np.ndarray) -> dict[str, np.ndarray]:
    """For each species, as if all were equally frequent. Names beyond the species' own come last in `shares`."""
    size = len(shares)
    right, chosen = shares[range(size), range(size)], shares.sum(axis=0)[:size]
    with np.errstate(invalid="ignore"):  # a name that is never given has no purity
        return {EFFICIENCY: right, PURITY: right / chosen, FAKE_RATE: (chosen - right) / (size - 1)}


def identification_rows(method: str, truth: Generated, named: np.ndarray, binning: Binning) -> Iterator[Row]:
    """Nothing, unless two species have `min_events` and get names. `named` has each event's PDG code without sign."""
    codes, sizes = np.unique(truth.species[truth.species > 0], return_counts=True)
    if len(codes := codes[sizes >= binning.min_events]) < 2 or not named.any():
        return
    used, size, rng = np.isin(truth.species, codes), len(codes), np.random.default_rng(0)
    energy, true = truth.energy[used], np.searchsorted(codes, truth.species[used])
    given = np.where(np.isin(named[used], codes), np.searchsorted(codes, named[used]), size)
    names, labels = (
        [*map(name_of, codes.tolist()), "other"],
        energy_points(energy, binning.particle_edges, binning.min_events),
    )

    for label in [None, *np.unique(labels)]:
        chosen = np.ones(len(true), bool) if label is None else labels == label
        cells, weights = (true * (size + 1) + given)[chosen], truth.weight[used][chosen]
        counts, sums, squares = (
            np.bincount(cells, (weights > 0) * weights**n, size * (size + 1)).reshape(size, -1) for n in range(3)
        )
        if counts.sum(axis=1).min() < binning.min_events:
            continue
        shares = _confusion(sums, squares, binning.replicas, rng)
        estimates = {
            (name, key): each[i] for key, each in figures_of(shares).items() for i, name in enumerate(names[:-1])
        }
        if label is None:
            estimates |= {(MEAN, key): each.mean(axis=0) for key, each in figures_of(shares).items()}
            columns = range(size + bool(counts[:, -1].any()))
            estimates |= {(names[i], NAMED + names[j]): shares[i, j] for i in range(size) for j in columns}
        axis, x = (NO_AXIS, None) if label is None else (ENERGY, float(np.average(energy[chosen], weights=weights)))
        for (name, quantity), estimate in estimates.items():
            if math.isfinite(error := 100 * error_of(estimate)):
                place = "", IDENTIFICATION, "", method, axis, x, int(chosen.sum())
                yield Row(quantity, name, *place, float(100 * estimate[0]), error)
