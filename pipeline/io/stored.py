"""One collection in a range of a file's entries, with today's member names."""

from typing import Protocol

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.collection import Collection
from pipeline.events.model import UNSET_INDEX, DataType, collection_id
from pipeline.events.offsets import offsets_of, owner_of, owners, ranges
from pipeline.events.store import Origin
from pipeline.io.history import numbered_one_to_one
from pipeline.io.locations import Location
from pipeline.io.placement import Placement

_PRIMARY_VERTEX = 1 << 1  # in `Vertex.type`


class StoredFile(Protocol):
    """What a collection needs of its file."""

    path: Location
    origin: Origin
    placements: dict[str, Placement]
    names: dict[int, str]  # by the file's collection IDs
    new_ids: dict[int, int]  # today's, for those of the file's that differ

    def targets(self, kind: DataType) -> frozenset[str]: ...

    def counts(self, field: str, start: int, stop: int) -> np.ndarray: ...

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray: ...

    def declares(self, field: str, path: str) -> bool: ...


class StoredCollection:
    def __init__(self, file: StoredFile, name: str, start: int, stop: int) -> None:
        self._file, self._range = file, (start, stop)
        self._place = file.placements[name]
        self.offsets = offsets_of(file.counts(self._place.main, start, stop))
        self._lists: dict[str, tuple[np.ndarray, np.ndarray | None]] = {}

    def collection(self) -> Collection:
        kind, metadata = self._place.kind, self._file.origin.metadata_of(self._place.name)
        collection = Collection(kind, self.offsets, self._load, self._file.targets(kind), metadata)
        if self._file.new_ids:
            collection = collection.retargeted(self._file.new_ids, collection.targets)
        if kind.name == "ParticleID" and not kind.is_subset and "particle" not in self._place.sides:
            return collection.replace(self._particles())
        return collection

    def _list(self, member: str) -> tuple[np.ndarray, np.ndarray | None]:
        """A list's offsets and, unless they are stored in order, its items' places."""
        if member not in self._place.sides:
            if member in self._place.lists:  # the objects still tell how long the list was
                begin, end = (self.leaf(None, self._place.main, f"{member}_{e}") for e in ("begin", "end"))
                if (begin != end).any():
                    raise self._left_out(member)
            return np.zeros(self.offsets[-1] + 1, np.int64), None
        if member not in self._lists:
            file, (stored_name, side) = self._file, self._place.sides[member]
            begin, end = (file.values(self._place.main, f"{stored_name}_{e}", *self._range) for e in ("begin", "end"))
            counts = np.diff(self.offsets)
            stored = offsets_of(file.counts(side, *self._range))
            base = np.repeat(stored[:-1], counts)
            starts, stops = begin + base, end + base
            if (bad := (starts > stops) | (stops > np.repeat(stored[1:], counts))).any():
                raise self._damage(owner_of(self.offsets, int(bad.argmax())), member, "a range outside its list")
            if np.array_equal(offsets := np.append(starts, stored[-1]), np.append(0, stops)):
                self._lists[member] = offsets, None
            else:
                self._lists[member] = ranges(starts, stops - starts)
        return self._lists[member]

    def _damage(self, event: int, member: str, problem: str) -> InputError:
        where = f"{self._file.path}, entry {self._range[0] + event}"
        return InputError(f"{where}: {self._place.name}.{member} has {problem}")

    def _left_out(self, member: str) -> InputError:
        return InputError(f"{self._file.path}: {self._place.name}.{member} was left out when the file was made")

    def list_offsets(self, member: str) -> np.ndarray:
        return self._list(member)[0]

    def leaf(self, owner: str | None, field: str, leaf: str) -> np.ndarray:
        """A value for each object or, in the objects' order, for each item of the list `owner`."""
        values, places = self._file.values(field, leaf, *self._range), self._list(owner)[1] if owner else None
        return values if places is None else values[places]

    def _load(self, path: str) -> np.ndarray | None:
        """None for a member that the file's EDM4hep did not have yet."""
        if path.endswith(".offsets"):
            return self.list_offsets(path.removesuffix(".offsets"))
        if path == "type" and self._place.kind.name == "Vertex" and "primary" in self._place.retired:
            return (self.leaf(None, self._place.main, "primary") != 0) * _PRIMARY_VERTEX
        if path not in self._place.leaves:
            member, _, part = path.partition(".")
            side = self._place.sides.get(member)
            if self.offsets[-1] and self._file.declares(*((side[1], part) if side else (self._place.main, path))):
                raise self._left_out(path)
            if self.offsets[-1] and not side and member in numbered_one_to_one(self._place.kind):  # not a new one
                raise self._left_out(member)
            return None
        column, (field, leaf) = self._place.kind.columns[path], self._place.leaves[path]
        values = self.leaf(column.owner, field, leaf)
        if not column.owner and len(values) != self.offsets[-1]:
            wrong = self._file.counts(field, *self._range) != np.diff(self.offsets)
            raise self._damage(int(wrong.argmax()), path, "not one value for each object")
        if column.shape and values.shape[1:] < column.shape:  # a track's covariance before it had a time
            return np.pad(values, [(0, 0), (0, column.shape[0] - values.shape[1])])
        return values

    def _particles(self) -> dict[str, np.ndarray]:
        """`ParticleID.particle`, from the lists in which particles used to name their IDs."""
        indices, ids = np.full(self.offsets[-1], UNSET_INDEX), np.zeros(self.offsets[-1], np.uint32)
        own_ids = [old for old, name in self._file.names.items() if name == self._place.name]
        for name, place in self._file.placements.items():
            if place.kind.name == "ReconstructedParticle" and "particleIDs" in place.sides:
                source, side = StoredCollection(self._file, name, *self._range), place.sides["particleIDs"][1]
                index, target = (source.leaf("particleIDs", side, leaf) for leaf in ("index", "collectionID"))
                particles = owners(source.list_offsets("particleIDs"))
                events = owners(source.offsets)[particles]
                ours = np.isin(target, own_ids) & (index >= 0) & (index < np.diff(self.offsets)[events])
                rows = (self.offsets[events] + index)[ours]
                indices[rows], ids[rows] = (particles - source.offsets[events])[ours], collection_id(name)
        return {"particle.index": indices, "particle.collectionID": ids}
