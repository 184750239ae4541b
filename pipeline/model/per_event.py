"""Running a processor's `process_event` over a batch, and making one set of results of what it returns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import awkward as ak
import numpy as np

from pipeline.base.errors import EventError, Interrupted, SkipEvent, StopRun, suggestion
from pipeline.events.arrays import from_awkward
from pipeline.events.batch import Batch, Verdict
from pipeline.events.collection import ENCODING, Collection
from pipeline.events.model import DataType, data_type, type_name
from pipeline.model.building import build
from pipeline.model.declarations import Port
from pipeline.model.objects import Event, Events

type Hook = Callable[[Event], Mapping[str, Any] | None]


class EventFailure(Exception):
    """Carries the position of the event in which its `__cause__` was raised."""

    def __init__(self, position: int) -> None:
        self.position = position


def collect_by_event(hook: Hook, batch: Batch) -> dict[int, Mapping[str, Any] | None]:
    """What the hook returns, by the event's position."""
    events, returned = Events(batch), {}
    for position in range(len(batch)):
        try:
            returned[position] = hook(Event(events, position))
        except (SkipEvent, StopRun) as wish:
            batch.verdicts.append(Verdict(np.array([position]), str(wish), stops=isinstance(wish, StopRun)))
            if isinstance(wish, StopRun):
                break
        except EventError, Interrupted:
            raise
        except (Exception, SystemExit) as error:
            raise EventFailure(position) from error
    return returned


def process_by_event(hook: Hook, batch: Batch, ports: Sequence[Port], flags: Sequence[str]) -> dict[str, Any]:
    """An output that an event leaves out is empty there, and a flag false."""
    objects: dict[str, list[Any]] = {port.name: [()] * len(batch) for port in ports}
    raised = {flag: np.zeros(len(batch), bool) for flag in flags}
    for position, returned in collect_by_event(hook, batch).items():
        if returned is not None and not isinstance(returned, Mapping):
            raise EventError(position, f"process_event must return a dictionary or None, not {returned!r}")
        for name, value in (returned or {}).items():
            if name in objects and hasattr(value, "__len__") and not isinstance(value, Mapping):
                objects[name][position] = value
            elif name in raised and isinstance(value, bool | np.bool_):
                raised[name][position] = value
            elif name in objects or name in raised:
                wanted = "a list of objects" if name in objects else "True or False"
                raise EventError(position, f"'{name}' must be {wanted}, not {value!r}")
            else:
                raise EventError(position, f"'{name}' is no output or flag; {suggestion(name, [*objects, *raised])}")
    made = build({port.name: (_type_of(port, batch), objects[port.name]) for port in ports})
    return {name: _completed(collection, batch, ports) for name, collection in made.items()} | raised


def as_collection(value: Any, port: Port, batch: Batch, ports: Sequence[Port]) -> Collection:
    """One of the values that `process` returns."""
    if isinstance(value, Collection):
        return value
    if not isinstance(value, ak.Array):
        raise TypeError(f"'{port.name}' must be an awkward array or a Collection, not a {type(value).__name__}")
    return _completed(from_awkward(_type_of(port, batch), value), batch, ports)


def _type_of(port: Port, batch: Batch) -> DataType:
    name = type_name(port.type)
    like = (kind for kind in batch.store.types.values() if kind.name == name and not kind.is_subset)
    kind = next(like, None) or data_type(name)
    return kind.subset() if port.subset else kind


def _completed(collection: Collection, batch: Batch, ports: Sequence[Port]) -> Collection:
    """With the encoding that the inputs agree on, and with targets that are the same for every batch."""
    inputs = {name for name in batch.declared or () if name in batch}
    within_reach = set(inputs)
    while further := {target for name in within_reach for target in batch.store[name].targets} - within_reach:
        within_reach |= further
    types = {name: batch.store.types[name] for name in within_reach} | {p.name: _type_of(p, batch) for p in ports}
    sources = (batch.collection(name) for name in inputs if "cellID" in collection.type.columns)
    encodings = {hits.encoding for hits in sources if "cellID" in hits.type.columns}
    inherits = len(encodings) == 1 and None not in encodings
    metadata: dict[str, Any] = {ENCODING: list(encodings)} if inherits else {}
    targets = collection.type.targets_among(types)
    return Collection(collection.type, collection.offsets, collection.__getitem__, targets, metadata)
