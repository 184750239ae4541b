"""Running tasks in this process or in several, with the results in the order of the tasks."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice

from pipeline.errors import MakairaError
from pipeline.execution.chain import Chain, Result
from pipeline.execution.source import FileSource, Task

_chain: Chain  # in a worker


def _start_worker(chain: Chain, source: FileSource) -> None:
    global _chain
    _chain = chain
    source.close()  # an inherited file shares its position with the parent's
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the job
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run_task(task: Task) -> Result:
    return _chain.run_task(task)


def results(chain: Chain, source: FileSource, jobs: int) -> Iterator[Result]:
    tasks = source.tasks()
    # The first task runs here in any case, so that forked workers start with their kernels loaded.
    yield from map(chain.run_task, islice(tasks, 1 if jobs > 1 else None))
    if jobs == 1:
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (chain, source))
    waiting: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(_run_task, task))
            if len(waiting) > jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise MakairaError("a worker process was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
