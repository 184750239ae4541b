"""Correcting hit counts for the angle at which a shower crosses the layers."""

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter
from pipeline.events.offsets import owners
from processors.clustering.clusters import COUNTS, Members, read_members, with_shapes
from processors.detector.hits import HitProcessor, Hits


def count_hits(hits: Hits, members: Members, weights: np.ndarray | None = None) -> np.ndarray:
    """N1, N2 and N3 of each cluster; `weights` has one for each member."""
    size = len(members.offsets) - 1
    cells = 4 * owners(members.offsets) + hits.level[members.hits]
    return np.bincount(cells, weights, 4 * size).reshape(size, 4)[:, 1:].astype(float)


def paper_weights(centre: np.ndarray, normal: np.ndarray, min_cos: float) -> np.ndarray:
    """Equation 2.1 for a barrel hit, from its cluster's centre and its stave's normal: the θ and φ terms add."""
    transverse = np.maximum(np.hypot(centre[:, 0], centre[:, 1]), 1e-9)
    sin_theta = transverse / np.hypot(transverse, centre[:, 2])
    cos_phi = (centre[:, 0] * normal[:, 0] + centre[:, 1] * normal[:, 1]) / transverse
    return 1 / np.maximum(sin_theta, min_cos) + 1 / np.maximum(cos_phi, min_cos) - 1


class AngularCorrection(HitProcessor):
    """Gives each cluster its counts of semi-digital hits, corrected for the sampling lost at an angle.

    This is equation 2.1 of the SDHCAL paper: barrel only, stave by stave, with the normal from the cell ID.
    """

    input: str = Input("Cluster", "Showers", "The clusters.")
    output: str = Output("Cluster", "CorrectedShowers", "The same, with the shape parameters N1, N2 and N3.")
    max_angle: float = Parameter(
        70.0, "Larger angles, which only stray hits have, count as this.", unit="deg", gt=0, lt=90
    )

    def process(self, batch: Batch) -> dict[str, Collection]:
        hits, members, pool = self.hits(batch), read_members(self, batch, self.input), self.hit_pool(batch)
        cluster, sizes = owners(members.offsets), np.diff(members.offsets)
        sums = [np.bincount(cluster, hits.position[members.hits, axis], len(sizes)) for axis in range(3)]
        centres = np.column_stack(sums) / np.maximum(sizes, 1)[:, None]
        weights, source = np.ones(len(cluster)), pool.repeat(np.arange(len(self.sources)))[members.hits]
        for i, (_, calorimeter, part) in enumerate(self.sources):
            if calorimeter == "hcal" and part.layout == "barrel":
                frames, frame = part.frames(pool.parts[i])
                chosen = np.flatnonzero(source == i)
                rows = pool.parts[i].offsets[batch.collection(self.input).events[cluster[chosen]]]
                rows += batch.collection(self.input)["hits.index"][chosen]
                min_cos = np.cos(np.radians(self.max_angle))
                weights[chosen] = paper_weights(centres[cluster[chosen]], frames[frame[rows], 2], min_cos)
        counts = dict(zip(COUNTS, count_hits(hits, members, weights).T, strict=True))
        return {self.output: with_shapes(batch.collection(self.input), counts)}
