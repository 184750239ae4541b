"""Semi-digital hit counts against energy and angle: the SDHCAL paper's figures 4 and 5."""

from collections.abc import Iterator, Mapping

import numpy as np

from processors.analysis.results import ALL_ANGLES, COS_THETA, ENERGY, PHI, Binning, Row
from processors.analysis.samples import Generated, energy_points

HITS, HITS_AT_REFERENCE = "hits", "hits at 20 GeV"
REFERENCE_ENERGY = 20.0
SCALED_ENERGIES = 8.0, 60.0  # GeV: showers that are scaled to it, for more events than one beam energy has
ENERGY_EDGES = np.r_[0:10:2.5, 10:30:5, 30:200:10].tolist()
MIN_EVENTS = 8


def _profile(row: Row, labels: np.ndarray, x: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Iterator[Row]:
    for label in np.unique(labels):
        if (events := int((chosen := (labels == label) & (weights > 0)).sum())) >= MIN_EVENTS:
            shares = weights[chosen] / weights[chosen].sum()
            mean = shares @ values[chosen]
            error = float(np.linalg.norm(shares * (values[chosen] - mean)) * np.sqrt(events / (events - 1)))
            place = float(np.average(x[chosen], weights=weights[chosen]))
            yield row._replace(x=place, events=events, value=mean, error=error)


def hit_rows(
    sample: str, truth: Generated, counts: Mapping[str, np.ndarray], sides: int, binning: Binning
) -> Iterator[Row]:
    """For single particles that shower in the HCAL. `counts` has N1, N2 and N3 by correction, the plain ones first."""
    plain, energy = next(iter(counts.values())), truth.energy
    row = Row(HITS, sample, ALL_ANGLES, "hits", "", "", ENERGY, None, 0, 0.0, 0.0)
    points = energy_points(energy, ENERGY_EDGES, binning.min_events)
    for name, values in zip(("N1", "N2", "N3", "all"), (*plain.T, plain.sum(axis=1)), strict=True):
        yield from _profile(row._replace(method=name), points, energy, values, truth.weight)

    used = (energy >= SCALED_ENERGIES[0]) & (energy <= SCALED_ENERGIES[1])
    if used.sum() < MIN_EVENTS:
        return
    energy, cos_theta, weights, power = energy[used], truth.cos_theta[used], truth.weight[used], 1.0
    if np.ptp(np.log(energy)) > 0.4:
        power = np.polyfit(np.log(energy), np.log(plain[used].sum(axis=1)), 1)[0]
    period, (barrel, (low, high)) = 360 / sides, next(iter(binning.regions.items()))
    phi = (np.degrees(truth.phi[used]) + period / 2) % period - period / 2
    in_barrel = (cos_theta >= low) & (cos_theta < high)
    for name, values in counts.items():
        scaled = values[used].sum(axis=1) * (REFERENCE_ENERGY / energy) ** power
        row = row._replace(quantity=HITS_AT_REFERENCE, method=name)
        yield from _profile(row._replace(axis=COS_THETA), (cos_theta / 0.08).astype(int), cos_theta, scaled, weights)
        bins = np.floor(6 * phi[in_barrel] / period)
        yield from _profile(
            row._replace(axis=PHI, region=barrel), bins, phi[in_barrel], scaled[in_barrel], weights[in_barrel]
        )
        for region, (first, last) in binning.regions.items():
            inside = (cos_theta >= first) & (cos_theta < last)
            whole = _profile(
                row._replace(axis="", region=region), inside[inside], energy[inside], scaled[inside], weights[inside]
            )
            yield from (found._replace(x=None) for found in whole)
