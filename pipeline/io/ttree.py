"""Columns of a TTree, basket by basket."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
import uproot

from pipeline.events.offsets import offsets_of
from pipeline.io.remote import Prefetch, Span

# ddsim compresses with zlib, which libdeflate unpacks faster. uproot's `ZLIB.library` would change only its writing.
uproot.compression._decompress_ZLIB.library = "deflate"

_EMPTY_VECTOR_BYTES = 10
# ROOT's codes: a branch that is a member of a vector's items, and the types of such members that podio uses most.
_MEMBER_OF_ITEMS, _NUMBERS = 41, {3: ">i4", 5: ">f4", 8: ">f8", 13: ">u4", 14: ">u8"}


class TTreeStorage:
    def __init__(self, tree: Any, prefetch: Prefetch) -> None:
        self._tree = tree  # its branches refer to it only weakly
        self._prefetch = prefetch
        self._counts: dict[str, tuple[tuple[int, int], np.ndarray]] = {}  # of the entries last read
        self._fields = {branch.name: branch for branch in tree.branches}
        self._leaves: dict[str, dict[str, _Leaf]] = {}
        self.entries: int = tree.num_entries
        self.fields = {name: b.member("fClassName", none_if_missing=True) or "" for name, b in self._fields.items()}

    def _leaves_of(self, field: str) -> dict[str, _Leaf]:
        if field not in self._leaves:
            top = self._fields[field]
            # A leaf's branch is called `field.leaf`, or `field.leaf[size]` for a fixed array.
            branches = {b.name.removeprefix(f"{field}.").partition("[")[0]: b for b in top.branches}
            self._leaves[field] = {name: _Leaf(branch) for name, branch in (branches or {"": top}).items()}
        return self._leaves[field]

    def leaves(self, field: str) -> Collection[str]:
        return self._leaves_of(field).keys()

    def dtype(self, field: str, leaf: str) -> np.dtype | None:
        form = self._leaves_of(field)[leaf].branch.interpretation
        is_numbers = isinstance(form, uproot.AsJagged) and type(form.content) is uproot.AsDtype
        return form.content.to_dtype if is_numbers else None

    def member_type(self, struct: str, member: str) -> str:
        streamer = self._tree.file.streamer_named(struct)
        return next((element.typename for element in getattr(streamer, "elements", ()) if element.name == member), "")

    def has_strings(self, field: str) -> bool:
        self._prefetch(_Leaf(branch := self._fields[field]).spans(0, self.entries))
        baskets = map(branch.basket, range(branch.num_baskets))
        return any(len(basket.data) > _EMPTY_VECTOR_BYTES * basket.num_entries for basket in baskets)

    def counts(self, field: str, start: int, stop: int) -> np.ndarray:
        return next(iter(self._leaves_of(field).values())).read(start, stop)[0]

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray:
        leaves = self._leaves_of(field)
        if field not in self._counts or self._counts[field][0] != (start, stop):
            self._prefetch(span for other in leaves.values() for span in other.spans(start, stop))
            self._counts[field] = (start, stop), self.counts(field, start, stop)
        counts, items = leaves[leaf].read(start, stop)
        if not np.array_equal(counts, self._counts[field][1]):
            raise ValueError(f"the members of {field} differ in their number of objects")
        return items

    def sizes(self, fields: list[str]) -> tuple[np.ndarray, np.ndarray]:
        # A field's first leaf shows how its bytes are spread: baskets are of one size, entries are not.
        edges = np.linspace(0, self.entries, min(self.entries, 10_000) + 1).round()
        total = np.zeros(len(edges))
        for field in filter(self._fields.__contains__, fields):
            branches = [leaf.branch for leaf in self._leaves_of(field).values()]
            size = sum(branch.member("fTotBytes") for branch in branches)
            baskets = branches[0].entry_offsets
            total += np.interp(edges, baskets, np.linspace(0, size, len(baskets)))
        return edges, total


class _Leaf:
    def __init__(self, branch: Any) -> None:
        self.branch = branch
        self._baskets: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def _dtype(self) -> np.dtype | None:
        """The type of the items, if a basket holds nothing else."""
        kind, code = (self.branch.member(key, none_if_missing=True) for key in ("fType", "fStreamerType"))
        if kind == _MEMBER_OF_ITEMS and code in _NUMBERS:  # uproot needs longer to tell than to read a few baskets
            return np.dtype(_NUMBERS[code])
        form = self.branch.interpretation
        plain = isinstance(form, uproot.AsJagged) and not form.header_bytes
        return form.content.from_dtype if plain and type(form.content) is uproot.AsDtype else None

    def _numbers(self, start: int, stop: int) -> range:
        edges = self.branch.entry_offsets
        return range(bisect_right(edges, start) - 1, bisect_left(edges, stop))

    def spans(self, start: int, stop: int) -> Iterator[Span]:
        """Of the baskets that hold these entries. One that is stored within the tree has an empty span."""
        seeks, sizes = self.branch.member("fBasketSeek"), self.branch.member("fBasketBytes")
        part = slice((numbers := self._numbers(start, stop)).start, numbers.stop)
        yield from zip(seeks[part].tolist(), (seeks[part] + sizes[part]).tolist(), strict=True)

    def _basket(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The offsets of its entries, and its items."""
        basket, (first, last) = self.branch.basket(number), self.branch.entry_offsets[number : number + 2]
        # Decompression verifies a checksum, but none covers the basket's header or a basket that did not shrink.
        offsets, size = basket.byte_offsets, 1 if self._dtype is None else self._dtype.itemsize
        fits = offsets is not None and basket.num_entries == last - first == len(offsets) - 1
        if not fits or offsets[0] or (offsets % size).any() or (offsets[1:] < offsets[:-1]).any():
            raise ValueError(f"a basket of {self.branch.name} disagrees with the tree's index")
        if self._dtype is None:
            lists = basket.array()
            return offsets_of(ak.to_numpy(ak.num(lists))), ak.to_numpy(ak.flatten(lists))
        return offsets // size, basket.data.view(self._dtype.base).reshape(-1, *self._dtype.shape)

    def read(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Items per entry, and the items."""
        # The next batch starts in the last basket of this one, so baskets stay until the next read.
        self._baskets = {n: self._baskets.get(n) or self._basket(n) for n in self._numbers(start, stop)}
        edges, counts, parts = self.branch.entry_offsets, [], []
        for number, (offsets, items) in self._baskets.items():
            offsets = offsets[max(start - edges[number], 0) : stop - edges[number] + 1]
            counts.append(offsets[1:] - offsets[:-1])
            parts.append(items[offsets[0] : offsets[-1]])
        return np.concatenate(counts), np.concatenate(parts, dtype=parts[0].dtype.newbyteorder("="))
