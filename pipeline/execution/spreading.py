"""Which processors may have a copy in each worker, and which must see every event in one process."""

from collections.abc import Sequence
from inspect import unwrap
from types import FunctionType

from pipeline.base.fingerprint import names_in
from pipeline.base.installation import is_library, is_shipped
from pipeline.model.processor import Accumulator, Processor


def may_spread(processor: Processor) -> bool:
    """A subclass of a shipped type is a plug-in like any other."""
    if processor.may_spread is not None:
        return processor.may_spread
    return isinstance(processor, Accumulator) or is_shipped(type(processor).__module__)


def reports_own_state(processor: Processor) -> bool:
    """Whether its `end` may tell of events in a way that cannot be taken back."""
    return not may_spread(processor) and not is_shipped(type(processor).end.__module__)


def _may_stop(processor: Processor) -> bool:
    """Whether its methods, or functions that they call by name, mention a way to stop the job."""
    bases = (base for base in type(processor).__mro__ if not is_shipped(base.__module__))
    left, seen = [value for base in bases for value in vars(base).values()], set[FunctionType]()
    while left:
        function = unwrap(value) if isinstance(value := left.pop(), FunctionType | staticmethod) else None
        if isinstance(function, FunctionType) and function not in seen:
            seen.add(function)
            if {"StopRun", "stop"} & (names := set(names_in(function.__code__))):
                return True
            found = (function.__globals__.get(name) for name in names)
            left += [each for each in found if isinstance(each, FunctionType) and not is_library(each.__module__)]
    return False


def sees_past_a_stop(processors: Sequence[Processor]) -> tuple[str, str] | None:
    """One that would count the rest of a batch before another stops the job within it, and that other."""
    for place, processor in enumerate(processors):
        if reports_own_state(processor):
            return next(((processor.name, later.name) for later in processors[place + 1 :] if _may_stop(later)), None)
    return None
