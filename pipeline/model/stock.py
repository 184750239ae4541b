"""Processors that any chain may want."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pipeline.base.errors import SteeringError
from pipeline.events.batch import HEADER, Batch
from pipeline.events.collection import Collection
from pipeline.model.declarations import Flag, Input, Parameter, Port
from pipeline.model.processor import Processor


class _Selector(Processor):
    skip: bool = Parameter(True, "Skip the other events; false only sets the flag.")
    selected = Flag("The event is one of those asked for.")

    def select(self, batch: Batch) -> np.ndarray:
        raise NotImplementedError

    def process(self, batch: Batch) -> dict[str, Any]:
        selected = self.select(batch)
        if self.skip:
            batch.skip(~selected, "not selected")
        return {self.selected: selected}


class EventSelector(_Selector):
    """Picks events by their run and event numbers."""

    events: list[tuple[int, int]] = Parameter([], "The events with these pairs of [run, event] are picked.")
    runs: list[int] = Parameter([], "All events of these runs are picked.")

    def inputs(self) -> list[Port]:
        return [Port(HEADER, HEADER)]

    def init(self) -> None:
        if not self.events and not self.runs:
            raise SteeringError("give `events` or `runs`")
        self._wanted = set(self.events)

    def select(self, batch: Batch) -> np.ndarray:
        pairs = zip(batch.run_numbers.tolist(), batch.event_numbers.tolist(), strict=True)
        return np.array([pair in self._wanted for pair in pairs], bool) | np.isin(batch.run_numbers, self.runs)


class CountFilter(_Selector):
    """Picks events by the number of objects in some collections."""

    collections: list[str] = Input("any", help="The objects of these collections are counted together.")
    min_count: int = Parameter(1, "An event needs at least this many objects.", ge=0)
    max_count: int | None = Parameter(None, "An event may have at most this many objects; null is no limit.", ge=0)

    def select(self, batch: Batch) -> np.ndarray:
        counts = sum((batch.stored(name).counts for name in self.collections), np.zeros(len(batch), int))
        return (counts >= self.min_count) & (counts <= (np.inf if self.max_count is None else self.max_count))


class PatchCollections(Processor):
    """Adds collections that an input lacks, as empty ones."""

    collections: dict[str, str] = Parameter(
        help="These collections, given as {name: type}, are added where they are missing."
    )

    def outputs(self) -> list[Port]:
        return [Port(name, kind, optional=True) for name, kind in self.collections.items()]

    def process(self, batch: Batch) -> dict[str, Collection]:
        missing = (name for name in self.collections if name not in batch)
        return {name: Collection.of(self.collections[name], np.zeros(len(batch) + 1), {}) for name in missing}


class Rename(Processor):
    """Gives collections other names for the rest of the chain. Relations and cell encodings follow."""

    collections: dict[str, str] = Parameter(help="These collections, given as {old: new}, get new names.")

    def renames(self) -> Mapping[str, str]:
        return self.collections
