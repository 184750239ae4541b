"""Correcting hit counts for the angle at which a shower crosses the layers, for dead planes and for leakage."""

import math
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, SteeringError, kernel
from processors.detector.content import as_text
from processors.detector.hits import HitProcessor, Hits
from processors.energy.calibration import CalibratedProcessor, CorrectionMethod, Power
from processors.flow.clusters import COUNTS, Members, read_members, with_shapes

CORRECTION = "countCorrection"  # in the clusters' metadata: the method that made their counts
MAX_ANGLE = 70.0  # degrees


class Crossings(NamedTuple):
    """A row for each semi-digital hit of each cluster."""

    cell: np.ndarray  # 3 × its cluster + its level - 1
    secant: np.ndarray  # 1/cos α, between its layer's normal and the line from the origin to its cluster
    paper: np.ndarray  # its weight by the paper's equation 2.1
    to_gap: np.ndarray  # distance to the nearest dead plane of the barrel
    to_back: np.ndarray  # and to the HCAL's outer surface

    def counts(self, clusters: int, weights: np.ndarray | None = None) -> np.ndarray:
        """N1, N2 and N3 of each cluster."""
        return np.bincount(self.cell, weights, 3 * clusters).reshape(clusters, 3).astype(float)


class _Layout(NamedTuple):
    normals: np.ndarray
    normal_of_hit: np.ndarray  # its row in `normals`
    gaps_z: np.ndarray
    outer_radius: float
    outer_z: float
    min_cos: float


@kernel
def _direction(hits: Hits, rows: np.ndarray) -> tuple[float, float, float]:
    """Towards the unweighted mean of the hits, as in the paper."""
    x, y, z = 1e-9, 0.0, 0.0
    for hit in rows:
        x, y, z = x + hits.position[hit, 0], y + hits.position[hit, 1], z + hits.position[hit, 2]
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@kernel
def _cross(hits: Hits, members: Members, layout: _Layout, out: Crossings) -> int:
    size, least = 0, layout.min_cos
    for cluster in range(len(members.offsets) - 1):
        rows = members.hits[members.offsets[cluster] : members.offsets[cluster + 1]]
        ux, uy, uz = _direction(hits, rows)
        sin_theta = max(math.sqrt(ux * ux + uy * uy), 1e-9)
        for hit in rows:
            if hits.level[hit]:
                row = layout.normal_of_hit[hit]
                nx, ny, nz = layout.normals[row, 0], layout.normals[row, 1], layout.normals[row, 2]
                cos_alpha = ux * nx + uy * ny + uz * nz
                x, y, z = hits.position[hit, 0], hits.position[hit, 1], abs(hits.position[hit, 2])
                paper, to_gap = 1.0, np.inf
                if nz == 0.0:  # in the barrel, where the paper's θ and φ terms add
                    paper = 1.0 / max(sin_theta, least) + 1.0 / max(cos_alpha / sin_theta, least) - 1.0
                    for gap in layout.gaps_z:
                        to_gap = min(to_gap, abs(z - gap))
                out.cell[size], out.secant[size] = 3 * cluster + hits.level[hit] - 1, 1.0 / max(cos_alpha, least)
                out.paper[size], out.to_gap[size] = paper, to_gap
                out.to_back[size] = min(layout.outer_radius - math.sqrt(x * x + y * y), layout.outer_z - z)
                size += 1
    return size


def find_crossings(processor: HitProcessor, batch: Batch, members: Members, max_angle: float = MAX_ANGLE) -> Crossings:
    """The normal of a hit's layer comes from the stave in its cell ID."""
    pool, hcal = processor.hit_pool(batch), processor.geometry.calorimeter("hcal")
    normals, rows = np.zeros((1, 3)), []
    for source, collection in zip(processor.sources, pool.parts, strict=True):
        rows.append(np.zeros(len(collection), np.int32))
        if source.calorimeter == "hcal":
            frames, frame = source.part.frames(collection)
            rows[-1][:] = frame + len(normals)
            normals = np.concatenate([normals, frames[:, 2]])
    limits = np.array(hcal.gaps_z, float), hcal.outer_radius, hcal.outer_z, math.cos(math.radians(max_angle))
    room = Crossings(np.empty(len(members.hits), np.int64), *np.empty((4, len(members.hits))))
    size = _cross(processor.hits(batch), members, _Layout(normals, pool.interleave(rows), *limits), room)
    return Crossings(*(column[:size] for column in room))


