"""Running tasks in this process or in several, with the results in the order of the tasks."""

import logging
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain as joined
from itertools import islice
from math import inf
from multiprocessing.connection import wait
from typing import Any

from pipeline.base.errors import MakairaError
from pipeline.base.installation import is_shipped
from pipeline.base.logs import ROOT
from pipeline.execution.chain import Chain, Result
from pipeline.execution.copying import pack
from pipeline.execution.pool import Worker
from pipeline.execution.serial import Passed, Request, stand_ins
from pipeline.execution.source import Source
from pipeline.execution.spreading import may_spread
from pipeline.model.processor import Processor, add_up
from pipeline.steering.plan import Plan


@dataclass
class _Slot:
    """A task on its way."""

    task: Any
    worker: Worker | None = None
    outcome: Result | Exception | None = None
    request: Request | None = None  # that waits for its turn
    stages: float = 0  # that it has passed
    served: Result = field(default_factory=Result)  # what serial processors spent on it and gathered from it


class _Dispatcher:
    """Hands out tasks, and runs the serial processors for them in their order. It needs no thread."""

    def __init__(self, chain: Chain, workers: list[Worker], serial: set[str], looks_ahead: bool) -> None:
        self._chain, self._idle, self._serial, self._looks_ahead = chain, workers, serial, looks_ahead
        self._most, self._slots = len(workers) + 2, deque[_Slot]()

    def _has_room(self) -> bool:
        if self._slots and not self._looks_ahead and getattr(self._slots[-1].task, "ends_input", False):
            return False
        return bool(self._idle) and len(self._slots) < self._most

    def _hand_out(self, tasks: Iterator[Any]) -> None:
        while self._has_room() and (task := next(tasks, None)) is not None:
            if isinstance(task, MakairaError):
                self._slots.append(_Slot(task, outcome=task))
            else:
                self._slots.append(_Slot(task, worker := self._idle.pop()))
                worker.send(task)

    def _listen(self, timeout: float | None) -> None:
        busy: dict[Any, _Slot] = {slot.worker.pipe: slot for slot in self._slots if slot.worker}
        for slot in (busy[pipe] for pipe in wait(list(busy), timeout)):
            assert slot.worker
            match message := slot.worker.receive():
                case logging.LogRecord():
                    logging.getLogger(message.name).handle(message)
                case Request():
                    slot.request = message
                case Passed():
                    slot.stages = message.stage + 1
                case _:
                    self._idle.append(slot.worker)
                    slot.worker, slot.outcome = None, message

    def _serve(self) -> None:
        open_stages = inf
        for slot in self._slots:
            if slot.worker and (request := slot.request) and request.stage < open_stages:
                slot.request = None
                try:
                    slot.worker.send(self._chain.answer(request, slot.served))
                except MakairaError as error:
                    slot.worker, slot.outcome = None, error
            open_stages = min(open_stages, slot.stages)

    def _completed(self, slot: _Slot) -> Result:
        if not isinstance(result := slot.outcome, Result):
            assert result
            raise result
        add_up(result.seconds, slot.served.seconds)
        for place in (place for place, (name, _) in enumerate(result.parts) if name in self._serial):
            number = result.parts[place][1]["gathered"]
            result.parts[place] = slot.served.parts[number]
            result.histograms.append(slot.served.histograms[number])
        result.histograms = [(name, filled) for name, filled in result.histograms if filled]
        return result

    def results(self, tasks: Iterator[Any]) -> Iterator[Result]:
        while True:
            self._hand_out(tasks)
            if not self._slots:
                return
            self._listen(None if self._slots[0].outcome is None else 0)
            self._serve()
            if self._slots[0].outcome is not None:
                self._hand_out(tasks)  # before the merging, which takes a while
                yield self._completed(self._slots.popleft())


def _tasks_or_error(source: Source) -> Iterator[Any]:
    """A bad input fails in its turn, as it does in one process: the job may stop before it."""
    try:
        yield from source.tasks()
    except MakairaError as error:
        yield error


def _run_here(chain: Chain, task: Any) -> Result:
    if isinstance(task, MakairaError):
        raise task
    return chain.run_task(task)


def _can_be_copied(processor: Processor) -> bool:
    try:
        pack(processor, [processor], {})
    except Exception as error:
        ROOT.info("%s is serial, since workers cannot get a copy of it: %s", processor.name, error)
        return False
    return True


def _serial(plan: Plan) -> set[str]:
    for name in (names := [processor.name for processor in plan.processors if not may_spread(processor)]):
        ROOT.info("%s is serial: it runs in one process, as it does not declare `may_spread = True`", name)
    return {*names, *(each.name for each in plan.processors if may_spread(each) and not _can_be_copied(each))}


def _set_up(workers: list[Worker], packed: bytes, classes: list[type]) -> bool:
    for worker in workers:
        worker.send(packed)
        worker.classes = classes
    if failure := next(filter(None, [worker.receive() for worker in workers]), None):
        ROOT.warning("the job stays in one process, since a worker cannot load its plug-ins: %s", failure)
    return not failure


def results(plan: Plan, source: Source, chain: Chain, jobs: int) -> Generator[Result]:
    """The first task runs here while the workers start, so that only one process compiles kernels."""
    if jobs == 1 or chain.goes_event_by_event:
        yield from map(chain.run_task, source.tasks())
        return
    serial, tasks = _serial(plan), _tasks_or_error(source)
    # Asking for a task may check the next input, which a serial processor must not hear of before its time.
    looks_ahead = all(is_shipped(type(each).check_input.__module__) for each in plan.processors if each.name in serial)
    ahead = list(islice(tasks, jobs + 1 if looks_ahead else 1))
    tasks, count = joined(ahead, tasks), len(ahead) - 1 if looks_ahead else jobs
    if ahead and count:
        with ExitStack() as stack:
            workers = [stack.enter_context(closing(Worker())) for _ in range(count)]
            levels = {
                log.name: log.getEffectiveLevel() for log in (logging.root, ROOT, *(p.log for p in plan.processors))
            }
            spread = [processor for processor in plan.processors if processor.name not in serial]
            packed, classes = pack((plan, source, levels), spread, stand_ins(plan.processors, serial))
            yield _run_here(chain, next(tasks))
            if _set_up(workers, packed, classes):
                del packed
                yield from _Dispatcher(chain, workers, serial, looks_ahead).results(tasks)
    yield from (_run_here(chain, task) for task in tasks)
