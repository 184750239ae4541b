"""A batch of events, as one processor sees it."""

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from pipeline.base.errors import EventError, MakairaError, suggestion
from pipeline.events.arrays import to_awkward
from pipeline.events.collection import Collection, Refs
from pipeline.events.model import ANY, SUBSET_RELATION, collection_id
from pipeline.events.offsets import offsets_of, owner_of
from pipeline.events.pool import Pool
from pipeline.events.random import absorb
from pipeline.events.store import Origin, Parameters, Store

__all__ = ["HEADER", "Batch", "Origin", "Parameters", "Store", "Verdict"]

HEADER = "EventHeader"


class Verdict(NamedTuple):
    """A processor's wish to skip some events, or to stop the job at the first of them."""

    positions: np.ndarray
    reason: str
    stops: bool


@dataclass(frozen=True)
class Batch:
    """Events of one input and one run. `batch[name]` is an awkward array, `batch.collection(name)` flat columns."""

    store: Store
    entries: np.ndarray  # each event's place in its input
    origin: Origin = field(default_factory=Origin)
    declared: frozenset[str] | None = None  # what the processor may read; None is everything
    salt: str = ""  # the job's seed and the processor's name
    verdicts: list[Verdict] = field(default_factory=list)

    @classmethod
    def of(cls, collections: Mapping[str, Collection]) -> Batch:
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

        return self.derive(("subset", name), lambda: self._pointed_to(stored, SUBSET_RELATION).named(name))

    def _pointed_to(self, source: Collection, relation: str) -> Collection:
        """The object behind each reference of a relation, but for those of a one-to-one relation that are unset."""
        indices, ids, _ = source.refs(relation)
        types, used = self.store.types, set(np.unique(ids).tolist())
        names = sorted(name for name, kind in types.items() if source.type.may_point_to(relation, kind))
        names = [name for name in names if collection_id(name) in used] or names[:1]
        if len({types[name] for name in names}) > 1:
            raise MakairaError(f"{source.name}.{relation} points to several types; use `follow` for one at a time")
        pool, may_be_unset = self._pool(names), relation in source.type.one and not source.type.is_subset
        rows, wanted = pool.rows(source, relation), (indices >= 0) | (not may_be_unset)
        self._complete(np.where(wanted, rows, 0), source, relation, "the event")
        offsets = offsets_of(wanted)[source.event_offsets(f"{relation}.index")]
        if not names:
            kind = source.type.relations[relation][0]
            return Collection.of("float" if "::" in kind or kind == ANY else kind, offsets, {})
        return pool.merged().take(rows[wanted], offsets)

    def related(self, name: str, *relations: str) -> ak.Array:
        """What a chain of relations leads to: `related("PFOs", "clusters", "hits")` is hits by event, PFO and cluster.

        A one-to-many relation adds a level of lists; a one-to-one relation gives None where it is unset.
        """
        steps = [self.collection(name)]
        for relation in relations:
            if relation not in (known := steps[-1].type.relations):
                raise MakairaError(f"{steps[-1].type.name} has no relation '{relation}'; {suggestion(relation, known)}")
            steps.append(self._pointed_to(steps[-1], relation))
        layout = to_awkward(steps[-1]).layout.content
        for source, relation in reversed(list(zip(steps, relations, strict=False))):
            if relation in source.type.many:
                layout = ak.contents.ListOffsetArray(ak.index.Index64(source[f"{relation}.offsets"]), layout)
            else:
                is_set = source[f"{relation}.index"] >= 0
                rows = ak.index.Index64(np.where(is_set, np.cumsum(is_set) - 1, -1))
                layout = ak.contents.IndexedOptionArray.simplified(rows, layout)
        return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(steps[0].offsets), layout))

    def ids(self, name: str) -> ak.Array:
        """A reference to each object, shaped like `batch[name]`: the value for a relation or a subset."""
        stored = self.stored(name)
        indices, ids, _ = stored.refs(SUBSET_RELATION) if stored.type.is_subset else stored.own_refs()
        return ak.unflatten(ak.zip({"index": indices, "collectionID": ids}), stored.counts)

    def decode(self, name: str, field: str) -> ak.Array:
        """One bit field of the cell IDs, shaped like `batch[name]`."""
        hits = self.collection(name)
        return ak.unflatten(hits.decode(field), hits.counts)

    @property
    def parameters(self) -> Sequence[Parameters]:
        """Each event's frame parameters."""
        return self.derive("parameters", self.store.parameters) or [{}] * len(self)

    def per_event(self, values: Any) -> np.ndarray:
        """`values` as one boolean for each event."""
        mask = np.asarray(values)
        if mask.shape != (len(self),) or (len(self) and mask.dtype != bool):
            raise ValueError(f"expected True or False for each of {len(self)} events, not {mask.dtype}{mask.shape}")
        return mask.astype(bool)

    def skip(self, where: Any, reason: str = "") -> None:
        """Keep the events for which `where` is true from all later processors, writers included."""
        self.verdicts.append(Verdict(np.flatnonzero(self.per_event(where)), reason, stops=False))

    def stop(self, where: Any, reason: str = "") -> None:
        """End the job cleanly at the first event for which `where` is true. No later processor sees that event."""
        self.verdicts.append(Verdict(np.flatnonzero(self.per_event(where)), reason, stops=True))

    def derive[Derived](self, key: Hashable, compute: Callable[[], Derived]) -> Derived:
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
        """For each reference of a relation, its row in `pool(*targets)`. Any other reference is an error.

        A single target may be a subset.
        """
        source = self.collection(name)
        if len(targets) == 1 and (subset := self.stored(targets[0])).type.is_subset:
            pool = self._pool(sorted(name for name in subset.targets if name in self))
            places = np.full(len(pool) + 1, -1)
            places[pool.rows(subset, SUBSET_RELATION)], places[-1] = np.arange(len(subset)), -1
            rows = places[pool.rows(source, relation)]
        else:
            rows = self.pool(*targets).rows(source, relation)
        return self._complete(rows, source, relation, ", ".join(targets))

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

    @property
    def weights(self) -> np.ndarray:
        """ddsim writes 0 for no weight, so a 0 counts as 1 unless the header also lists its `weights`."""
        if HEADER not in self or not ((header := self.store[HEADER]).counts == 1).all():
            return np.ones(len(self))
        weights = header.finite("weight")
        return np.where((weights == 0) & (np.diff(header["weights.offsets"]) == 0), 1.0, weights)

    def describe(self, position: int) -> str:
        run, event = self.run_numbers[position], self.event_numbers[position]
        return f"{self.origin.name}, entry {self.entries[position]} (run {run}, event {event})"

    def random_keys(self, *hit_collections: str) -> np.ndarray:
        """A key per event, from the seed, the processor's name, run, event and these collections' cell IDs.

        The cell IDs tell apart events of different files, which all tend to be run 0, events 0 to N.
        A key seeds `numpy.random.default_rng`, and `keys[i : i + 1]` is a stream of `pipeline.events.random`.
        """
        salt = int.from_bytes(hashlib.sha256(self.salt.encode()).digest()[:8])
        keys = np.full(len(self), salt, np.uint64)
        for numbers in (self.run_numbers, self.event_numbers):
            column = Collection.of("uint64_t", np.arange(len(self) + 1), {"value": numbers})
            absorb(keys, column.offsets, column["value"])
        for hits in map(self.collection, hit_collections):
            absorb(keys, hits.offsets, hits["cellID"])
        return keys

    def take(self, positions: np.ndarray) -> Batch:
        """A batch of some of these events."""
        return replace(self, store=self.store.take(positions), entries=self.entries[positions], verdicts=[])