def nearness(distance: np.ndarray, reach: float) -> np.ndarray:
    """1 at no distance, falling linearly to 0 at `reach`."""
    return np.clip(1 - distance / reach, 0, 1)


def power_weights(crossings: Crossings, power: Power) -> np.ndarray:
    unseen = power.gap_weight * nearness(crossings.to_gap, power.gap_width)
    unseen += power.leakage_weight * nearness(crossings.to_back, power.leakage_depth)
    return crossings.secant ** np.array(power.exponents)[crossings.cell % 3] * (1 + unseen)


class AngularCorrection(CalibratedProcessor):
    """Gives each cluster its counts of semi-digital hits, corrected for the sampling lost at an angle.

    `paper` is equation 2.1 of the SDHCAL paper, for the barrel alone. `power` weighs a hit of any part by
    (1/cos α)^p, and more if it lies near a gap between wheels or near the back. `none` only counts.
    """

    input: str = Input("Cluster", "Showers", "The hits of these clusters are counted.")
    output: str = Output(
        "Cluster", "CorrectedShowers", "This gets the input's clusters, with shape parameters N1, N2 and N3."
    )
    method: CorrectionMethod | None = Parameter(
        None, "The counts get this correction; null is the one that the calibration was made with."
    )
    wheel_gaps: bool = Parameter(True, "With `power`, make up for the dead planes between the barrel's wheels.")
    leakage: bool = Parameter(True, "With `power`, make up for what leaves through the back.")
    max_angle: float = Parameter(
        MAX_ANGLE, "Larger angles of incidence, which only stray hits have, count as this.", unit="deg", gt=0, lt=90
    )

    def init(self) -> None:
        self._method, self._power = self.method or self.constants.correction, None
        changed = ["wheel_gaps"] * (not self.wheel_gaps) + ["leakage"] * (not self.leakage)
        if changed and self._method != "power":
            raise SteeringError(f"{changed[0]} has no effect with the method {self._method}, only with power")
        changed += ["max_angle"] * (self.max_angle != MAX_ANGLE)
        if not self.is_semi_digital:
            if idle := changed + ["method"] * (self.method not in (None, "none")):
                raise SteeringError(f"{idle[0]} has no effect, since {self.geometry.name} has no semi-digital HCAL")
            return
        if changed and self._method == "none":
            raise SteeringError("max_angle has no effect with the method none")
        # A calibration is fitted to a whole correction, so the EnergyEstimator must be able to tell an altered one.
        self._label = ", ".join([self._method, *(f"{key} = {as_text(getattr(self, key))}" for key in changed)])
        if self._method == "power":
            self.check_calibration()
            if not (power := self.constants.power):
                raise SteeringError(f"the calibration {self.calibration.stem} has no constants for the method power")
            weights = {
                "gap_weight": power.gap_weight * self.wheel_gaps,
                "leakage_weight": power.leakage_weight * self.leakage,
            }
            self._power = power.model_copy(update=weights)

    def process(self, batch: Batch) -> dict[str, Collection]:
        clusters = batch.collection(self.input)
        if not self.is_semi_digital:
            return {self.output: clusters}
        if self._power:
            self.check_calibration(batch)
        crossings = find_crossings(self, batch, read_members(self, batch, self.input), self.max_angle)
        weights = crossings.paper if self._method == "paper" else None
        counts = crossings.counts(len(clusters), power_weights(crossings, self._power) if self._power else weights)
        corrected = with_shapes(clusters, dict(zip(COUNTS, counts.T, strict=True)))
        return {self.output: corrected.replace({}, {CORRECTION: [self._label]})}
