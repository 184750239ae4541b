"""Relations as array indices: several collections numbered as one, event by event."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pipeline.base.errors import EventError
from pipeline.base.kernels import kernel
from pipeline.events.collection import Collection, Refs, concatenate
from pipeline.events.model import UNSET_INDEX, collection_id
from pipeline.events.offsets import offsets_of, owner_of, ranges

UNSET, ELSEWHERE, OUT_OF_RANGE = -1, -2, -3


@kernel
def _find_rows(
    offsets: np.ndarray,
    indices: np.ndarray,
    ids: np.ndarray,
    part_ids: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
) -> None:
    parts, part = len(part_ids), 0
    for event in range(len(offsets) - 1):
        for ref in range(offsets[event], offsets[event + 1]):
            if part == parts or part_ids[part] != ids[ref]:
                part = 0
                while part < parts and part_ids[part] != ids[ref]:
                    part += 1
            if indices[ref] < 0:
                rows[ref] = UNSET
            elif part == parts:
                rows[ref] = ELSEWHERE
            else:
                row = starts[event * parts + part] + indices[ref]
                rows[ref] = row if row < starts[event * parts + part + 1] else OUT_OF_RANGE


class Pool:
    """The objects of some collections: rows run over events, then over the collections, then objects."""

    def __init__(self, parts: Sequence[Collection], events: int) -> None:
        self.parts = parts
        self._counts = np.array([part.counts for part in parts], np.int64).reshape(len(parts), events).T
        self._starts = offsets_of(self._counts.ravel())
        self._ids = np.array([collection_id(part.name) for part in parts], np.uint32)
        self.offsets = offsets_of(self._counts.sum(axis=1))

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def _order(self) -> np.ndarray:
        """For each row, its place once the parts are joined end to end."""
        starts = offsets_of(self._counts.T.ravel())[:-1].reshape(self._counts.T.shape).T
        return ranges(starts.ravel(), self._counts.ravel())[1]

    def interleave(self, per_part: Sequence[np.ndarray]) -> np.ndarray:
        """One value per row, from one array per part."""
        return per_part[0] if len(per_part) == 1 else np.concatenate(per_part).take(self._order, axis=0)

    def repeat(self, per_part: np.ndarray) -> np.ndarray:
        """One value per row, from one value per part."""
        return np.repeat(np.tile(per_part, len(self._counts)), self._counts.ravel())

    def merged(self) -> Collection:
        """All the objects as one collection."""
        return concatenate(self.parts).take(self._order, self.offsets)

    def rows(self, source: Collection, relation: str) -> np.ndarray:
        """The row that each reference points to: UNSET if none, ELSEWHERE if it is outside the pool."""
        indices, ids, _ = source.refs(relation)
        offsets = np.array(source.event_offsets(f"{relation}.index"))
        rows = np.empty(len(indices), np.int64)
        _find_rows(offsets, indices, ids, self._ids, self._starts, rows)
        if len(rows) and rows.min() == OUT_OF_RANGE:
            ref = int(rows.argmin())
            target = self.parts[self._ids.tolist().index(ids[ref])].name
            problem = f"{source.name}.{relation} points to object {indices[ref]} of {target}, past its end"
            raise EventError(owner_of(offsets, ref), problem)
        return rows

    @cached_property
    def _origins(self) -> tuple[np.ndarray, np.ndarray]:
        own = [part.own_refs() for part in self.parts]
        # One entry more, which row -1 finds.
        indices = np.append(self.interleave([refs.indices for refs in own]), np.int32(UNSET_INDEX))
        return indices, np.append(self.repeat(self._ids), np.uint32(0))

    def refs(self, rows: np.ndarray) -> Refs:
        """References to these rows; -1 leaves one unset."""
        indices, ids = self._origins
        return Refs(indices[rows], ids[rows], frozenset(part.name for part in self.parts))
