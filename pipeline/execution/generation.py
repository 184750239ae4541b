"""The source of a job whose events a `Generator` makes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pipeline.base.errors import Problems, SteeringError
from pipeline.base.ledger import Account, Read, Span, list_share
from pipeline.events.batch import HEADER, Batch, Origin
from pipeline.events.collection import Collection
from pipeline.events.model import data_type
from pipeline.execution.dataflow import check_input
from pipeline.execution.guard import named_errors
from pipeline.model.processor import Generator
from pipeline.steering.plan import Plan


def generator_of(plan: Plan) -> Generator | None:
    return next((processor for processor in plan.processors if isinstance(processor, Generator)), None)


class GeneratedSource:
    """Numbered events that hold nothing yet. An event depends on its number alone, however the job is cut."""

    seconds = opening_seconds = 0.0

    def __init__(self, plan: Plan) -> None:
        generator = generator_of(plan)
        assert generator
        if plan.inputs:
            raise SteeringError(f"{generator.name} makes the events, so this job takes no input")
        if plan.shard:
            numbers = plan.shard.span(generator.events)[plan.skip :][: plan.max_events]
        else:
            numbers = range(plan.skip, generator.events if plan.max_events is None else plan.skip + plan.max_events)
        self._plan, self._generator, self._numbers, self.expected_events = plan, generator, numbers, len(numbers)
        self._run = generator.run
        with named_errors(generator):
            self._origin = Origin("the generated run", {HEADER: data_type(HEADER)}, runs=(generator.run_parameters(),))
        read = Read(Span("generated", "", numbers.start, numbers.stop, self._origin.name), len(numbers), ())
        self.account = Account([read], [list_share([], plan.shard)] if plan.shard else [])

    def check(self, problems: Problems) -> None:
        check_input(self._plan, self._origin, problems)

    def tasks(self) -> Iterator[range]:
        self.check(problems := Problems())
        if problems:
            raise problems.joined()
        size = self._generator.batch_size
        yield from (self._numbers[start : start + size] for start in range(0, len(self._numbers), size))

    def read(self, task: range) -> Batch:
        numbers = np.arange(task.start, task.stop)
        columns = {"eventNumber": numbers, "runNumber": np.full(len(task), self._run)}
        header = Collection.of(HEADER, np.arange(len(task) + 1), columns | {"weight": np.ones(len(task))})
        return replace(Batch.of({HEADER: header}), entries=numbers, origin=self._origin)

    def empty_batch(self) -> Batch:
        return self.read(range(0))

    def close(self) -> None:
        pass
