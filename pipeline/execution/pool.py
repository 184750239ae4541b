"""Forked worker processes, each with a pipe of its own.

Python's process pools share one pipe, and wait for ever if a worker is killed while it sends a large result.
"""

import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from pipeline.errors import WorkerLost
from pipeline.execution.children import die_with


def _send(pipe: Connection, value: Any) -> None:
    """Arrays go one by one, straight from their memory; one pickle of a whole batch would be copied several times."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, 5, buffer_callback=arrays.append)
    pipe.send((rest, [array.raw().nbytes for array in arrays]))
    with open(pipe.fileno(), "wb", closefd=False) as stream:
        stream.writelines(array.raw() for array in arrays)


def _receive(pipe: Connection) -> Any:
    rest, sizes = pipe.recv()
    arrays = list(map(bytearray, sizes))
    with open(pipe.fileno(), "rb", closefd=False) as stream:  # nothing follows an answer, so it cannot read too far
        if list(map(stream.readinto, arrays)) != sizes:
            raise EOFError
    return pickle.loads(rest, buffers=arrays)


def _serve(pipe: Connection, parent: int, start: Callable[[], None], work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the job
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    die_with(parent)
    start()
    while True:
        task = pipe.recv()
        try:
            result = work(task)
            sys.stdout.flush()  # a worker is killed at the end, with whatever a processor has printed
            _send(pipe, result)
            del result
        except Exception as error:
            _send(pipe, error)


class ForkedPool:
    """Each worker calls `start` once, and then `work` for its tasks."""

    def __init__(self, size: int, start: Callable[[], None], work: Callable[[Any], Any]) -> None:
        self._size, self._arguments = size, (os.getpid(), start, work)
        self._processes: list[Any] = []
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._threads = ThreadPoolExecutor(size)  # they only wait for the pipes

    def submit(self, task: Any) -> Future[Any]:
        while len(self._processes) < self._size:  # all of them before the first thread
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, *self._arguments))
            process.start()
            self._processes.append(process)
            theirs.close()
            self._idle.put(ours)
        return self._threads.submit(self._run, task)

    def _run(self, task: Any) -> Any:
        pipe = self._idle.get()
        try:
            pipe.send(task)
            answer = _receive(pipe)
        except EOFError, OSError:
            raise WorkerLost("a worker process was killed, perhaps for lack of memory") from None
        finally:
            self._idle.put(pipe)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """Work that is under way is dropped."""
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.join()
