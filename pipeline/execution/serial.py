"""How a worker has the parent run a serial processor: what stands in for it, and what goes there and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pipeline.events.batch import HEADER, Batch, Store, Verdict
from pipeline.events.collection import Collection
from pipeline.events.model import OTHER_NAMES
from pipeline.execution.spreading import reports_own_state
from pipeline.model.processor import Processor, Writer


def readable(processor: Processor) -> frozenset[str] | None:
    """The collections that it may ask for; None is all."""
    if isinstance(processor, StandIn):
        return processor.readable
    return None if isinstance(processor, Writer) else frozenset(port.name for port in processor.inputs())


class StandIn(Processor):
    """Serial processors in a row are one stage, which a batch passes before the next batch enters it."""

    def __init__(self, processor: Processor, stage: int, ends_stage: bool) -> None:
        super().__init__(processor.name)
        self.stage, self.ends_stage, self.reports = stage, ends_stage, reports_own_state(processor)
        # One that chooses its inputs does so in the parent, from all that there is.
        may_choose = type(processor).choose_inputs is not Processor.choose_inputs
        names, self._renames = None if may_choose else readable(processor), dict(processor.renames())
        alike = ({name, *others} for name, others in OTHER_NAMES.items())
        self.readable = names and names.union(*(each for each in alike if each & names))

    def renames(self) -> Mapping[str, str]:
        return self._renames


def stand_ins(processors: Sequence[Processor], serial: set[str]) -> dict[int, StandIn]:
    """By the ids of those that they stand for."""
    stages = [list(row) for is_serial, row in groupby(processors, lambda each: each.name in serial) if is_serial]
    return {id(each): StandIn(each, stage, each is row[-1]) for stage, row in enumerate(stages) for each in row}


class Request(NamedTuple):
    name: str
    stage: int
    run: tuple[str, int] | None  # the input and the run, which `events` cannot tell if there are none
    events: Batch


class Answer(NamedTuple):
    collections: dict[str, Collection]
    flags: dict[str, np.ndarray]
    verdicts: list[Verdict]
    gathered: int | None  # the number under which the parent keeps its part and histograms


class Passed(NamedTuple):
    """A task has left this stage for good, and did not stop the job."""

    stage: int


def portable(view: Batch) -> Batch:
    """The batch with just what the processor can reach, in a form that can be sent."""
    types = view.store.types
    names = set(types) if view.declared is None else {HEADER, *view.declared} & set(types)
    while further := {target for name in names for target in types[name].targets_among(types)} - names:
        names |= further
    store = Store(types, {name: view.store[name] for name in names}.__getitem__, list(view.parameters).copy)
    store.flags = view.store.flags
    return replace(view, store=store)
