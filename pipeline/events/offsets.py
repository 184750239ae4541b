"""Lists of lists as flat arrays: list `i` holds the items from `offsets[i]` up to `offsets[i + 1]`."""

import numpy as np


def offsets_of(counts: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def owners(offsets: np.ndarray) -> np.ndarray:
    """For each item, the list that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def owner_of(offsets: np.ndarray, item: int) -> int:
    return int(np.searchsorted(offsets, item, side="right")) - 1


def ranges(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and items of the lists that run from each start for its count."""
    offsets = offsets_of(counts)
    return offsets, np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


def take_lists(offsets: np.ndarray, lists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The new offsets and the old items of the chosen lists."""
    return ranges(offsets[lists], offsets[lists + 1] - offsets[lists])


def filtered(offsets: np.ndarray, kept_items: np.ndarray) -> np.ndarray:
    """The offsets once only `kept_items`, in rising order, remain."""
    return np.searchsorted(kept_items, offsets)
