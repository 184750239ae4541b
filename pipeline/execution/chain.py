"""Running the processors over one batch."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from pipeline.base.errors import MakairaError
from pipeline.base.logs import ROOT, silence
from pipeline.events.batch import Batch, Origin
from pipeline.events.collection import Collection
from pipeline.events.model import ANY, type_name
from pipeline.execution.guard import named_errors, timed
from pipeline.execution.serial import Answer, Passed, Request, StandIn, portable, readable
from pipeline.execution.source import Source
from pipeline.execution.spreading import reports_own_state, sees_past_a_stop
from pipeline.model.per_event import as_collection
from pipeline.model.processor import Accumulator, Processor
from pipeline.steering.plan import Plan

READING = "(reading)"


@dataclass
class Result:
    """What a task sends to the parent."""

    events: int = 0
    parts: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    histograms: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    processed: Counter[str] = field(default_factory=Counter)  # events, by processor
    flags: Counter[str] = field(default_factory=Counter)  # events in which each was true
    skipped: Counter[str] = field(default_factory=Counter)  # events, by processor and reason
    stopped: str | None = None  # who ended the job, where and why


@dataclass
class _Call:
    """One processor's work on its events of a batch."""

    processor: Processor
    view: Batch
    positions: np.ndarray  # of its events in the whole batch
    names: frozenset[str]  # the collections that existed at the time
    collections: dict[str, Collection] = field(default_factory=dict)
    flags: dict[str, np.ndarray] = field(default_factory=dict)
    part: Mapping[str, Any] | None = None
    histograms: Mapping[str, Any] = field(default_factory=dict)


class Parent(Protocol):
    def send(self, value: Any) -> None: ...

    def receive(self) -> Any: ...


class Chain:
    """In a worker it has a `parent`, which runs the serial processors."""

    def __init__(self, plan: Plan, source: Source, parent: Parent | None = None) -> None:
        self._plan, self._source, self._parent = plan, source, parent
        self._run: tuple[str, int] | None = None  # the input and the run number
        self._begun: dict[str, tuple[str, int] | None] = {}  # by processor
        pair = None if parent else sees_past_a_stop(plan.processors)
        self.goes_event_by_event = bool(pair)
        if pair:
            ROOT.info("events go one by one, in one process, since %s is serial and %s may stop the job", *pair)

    @contextmanager
    def running(
        self,
        processor: Processor,
        seconds: dict[str, float],
        batch: Batch | None = None,
        again: Callable[[Batch], object] | None = None,
    ) -> Iterator[None]:
        """Book the CPU time of a hook, and name it in its errors."""
        clock = timed(processor.name, seconds, lambda: self._source.seconds - processor.outside_seconds())
        with clock, named_errors(processor, batch, again):
            yield

    def run_task(self, task: Any) -> Result:
        result, reading = Result(), self._source.seconds
        batch = self._source.read(task)
        changes = np.flatnonzero(np.diff(batch.run_numbers) | self.goes_event_by_event) + 1
        for number, positions in enumerate(np.split(np.arange(len(batch)), changes)):
            if not result.stopped:
                self.run_batch(batch.take(positions) if len(changes) else batch, result, number == len(changes))
        result.seconds[READING] = self._source.seconds - reading
        return result

    def _begin_run(self, processor: Processor, run: tuple[str, int] | None, origin: Origin, result: Result) -> None:
        if run is None or (before := self._begun.get(processor.name)) == run:
            return
        self._begun[processor.name] = run
        with self.running(processor, result.seconds):
            if self._parent and (before is None or before[0] != run[0]):
                with silence():  # the parent has said what there is to say, but a copy may take notes too
                    processor.check_input(origin)
            processor.begin_run(run[1], origin)

    def run_batch(self, batch: Batch, result: Result, is_last: bool = True) -> None:
        """`is_last` tells whether it ends its task."""
        if len(batch):
            self._run = batch.origin.name, int(batch.run_numbers[0])
            for processor in self._plan.processors:
                self._begin_run(processor, self._run, batch.origin, result)
        alive, end = np.ones(len(batch), bool), len(batch)
        calls: list[_Call] = []
        skips: list[tuple[str, np.ndarray]] = []
        chosen, positions = batch, np.arange(len(batch))
        for processor in self._plan.processors:
            if new_names := processor.renames():
                batch = replace(batch, store=batch.store.renamed(new_names))
            condition = self._plan.conditions.get(processor.name)
            wanted = np.flatnonzero(alive & condition.holds(batch.store.flags) if condition else alive)
            # Processors with the same events share one selection, and what is derived from it.
            if new_names or not np.array_equal(wanted, positions):
                chosen, positions = batch if len(wanted) == len(batch) else batch.take(wanted), wanted
            calls.append(call := self._call(processor, chosen, positions, result))
            _keep(call, chosen, batch)
            for places, reason, stops in call.view.verdicts:
                events = (events := positions[places])[alive[events]]
                if not stops:
                    alive[events] = False
                    skips.append((f"{processor.name}: {reason}" if reason else processor.name, events))
                elif len(events):
                    alive[events[0] :], end = False, events[0] + 1
                    result.stopped = f"{processor.name} at {batch.describe(events[0])}{': ' * bool(reason)}{reason}"
                    self._refuse_miscount(calls[:-1], result.stopped)
                    calls[:-1] = (self._up_to(earlier, end, result) for earlier in calls[:-1])
            if (
                self._parent
                and isinstance(processor, StandIn)
                and processor.ends_stage
                and is_last
                and not result.stopped
            ):
                self._parent.send(Passed(processor.stage))
        _book(calls, skips, int(end), result)

    def _call(self, processor: Processor, batch: Batch, positions: np.ndarray, result: Result) -> _Call:
        with named_errors(processor):
            processor.choose_inputs(batch.store.types)
        view = replace(batch, declared=readable(processor), salt=f"{self._plan.seed}/{processor.name}", verdicts=[])
        call = _Call(processor, view, positions, frozenset(batch.store.types))
        if self._parent and isinstance(processor, StandIn):
            self._parent.send(Request(processor.name, processor.stage, self._run, portable(view)))
            call.collections, call.flags, view.verdicts[:], gathered = self._parent.receive()
            call.part = None if gathered is None else {"gathered": gathered}
            return call
        with self.running(processor, result.seconds, view, partial(_work, call)):
            _work(call, view)
        call.histograms = processor.take_histograms()
        return call

    def answer(self, request: Request, served: Result) -> Answer:
        """Run a serial processor for a worker. What it gathers stays here, in `served`."""
        processor = next(each for each in self._plan.processors if each.name == request.name)
        self._begin_run(processor, request.run, request.events.origin, served)
        call = self._call(processor, request.events, np.arange(len(request.events)), served)
        gathered = None if call.part is None and not call.histograms else len(served.parts)
        served.parts.append((processor.name, call.part or {}))
        served.histograms.append((processor.name, call.histograms))
        return Answer(call.collections, call.flags, call.view.verdicts, gathered)

    def _refuse_miscount(self, earlier: list[_Call], stop: str) -> None:
        for processor in (call.processor for call in earlier if not self.goes_event_by_event):
            if processor.reports if isinstance(processor, StandIn) else reports_own_state(processor):
                raise MakairaError(
                    f"the job is stopped by {stop}, but {processor.name} has already seen later events; raise StopRun "
                    f"or call batch.stop in the processor's own class, or run it before {processor.name}"
                )

    def _up_to(self, call: _Call, end: int, result: Result) -> _Call:
        """What was gathered from events past a stop must not count, so it is gathered again without them."""
        kept = np.flatnonzero(call.positions < end)
        if len(kept) == len(call.positions) or (call.part is None and not call.histograms):
            return call
        batch = call.view.take(kept)
        batch.store.types = {name: kind for name, kind in batch.store.types.items() if name in call.names}
        return self._call(call.processor, batch, call.positions[kept], result)


