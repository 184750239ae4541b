"""Cutting a job's input files into batches."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.errors import SteeringError
from pipeline.events.batch import HEADER, Batch, Origin, Store
from pipeline.events.collection import Collection
from pipeline.events.model import data_type
from pipeline.execution.dataflow import check_dataflow
from pipeline.io.reader import EventFile
from pipeline.processor import Writer
from pipeline.steering.plan import Plan

BATCH_BYTES = 32_000_000  # of input columns; the chain needs a few times that


class Task(NamedTuple):
    path: Path
    start: int
    stop: int


class FileSource:
    def __init__(self, plan: Plan, batch_bytes: int = BATCH_BYTES) -> None:
        if not plan.inputs:
            raise SteeringError("there is no input: give --input FILE")
        for path in plan.inputs:
            if not path.is_file():
                raise SteeringError(f"the input {path} {'is not a file' if path.exists() else 'does not exist'}")
        self._plan, self._batch_bytes = plan, batch_bytes
        self._file: EventFile | None = None
        self._seconds_before = 0.0
        self.expected_events = 0  # exact for one input; for more, it follows from those opened so far

    @property
    def seconds(self) -> float:
        """CPU time that this process has spent reading."""
        return self._seconds_before + (self._file.seconds if self._file else 0.0)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._seconds_before, self._file = self.seconds, None

    def _open(self, path: Path) -> EventFile:
        if self._file is None or self._file.path != path:
            self.close()
            self._file = EventFile(path)
        return self._file

    def _names_in_use(self, origin: Origin) -> set[str]:
        names = {port.name for processor in self._plan.processors for port in processor.inputs()}
        for writer in (processor for processor in self._plan.processors if isinstance(processor, Writer)):
            names |= writer.selection(origin.types)
        return names

    def tasks(self) -> Iterator[Task]:
        plan, seen = self._plan, 0
        end = np.inf if plan.max_events is None else plan.skip + plan.max_events
        for count, path in enumerate(plan.inputs, 1):
            file = self._open(path)
            if file.origin.types:  # a file that never got an event has no collections
                for processor in plan.processors:
                    processor.check_input(file.origin)
                check_dataflow(plan.processors, file.origin)
            start, stop = max(plan.skip - seen, 0), int(min(end - seen, file.entries))
            seen += file.entries
            self.expected_events = int(max(min(seen * len(plan.inputs) / count, end) - plan.skip, 0))
            if start < stop:
                cuts = file.cut(self._names_in_use(file.origin), start, stop, self._batch_bytes)
                yield from (Task(path, *pair) for pair in pairwise(cuts))
            if seen >= end:
                return

    def read(self, task: Task) -> Batch:
        return self._open(task.path).read(task.start, task.stop)

    def empty_batch(self) -> Batch:
        """No events, but every collection, so that a job without events still writes a whole file."""
        origin, processors = self._open(self._plan.inputs[0]).origin, self._plan.processors
        made = {port.name for processor in processors for port in processor.outputs()}
        needed = [port for processor in processors for port in processor.inputs() if port.name not in made]
        types = origin.types or {HEADER: data_type(HEADER)} | {port.name: data_type(port.type) for port in needed}
        store = Store(types, lambda name: Collection(types[name], np.zeros(1), lambda _: None))
        return Batch(store, np.arange(0), origin)
