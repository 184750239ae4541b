"""A batch of events, as one processor sees it."""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import awkward as ak
import numpy as np

from pipeline.errors import EventError, MakairaError, suggestion
from pipeline.events.arrays import to_awkward
from pipeline.events.collection import Collection, Refs
from pipeline.events.model import SUBSET_RELATION, DataType
from pipeline.events.offsets import owner_of
from pipeline.events.pool import Pool
from pipeline.random import absorb

HEADER = "EventHeader"
Parameters = Mapping[str, Any]  # a frame's parameters: name -> NumPy array or list of strings
Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Origin:
    """What is known about an input without reading its events."""

    name: str = "memory"
    types: Mapping[str, DataType] = field(default_factory=dict)
    metadata: Parameters = field(default_factory=dict)
    runs: tuple[Parameters, ...] = ()


class Store:
    """The collections of a batch by name. Those of the input are fetched on first use."""

    def __init__(self, types: Mapping[str, DataType], fetch: Callable[[str], Collection]) -> None:
        self.types = dict(types)
        self.derived: dict[Hashable, Any] = {}
        self._fetch = fetch
        self._collections: dict[str, Collection] = {}

    def __getitem__(self, name: str) -> Collection:
        if name not in self._collections:
            self._collections[name] = self._fetch(name).named(name)
        return self._collections[name]

    def __setitem__(self, name: str, collection: Collection) -> None:
        self.types[name] = collection.type
        # A twin, since the same object may already stand under another name.
        self._collections[name] = collection.replace({}).named(name)


@dataclass(frozen=True)
class Batch:
    """Events of one input and one run. `batch[name]` is an awkward array, `batch.collection(name)` flat columns."""

    store: Store
    entries: np.ndarray  # each event's place in its input
    origin: Origin = field(default_factory=Origin)
    declared: frozenset[str] | None = None  # what the processor may read; None is everything
    salt: str = ""  # the job's seed and the processor's name

    @classmethod
    def of(cls, collections: Mapping[str, Collection]) -> "Batch":
        """A batch from collections in memory."""
        store = Store({name: c.type for name, c in collections.items()}, collections.__getitem__)
        return cls(store, np.arange(len(next(iter(collections.values())).offsets) - 1))

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, name: str) -> bool:
        return name in self.store.types

    def __getitem__(self, name: str) -> ak.Array:
        return to_awkward(self.collection(name))

    def stored(self, name: str) -> Collection:
        """A collection as it stands in a file, where a subset is just its references."""
        if self.declared is not None and name not in self.declared and name != HEADER:
            raise MakairaError(f"'{name}' is not a declared input; {suggestion(name, self.declared)}")
        if name not in self:
            raise MakairaError(f"there is no collection '{name}'; {suggestion(name, self.store.types)}")
        return self.store[name]

    def collection(self, name: str) -> Collection:
        """A collection's objects, a subset's included."""
        stored = self.stored(name)
        if not stored.type.is_subset:
            return stored

        def gather() -> Collection:
            if not stored.targets:
                self._complete(np.full(len(stored), -1), stored, SUBSET_RELATION, "the input")
                return Collection.of(stored.type.name, stored.offsets, {})
            pool = self._pool(sorted(stored.targets))
            rows = self._complete(pool.rows(stored, SUBSET_RELATION), stored, SUBSET_RELATION, "the input")
            return pool.merged().take(rows, stored.offsets).named(name)

        return self.derive(("subset", name), gather)

    def derive(self, key: Hashable, compute: Callable[[], Derived]) -> Derived:
        """Compute something once for all processors that ask with this key. They must not change it."""
        if key not in self.store.derived:
            self.store.derived[key] = compute()
        return self.store.derived[key]

    def _pool(self, names: list[str]) -> Pool:
        return self.derive(("pool", *names), lambda: Pool([self.store[name] for name in names], len(self)))

    def pool(self, *names: str) -> Pool:
        """These collections, which must own their objects, numbered as one."""
        for name in names:
            if self.stored(name).type.is_subset:
                raise MakairaError(f"'{name}' is a subset; name the collection that owns its objects")
        return self._pool(list(names))

    def follow(self, name: str, relation: str, *targets: str) -> np.ndarray:
        """For each reference of a relation, its row in `pool(*targets)`. Any other reference is an error."""
        source = self.collection(name)
        return self._complete(self.pool(*targets).rows(source, relation), source, relation, ", ".join(targets))

    @staticmethod
    def _complete(rows: np.ndarray, source: Collection, relation: str, place: str) -> np.ndarray:
        if len(rows) and rows.min() < 0:
            event = owner_of(source.event_offsets(f"{relation}.index"), int(rows.argmin()))
            raise EventError(event, f"{source.name}.{relation} points to an object that is not in {place}")
        return rows

    def refs(self, name: str, rows: np.ndarray) -> Refs:
        """References to rows of a collection; for a subset, to the objects where they are owned."""
        stored = self.stored(name)
        if not stored.type.is_subset:
            return self._pool([name]).refs(rows)
        indices, ids, targets = stored.refs(SUBSET_RELATION)
        return Refs(indices[rows], ids[rows], targets)

    def _header(self, member: str, otherwise: np.ndarray) -> np.ndarray:
        if HEADER not in self or not (self.store[HEADER].counts == 1).all():
            return otherwise
        return self.store[HEADER][member]

    @property
    def event_numbers(self) -> np.ndarray:
        return self._header("eventNumber", self.entries)

    @property
    def run_numbers(self) -> np.ndarray:
        return self._header("runNumber", np.zeros(len(self), np.uint32))

    def describe(self, position: int) -> str:
        run, event = self.run_numbers[position], self.event_numbers[position]
        return f"{self.origin.name}, entry {self.entries[position]} (run {run}, event {event})"

    def random_keys(self, *hit_collections: str) -> np.ndarray:
        """A key per event, from the seed, the processor's name, run, event and these collections' cell IDs.

        The cell IDs tell apart events of different files, which all tend to be run 0, events 0 to N.
        A key seeds `numpy.random.default_rng`, and `keys[i : i + 1]` is a stream of `pipeline.random`.
        """
        salt = int.from_bytes(hashlib.sha256(self.salt.encode()).digest()[:8])
        keys = np.full(len(self), salt, np.uint64)
        for numbers in (self.run_numbers, self.event_numbers):
            column = Collection.of("uint64_t", np.arange(len(self) + 1), {"value": numbers})
            absorb(keys, column.offsets, column["value"])
        for hits in map(self.collection, hit_collections):
            absorb(keys, hits.offsets, hits["cellID"])
        return keys

    def take(self, positions: np.ndarray) -> "Batch":
        """A batch of some of these events."""
        store = Store(self.store.types, lambda name: self.store[name].take_events(positions))
        return replace(self, store=store, entries=self.entries[positions])
