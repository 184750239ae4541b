"""Around every hook of a processor: its CPU time, and errors that say where they came from."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from pipeline.base.errors import (
    EventError,
    InputError,
    Interrupted,
    MakairaError,
    ProcessorError,
    SkipEvent,
    SteeringError,
    StopRun,
    own_traceback,
)
from pipeline.base.logs import silence
from pipeline.events.batch import Batch
from pipeline.model.per_event import EventFailure
from pipeline.model.processor import Processor, Writer


def _culprit(batch: Batch, again: Callable[[Batch], object], error_type: type[BaseException]) -> int | None:
    """The first event that gives this error by itself, found by halving."""

    def fails(positions: np.ndarray) -> bool:
        try:
            again(batch.take(positions))
        except Exception as error:
            return isinstance(error, error_type)
        return False

    positions = np.arange(len(batch))
    with silence():
        while len(positions) > 1:
            first, second = np.array_split(positions, 2)
            positions = first if fails(first) else second
        return int(positions[0]) if len(batch) == 1 or fails(positions) else None


def _place(batch: Batch | None, position: int | None) -> str:
    if batch is None:
        return ""
    if not len(batch):
        return f"{batch.origin.name}, in a batch without events: "
    if position is None:
        return f"{batch.describe(0)} to entry {batch.entries[-1]}: "
    return f"{batch.describe(position)}: "


@contextmanager
def named_errors(
    processor: Processor, batch: Batch | None = None, again: Callable[[Batch], object] | None = None
) -> Iterator[None]:
    """`again` repeats the hook on fewer events, to find the one that fails."""
    try:
        yield
    except Interrupted:
        raise
    except (Exception, SystemExit) as raised:
        position = raised.position if isinstance(raised, EventError | EventFailure) else None
        error = raised.__cause__ if isinstance(raised, EventFailure) and raised.__cause__ else raised
        if isinstance(error, MakairaError):
            kind = next(kind for kind in (SteeringError, InputError, MakairaError) if isinstance(error, kind))
            raise kind(f"{_place(batch, position) if position is not None else ''}{processor.name}: {error}") from None
        if isinstance(error, SkipEvent | StopRun):
            advice = f"{type(error).__name__} is for process_event; for a batch, call batch.skip or batch.stop"
            raise ProcessorError(f"{processor.name}: {advice}") from None
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and isinstance(processor, Writer)):
            raise MakairaError(f"{processor.name}: {str(error) or 'out of memory'}") from None
        if position is None and batch and again and isinstance(error, Exception):
            position = _culprit(batch, again, type(error))
        raise ProcessorError(f"{_place(batch, position)}{processor.name} failed:\n{own_traceback(error)}") from error


@contextmanager
def timed(name: str, seconds: dict[str, float], reading: Callable[[], float]) -> Iterator[None]:
    """Book CPU time, less the reading that it causes."""
    start = time.process_time() - reading()
    try:
        yield
    finally:
        seconds[name] = seconds.get(name, 0.0) + time.process_time() - reading() - start
