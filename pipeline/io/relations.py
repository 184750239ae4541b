"""Making relations safe to write: podio checks neither an index nor its target's type, and crashes on both."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.base.errors import EventError
from pipeline.events.collection import Collection, Refs
from pipeline.events.model import SUBSET_RELATION, UNSET_INDEX, collection_id
from pipeline.events.offsets import filtered, owner_of
from pipeline.events.pool import ELSEWHERE, Pool


def following_copies(
    collections: Mapping[str, Collection], name: str, subset: Collection, lost_owners: Sequence[Collection]
) -> dict[str, Collection]:
    """`name` holds copies of a subset's objects. References to those of `lost_owners` go to the copies instead."""
    pool, copies, moved = Pool(lost_owners, len(subset.counts)), collections[name].own_refs(), dict(collections)
    places, rows = np.full(len(pool) - ELSEWHERE, -1), pool.rows(subset, SUBSET_RELATION)
    places[rows[rows >= 0]] = copies.indices[rows >= 0]
    for key, collection in collections.items():
        for relation in (
            r for r in collection.type.relations if collection.type.may_point_to(r, collections[name].type)
        ):
            indices, ids, targets = collection.refs(relation)
            found = places[pool.rows(collection, relation)]
            refs = Refs(
                np.where(found < 0, indices, found),
                np.where(found < 0, ids, np.uint32(collection_id(name))),
                targets | {name},
            )
            moved[key] = moved[key].replace({relation: refs}).named(key)
    return moved


def sound_relations(collections: Mapping[str, Collection], events: int) -> tuple[dict[str, Collection], Counter[str]]:
    """The collections without their references to anything else, and how many each relation lost.

    A wrong index or type is an error.
    """
    names = {collection_id(name): name for name in collections}
    pools: dict[tuple[str, ...], Pool] = {}
    sound, cut = {}, Counter[str]()
    for name, collection in collections.items():
        for relation, types in collection.type.relations.items():
            indices, ids, targets = collection.refs(relation)
            if not len(indices):
                continue
            if tuple(types) not in pools:
                parts = [c for c in collections.values() if collection.type.may_point_to(relation, c.type)]
                pools[tuple(types)] = Pool(parts, events)
            rows = pools[tuple(types)].rows(collection, relation)
            if rows.min() >= 0:
                continue
            if (wrong := (rows == ELSEWHERE) & np.isin(ids, list(names))).any():
                event = owner_of(collection.event_offsets(f"{relation}.index"), ref := int(wrong.argmax()))
                problem = f"points into {names[ids[ref]]}, which owns no {' or '.join(types)}"
                raise EventError(event, f"{name}.{relation} {problem}")
            cut[name if collection.type.is_subset else f"{name}.{relation}"] += int((rows == ELSEWHERE).sum())
            kept = np.flatnonzero(rows >= 0)
            if relation == SUBSET_RELATION:
                collection = collection.take(kept, filtered(collection.offsets, kept))
            elif relation in collection.type.many:
                offsets = filtered(collection[f"{relation}.offsets"], kept)
                refs = Refs(indices[kept], ids[kept], targets)
                collection = collection.replace({f"{relation}.offsets": offsets, relation: refs})
            else:
                refs = Refs(np.where(rows < 0, UNSET_INDEX, indices), np.where(rows < 0, 0, ids), targets)
                collection = collection.replace({relation: refs})
        sound[name] = collection
    return sound, +cut
