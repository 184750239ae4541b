"""One event at a time: light views on a batch's columns, for `process_event`."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pipeline.base.errors import MakairaError, suggestion
from pipeline.events.batch import Batch
from pipeline.events.collection import Collection
from pipeline.events.model import SUBSET_RELATION, collection_id
from pipeline.events.store import Parameters


class Events:
    """What the events of one batch share."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.collections: dict[str, Collection] = {}
        self.fields: dict[tuple[str, str], bool] = {}

    @cached_property
    def names(self) -> dict[int, str]:
        return {collection_id(name): name for name in self.batch.store.types}

    @cached_property
    def numbers(self) -> tuple[list[int], list[int]]:
        return self.batch.run_numbers.tolist(), self.batch.event_numbers.tolist()

    @cached_property
    def weights(self) -> list[float]:
        return self.batch.weights.tolist()

    @cached_property
    def keys(self) -> np.ndarray:
        batch = self.batch
        names = (name for name in sorted(batch.declared or ()) if name in batch)
        return batch.random_keys(*(name for name in names if "cellID" in batch.collection(name).type.columns))


class Event:
    """`event[name]` gives a collection's objects in this event."""

    def __init__(self, events: Events, position: int) -> None:
        self._events, self.position = events, position

    def __contains__(self, name: str) -> bool:
        return name in self._events.batch

    def __getitem__(self, name: str) -> Objects:
        if (collection := self._events.collections.get(name)) is None:
            collection = self._events.collections[name] = self._events.batch.collection(name)
        return Objects(self, collection, slice(*collection.offsets[self.position : self.position + 2].tolist()))

    @property
    def run(self) -> int:
        return self._events.numbers[0][self.position]

    @property
    def number(self) -> int:
        return self._events.numbers[1][self.position]

    @property
    def weight(self) -> float:
        return self._events.weights[self.position]

    @property
    def parameters(self) -> Parameters:
        return self._events.batch.parameters[self.position]

    @cached_property
    def random(self) -> np.random.Generator:
        """Keyed on the seed, the processor's name, run, event and the cell IDs of its inputs."""
        return np.random.default_rng(self._events.keys[self.position])

    def _object(self, index: int, target_id: int, relation: str) -> Object | None:
        if index < 0:
            return None
        name = self._events.names.get(target_id)
        collection = self._events.batch.store[name] if name else None
        if collection is None or index >= collection.offsets[self.position + 1] - collection.offsets[self.position]:
            raise MakairaError(f"{relation} points to an object that is not in the event")
        return Object(self, collection, int(collection.offsets[self.position]) + index)


class _View:
    """Members are attributes, and items too, since `from` is a keyword."""

    __slots__ = ("_collection", "_event", "_path", "_rows")

    def __init__(self, event: Event, collection: Collection, rows: Any, path: str = "") -> None:
        self._event, self._collection, self._rows, self._path = event, collection, rows, path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        kind, path = self._collection.type, self._path + name
        if not self._path and (name in kind.many or name in kind.one or name in kind.vectors):
            return self._per_object(name)
        if path in kind.columns:
            return self._collection[path][self._rows]
        if (key := (kind.name, path)) not in (known := self._event._events.fields):
            known[key] = bool(kind.fields(path))
        if not known[key]:
            fields = kind.fields(self._path.rstrip("."))
            raise AttributeError(f"{kind.name} has no member '{path}'; {suggestion(name, fields)}")
        return type(self)(self._event, self._collection, self._rows, f"{path}.")

    def _per_object(self, name: str) -> Any:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._collection.name}{'.' * bool(self._path)}{self._path.rstrip('.')}>"


class Object(_View):
    """One object: `pfo.energy` is a number, `pfo.clusters` a list of objects, an unset relation None."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Any:
        return self.__getattr__(name)

    def __iter__(self) -> Iterator[Any]:
        """The members in order, so that `x, y, z = hit.position` works."""
        return map(self.__getattr__, self._collection.type.fields(self._path.rstrip(".")))

    def _per_object(self, name: str) -> Any:
        collection, kind, row = self._collection, self._collection.type, self._rows
        rows = slice(row, row + 1) if name in kind.one else slice(*collection[f"{name}.offsets"][row : row + 2])
        if name in kind.vectors:
            is_plain = name in kind.columns
            return collection[name][rows] if is_plain else Objects(self._event, collection, rows, f"{name}.")
        pairs = zip(*(collection[f"{name}.{part}"][rows].tolist() for part in ("index", "collectionID")), strict=True)
        found = [self._event._object(index, target, f"{collection.name}.{name}") for index, target in pairs]
        return found[0] if name in kind.one else [target for target in found if target is not None]

    @property
    def id(self) -> tuple[int, int]:
        """Its index within the event, and the ID of the collection that owns it."""
        stored, row = self._event._events.batch.store[self._collection.name], self._rows
        if stored.type.is_subset:
            return int(stored[f"{SUBSET_RELATION}.index"][row]), int(stored[f"{SUBSET_RELATION}.collectionID"][row])
        return row - int(stored.offsets[self._event.position]), collection_id(stored.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Object) and self._event is other._event and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)


class Objects(_View):
    """Some objects of one collection: `hits.energy` is a NumPy array, `hits[mask]` a selection, `hits[0]` one."""

    __slots__ = ()

    def _all_rows(self) -> np.ndarray:
        return np.arange(self._rows.start, self._rows.stop) if isinstance(self._rows, slice) else self._rows

    def __len__(self) -> int:
        return int(self._rows.stop - self._rows.start) if isinstance(self._rows, slice) else len(self._rows)

    def __iter__(self) -> Iterator[Object]:
        return (Object(self._event, self._collection, row, self._path) for row in self._all_rows().tolist())

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, str):
            return self.__getattr__(which)
        rows = self._all_rows()[which]
        if rows.ndim:
            return Objects(self._event, self._collection, rows, self._path)
        return Object(self._event, self._collection, int(rows), self._path)

    def _per_object(self, name: str) -> list[Any]:
        return [one._per_object(name) for one in self]

    def decode(self, field: str) -> np.ndarray:
        """One bit field of the cell IDs."""
        collection = self._collection
        return self._event._events.batch.derive((collection, field), lambda: collection.decode(field))[self._rows]
