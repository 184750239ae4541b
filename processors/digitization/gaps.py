"""Hits that stand for the energy lost between an ECAL's wafers, as in MarlinReco's BruteForceEcalGapFiller."""

import numpy as np

from pipeline import Collection, kernel
from processors.common.tables import NONE, hash_table, slot_of
from processors.detector.description import Part

_SAME_ROW = 0.01  # mm
_GAP_RANGE = 1.01, 1.99  # distances between cell centres that mean a gap, in cell sizes


@kernel
def _find_gaps(
    offsets: np.ndarray, plane: np.ndarray, along: np.ndarray, across: np.ndarray, near: float, far: float
) -> np.ndarray:
    """Pairs of hits in one plane and row that lie between `near` and `far` apart."""
    # A hit has at most one such partner on either side.
    pairs, earlier, size = np.empty((len(plane), 2), np.int64), np.empty(len(plane), np.int64), 0
    for event in range(len(offsets) - 1):
        rows = hash_table(offsets[event + 1] - offsets[event])
        for hit in range(offsets[event], offsets[event + 1]):
            key = plane[hit] * 100_003 + int(across[hit] + 50_000.0)
            slot = slot_of(rows, key)
            other = earlier[hit] = rows[slot, 1]
            rows[slot, 0], rows[slot, 1] = key, hit
            while other != NONE:
                in_row = plane[other] == plane[hit] and abs(across[other] - across[hit]) < _SAME_ROW
                if near < abs(along[other] - along[hit]) < far and in_row and size < len(pairs):
                    pairs[size, 0], pairs[size, 1] = other, hit
                    size += 1
                other = earlier[other]
    return pairs[:size]


def gap_hits(hits: Collection, part: Part, cell_size: float) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """A hit between each two of one layer, stave and module that face each other across a gap.

    Returns their offsets and columns, and the row in `hits` of the more energetic neighbour of each.
    """
    x, y, z = hits.xyz("position")
    if part.layout == "barrel":
        frames, frame = part.frames(hits)
        first, second = frames[:, 0, 0][frame] * x + frames[:, 0, 1][frame] * y, z.astype(float)
    else:
        first, second = x.astype(float), y.astype(float)
    mask = np.bitwise_or.reduce([part.bit_field(hits, name).mask for name in ("module", "stave", "layer")])
    plane, limits = (hits["cellID"] & mask).view(np.int64), [cell_size * limit for limit in _GAP_RANGE]
    pairs = np.concatenate(
        [_find_gaps(hits.offsets, plane, *axes, *limits) for axes in ((first, second), (second, first))]
    )
    pairs = pairs[np.lexsort(pairs.T)]
    one, other = pairs[:, 0], pairs[:, 1]
    stronger = hits["energy"][one] > hits["energy"][other]
    width = np.hypot(first[one] - first[other], second[one] - second[other]) / cell_size - 1
    columns = {
        "energy": np.log1p(width * (hits["energy"][one] + hits["energy"][other]) / 2),
        "time": np.minimum(hits["time"][one], hits["time"][other]),
        "position": np.column_stack([(axis[one] + axis[other]) / 2 for axis in (x, y, z)]),
        "type": hits["type"][one],
    }
    return (
        np.searchsorted(other, hits.offsets),
        columns,
        np.where(stronger, one, other),
    )
