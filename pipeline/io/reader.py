"""Batches of events from a podio file. A column is read when something first uses it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import uproot

from pipeline.errors import EventError, InputError, MakairaError
from pipeline.events.batch import Batch, Origin, Store
from pipeline.events.collection import Collection
from pipeline.events.model import DataType, stored_type
from pipeline.events.offsets import offsets_of, owner_of, ranges
from pipeline.io.metadata import read_parameters, read_type_table
from pipeline.io.rntuple import RNTupleStorage
from pipeline.io.storage import Storage, field_of, place_of
from pipeline.io.ttree import TTreeStorage

_SIO_RECORD_MARK = bytes.fromhex("abadcafe")


def _check_signature(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(8)
    if head[4:] == _SIO_RECORD_MARK or path.suffix == ".slcio":
        raise InputError(
            "this is an LCIO file; convert it with k4EDM4hep2LcioConv's "
            "`lcio2edm4hep FILE.slcio FILE.edm4hep.root`, or give ddsim an output name that ends in .edm4hep.root"
        )
    if not head.startswith(b"root"):
        raise InputError("this is not a ROOT file" if head else "the file is empty (0 bytes)")


class EventFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.seconds = 0.0  # CPU time spent reading
        self.entries = 0
        with self._reading():
            _check_signature(path)
            # An open file, not a name: uproot would take a colon in the name for a path within the file.
            self._handle = path.open("rb")
            self._file = uproot.open(self._handle, array_cache=None, use_threads=False)
            if (size := path.stat().st_size) < (expected := self._file.file.fEND):
                raise InputError(f"the file is truncated: it has {size} of its {expected} bytes")
            if "podio_metadata" not in self._file:
                found = ", ".join(self._file.keys(cycle=False, recursive=False)[:8]) or "nothing"
                raise InputError(f"this is not a podio file, or was never closed: it holds {found}")
            types = {}
            if "events" in self._file:
                events = self._file["events"]
                container = TTreeStorage if isinstance(events, uproot.TTree) else RNTupleStorage
                self.storage: Storage = container(events)
                self.entries = self.storage.entries
                table = read_type_table(self._file)
                types = {row.name: kind for row in table if (kind := stored_type(row.podio_type, row.is_subset))}
            metadata = next(iter(read_parameters(self._file, "metadata")), {})
            self.origin = Origin(str(path), types, metadata, tuple(read_parameters(self._file, "runs")))

    def close(self) -> None:
        self._handle.close()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        start = time.process_time()
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        except (MakairaError, MemoryError):
            raise
        except Exception as error:  # uproot and the decompressors fail on damage in many ways
            cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:200]
            raise InputError(f"{self.path}: cannot be read, and may be damaged: {cause}") from None
        finally:
            self.seconds += time.process_time() - start

    def counts(self, field: str, start: int, stop: int) -> np.ndarray:
        with self._reading():
            return self.storage.counts(field, start, stop)

    def values(self, field: str, leaf: str, start: int, stop: int) -> np.ndarray | None:
        """None for a member that the file's EDM4hep did not have yet."""
        with self._reading():
            return self.storage.values(field, leaf, start, stop) if self.storage.has(field, leaf) else None

    def cut(self, names: Iterable[str], start: int, stop: int, batch_bytes: int) -> list[int]:
        """Entry numbers that cut a range into batches in which these collections have about that size."""
        fields = {
            field_of(name, kind, member)
            for name in names
            if (kind := self.origin.types.get(name))
            for member in ("", *kind.vectors, *kind.relations)
        }
        with self._reading():
            edges, sizes = self.storage.sizes(sorted(fields))
        sizes += 1000 * edges  # even an empty event takes some memory in each processor
        first, last = np.interp([start, stop], edges, sizes)
        marks = np.linspace(first, last, int((last - first) // batch_bytes) + 2)
        return sorted({start, stop, *np.interp(marks, sizes, edges).round().astype(int).tolist()})

    def read(self, start: int, stop: int) -> Batch:
        store = Store(self.origin.types, lambda name: _Stored(self, name, start, stop).collection())
        return Batch(store, np.arange(start, stop), self.origin)


class _Stored:
    """One collection in a range of entries."""

    def __init__(self, file: EventFile, name: str, start: int, stop: int) -> None:
        self.file, self.name, self.range = file, name, (start, stop)
        self.kind: DataType = file.origin.types[name]
        self.offsets = offsets_of(file.counts(field_of(name, self.kind), start, stop))
        self._lists: dict[str, tuple[np.ndarray, np.ndarray | None]] = {}

    def collection(self) -> Collection:
        origin, prefix = self.file.origin, f"{self.name}__"
        wanted = {target for targets in self.kind.relations.values() for target in targets}
        targets = frozenset(name for name, t in origin.types.items() if t.name in wanted and not t.is_subset)
        metadata = {k.removeprefix(prefix): v for k, v in origin.metadata.items() if k.startswith(prefix)}
        return Collection(self.kind, self.offsets, self._load, targets, metadata)

    def _list(self, member: str) -> tuple[np.ndarray, np.ndarray | None]:
        """A list's offsets and, unless they are stored in order, its items' places."""
        if member not in self._lists:
            begin, end = (self.file.values(self.name, f"{member}_{side}", *self.range) for side in ("begin", "end"))
            if begin is None or end is None:
                return np.zeros(self.offsets[-1] + 1, np.int64), None
            counts = np.diff(self.offsets)
            stored = offsets_of(self.file.counts(field_of(self.name, self.kind, member), *self.range))
            base = np.repeat(stored[:-1], counts)
            starts, stops = begin + base, end + base
            if (bad := (starts > stops) | (stops > np.repeat(stored[1:], counts))).any():
                problem = f"{self.name}.{member} has a range outside its stored list"
                raise EventError(owner_of(self.offsets, int(bad.argmax())), problem)
            if np.array_equal(offsets := np.append(starts, stored[-1]), np.append(0, stops)):
                self._lists[member] = offsets, None
            else:
                self._lists[member] = ranges(starts, stops - starts)
        return self._lists[member]

    def _load(self, path: str) -> np.ndarray | None:
        if path.endswith(".offsets"):
            return self._list(path.removesuffix(".offsets"))[0]
        values = self.file.values(*place_of(self.name, self.kind, path), *self.range)
        owner = self.kind.columns[path].owner
        if values is None or owner is None or (places := self._list(owner)[1]) is None:
            return values
        return values[places]
