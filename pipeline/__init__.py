"""Makaira's framework. The names below are all that a processor or a script needs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.base.errors import EventError, InputError, MakairaError, SkipEvent, SteeringError, StopRun
    from pipeline.base.kernels import kernel
    from pipeline.events.batch import Batch
    from pipeline.events.collection import Collection
    from pipeline.execution.api import Pipeline
    from pipeline.model.declarations import DataFile, Flag, Histogram, Input, Output, OutputFile, Parameter, Port
    from pipeline.model.objects import Event
    from pipeline.model.processor import Accumulator, Generator, Processor

__all__ = [
    "Accumulator",
    "Batch",
    "Collection",
    "DataFile",
    "Event",
    "EventError",
    "Flag",
    "Generator",
    "Histogram",
    "Input",
    "InputError",
    "MakairaError",
    "Output",
    "OutputFile",
    "Parameter",
    "Pipeline",
    "Port",
    "Processor",
    "SkipEvent",
    "SteeringError",
    "StopRun",
    "kernel",
]
_HOMES = (
    "base.errors",
    "model.declarations",
    "model.processor",
    "base.kernels",
    "events.collection",
    "events.batch",
    "model.objects",
    "execution.api",
)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `makaira --help` loads neither NumPy nor Numba.
    if name not in __all__:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    modules = (import_module(f"pipeline.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
