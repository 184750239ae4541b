"""The stored collections of some events, decoded when they are first asked for."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.collection import ENCODING, Refs
from pipeline.events.model import UNSET_INDEX, collection_id
from pipeline.events.offsets import offsets_of, owners
from pipeline.io.lcio.layouts import FIXED_SIZE_BIT, FULLEST, GENERIC, SUBSET_BIT, Form, layout_of
from pipeline.io.lcio.objects import Objects, Table
from pipeline.io.lcio.records import Block, Cursor, Record, blocks_of, unpacked


class Stored(NamedTuple):
    """A collection, as the first event that has it shows it."""

    type: str
    is_subset: bool
    parameters: dict[str, Any]
    raw_parameters: bytes


class Head(NamedTuple):
    """What a collection's block has before its objects."""

    form: Form
    parameters: dict[str, Any] | None  # unless they are the known ones
    raw_parameters: bytes
    objects: int
    start: int


def read_head(data: bytes | bytearray, block: Block, type_name: str, known: bytes = b"") -> Head:
    cursor = Cursor(data, block)
    form, start = Form(block.version, cursor.count()), cursor.position
    parameters = None if cursor.skips(known) else cursor.parameters()
    raw = known if parameters is None else cursor.since(start)
    if type_name == GENERIC and form.has(FIXED_SIZE_BIT):
        form = form._replace(sizes=(cursor.count(), cursor.count(), cursor.count()))
    return Head(form, parameters, raw, cursor.count(), cursor.position)


class StoredEvents:
    def __init__(self, records: Sequence[tuple[Record, bytes]], stored: Mapping[str, Stored]) -> None:
        self._records, self.stored = records, stored
        self._heads: dict[str, list[Head | None]] = {}
        self._tables: dict[str, Table] = {}
        self._tags: dict[frozenset[str], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self._records)

    @cached_property
    def _data(self) -> bytearray:
        return bytearray().join(unpacked(*each) for each in self._records)

    @cached_property
    def _blocks(self) -> list[dict[bytes, Block]]:
        ends = np.cumsum([0, *(record.size for record, _ in self._records)]).tolist()
        return [blocks_of(self._data, start, stop) for start, stop in pairwise(ends)]

    def heads(self, name: str) -> list[Head | None]:
        """None where an event lacks the collection."""
        if name not in self._heads:
            stored, key = self.stored[name], name.encode()
            self._heads[name] = [
                read_head(self._data, blocks[key], stored.type, stored.raw_parameters) if key in blocks else None
                for blocks in self._blocks
            ]
        return self._heads[name]

    def _check(self, name: str, head: Head) -> None:
        stored = self.stored[name]
        if head.form.has(SUBSET_BIT) != stored.is_subset:
            raise InputError("is a subset in some events, and owns its objects in others")
        encodings = [own[ENCODING] for own in (stored.parameters, head.parameters or {}) if ENCODING in own]
        if len(encodings) == 2 and list(encodings[0]) != list(encodings[1]):
            raise InputError("changes its cell encoding from event to event")

    def table(self, name: str) -> Table:
        if name not in self._tables:
            stored, heads, key = self.stored[name], self.heads(name), name.encode()
            filled = [
                (head, blocks[key]) for head, blocks in zip(heads, self._blocks, strict=True) if head and head.objects
            ]
            words, pieces = np.frombuffer(self._data, np.uint32), []
            try:
                for head, _ in filled:
                    self._check(name, head)
                for form, run in groupby(filled, lambda each: each[0].form):
                    spans = np.array([(head.start // 4, block.stop // 4, head.objects, 1) for head, block in run])
                    pieces.append((int(spans[:, 2].sum()), Objects(words, spans, layout_of(stored.type, form))))
            except InputError as error:
                raise InputError(f"the collection {name} {error}") from None
            offsets = offsets_of(np.array([head.objects if head else 0 for head in heads], np.int64))
            self._tables[name] = Table(pieces, fullest_layout(stored), offsets)
        return self._tables[name]

    def _tagged(self, names: frozenset[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rising keys of these collections' objects, their indices and collection IDs, and one for none."""
        if names not in self._tags:
            parts = [(np.array([np.iinfo(np.int64).max]), np.array([UNSET_INDEX]), np.zeros(1, np.int64))]
            for name in sorted(names):
                if "tag" in (table := self.table(name)):
                    events, rows = owners(table.offsets), np.flatnonzero(table.values("tag"))
                    indices, ids = rows - table.offsets[events[rows]], np.full(len(rows), collection_id(name))
                    parts.append((keys_of(table, "tag")[rows], indices, ids))
            keys, indices, ids = map(np.concatenate, zip(*parts, strict=True))
            order = np.argsort(keys, kind="stable")
            self._tags[names] = keys[order], indices[order].astype(np.int32), ids[order].astype(np.uint32)
        return self._tags[names]

    def refs(self, table: Table, field: str, targets: Iterable[str]) -> Refs:
        """A pointer that is null, or leads to none of these collections, is unset."""
        wanted, targets = keys_of(table, field), frozenset(targets)
        keys, indices, ids = self._tagged(targets if table.values(field).any() else frozenset())
        rows = np.searchsorted(keys, wanted)
        rows[keys[rows] != wanted] = -1
        return Refs(indices[rows], ids[rows], targets)


def keys_of(table: Table, field: str) -> np.ndarray:
    """Tags are unique only within an event."""
    return owners(table.offsets) << 32 | table.values(field)


def fullest_layout(stored: Stored) -> list[Any]:
    return layout_of(stored.type, Form(FULLEST.version, 1 << SUBSET_BIT) if stored.is_subset else FULLEST)
