"""Where a job's batches come from."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from pipeline.base.errors import InputError, Problems, SteeringError
from pipeline.base.ledger import Account, Share, Tally, list_share
from pipeline.base.logs import ROOT
from pipeline.base.shard import Shard
from pipeline.events.batch import Batch, Origin, Store
from pipeline.events.collection import Collection
from pipeline.execution.dataflow import check_input, needed_types
from pipeline.execution.identity import as_read, holdings, peek, refuse_copies
from pipeline.io.base import InputFile
from pipeline.io.inputs import open_input
from pipeline.io.locations import Location
from pipeline.model.processor import Writer
from pipeline.steering.plan import Plan

BATCH_BYTES = 36_000_000  # of input columns; the chain needs a few times that


class Source(Protocol):
    """`tasks` runs in the parent and checks each input before its first task; `read` runs in the workers."""

    account: Account  # of the inputs that `tasks` has come to
    expected_events: int
    opening_seconds: float  # the part of `seconds` that `tasks` has spent

    @property
    def seconds(self) -> float:
        """CPU time that this process has spent reading."""

    def tasks(self) -> Iterator[Any]: ...

    def read(self, task: Any) -> Batch: ...

    def empty_batch(self) -> Batch:
        """No events, but every collection, so that a job without events still writes a whole file."""

    def close(self) -> None: ...


class Task(NamedTuple):
    path: Location
    start: int
    stop: int
    ends_input: bool
    uuid: str


def check_exists(path: Location) -> None:
    if isinstance(path, Path) and not path.is_file():
        raise SteeringError(f"the input {path} {'is not a file' if path.exists() else 'does not exist'}")


def check_file(plan: Plan, file: InputFile, problems: Problems) -> None:
    for note in file.origin.notes:
        ROOT.warning("%s: %s", file.path, note)
    if file.origin.types:  # a file that never got an event has no collections
        check_input(plan, file.origin, problems)


def repeat_error(repeat: str) -> SteeringError:
    return SteeringError(f"{repeat}, which would be counted twice; if that is meant, join them with `merge --force`")


class FileSource:
    def __init__(self, plan: Plan, batch_bytes: int = BATCH_BYTES, may_repeat: bool = False) -> None:
        if not plan.inputs:
            raise SteeringError("there is no input: give --input FILE")
        fractions = (plan.shard or Shard()).fractions(len(plan.inputs))
        self._shares = [(plan.inputs[number], share) for number, share in fractions.items()]
        for path, _ in self._shares:
            check_exists(path)
        if not may_repeat:  # a URL waits for its turn, when it is opened anyway
            refuse_copies([path for path, _ in self._shares if isinstance(path, Path)])
        self._plan, self._batch_bytes, self._tally = plan, batch_bytes, None if may_repeat else Tally()
        self.account = Account(shares=[list_share(plan.inputs, plan.shard)] if plan.shard else [])
        for path, (start, stop) in self._shares:
            if stop - start < 1 and (source := peek(path)):
                self.account.shares.append(Share(source, "", start, stop, str(path)))
        self._file: InputFile | None = None
        self._seconds_before = self.opening_seconds = 0.0
        self.expected_events = 0  # exact for one input; for more, it follows from those opened so far

    def __getstate__(self) -> dict[str, Any]:
        """A worker opens files for itself."""
        return vars(self) | {"_file": None}

    @property
    def seconds(self) -> float:
        return self._seconds_before + (self._file.seconds if self._file else 0.0)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._seconds_before, self._file = self.seconds, None

    def _open(self, path: Location) -> InputFile:
        if self._file is None or self._file.path != path:
            self.close()
            self._file = open_input(path, self._plan.encodings, self._plan.table)
        return self._file

    def _names_in_use(self, origin: Origin) -> set[str]:
        names: set[str] = set()
        for processor in self._plan.processors:
            names |= {*processor.renames(), *(port.name for port in processor.inputs())}
            if isinstance(processor, Writer):
                names |= processor.written(origin.types)
        return names

    def tasks(self) -> Iterator[Task]:
        plan, seen = self._plan, 0
        end = np.inf if plan.max_events is None else plan.skip + plan.max_events
        for count, (path, share) in enumerate(self._shares, 1):
            before = self.seconds
            check_file(plan, file := self._open(path), problems := Problems())
            self.opening_seconds += self.seconds - before
            if problems:
                raise problems.joined()
            first, last = (ceil(fraction * file.entries) for fraction in share)
            start, stop = first + max(plan.skip - seen, 0), int(min(first + end - seen, last))
            seen += last - first
            self.expected_events = int(max(min(seen * len(self._shares) / count, end) - plan.skip, 0))
            read = as_read(file)
            if self._tally and (repeat := self._tally.repeat(*holdings(read))):
                raise repeat_error(repeat)
            self.account.reads.append(read._replace(span=read.span._replace(start=start, stop=max(start, stop))))
            if start < stop:
                cuts = file.cut(self._names_in_use(file.origin), start, stop, self._batch_bytes)
                yield from (Task(path, low, high, high == stop, file.uuid) for low, high in pairwise(cuts))
            if seen >= end:
                return

    def read(self, task: Task) -> Batch:
        if (file := self._open(task.path)).uuid != task.uuid:
            raise InputError(f"{task.path} was replaced while the job was reading it")
        return file.read(task.start, task.stop)

    def empty_batch(self) -> Batch:
        origin = self._open(self._shares[0][0]).origin
        types = origin.types or needed_types(self._plan)

        def fetch(name: str) -> Collection:
            kind = types[name]
            return Collection(kind, np.zeros(1), lambda _: None, kind.targets_among(types), origin.metadata_of(name))

        return Batch(Store(types, fetch), np.arange(0), origin)
