"""The base classes of processors."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.declarations import Port, Role, declarations, settings_model
from pipeline.events.batch import Batch, Origin
from pipeline.events.collection import Collection
from pipeline.io.outputs import Outputs
from pipeline.steering.files import locate


@dataclass(frozen=True)
class Job:
    """What a processor may know of the job that it runs in."""

    outputs: Outputs
    steering: str  # resolved, as YAML that repeats the job


class Processor:
    """Makes new collections from a batch of events.

    Hooks run in this order: `init`; `check_input` for each input and `begin_run` for each run, then
    `process` for its batches; `end`, in the reverse order of the chain. Workers have their own copies
    of a processor, so results that span events belong in an `Accumulator`.
    """

    def __init__(self, name: str | None = None, /, **settings: Any) -> None:
        self.name = name or type(self).__name__
        self.log = logging.getLogger(f"makaira.{self.name}")
        self.job: Job
        self.settings = settings_model(type(self))(**settings)
        for key, declared in declarations(type(self)).items():
            value = getattr(self.settings, key)
            if declared.role == "data file" and value is not None:
                value = locate(value, shipped=declared.folder)
            setattr(self, key, value)

    def _ports(self, role: Role) -> list[Port]:
        ports = []
        for key, declared in declarations(type(self)).items():
            if declared.role == role and (value := getattr(self, key)):
                names = [value] if isinstance(value, str) else value
                ports += [Port(name, declared.collection_type, declared.optional) for name in names]
        return ports

    def inputs(self) -> list[Port]:
        """The collections that it may read. Extend this where names follow from other settings."""
        return self._ports("input")

    def outputs(self) -> list[Port]:
        """The collections that `process` returns."""
        return self._ports("output")

    def init(self) -> None:
        """Check settings against each other and prepare; raise `SteeringError` to refuse them."""

    def check_input(self, origin: Origin) -> None:
        """Refuse an input that does not suit, before its first event."""

    def begin_run(self, number: int, origin: Origin) -> None:
        """Called before the first event of each run, however the job is split."""

    def process(self, batch: Batch) -> Mapping[str, Collection] | None:
        """Return the outputs by name."""
        return None

    def end(self) -> Mapping[str, Any] | None:
        """Finish. What it returns is shown to the user and goes into the job's report."""
        return None


class Accumulator(Processor):
    """Gathers something over all events: `collect` runs in the workers, `merge` and `end` in the parent."""

    def __init__(self, name: str | None = None, /, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.total: dict[str, Any] = {}

    def collect(self, batch: Batch) -> Mapping[str, Any]:
        """This batch's part of the result."""
        raise NotImplementedError

    def merge(self, part: Mapping[str, Any]) -> None:
        """Take in a part, in event order. Numbers, arrays and histograms add up in `total`; lists grow."""
        for key, value in part.items():
            if isinstance(value, list):
                self.total.setdefault(key, []).extend(value)
            else:
                self.total[key] = self.total[key] + value if key in self.total else value


class Writer(Accumulator):
    """An accumulator that may read every collection, and whose `merge` writes the events out."""

    def selection(self, names: Iterable[str]) -> set[str]:
        """Those of `names` that it will write."""
        return set(names)
