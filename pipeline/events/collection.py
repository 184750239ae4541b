"""One collection over a batch of events, as read-only flat columns that load on first use."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pipeline.base.errors import EventError, InputError, suggestion
from pipeline.events.cellid import bit_field
from pipeline.events.model import SUBSET_RELATION, DataType, collection_id, data_type
from pipeline.events.offsets import offsets_of, owner_of, owners, take_lists

ENCODING = "CellIDEncoding"
type Metadata = Mapping[str, Sequence[str]]
type Loader = Callable[[str], np.ndarray | None]  # gives a column by its path, or None for the default


class Refs(NamedTuple):
    """The values of a relation: an index within the event and a collection ID for each reference."""

    indices: np.ndarray
    ids: np.ndarray
    targets: frozenset[str]  # the names of the collections that it may point into


def _frozen(values: Any, dtype: np.dtype | type) -> np.ndarray:
    array = np.ascontiguousarray(values, dtype).view()
    array.flags.writeable = False
    return array


class Collection:
    """`collection["position.x"]` is a NumPy array with a row per object; `offsets` cuts it into events."""

    def __init__(
        self,
        type: DataType,
        offsets: np.ndarray,
        load: Loader,
        targets: frozenset[str] = frozenset(),
        metadata: Metadata | None = None,
    ) -> None:
        self.type = type
        self.offsets = _frozen(offsets, np.int64)
        self.targets = targets
        self.metadata = metadata or {}
        self.name = type.name  # until a batch gives it its own
        self._load = load
        self._columns: dict[str, np.ndarray] = {}

    @classmethod
    def of(
        cls, type_name: str, offsets: np.ndarray, columns: Mapping[str, Any], metadata: Metadata | None = None
    ) -> Collection:
        """A new collection. A relation takes `Refs`, a three-vector an (n, 3) array; the rest is zero or unset."""
        return cls(data_type(type_name), offsets, lambda _: None, metadata=metadata).replace(columns)

    @classmethod
    def subset(cls, type_name: str, offsets: np.ndarray, objects: Refs) -> Collection:
        """A collection of objects that other collections own."""
        return cls(data_type(type_name, subset=True), offsets, lambda _: None).replace({SUBSET_RELATION: objects})

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __getitem__(self, path: str) -> np.ndarray:
        if path not in self._columns:
            self._columns[path] = self._checked(path)
        return self._columns[path]

    def _checked(self, path: str) -> np.ndarray:
        if path.endswith(".offsets") and path.removesuffix(".offsets") in self.type.lists:
            dtype, shape, default = np.dtype(np.int64), (len(self) + 1,), 0
        elif column := self.type.columns.get(path):
            size = int(self[f"{column.owner}.offsets"][-1]) if column.owner else len(self)
            dtype, shape, default = column.dtype, (size, *column.shape), column.default  # type: ignore[assignment]
        else:
            raise KeyError(f"{self.type.name} has no column '{path}'; {suggestion(path, self.type.columns)}")
        values = self._load(path)
        values = _frozen(np.full(shape, default, dtype) if values is None else values, dtype)
        if values.shape != shape:
            raise ValueError(f"{self.name}.{path} has the shape {values.shape} where {shape} is needed")
        return values

    @property
    def counts(self) -> np.ndarray:
        """Objects per event."""
        return np.diff(self.offsets)

    @cached_property
    def events(self) -> np.ndarray:
        """Each object's event, as its position in the batch."""
        return _frozen(owners(self.offsets), np.int64)

    @property
    def encoding(self) -> str | None:
        return next(iter(self.metadata.get(ENCODING, ())), None)

    def decode(self, field: str) -> np.ndarray:
        """One bit field of each object's cell ID."""
        if self.encoding is None:
            raise InputError(f"'{self.name}' has no cell encoding; give it under `encodings` in the steering")
        return bit_field(self.encoding, field).decode(self["cellID"])

    def event_offsets(self, path: str) -> np.ndarray:
        """The offsets that cut any column into events."""
        owner = self.type.columns[path].owner
        return self[f"{owner}.offsets"][self.offsets] if owner else self.offsets

    def finite(self, path: str) -> np.ndarray:
        """A column that is about to enter a result, refused if it holds NaN or infinity."""
        values = self[path]
        if not (finite := np.isfinite(values)).all():
            place = tuple(np.argwhere(~finite)[0])
            event = owner_of(self.event_offsets(path), place[0])
            raise EventError(event, f"{self.name}.{path} holds the non-finite value {values[place]}")
        return values

    def xyz(self, member: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The finite components of a three-vector."""
        return self.finite(f"{member}.x"), self.finite(f"{member}.y"), self.finite(f"{member}.z")

    def refs(self, relation: str) -> Refs:
        return Refs(self[f"{relation}.index"], self[f"{relation}.collectionID"], self.targets)

    def own_refs(self) -> Refs:
        """A reference to each object. A collection that is not in a batch yet must be `named` first."""
        indices = np.arange(len(self), dtype=np.int32) - np.repeat(self.offsets[:-1].astype(np.int32), self.counts)
        return Refs(indices, np.full(len(self), collection_id(self.name), np.uint32), frozenset([self.name]))

    def replace(self, columns: Mapping[str, Any], metadata: Metadata | None = None) -> Collection:
        """The same objects with some columns changed; the others are shared, not copied."""
        flat: dict[str, Any] = {}
        targets = self.targets
        for path, values in columns.items():
            if isinstance(values, Refs):
                flat |= {f"{path}.index": values.indices, f"{path}.collectionID": values.ids}
                targets |= values.targets
            elif f"{path}.z" in self.type.columns:
                flat |= {f"{path}.{axis}": values[:, i] for i, axis in enumerate("xyz")}
            else:
                flat[path] = values

        resized = {path.removesuffix(".offsets") for path in flat if path.endswith(".offsets")}

        def load(path: str) -> np.ndarray | None:
            if path in flat:
                return flat.pop(path)
            # In a list that had no items before, the members that are not given take their defaults.
            return None if path.partition(".")[0] in resized and not len(self[path]) else self[path]

        changed = Collection(self.type, self.offsets, load, targets, {**self.metadata, **(metadata or {})})
        for path in list(flat):
            changed[path]  # so that a wrong name or length is reported where it was made
        return changed

    def take(self, rows: np.ndarray, offsets: np.ndarray) -> Collection:
        """The objects in `rows`, cut into events by `offsets`."""
        lists: dict[str, tuple[np.ndarray, np.ndarray]] = {}

        def items(name: str) -> tuple[np.ndarray, np.ndarray]:
            if name not in lists:
                lists[name] = take_lists(self[f"{name}.offsets"], rows)
            return lists[name]

        def load(path: str) -> np.ndarray:
            if path.endswith(".offsets"):
                return items(path.removesuffix(".offsets"))[0]
            owner = self.type.columns[path].owner
            return self[path][items(owner)[1] if owner else rows]

        return Collection(self.type, offsets, load, self.targets, self.metadata).named(self.name)

    def take_events(self, positions: np.ndarray) -> Collection:
        offsets, rows = take_lists(self.offsets, positions)
        return self.take(rows, offsets)

    def spread(self, positions: np.ndarray, events: int) -> Collection:
        """The reverse of `take_events`, for rising positions: the other events have no objects."""
        counts = np.zeros(events, np.int64)
        counts[positions] = self.counts
        return Collection(self.type, offsets_of(counts), self.__getitem__, self.targets, self.metadata)

    def retargeted(self, new_ids: Mapping[int, int], targets: frozenset[str]) -> Collection:
        """The same objects, with other collection IDs in their relations."""

        def load(path: str) -> np.ndarray:
            if not path.endswith(".collectionID") or path.partition(".")[0] not in self.type.relations:
                return self[path]
            known, places = np.unique(self[path], return_inverse=True)
            return np.array([new_ids.get(old, old) for old in known.tolist()], np.uint32)[places]

        return Collection(self.type, self.offsets, load, targets, self.metadata)

    def loaded(self) -> Collection:
        """A twin with all columns in memory, which outlives its file."""
        paths = [*(f"{name}.offsets" for name in self.type.lists), *self.type.columns]
        columns = {path: self[path] for path in paths}
        return Collection(self.type, self.offsets, columns.get, self.targets, self.metadata).named(self.name)

    def named(self, name: str) -> Self:
        self.name = name
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # For the way from a worker to the parent: all columns are loaded first.
        return (
            Collection,
            (self.type, self.offsets, self.loaded()._load, self.targets, self.metadata),
            {"name": self.name},
        )


def concatenate(parts: Sequence[Collection]) -> Collection:
    """Collections of one type, the events of each after those of the one before."""

    def load(path: str) -> np.ndarray:
        if path.endswith(".offsets"):
            return offsets_of(np.concatenate([np.diff(part[path]) for part in parts]))
        return np.concatenate([part[path] for part in parts])

    offsets = offsets_of(np.concatenate([part.counts for part in parts]))
    targets = frozenset().union(*(part.targets for part in parts))
    return Collection(parts[0].type, offsets, load, targets, parts[0].metadata).named(parts[0].name)
