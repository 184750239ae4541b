"""The collections of a file: their types, their fields and the IDs by which relations name them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.model import DataType, collection_id, data_type, types_by_podio_name
from pipeline.io import history, placement
from pipeline.io.metadata import TableRow
from pipeline.io.placement import Placement, item_type
from pipeline.io.storage import Storage

_SAMPLED_EVENTS = 1000
_CHANCE_FITS = 7  # if a wrong collection is too small as often as it fits exactly, one in 256 gets beyond this
_COUNTER_IDS = range(1, 1 << 16)  # podio counted collections before it hashed their names


class Catalogue:
    """`table` is the file's own list of collections. Skims lack it, and old files have only names and IDs."""

    def __init__(self, storage: Storage, table: Sequence[TableRow]) -> None:
        self._storage, self._rows = storage, {row.name: row for row in table}
        self._sample = 0, min(storage.entries, _SAMPLED_EVENTS)
        self.placements: dict[str, Placement] = {}
        self.notes: list[str] = []
        self.names = {row.id: row.name for row in table}  # by the file's IDs
        owners, subsets = self._find_collections()
        if not table:
            self.names = {collection_id(name): name for name in owners}
        named_sides: dict[str, dict[str, str]] = defaultdict(dict)
        for side in (name for name in storage.fields if name.startswith("_") and name not in owners):
            # The longest name wins, since names may hold underscores too.
            ends = (end for end in range(len(side) - 1, 1, -1) if side[end] == "_" and side[1:end] in owners)
            if end := next(ends, None):
                named_sides[side[1:end]][side[end + 1 :]] = side
        # Links last: without a table, only their ends tell their type.
        for name in sorted(owners, key=lambda name: item_type(storage, name) == "podio::LinkData"):
            try:
                self.placements[name] = self._place(name, named_sides[name])
            except InputError as error:
                self.notes.append(f"the collection {name} cannot be read: {error}")
        if not table and any("#" in name for name in storage.fields):
            self._deduce_counter_ids()
        for name, references in subsets.items():
            self.placements[name] = placement.place_subset(name, self._subset_type(name, references), references)
        self.placements = dict(sorted(self.placements.items(), key=lambda item: item[0].lower()))

    def _find_collections(self) -> tuple[set[str], dict[str, str]]:
        """The collections that own objects, and the field of each subset."""
        storage, owners, subsets = self._storage, set(), {}
        for name in storage.fields:
            item = item_type(storage, name)
            if item == "podio::ObjectID":
                base = re.sub("(_objIdx|#0)$", "", name)
                is_own = base not in storage.fields or item_type(storage, base) == f"{history.PARTICLE_REFERENCES}Data"
                if base != name and is_own:
                    subsets[base] = name
            elif item and (name in self._rows if self._rows else not re.match(r"_|GP\w+(Keys|Values)$", name)):
                owners.add(name)
        if not self._rows:
            parts = {name: re.fullmatch(r"(.+)_\d+", name) for name in owners}
            owners -= {n for n, part in parts.items() if part and part[1] in owners and self._has_lists(part[1])}
        return owners - set(subsets), subsets

    def _has_lists(self, name: str) -> bool:
        is_named = any(side.startswith(f"_{name}_") for side in self._storage.fields)
        return not is_named and bool(placement.list_names(self._storage, name))

    def _place(self, name: str, named_sides: dict[str, str]) -> Placement:
        storage, row = self._storage, self._rows.get(name)
        item = item_type(storage, name)
        if row and row.podio_type:
            podio_name = row.podio_type.replace(" ", "")
        elif item == "podio::LinkData":
            podio_name = self._link_type(named_sides)
        elif item.endswith("Data"):
            podio_name = f"{item.removesuffix('Data')}Collection"
        else:
            podio_name = f"podio::UserDataCollection<{placement.number_type(storage, name, '')}>"
        kind = history.todays_type(podio_name)
        sides = named_sides or placement.numbered_sides(storage, name, kind)
        kind = kind or placement.derive_type(storage, name, podio_name, row.schema_version if row else 1, sides)
        return placement.place(storage, name, kind, sides)

    def _first_target(self, references: str) -> DataType | None:
        for stop in filter(None, (self._sample[1], self._storage.entries)):
            ids = self._storage.values(references, "collectionID", 0, stop).astype(np.uint32)
            for name in map(self.names.get, np.unique(ids).tolist()):
                if name in self.placements:
                    return self.placements[name].kind
        return None

    def _link_type(self, sides: dict[str, str]) -> str:
        ends = {end: self._first_target(sides[end]) for end in ("from", "to") if end in sides}
        for link in (kind for kind in types_by_podio_name().values() if "from" in kind.one):
            if all(target is None or link.may_point_to(end, target) for end, target in ends.items()):
                return link.podio_name
        raise InputError("without the file's metadata, nothing tells which type of link it holds")

    def _subset_type(self, name: str, references: str) -> DataType:
        row = self._rows.get(name)
        podio_name = row.podio_type.replace(" ", "") if row else ""
        like = (p.kind for p in self.placements.values() if p.kind.podio_name == podio_name and not p.kind.is_subset)
        kind = history.todays_type(podio_name) or next(like, None) or self._first_target(references)
        return kind or data_type("ReconstructedParticle")  # it refers to nothing that is here, so any type will do

    def _deduce_counter_ids(self) -> None:
        """An ID names a collection if no other has the right type and enough objects in every event.

        The real target may have been left out, and any larger collection then fits too. So the references must also
        end just at the last object, more often than chance allows without their ever passing it.
        """
        storage, sample = self._storage, self._sample
        counts = {name: storage.counts(p.main, *sample) for name, p in self.placements.items() if storage.entries}
        candidates: dict[int, set[str]] = {}
        reached: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(sample[1], int))  # objects needed in each event
        for source in (self.placements[name] for name in counts):
            for relation, (_, side) in source.sides.items():
                if not placement.holds_references(storage, side):
                    continue
                kinds = {name: p.kind for name, p in self.placements.items()}
                if relation in source.kind.relations:
                    suited = {name for name, kind in kinds.items() if source.kind.may_point_to(relation, kind)}
                else:
                    suited = {n for n, kind in kinds.items() if relation == "particleIDs" and kind.name == "ParticleID"}
                indices, ids = (storage.values(side, leaf, *sample) for leaf in ("index", "collectionID"))
                events = np.repeat(np.arange(sample[1]), storage.counts(side, *sample))
                for number in filter(_COUNTER_IDS.__contains__, np.unique(ids).tolist() if suited else ()):
                    candidates[number] = candidates.get(number, suited) & suited
                    np.maximum.at(reached[number], events[ids == number], indices[ids == number] + 1)
        for number, needed in reached.items():
            spare = {name: (counts[name] - needed)[needed > 0] for name in candidates[number]}
            exact = {name: (left == 0).sum() for name, left in spare.items() if (left >= 0).all()}
            candidates[number] = {name for name in exact if exact[name] > min(_CHANCE_FITS, (needed > 0).sum() / 2)}
        deduced: dict[int, str] = {}
        while settled := [number for number, names in candidates.items() if len(names) == 1]:
            deduced[settled[0]] = name = candidates.pop(settled[0]).pop()
            candidates = {number: names - {name} for number, names in candidates.items()}
        self.names |= deduced
        found = ", ".join(f"{number} = {name}" for number, name in sorted(deduced.items())) or "none"
        left = f"; references to {', '.join(map(str, sorted(candidates)))} cannot be followed" if candidates else ""
        self.notes.append(f"its collection IDs were deduced from types and sizes: {found}{left}")
