"""Making the EDM4hep collections of a batch from the stored ones."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np

from pipeline.events.collection import Collection, Refs
from pipeline.events.model import ALL_CONTRIBUTIONS, SUBSET_RELATION, UNSET_INDEX, DataType, collection_id
from pipeline.events.offsets import filtered, offsets_of, owners, ranges, take_lists
from pipeline.events.pool import Pool
from pipeline.events.store import Origin
from pipeline.io.lcio.catalogue import LENGTHS, Entry, algorithms_of
from pipeline.io.lcio.events import StoredEvents, keys_of
from pipeline.io.lcio.members import MEMBERS, daughters_of, endpoints_of
from pipeline.io.lcio.objects import Table

type Related = tuple[np.ndarray | None, Refs]  # the offsets, if it is one-to-many, and the references
_COMPONENTS = {"x": 0, "y": 1, "z": 2, "a": 0, "b": 1, "values": slice(None)}


def _own_refs(name: str, offsets: np.ndarray, rows: np.ndarray) -> Refs:
    indices = rows - offsets[owners(offsets)[rows]]
    return Refs(indices, np.full(len(rows), collection_id(name), np.uint32), frozenset([name]))


def _taken(refs: Refs, rows: np.ndarray) -> Refs:
    return Refs(refs.indices[rows], refs.ids[rows], refs.targets)


def _stored_values(table: Table, member: str) -> np.ndarray | None:
    head, _, rest = member.partition(".")
    if table.has_list(head):
        table, member = table.items(head)[1], rest
    return table.values(member) if member in table else None


class Converter:
    """`reading` names the file in errors, and books the time."""

    def __init__(
        self,
        events: StoredEvents,
        catalogue: Mapping[str, Entry],
        origin: Origin,
        reading: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._events, self._catalogue, self._origin, self._reading = events, catalogue, origin, reading
        self._made: dict[str, Collection] = {}

    def collection(self, name: str) -> Collection:
        if name not in self._made:
            entry = self._catalogue[name]
            makers: dict[str, Callable[[Entry], Collection]] = {
                "objects": self._subset if entry.type.is_subset else self._objects,
                "links": self._links,
                "contributions": self._contributions,
                "dQdx": self._dqdx,
                "start": self._start_vertices,
                "associated": self._associated,
                "PID": self._particle_ids,
                "PID used": self._algorithms_used,
                "extra": self._extra,
            }
            with self._reading():
                made = makers[entry.role](entry)
            targets = made.targets if entry.role in ("dQdx", "PID") else self._targets(entry.type)
            self._made[name] = Collection(
                made.type, made.offsets, self._guarded(made), targets, self._origin.metadata_of(name)
            ).named(name)
        return self._made[name]

    def _guarded(self, made: Collection) -> Callable[[str], np.ndarray]:
        def load(path: str) -> np.ndarray:
            with self._reading(), np.errstate(all="ignore"):
                return made[path]

        return load

    def _targets(self, kind: DataType) -> frozenset[str]:
        return kind.targets_among(self._origin.types)

    def _owners(self, kind: DataType, relation: str) -> list[str]:
        """The stored collections that a relation may point into."""
        return [
            name for name, e in self._catalogue.items() if e.role == "objects" and kind.may_point_to(relation, e.type)
        ]

    def _follow(self, kind: DataType, table: Table, relation: str, field: str | None = None) -> Related:
        field = relation if field is None else field
        if relation in kind.one:
            return None, self._events.refs(table, field, self._owners(kind, relation))
        offsets, items = table.items(field)
        refs = self._events.refs(items, "", self._owners(kind, relation))
        kept = np.flatnonzero(refs.indices >= 0)
        return filtered(offsets, kept), _taken(refs, kept)

    def _lazy(self, kind: DataType, table: Table, own: Mapping[str, Callable[[], Any]] | None = None) -> Collection:
        """Its members and relations are the table's fields of the same names, but for those in `own`."""

        @cache
        def member(name: str) -> Any:
            if own and name in own:
                return own[name]()
            if derive := MEMBERS.get((kind.name, name)) or MEMBERS.get((None, name)):
                return derive(table)
            return self._follow(kind, table, name) if name in kind.relations else _stored_values(table, name)

        def load(path: str) -> np.ndarray | None:
            name, _, last = path.rpartition(".")
            if name in kind.relations:
                offsets, refs = member(name)
                return {"offsets": offsets, "index": refs.indices, "collectionID": refs.ids}[last]
            if last == "offsets":
                return table.items(name)[0] if table.has_list(name) else None
            if name and last in _COMPONENTS:
                return None if (values := member(name)) is None else values[:, _COMPONENTS[last]]
            return member(path)

        return Collection(kind, table.offsets, load)

    def _objects(self, entry: Entry) -> Collection:
        kind, name, table = entry.type, entry.source, self._events.table(entry.source)

        @cache
        def daughters() -> tuple[np.ndarray, np.ndarray]:
            offsets, parents = self._follow(kind, table, "parents")
            assert offsets is not None
            return daughters_of(table, collection_id(name), offsets, parents)

        own: dict[str, dict[str, Callable[[], Any]]] = {
            "MCParticle": {
                "daughters": lambda: (daughters()[0], _own_refs(name, table.offsets, daughters()[1])),
                "endpoint": lambda: endpoints_of(table, *daughters()),
            },
            "SimCalorimeterHit": {"contributions": lambda: self._own_contributions(name)},
            "ReconstructedParticle": {"decayVertex": lambda: self._decay_vertices(name)},
            "Vertex": {"particles": lambda: self._vertex_particles(name)},
        }
        return self._lazy(kind, table, own.get(kind.name))

    def _subset(self, entry: Entry) -> Collection:
        table = self._events.table(entry.source)
        _, refs = self._follow(entry.type, table, SUBSET_RELATION)
        kept = np.flatnonzero(refs.indices >= 0)
        return Collection.subset(entry.type.name, filtered(table.offsets, kept), _taken(refs, kept))

    def _links(self, entry: Entry) -> Collection:
        kind, table = entry.type, self._events.table(entry.source)
        fields = ("to", "from") if entry.detail else ("from", "to")
        own: dict[str, Callable[[], Any]] = {
            "from": lambda: self._follow(kind, table, "from", fields[0]),
            "to": lambda: self._follow(kind, table, "to", fields[1]),
            "weight": lambda: table.values("weight", missing=1),
        }
        return self._lazy(kind, table, own)

    def _of_type(self, type_name: str) -> list[str]:
        return [n for n, e in self._catalogue.items() if e.role == "objects" and repr(e.type) == type_name]

    def _steps(self) -> dict[str, Table]:
        return {name: self._events.table(name).items("contributions")[1] for name in self._of_type("SimCalorimeterHit")}

    def _contributions(self, entry: Entry) -> Collection:
        parts = [self._lazy(entry.type, steps) for steps in self._steps().values()]
        pool = Pool(parts, len(self._events))
        return Collection(entry.type, pool.offsets, lambda path: pool.interleave([part[path] for part in parts]))

    def _own_contributions(self, name: str) -> Related:
        steps = self._steps()
        earlier = [np.diff(steps[other].offsets) for other in list(steps)[: list(steps).index(name)]]
        indices = ranges(sum(earlier, np.zeros(len(self._events), np.int64)), np.diff(steps[name].offsets))[1]
        ids = np.full(len(indices), collection_id(ALL_CONTRIBUTIONS), np.uint32)
        return self._events.table(name).items("contributions")[0], Refs(indices, ids, frozenset([ALL_CONTRIBUTIONS]))

    def _dqdx(self, entry: Entry) -> Collection:
        tracks = self._events.table(entry.source)
        columns = {"dQdx.value": tracks.values("dEdx"), "dQdx.error": tracks.values("dEdxError")}
        refs = _own_refs(entry.source, tracks.offsets, np.arange(tracks.offsets[-1]))
        return Collection.of(entry.type.name, tracks.offsets, columns | {"track": refs})

    def _start_vertices(self, entry: Entry) -> Collection:
        table = self._events.table(entry.source)
        _, vertices = self._follow(entry.type, table, "from", "startVertex")
        rows = np.flatnonzero(vertices.indices >= 0)
        ends = {"from": _taken(vertices, rows), "to": _own_refs(entry.source, table.offsets, rows)}
        return Collection.of(entry.type.name, filtered(table.offsets, rows), ends | {"weight": np.ones(len(rows))})

    def _associated(self, entry: Entry) -> Collection:
        table = self._events.table(entry.source)
        rows, (_, particles) = np.arange(table.offsets[-1]), self._follow(entry.type, table, "to", "associatedParticle")
        ends = {"from": _own_refs(entry.source, table.offsets, rows), "to": particles, "weight": np.ones(len(rows))}
        return Collection.of(entry.type.name, table.offsets, ends)

    def _decay_vertices(self, name: str) -> Related:
        """The vertex that a particle is associated with."""
        particles = self.collection(name)
        indices, ids = np.full(len(particles), UNSET_INDEX), np.zeros(len(particles), np.uint32)
        for vertices in self._of_type("Vertex"):
            links = self.collection(f"{vertices}_associatedParticles")
            rows = Pool([particles], len(self._events)).rows(links, "to")
            indices[rows[rows >= 0]], ids[rows[rows >= 0]] = links["from.index"][rows >= 0], collection_id(vertices)
        return None, Refs(indices, ids, frozenset())

    def _vertex_particles(self, name: str) -> Related:
        """The parts of its associated particle."""
        pool = Pool([self.collection(each) for each in self._of_type("ReconstructedParticle")], len(self._events))
        rows = pool.rows(self.collection(f"{name}_associatedParticles"), "to")
        counts = np.zeros(len(rows), np.int64)
        if not (rows >= 0).any():
            return offsets_of(counts), Refs(counts[:0], counts[:0], frozenset())
        merged = pool.merged()
        offsets, items = take_lists(merged["particles.offsets"], rows[rows >= 0])
        counts[rows >= 0] = np.diff(offsets)
        return offsets_of(counts), _taken(merged.refs("particles"), items)

    def _particle_ids(self, entry: Entry) -> Collection:
        particles = self._events.table(entry.source)
        offsets, ids = particles.items("particleIDs")
        named, algorithms = list(algorithms_of(self._events.stored[entry.source])), ids.values("algorithmType")
        rows = np.flatnonzero(~np.isin(algorithms, named) if entry.detail is None else algorithms == entry.detail)
        owner = _own_refs(entry.source, particles.offsets, owners(offsets))
        every = self._lazy(entry.type, ids, {"particle": lambda: (None, owner)})
        every.targets = owner.targets
        return every.take(rows, filtered(ids.offsets, rows))

    def _algorithms_used(self, entry: Entry) -> Collection:
        """For each particle, the algorithm of the ParticleID that it uses, or -1."""
        particles = self._events.table(entry.source)
        offsets, ids = particles.items("particleIDs")
        is_used = keys_of(ids, "tag") == keys_of(particles, "particleIDUsed")[owners(offsets)]
        is_used &= ids.values("tag") != 0
        algorithms = np.full(particles.offsets[-1], -1)
        algorithms[owners(offsets)[is_used]] = ids.values("algorithmType")[is_used]
        return Collection.of(entry.type.name, particles.offsets, {"value": algorithms})

    def _extra(self, entry: Entry) -> Collection:
        table, (*lists, last) = self._events.table(entry.source), entry.detail
        is_pointer = last in ("index", "collectionID")
        field = lists.pop() if is_pointer or last == LENGTHS else last
        for name in lists:
            table = table.items(name)[1]
        if last == LENGTHS:  # in each event that has objects: 0, and then where each one's list ends
            counts, ends = np.diff(table.offsets), table.items(field)[0]
            offsets, rows = ranges(table.offsets[:-1], counts + (counts > 0))
            return Collection.of(entry.type.name, offsets, {"value": ends[rows] - ends[table.offsets[owners(offsets)]]})
        values = table.values(field, missing=field == "weight")
        if is_pointer:
            refs = self._events.refs(
                table, field, (name for name, own in self._events.stored.items() if not own.is_subset)
            )
            values = refs.indices if last == "index" else refs.ids
        size = values.shape[1] if values.ndim > 1 else 1
        return Collection.of(entry.type.name, table.offsets * size, {"value": values.ravel()})
