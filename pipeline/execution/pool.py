"""A worker process, from both sides of its pipe.

It is a new interpreter and never a fork. Every job has threads, pyarrow's if no others, and a fork inherits the locks
that they hold. Python's process pools share one pipe, and wait for ever if a worker is killed in a large result.
"""

import io
import logging
import os
import pickle
from collections.abc import Sequence
from contextlib import suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from typing import Any

from pipeline.base.errors import WorkerLost
from pipeline.execution.chain import Chain
from pipeline.execution.children import start_server
from pipeline.execution.copying import unpack


class Wire:
    """Carries objects. `classes` exist on both sides but cannot be imported, so they go by their numbers."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe = pipe
        self.classes: Sequence[type] = ()

    def send(self, value: Any) -> None:
        """Arrays go straight from their memory; one pickle of a whole batch would be copied several times."""
        arrays: list[pickle.PickleBuffer] = []
        writer = pickle.Pickler(rest := io.BytesIO(), 5, buffer_callback=arrays.append)
        if numbers := {id(each): number for number, each in enumerate(self.classes)}:
            writer.persistent_id = lambda each: numbers.get(id(each))  # type: ignore[method-assign]
        writer.dump(value)
        self.pipe.send((rest.getvalue(), [array.raw().nbytes for array in arrays]))
        with open(self.pipe.fileno(), "wb", closefd=False) as stream:
            stream.writelines(array.raw() for array in arrays)

    def receive(self) -> Any:
        rest, sizes = self.pipe.recv()
        arrays = list(map(bytearray, sizes))
        for left in (memoryview(array) for array in arrays):
            while left:
                if not (count := os.readinto(self.pipe.fileno(), left)):
                    raise EOFError
                left = left[count:]
        reader = pickle.Unpickler(io.BytesIO(rest), buffers=arrays)
        reader.persistent_load = self.classes.__getitem__  # type: ignore[method-assign]
        return reader.load()

    def put_nowait(self, record: logging.LogRecord) -> None:
        """For a QueueHandler."""
        self.send(record)


def serve(pipe: Connection) -> None:
    wire = Wire(pipe)
    with suppress(EOFError, ConnectionError):
        packed = wire.receive()
        try:
            (plan, source, levels), wire.classes = unpack(packed)
        except Exception as error:
            return wire.send(repr(error))
        logging.root.handlers[:] = [QueueHandler(wire)]  # type: ignore[arg-type]
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        wire.send(None)
        chain = Chain(plan, source, wire)
        while True:
            task = wire.receive()
            try:
                wire.send(chain.run_task(task))
            except Exception as error:
                wire.send(error)


class Worker(Wire):
    """The parent's side."""

    _LOST = "a worker process was killed, perhaps for lack of memory"

    def __init__(self) -> None:
        # Idle BLAS threads would spin and cost CPU time.
        self._process, pipe = start_server(__name__, {"OPENBLAS_NUM_THREADS": "1", **os.environ})
        super().__init__(pipe)

    def send(self, value: Any) -> None:
        try:
            super().send(value)
        except ConnectionError:
            raise WorkerLost(self._LOST) from None

    def receive(self) -> Any:
        try:
            return super().receive()
        except EOFError, OSError:
            raise WorkerLost(self._LOST) from None

    def close(self) -> None:
        """Work that is under way is dropped."""
        self._process.kill()
        self._process.wait()
        self.pipe.close()
