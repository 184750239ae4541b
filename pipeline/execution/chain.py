"""Running the processors over one batch."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pipeline.errors import EventError, InputError, MakairaError
from pipeline.events.batch import Batch
from pipeline.events.collection import Collection
from pipeline.events.model import data_type
from pipeline.execution.source import FileSource, Task
from pipeline.processor import Accumulator, Processor, Writer
from pipeline.steering.plan import Plan

READING = "(reading)"


@dataclass
class Result:
    """What a task sends to the parent."""

    events: int = 0
    parts: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=Counter)  # type: ignore[arg-type]


class Chain:
    def __init__(self, plan: Plan, source: FileSource) -> None:
        self._plan, self._source = plan, source
        self._run: tuple[str, int] | None = None

    @contextmanager
    def running(self, processor: Processor, seconds: dict[str, float], batch: Batch | None = None) -> Iterator[None]:
        """Book the CPU time of a hook, less the reading that it causes, and name it in its errors."""
        start, reading = time.process_time(), self._source.seconds
        try:
            yield
        except EventError as error:
            place = f"{batch.describe(error.position)}: " if batch is not None else ""
            raise InputError(f"{place}{processor.name}: {error}") from None
        except MakairaError as error:
            raise type(error)(f"{processor.name}: {error}") from None
        finally:
            seconds[processor.name] += time.process_time() - start - (self._source.seconds - reading)

    def run_task(self, task: Task) -> Result:
        result, reading = Result(task.stop - task.start), self._source.seconds
        batch = self._source.read(task)
        changes = np.flatnonzero(np.diff(batch.run_numbers)) + 1
        for part in map(batch.take, np.split(np.arange(len(batch)), changes)) if len(changes) else [batch]:
            self.run_batch(part, result)
        result.seconds[READING] += self._source.seconds - reading
        return result

    def run_batch(self, batch: Batch, result: Result) -> None:
        if len(batch) and self._run != (run := (batch.origin.name, int(batch.run_numbers[0]))):
            self._run = run
            for processor in self._plan.processors:
                with self.running(processor, result.seconds):
                    processor.begin_run(run[1], batch.origin)
        for processor in self._plan.processors:
            declared = None if isinstance(processor, Writer) else frozenset(port.name for port in processor.inputs())
            view = replace(batch, declared=declared, salt=f"{self._plan.seed}/{processor.name}")
            with self.running(processor, result.seconds, batch):
                if isinstance(processor, Accumulator):
                    result.parts.append((processor.name, processor.collect(view)))
                else:
                    _store_outputs(processor, processor.process(view) or {}, batch)


def _store_outputs(processor: Processor, made: Mapping[str, Collection], batch: Batch) -> None:
    ports = processor.outputs()
    if set(made) != (names := {port.name for port in ports}):
        raise MakairaError(f"it returned the collections {sorted(made)} but declares {sorted(names)}")
    for port in ports:
        collection = made[port.name]
        if collection.type.name != data_type(port.type).name:
            raise MakairaError(f"'{port.name}' holds {collection.type.name} objects but is declared as {port.type}")
        if len(collection.counts) != len(batch):
            raise MakairaError(f"'{port.name}' has {len(collection.counts)} events in a batch of {len(batch)}")
        batch.store[port.name] = collection