def _work(call: _Call, view: Batch) -> None:
    processor = call.processor
    if isinstance(processor, Accumulator):
        call.part = processor.collect(view)
        if not isinstance(call.part, Mapping):
            raise MakairaError(f"collect must return a dictionary, not {type(call.part).__name__}")
        return
    # An optional output that exists is left as it is.
    ports = [port for port in processor.outputs() if not (port.optional and port.name in view)]
    if not len(view) and not ports:
        call.flags = {flag: np.zeros(0, bool) for flag in processor.flag_names}
        return
    made = processor.process(view)
    if not isinstance(made := {} if made is None else made, Mapping):
        raise MakairaError(f"process must return a dictionary or None, not {type(made).__name__}")
    if set(made) != (names := {*(port.name for port in ports), *processor.flag_names}):
        raise MakairaError(f"it returned {sorted(map(str, made))} but declares the outputs and flags {sorted(names)}")
    call.flags = {flag: view.per_event(made[flag]) for flag in processor.flag_names}
    for port in ports:
        collection = call.collections[port.name] = as_collection(made[port.name], port, view, ports)
        if type_name(port.type) not in (collection.type.name, ANY):
            raise MakairaError(f"'{port.name}' holds {collection.type.name} objects but is declared as {port.type}")
        if len(collection.offsets) - 1 != len(view):
            raise MakairaError(f"'{port.name}' has {len(collection.counts)} events in a batch of {len(view)}")


def _keep(call: _Call, chosen: Batch, whole: Batch) -> None:
    """Store what was made. For the events that it did not see, collections are empty and flags false."""
    for name, collection in call.collections.items():
        chosen.store[name] = collection
        if chosen is not whole:
            whole.store[name] = collection.spread(call.positions, len(whole))
    for flag, values in call.flags.items():
        everywhere = np.zeros(len(whole), bool)
        everywhere[call.positions] = values
        key = f"{call.processor.name}.{flag}"
        chosen.store.flags[key], whole.store.flags[key] = values, everywhere


def _book(calls: list[_Call], skips: list[tuple[str, np.ndarray]], end: int, result: Result) -> None:
    result.events += end
    for call in calls:
        name, counted = call.processor.name, call.positions < end
        result.processed[name] += int(counted.sum())
        result.flags.update({f"{name}.{flag}": int(values[counted].sum()) for flag, values in call.flags.items()})
        if call.part is not None:
            result.parts.append((name, call.part))
        if call.histograms:
            result.histograms.append((name, call.histograms))
    for reason, events in skips:
        if count := int((events < end).sum()):
            result.skipped[reason] += count
