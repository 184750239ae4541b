"""Running tasks in this process or in several, with the results in the order of the tasks."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import closing
from itertools import islice
from typing import Any

from pipeline.errors import MakairaError
from pipeline.execution.chain import Chain, Result
from pipeline.execution.pool import ForkedPool
from pipeline.execution.source import Source
from pipeline.logs import ROOT


def _tasks_or_error(source: Source) -> Iterator[Any]:
    """A bad input fails in its turn, as it does in one process: the job may stop before it."""
    try:
        yield from source.tasks()
    except MakairaError as error:
        yield error


def _in_workers(chain: Chain, source: Source, tasks: Iterator[Any], jobs: int) -> Generator[Result, None, list[Any]]:
    """Stops at a task that changed a processor, or at an error, and returns the tasks that it has not done."""
    waiting: deque[tuple[Any, Future[Result] | None]] = deque()
    # A worker closes the file that it inherits, which shares its position with the parent's.
    with closing(ForkedPool(jobs, source.close, chain.run_watched)) as pool:
        while True:
            for task in islice(tasks, jobs + 2 - len(waiting)):
                waiting.append((task, None if isinstance(task, MakairaError) else pool.submit(task)))
            if not waiting or (future := waiting[0][1]) is None or future.result().changed:
                return [task for task, _ in waiting]
            waiting.popleft()
            yield future.result()


def results(chain: Chain, source: Source, jobs: int) -> Generator[Result]:
    """The first task runs here in any case, so that forked workers start with their kernels loaded.

    So does every task in which a processor changes its own attributes, since its `end` runs here.
    """
    if jobs == 1:
        yield from map(chain.run_task, source.tasks())
        return
    fresh, left, changes = _tasks_or_error(source), deque[Any](), 0

    def remaining() -> Iterator[Any]:
        while left:
            yield left.popleft()
        # Not `yield from`, which would close `fresh` together with this generator.
        for task in fresh:  # noqa: UP028
            yield task

    while (task := next(remaining(), None)) is not None:
        if isinstance(task, MakairaError):
            raise task
        changed = (result := chain.run_watched(task)).changed
        yield result
        del result
        if not changed:
            left.extendleft(reversed((yield from _in_workers(chain, source, remaining(), jobs))))
        elif (changes := changes + 1) == 2:
            ROOT.warning("%s changes from batch to batch, which keeps the job in one process; see Accumulator", changed)
