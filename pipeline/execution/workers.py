"""Running tasks in this process or in several, with the results in the order of the tasks."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any

from pipeline.errors import MakairaError
from pipeline.execution.chain import Chain, Result
from pipeline.execution.source import Source

_chain: Chain  # in a worker


def _start_worker(chain: Chain, source: Source) -> None:
    global _chain
    _chain = chain
    source.close()  # an inherited file shares its position with the parent's
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the job
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run_task(task: Any) -> Result:
    return _chain.run_task(task)


def _submitted(pool: ProcessPoolExecutor, tasks: Iterator[Any]) -> Iterator[Future[Result]]:
    """A bad input fails in its turn, as it does in one process: the job may stop before it."""
    try:
        yield from (pool.submit(_run_task, task) for task in tasks)
    except MakairaError as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed


def results(chain: Chain, source: Source, jobs: int) -> Generator[Result, None, None]:
    tasks = source.tasks()
    # The first task runs here in any case, so that forked workers start with their kernels loaded.
    yield from map(chain.run_task, islice(tasks, 1 if jobs > 1 else None))
    if jobs == 1:
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (chain, source))
    waiting: deque[Future[Result]] = deque()
    try:
        for future in _submitted(pool, tasks):
            waiting.append(future)
            if len(waiting) > jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise MakairaError("a worker process was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
