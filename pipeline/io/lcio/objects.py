"""From the bytes of objects to columns. One pass finds where their parts lie, and a column is gathered from there."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import InputError
from pipeline.base.kernels import kernel
from pipeline.events.offsets import offsets_of, ranges
from pipeline.io.lcio.layouts import COUNT, POINTER, TAG, Field, Items

# A step over a part of an object. Its items number LENGTH, or what stands at word LENGTH of the step SOURCE.
_SOURCE, _LENGTH, _SHIFT, _BYTES, _INNER_BYTES, _TAIL = range(6)
_CONSTANT, _IN_FRONT = -1, -2  # in place of a SOURCE
_PLAIN = "(fields)"  # the name of a part that is no list


def dtype_of(field: Field) -> np.dtype:
    return np.dtype("u4" if field.kind in (POINTER, TAG, COUNT) else field.kind)


def _bytes(fields: Sequence[Field | Items]) -> int:
    return sum(dtype_of(field).itemsize * field.size for field in fields if isinstance(field, Field))


@kernel
def _number(words: np.ndarray, place: int) -> int:
    word = np.int64(words[place])
    return (word & 0xFF) << 24 | (word & 0xFF00) << 8 | word >> 8 & 0xFF00 | word >> 24  # type: ignore[return-value]


@kernel
def _past_nested(words: np.ndarray, place: int, stop: int, count: int, steps: np.ndarray, step: int) -> int:
    """The end of items that each hold a list of their own."""
    for _ in range(count):
        place += steps[step, _BYTES] // 4
        if place >= stop:
            return stop + 1
        place += 1 + (_number(words, place) * steps[step, _INNER_BYTES] + 3) // 4 + steps[step, _TAIL]
    return place


@kernel
def _walk(words: np.ndarray, spans: np.ndarray, steps: np.ndarray, places: np.ndarray, lengths: np.ndarray) -> int:
    """Note where each step of each object starts, and its number of items. Returns the span that is damaged, or -1."""
    row = 0
    for span in range(len(spans)):
        place, stop = spans[span, 0], spans[span, 1]
        for _ in range(spans[span, 2]):
            for step in range(len(steps)):
                source, count = steps[step, _SOURCE], steps[step, _LENGTH]
                if source == _IN_FRONT:
                    if place >= stop:
                        return span
                    count, place = _number(words, place), place + 1
                elif source != _CONSTANT:
                    count = _number(words, places[source, row] + count) >> steps[step, _SHIFT]
                places[step, row], lengths[step, row] = place, count
                if steps[step, _INNER_BYTES]:
                    place = _past_nested(words, place, stop, count, steps, step)
                else:
                    place += (count * steps[step, _BYTES] + 3) // 4
                if place > stop:
                    return span
            row += 1
        if place != stop and spans[span, 3]:
            return span
    return -1


@kernel
def _gather(
    words: np.ndarray, places: np.ndarray, lengths: np.ndarray, stride: int, first: int, out: np.ndarray
) -> None:
    row = 0
    for run in range(len(places)):
        for item in range(lengths[run]):
            for word in range(out.shape[1]):
                out[row, word] = words[places[run] + item * stride + first + word]
            row += 1


class Runs(NamedTuple):
    """Runs of items that all have the same size."""

    words: np.ndarray
    places: np.ndarray
    lengths: np.ndarray
    fields: Sequence[Field | Items]

    def values(self, name: str) -> np.ndarray | None:
        """None for a field that is not stored."""
        place = next((i for i, field in enumerate(self.fields) if field.name == name), None)
        if place is None or not isinstance(field := self.fields[place], Field):
            return None
        dtype = dtype_of(field)
        if dtype.itemsize < 4:  # several lie in one word
            rows = ranges(self.places * (4 // dtype.itemsize), self.lengths)[1]
            return self.words.view(dtype.newbyteorder(">"))[rows].astype(dtype)
        out = np.empty((self.lengths.sum(), _bytes([field]) // 4), np.uint32)
        _gather(self.words, self.places, self.lengths, _bytes(self.fields) // 4, _bytes(self.fields[:place]) // 4, out)
        values = out.view(dtype.newbyteorder(">")).astype(dtype)
        return values if field.size > 1 else values[:, 0]

    def items(self, name: str) -> tuple[np.ndarray, Runs | Objects] | None:
        return None


def _steps(parts: Sequence[Items]) -> np.ndarray:
    steps = np.zeros((len(parts), _TAIL + 1), np.int64)
    for step, part in zip(steps, parts, strict=True):
        if isinstance(part.length, str):
            source = next(i for i, each in enumerate(parts) if any(f.name == part.length for f in each.fields))
            before = [field.name for field in parts[source].fields].index(part.length)
            step[:_BYTES] = source, _bytes(parts[source].fields[:before]) // 4, part.shift
        else:
            step[:_SHIFT] = (_IN_FRONT, 0) if part.length is None else (_CONSTANT, part.length)
        inner = next((i for i, field in enumerate(part.fields) if isinstance(field, Items)), len(part.fields))
        step[_BYTES], step[_TAIL] = _bytes(part.fields[:inner]), _bytes(part.fields[inner:]) // 4
        step[_INNER_BYTES] = sum(_bytes(field.fields) for field in part.fields if isinstance(field, Items))
    return steps


class Objects:
    """`spans` has a row for each run of them: its first word, its end, their number, and whether they must fill it."""

    def __init__(self, words: np.ndarray, spans: np.ndarray, layout: Sequence[Field | Items]) -> None:
        self._words, self._parts = words, list[Items]()
        for is_field, group in groupby(layout, lambda each: isinstance(each, Field)):
            row = list(group)
            self._parts += [Items(_PLAIN, row, 1)] if is_field else [each for each in row if isinstance(each, Items)]
        steps = _steps(self._parts)
        least = (_bytes(layout) + 4 * np.count_nonzero(steps[:, _SOURCE] == _IN_FRONT)) // 4
        if (spans[:, 2] * least > spans[:, 1] - spans[:, 0]).any():
            raise InputError("has more objects than its block can hold")
        self._places, self._lengths = np.empty((2, len(steps), spans[:, 2].sum()), np.int64)
        if _walk(words, spans, steps, self._places, self._lengths) >= 0:
            raise InputError("has objects that do not fill its block, or a length that the block cannot hold")

    def values(self, name: str) -> np.ndarray | None:
        for part, places, lengths in zip(self._parts, self._places, self._lengths, strict=True):
            if (
                part.name == _PLAIN
                and (found := Runs(self._words, places, lengths, part.fields).values(name)) is not None
            ):
                return found
        return None

    def items(self, name: str) -> tuple[np.ndarray, Runs | Objects] | None:
        """Each object's number of items in a list, and those items."""
        for part, places, lengths in zip(self._parts, self._places, self._lengths, strict=True):
            if part.name == name:
                if all(isinstance(field, Field) for field in part.fields):
                    return lengths, Runs(self._words, places, lengths, part.fields)
                spans = np.column_stack([places, np.full(len(places), len(self._words)), lengths, 0 * lengths])
                return lengths, Objects(self._words, spans, part.fields)
        return None


