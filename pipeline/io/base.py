"""What every format's reader offers."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from pipeline.base.errors import InputError
from pipeline.events.batch import Batch
from pipeline.events.store import Origin
from pipeline.io.formats import reading
from pipeline.io.locations import Location

MAX_EVENT_BYTES = 1_000_000_000  # of the collections in use, uncompressed


class InputFile(ABC):
    """A reader closes the bytes that it is given. `encodings` replaces the cell encodings of some collections."""

    origin: Origin
    uuid: str

    def __init__(self, path: Location, encodings: Mapping[str, str] | None = None) -> None:
        self.path, self._encodings = path, encodings or {}
        self.seconds = 0.0  # CPU time spent reading
        self.entries = 0
        self._is_reading = False

    @abstractmethod
    def read(self, start: int, stop: int) -> Batch: ...

    @abstractmethod
    def sizes(self, names: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """Rising entry numbers from 0 to the end, and these collections' uncompressed bytes up to each."""

    @abstractmethod
    def totals(self, names: Sequence[str]) -> dict[str, tuple[int, float | None]]:
        """Each collection's number of objects, and its uncompressed bytes if they are known."""

    @abstractmethod
    def format(self) -> list[str]:
        """Its container and versions, for people."""

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Name the file in errors, and book the time."""
        if self._is_reading:
            yield
            return
        start, self._is_reading = time.process_time(), True
        try:
            with reading(self.path):
                yield
        finally:
            self.seconds, self._is_reading = self.seconds + time.process_time() - start, False

    def cut(self, names: Iterable[str], start: int, stop: int, batch_bytes: int) -> list[int]:
        """Entry numbers that cut a range into batches in which these collections have about that size."""
        edges, sizes = self.sizes(names)
        per_event = np.diff(sizes) / np.diff(edges) * ((edges[1:] > start) & (edges[:-1] < stop))
        if per_event.max() > MAX_EVENT_BYTES:
            size = f"{per_event.max() / 1e6:.0f} MB, and the limit for one event is {MAX_EVENT_BYTES / 1e6:.0f} MB"
            raise InputError(f"{self.path}, entry {edges[per_event.argmax()]:.0f}: the collections in use hold {size}")
        sizes += 1000 * edges  # even an empty event takes some memory in each processor
        first, last = np.interp([start, stop], edges, sizes)
        marks = np.linspace(first, last, min(int((last - first) // batch_bytes), 4 * (stop - start)) + 2)
        return sorted({start, stop, *np.interp(marks, sizes, edges).round().astype(int).tolist()})
