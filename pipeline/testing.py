"""Trying processors on events that are written out in a test, without any file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pipeline.base.errors import Problems
from pipeline.base.ledger import Account
from pipeline.events.batch import Batch, Origin, Store
from pipeline.events.collection import ENCODING, Collection
from pipeline.events.model import data_type
from pipeline.execution.api import Outcome, run_and_collect
from pipeline.execution.dataflow import check_input
from pipeline.model.building import build
from pipeline.model.processor import Processor
from pipeline.steering.plan import Plan


def make_events(
    types: Mapping[str, str], events: Sequence[Mapping[str, Any]], encodings: Mapping[str, str] | None = None
) -> Batch:
    """`types` gives each collection's type; an event has its lists of objects, as `process_event` returns them."""
    if unknown := {name for event in events for name in event} - set(types):
        raise ValueError(f"no type is given for {', '.join(sorted(unknown))}")
    kinds = {name: data_type(kind.removeprefix("subset of "), "subset of " in kind) for name, kind in types.items()}
    made = build({name: (kind, [event.get(name, []) for event in events]) for name, kind in kinds.items()})

    def fetch(name: str) -> Collection:
        metadata = {ENCODING: [encodings[name]]} if encodings and name in encodings else {}
        targets = kinds[name].targets_among(kinds)
        return Collection(kinds[name], made[name].offsets, made[name].__getitem__, targets, metadata)

    return Batch(Store(kinds, fetch), np.arange(len(events)), Origin(types=kinds))


class MemorySource:
    """The events of one batch."""

    seconds = opening_seconds = 0.0

    def __init__(self, plan: Plan, events: Batch) -> None:
        self._plan, self._events, self.expected_events = plan, events, len(events)
        self.account = Account()

    def tasks(self) -> Iterator[np.ndarray]:
        check_input(self._plan, Origin(types=self._events.store.types), problems := Problems())
        if problems:
            raise problems.joined()
        if len(self._events):
            yield np.arange(len(self._events))

    def read(self, task: np.ndarray) -> Batch:
        return self._events.take(task)

    def empty_batch(self) -> Batch:
        return self._events.take(np.arange(0))

    def close(self) -> None:
        pass


def run_processors(events: Batch, *processors: Processor, seed: int = 0) -> Outcome:
    """The whole life cycle, with the checks of a real job. The outcome has every collection."""
    plan, names = Plan(list(processors), seed=seed, histograms=None), list(events.store.types)
    for processor in processors:
        names = [processor.renames().get(name, name) for name in names] + [port.name for port in processor.outputs()]
    return run_and_collect(plan, names, MemorySource(plan, events))