class Table:
    """Objects over a batch, in pieces that may be stored with different fields. What a piece lacks is zero."""

    def __init__(
        self, pieces: Sequence[tuple[int, Runs | Objects]], layout: Sequence[Field | Items], offsets: np.ndarray
    ) -> None:
        """`layout` has all fields that there can be, and `offsets` cuts the objects into events."""
        self._pieces, self.offsets = pieces, offsets
        self._fields = {field.name: field for field in layout if isinstance(field, Field)}
        self._lists = {field.name: field for field in layout if isinstance(field, Items)}
        self._values: dict[str, np.ndarray] = {}
        self._items: dict[str, tuple[np.ndarray, Table]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def has_list(self, name: str) -> bool:
        return name in self._lists

    def values(self, name: str, missing: float = 0) -> np.ndarray:
        if name not in self._values:
            field = self._fields[name]
            shape, dtype = (field.size,) * (field.size > 1), dtype_of(field)
            found = ((size, piece.values(name)) for size, piece in self._pieces)
            parts = [np.full((size, *shape), missing, dtype) if own is None else own for size, own in found]
            self._values[name] = parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, *shape), dtype), *parts])
        return self._values[name]

    def items(self, name: str) -> tuple[np.ndarray, Table]:
        """The offsets of each object's list, and the lists' items."""
        if name not in self._items:
            found = [(size, piece.items(name)) for size, piece in self._pieces]
            offsets = offsets_of(
                np.concatenate([np.zeros(0, int), *(own[0] if own else np.zeros(size, int) for size, own in found)])
            )
            pieces = [(int(own[0].sum()), own[1]) for _, own in found if own]
            self._items[name] = offsets, Table(pieces, self._lists[name].fields, offsets[self.offsets])
        return self._items[name]
