"""Columns of a TTree, basket by basket."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
import uproot

# ddsim compresses with zlib, which libdeflate unpacks faster. uproot's `ZLIB.library` would change only its writing.
uproot.compression._decompress_ZLIB.library = "deflate"

_EMPTY_VECTOR_BYTES = 10
# ROOT's codes: a branch that is a member of a vector's items, and the types of such members that podio uses most.
_MEMBER_OF_ITEMS, _NUMBERS = 41, {3: ">i4", 5: ">f4", 8: ">f8", 13: ">u4", 14: ">u8"}


class TTreeStorage:
    def __init__(self, tree: Any) -> None:
        self._tree = tree  # its branches refer to it only weakly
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
        baskets = map((branch := self._fields[field]).basket, range(branch.num_baskets))
        return any(len(basket.data) > _EMPTY_VECTOR_BYTES * basket.num_entries for basket in baskets)

    def counts(self, field: str, start: int, stop: int) -> np.ndarray:
        return next(iter(self._leaves_of(field).values())).read(start, stop)[0]

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray:
        return self._leaves_of(field)[leaf].read(start, stop)[1]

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

    def _basket(self, number: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        basket = self.branch.basket(number)
        items = basket.data.view(dtype.base).reshape(-1, *dtype.shape)
        return basket.byte_offsets // dtype.itemsize, items

    def read(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Items per entry, and the items."""
        if (dtype := self._dtype) is None:
            lists = self.branch.array(entry_start=start, entry_stop=stop)
            return ak.to_numpy(ak.num(lists)), ak.to_numpy(ak.flatten(lists))
        edges = self.branch.entry_offsets
        numbers = range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop))
        # The next batch starts in the last basket of this one, so baskets stay until the next read.
        self._baskets = {n: self._baskets.get(n) or self._basket(n, dtype) for n in numbers}
        counts, parts = [], []
        for number, (offsets, items) in self._baskets.items():
            offsets = offsets[max(start - edges[number], 0) : stop - edges[number] + 1]
            counts.append(offsets[1:] - offsets[:-1])
            parts.append(items[offsets[0] : offsets[-1]])
        return np.concatenate(counts), np.concatenate(parts, dtype=dtype.base.newbyteorder("="))
