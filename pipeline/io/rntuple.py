"""Columns of an RNTuple, page by page: one cluster can unpack to over a gigabyte, a page to a megabyte."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pipeline.events.model import MEMBER_DTYPES
from pipeline.events.offsets import offsets_of
from pipeline.io.checksums import page_span
from pipeline.io.remote import Prefetch, Span


class _Leaf(NamedTuple):
    field_id: int
    repetition: int  # the size of a fixed array, or 0


class RNTupleStorage:
    def __init__(self, ntuple: Any, prefetch: Prefetch) -> None:
        self._ntuple, self._prefetch = ntuple, prefetch
        self._edges = offsets_of(np.array([cluster.num_entries for cluster in ntuple.cluster_summaries], int))
        self.entries = int(self._edges[-1])
        self._columns: dict[int, list[int]] = {}
        for number, column in enumerate(ntuple.column_records):
            self._columns.setdefault(column.field_id, []).append(number)
        self._last_page: dict[int, tuple[tuple[int, int], np.ndarray]] = {}
        self._announced: dict[str, tuple[int, int]] = {}

        self.fields: dict[str, str] = {}
        self._fields: dict[str, int] = {}
        self._leaves: dict[str, dict[str, _Leaf]] = {}
        paths: list[list[str]] = []
        for number, record in enumerate(records := ntuple.field_records):
            parent = record.parent_field_id
            if parent == number:
                paths.append([record.field_name])
                self._fields[record.field_name], self.fields[record.field_name] = number, record.type_name
                self._leaves[record.field_name] = {}
                continue
            # `_0` is the item of a vector or array.
            paths.append(paths[parent] + ([] if record.field_name == "_0" else [record.field_name]))
            if number in self._columns:
                field, *members = paths[number]
                self._leaves[field][".".join(members)] = _Leaf(number, records[parent].repetition)

    def leaves(self, field: str) -> Collection[str]:
        return self._leaves[field].keys()

    def dtype(self, field: str, leaf: str) -> np.dtype | None:
        field_id, repetition = self._leaves[field][leaf]
        dtype = MEMBER_DTYPES.get(self._ntuple.field_records[field_id].type_name.removeprefix("std::"))
        return np.dtype((dtype, (repetition,))) if dtype is not None and repetition else dtype

    def member_type(self, struct: str, member: str) -> str:
        records = self._ntuple.field_records
        found = (r for r in records if r.field_name == member and records[r.parent_field_id].type_name == struct)
        return next((record.type_name for record in found), "")

    def has_strings(self, field: str) -> bool:
        return bool(self.counts(field, 0, self.entries).any())

    def _page(self, cluster: int, column: int, number: int, page: Any) -> np.ndarray:
        if (last := self._last_page.get(column)) and last[0] == (cluster, number):
            return last[1]
        metadata = self._ntuple.get_field_metadata(column)
        values = np.empty(page.num_elements, metadata.dtype)
        self._ntuple.read_page(values, cluster, column, number, metadata)
        self._ntuple.post_process(values, metadata)
        self._last_page[column] = (cluster, number), values
        return values

    def _no_elements(self, column: int) -> np.ndarray:
        return np.empty(0, self._ntuple.get_field_metadata(column).dtype)

    def _pages(self, cluster: int, field_id: int, start: int, stop: int) -> Iterator[tuple[int, int, Any, slice]]:
        """The column, number and description of each page that holds some of these elements, and their place in it."""
        links, first = self._ntuple.page_link_list[cluster], 0
        # A field may be stored in several ways, of which each cluster uses one.
        column = next(column for column in self._columns[field_id] if not links[column].suppressed)
        for number, page in enumerate(links[column].pages):
            if max(start, first) < min(stop, first + page.num_elements):
                yield column, number, page, slice(max(start - first, 0), stop - first)
            first += page.num_elements

    def _elements(self, cluster: int, field_id: int, start: int, stop: int) -> list[np.ndarray]:
        return [self._page(cluster, *page)[part] for *page, part in self._pages(cluster, field_id, start, stop)]

    def _spans(self, cluster: int, leaves: Iterable[_Leaf], start: int, stop: int) -> Iterator[Span]:
        for field_id, repetition in leaves:
            width = max(repetition, 1)
            yield from (
                page_span(page) for _, _, page, _ in self._pages(cluster, field_id, start * width, stop * width)
            )

    def _offsets(self, field: str, start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """For each cluster that holds some of these entries, their offsets within it."""
        for cluster in range(np.searchsorted(self._edges, start, "right") - 1, np.searchsorted(self._edges, stop)):
            first, last = max(start - self._edges[cluster], 0), stop - self._edges[cluster]
            ends = self._elements(cluster, self._fields[field], max(first - 1, 0), last)
            yield cluster, np.concatenate([[0], *ends] if first == 0 else ends, dtype=np.int64, casting="unsafe")

    def counts(self, field: str, start: int, stop: int) -> np.ndarray:
        return np.concatenate([np.arange(0), *(np.diff(offsets) for _, offsets in self._offsets(field, start, stop))])

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray:
        field_id, repetition = self._leaves[field][leaf]
        width, parts = max(repetition, 1), []
        items = [(cluster, int(offsets[0]), int(offsets[-1])) for cluster, offsets in self._offsets(field, start, stop)]
        if self._announced.get(field) != (start, stop):  # the other leaves lie beside it, and are seldom left unread
            self._announced[field], leaves = (start, stop), self._leaves[field].values()
            self._prefetch(span for cluster, *part in items for span in self._spans(cluster, leaves, *part))
        for cluster, first, last in items:
            parts += self._elements(cluster, field_id, first * width, last * width)
        values = np.concatenate(parts) if parts else self._no_elements(self._columns[field_id][0])
        return values.reshape(-1, repetition) if repetition else values

    def sizes(self, fields: list[str]) -> tuple[np.ndarray, np.ndarray]:
        fields = [field for field in fields if field in self._fields]
        item_bytes = [sum(map(self._leaf_bytes, self._leaves[field].values())) for field in fields]
        offset_columns = [_Leaf(self._fields[field], 0) for field in fields]
        sizes = np.zeros(self.entries + 1)
        for cluster, (start, stop) in enumerate(pairwise(self._edges)):
            self._prefetch(self._spans(cluster, offset_columns, 0, stop - start))
            for field, size in zip(fields, item_bytes, strict=True):
                sizes[start + 1 : stop + 1] += size * self.counts(field, start, stop)
        return np.arange(self.entries + 1.0), sizes.cumsum()

    def _leaf_bytes(self, leaf: _Leaf) -> float:
        return float(self._ntuple.column_records[self._columns[leaf.field_id][0]].nbits / 8 * max(leaf.repetition, 1))
