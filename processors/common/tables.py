"""Sorting and hashing inside kernels. Numba's own sorts and dictionaries take seconds to compile."""

import numpy as np

from pipeline import kernel

NONE = -1
_SPREAD = 0x9E3779B97F4A7C15 - 2**64


@kernel
def full(size: int, value: int) -> np.ndarray:
    values = np.empty(size, np.int64)
    for i in range(size):
        values[i] = value
    return values


@kernel
def stable_order(keys: np.ndarray) -> np.ndarray:
    """The indices that sort `keys`, with ties in their first order: a bottom-up merge sort."""
    size = len(keys)
    order, spare = np.empty(size, np.int64), np.empty(size, np.int64)
    for i in range(size):
        order[i] = i
    width = 1
    while width < size:
        for start in range(0, size, 2 * width):
            middle, stop = min(start + width, size), min(start + 2 * width, size)
            left, right = start, middle
            for place in range(start, stop):
                if right == stop or (left < middle and keys[order[left]] <= keys[order[right]]):
                    spare[place], left = order[left], left + 1
                else:
                    spare[place], right = order[right], right + 1
        order, spare, width = spare, order, 2 * width
    return order


@kernel
def group(labels: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and members of each group, members in rising order. A negative label is in none."""
    offsets = full(groups + 2, 0)
    for label in labels:
        if label >= 0:
            offsets[label + 2] += 1
    for label in range(groups):
        offsets[label + 2] += offsets[label + 1]
    members = np.empty(offsets[groups + 1], np.int64)
    for i, label in enumerate(labels):
        if label >= 0:
            members[offsets[label + 1]] = i
            offsets[label + 1] += 1
    return offsets[: groups + 1], members


@kernel
def hash_table(items: int) -> np.ndarray:
    """Room for this many keys, as rows of (key, value)."""
    size = 16
    while size < 2 * items:
        size *= 2
    return full(2 * size, NONE).reshape(size, 2)


@kernel
def slot_of(table: np.ndarray, key: int) -> int:
    """The row that holds `key`, or else the free one (value NONE) where it belongs."""
    mask = len(table) - 1
    slot = (key * _SPREAD >> 36) & mask
    while table[slot, 1] != NONE and table[slot, 0] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Number the distinct keys as they first appear: each key's number, the table of them, and how many."""
    table, numbers, count = hash_table(len(keys)), np.empty(len(keys), np.int64), 0
    for i, key in enumerate(keys):
        slot = slot_of(table, key)
        if table[slot, 1] == NONE:
            table[slot, 0], table[slot, 1] = key, count
            count += 1
        numbers[i] = table[slot, 1]
    return numbers, table, count


@kernel
def root_of(parents: np.ndarray, item: int) -> int:
    """The root in a forest where a root is its own parent; shortens the path on the way."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item
