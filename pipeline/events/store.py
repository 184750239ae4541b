"""The collections of a batch, and what is known of the input that they come from."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeline.events.collection import Collection
from pipeline.events.model import DataType, collection_id

type Parameters = Mapping[str, Any]  # a frame's parameters: name -> NumPy array or list of strings


@dataclass(frozen=True)
class Origin:
    """What is known about an input without reading its events."""

    name: str = "memory"
    types: Mapping[str, DataType] = field(default_factory=dict)
    metadata: Parameters = field(default_factory=dict)
    runs: tuple[Parameters, ...] = ()
    frames: Mapping[str, Sequence[Parameters]] = field(default_factory=dict)  # of the remaining categories
    models: Mapping[str, str] = field(default_factory=dict)  # the JSON of data models other than EDM4hep
    retired: Mapping[str, Sequence[str]] = field(default_factory=dict)  # members that today's EDM4hep lacks
    notes: tuple[str, ...] = ()  # what a reader of its events should be told

    def metadata_of(self, name: str) -> Parameters:
        """A collection's own parameters, such as its cell encoding."""
        prefix = f"{name}__"
        return {key.removeprefix(prefix): value for key, value in self.metadata.items() if key.startswith(prefix)}


class Store:
    """The collections of a batch by name. Those of the input are fetched on first use."""

    def __init__(
        self,
        types: Mapping[str, DataType],
        fetch: Callable[[str], Collection],
        parameters: Callable[[], Sequence[Parameters]] = tuple,
    ) -> None:
        self.types = dict(types)
        self.parameters = parameters  # gives each event's, or nothing if no event has any
        self.flags: dict[str, np.ndarray] = {}  # by `Processor.flag`
        self.derived: dict[Hashable, Any] = {}
        self._fetch = fetch
        self._collections: dict[str, Collection] = {}

    def __getitem__(self, name: str) -> Collection:
        if name not in self._collections:
            self._collections[name] = self._fetch(name).named(name)
        return self._collections[name]

    def __setitem__(self, name: str, collection: Collection) -> None:
        self.types[name] = collection.type
        # A twin, since the same object may already stand under another name.
        self._collections[name] = collection.replace({}).named(name)

    def take(self, positions: np.ndarray) -> Store:
        """The store of some of these events."""

        def parameters() -> list[Parameters]:
            return [frames[position] for position in positions] if (frames := self.parameters()) else []

        taken = Store(self.types, lambda name: self[name].take_events(positions), parameters)
        taken.flags = {name: values[positions] for name, values in self.flags.items()}
        return taken

    def renamed(self, new_names: Mapping[str, str]) -> Store:
        """The same events, with other names for some collections."""
        old_names = {new: old for old, new in new_names.items()}
        new_ids = {collection_id(old): collection_id(new) for old, new in new_names.items()}

        def fetch(name: str) -> Collection:
            collection = self[old_names.get(name, name)]
            return collection.retargeted(new_ids, frozenset(new_names.get(old, old) for old in collection.targets))

        renamed = Store({new_names.get(old, old): kind for old, kind in self.types.items()}, fetch, self.parameters)
        renamed.flags = self.flags
        return renamed
