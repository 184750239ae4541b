"""Noticing that a processor keeps results in its own attributes, where a worker would lose them."""

import pickle
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pipeline.processor import Accumulator, Processor

State = dict[tuple[str, str], Any]  # by processor and attribute


def _frozen(value: Any) -> Any:
    try:
        return pickle.dumps(value)
    except pickle.PicklingError, TypeError, AttributeError:
        return len(value) if hasattr(value, "__len__") else None


def state_of(processors: Sequence[Processor]) -> State:
    """Counters and, where there is an `end` to report them, containers and histograms too."""
    state: State = {}
    for processor in processors:
        has_end = type(processor).end is not Processor.end
        merged = ["total"] if isinstance(processor, Accumulator) else []
        for key, value in vars(processor).items():
            if key in (*processor.histogram_names, *merged) or isinstance(
                getattr(type(processor), key, None), cached_property
            ):
                continue
            if isinstance(value, int | float | np.number):
                state[processor.name, key] = repr(value)
            elif has_end and (isinstance(value, list | dict | set | deque | np.ndarray) or hasattr(value, "fill")):
                state[processor.name, key] = _frozen(value)
    return state


def change(before: State, after: State) -> str | None:
    """The name of an attribute that differs."""
    return next((f"{name}.{key}" for (name, key), value in after.items() if before.get((name, key)) != value), None)
