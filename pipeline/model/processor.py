"""The base classes of processors."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pipeline.base.files import locate
from pipeline.base.ledger import Account
from pipeline.base.outputs import Outputs
from pipeline.events.batch import Batch, Origin, Parameters
from pipeline.events.model import OTHER_NAMES, DataType
from pipeline.model.declarations import (
    Declaration,
    Flag,
    Histogram,
    Parameter,
    Port,
    Role,
    declarations,
    declared_as,
    settings_model,
)
from pipeline.model.objects import Event
from pipeline.model.per_event import collect_by_event, process_by_event

STEERING_KEYS = ("type", "if", "before", "after", "log_level")  # of a block, beside the parameters


@dataclass(frozen=True)
class Job:
    """What a processor may know of the job that it runs in."""

    outputs: Outputs
    steering: str  # resolved, as YAML that repeats the job
    recipe: str = ""  # a digest of what it does to events, which jobs must share for their outputs to be merged
    account: Account = field(default_factory=Account)  # what it has read


def add_up(total: dict[str, Any], part: Mapping[str, Any]) -> None:
    for key, value in part.items():
        if isinstance(value, list):
            total.setdefault(key, []).extend(value)
        else:
            # NumPy's booleans would add as `or`.
            value = int(value) if isinstance(value, np.bool_) else value
            total[key] = total[key] + value if key in total else value


class Processor:
    """Makes new collections from a batch of events.

    Hooks run in this order: `init`; `check_input` for each input and `begin_run` for each run, then
    `process` for its batches; `end`, in the reverse order of the chain. A plug-in is serial: one
    object sees all events, in order. With `may_spread = True` each worker has a copy of it instead, so
    results that span events then belong in a `Histogram`. Accumulators and shipped types are spread.
    """

    may_spread: ClassVar[bool | None] = None

    def __init_subclass__(cls) -> None:
        taken = {"name", "log", "job", "settings", *STEERING_KEYS, *(key for key in dir(Processor) if key[0] != "_")}
        for key, value in vars(cls).items():
            if key in taken and isinstance(value, Declaration | Flag | Histogram):
                raise TypeError(f"{cls.__name__}.{key}: the framework uses this name, so declare it under another")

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
        self.flag_names = tuple(declared_as(type(self), Flag))
        self.histogram_names = tuple(histograms := declared_as(type(self), Histogram))
        for key, histogram in histograms.items():
            setattr(self, key, histogram.empty())

    def take_histograms(self) -> dict[str, Any]:
        """What has been filled since the last call."""
        filled = {key: getattr(self, key) for key in self.histogram_names}
        for key, histogram in filled.items():
            setattr(self, key, histogram.copy().reset())
        return filled

    def _ports(self, role: Role) -> list[Port]:
        ports = []
        for key, declared in declarations(type(self)).items():
            if declared.role == role and (value := getattr(self, key)):
                names = [value] if isinstance(value, str) else value
                ports += [Port(name, declared.collection_type, declared.optional, declared.subset) for name in names]
        return ports

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        """Settle which of several collections it reads. It is called before `inputs`, for each input and batch."""
        for key, declared in declarations(type(self)).items():
            if (
                declared.role == "input"
                and isinstance(name := getattr(self.settings, key), str)
                and name in OTHER_NAMES
            ):
                setattr(self, key, next((each for each in (name, *OTHER_NAMES[name]) if each in existing), name))

    def inputs(self) -> list[Port]:
        """The collections that it may read. Extend this where names follow from other settings."""
        return self._ports("input")

    def outputs(self) -> list[Port]:
        """The collections that `process` returns."""
        return self._ports("output")

    def renames(self) -> Mapping[str, str]:
        """Collections that get a new name, by their old one, just before it runs. Relations follow."""
        return {}

    def files(self, role: Role) -> list[Path]:
        """Its data files, or the output files that are to be checked before the job starts."""
        keys = (key for key, declared in declarations(type(self)).items() if declared.role == role)
        return [file for key in keys if (path := getattr(self, key)) for file in (path, *self.companions(path))]

    def companions(self, path: Path) -> list[Path]:
        """Files in the same folder that belong to one of its data or output files, and go where that goes."""
        return []

    def outside_seconds(self) -> float:
        """CPU time that other processes have spent for it so far, which the report counts as its own."""
        return 0.0

    def init(self) -> None:
        """Check settings against each other and prepare; raise `SteeringError` to refuse them."""

    def check_input(self, origin: Origin) -> None:
        """Refuse an input that does not suit, before its first event."""

    def begin_run(self, number: int, origin: Origin) -> None:
        """Called before the first event of each run, however the job is split."""

    def process(self, batch: Batch) -> Mapping[str, Any] | None:
        """Return the outputs, as collections or awkward arrays, and the flags, by name. A batch may be empty."""
        if type(self).process_event is Processor.process_event:
            return None
        return process_by_event(self.process_event, batch, self.outputs(), self.flag_names)

    def process_event(self, event: Event) -> Mapping[str, Any] | None:
        """In place of `process`: return one event's outputs, as lists of objects, and its flags, by name."""
        return None

    def end(self) -> Mapping[str, Any] | None:
        """Finish. What it returns is shown to the user and goes into the job's report."""
        return None


class Generator(Processor):
    """The first processor of a job without input. It fills batches of events that have only an `EventHeader`."""

    events: int = Parameter(
        100, "This many events are made, unless --max-events says otherwise.", ge=0, constant="events"
    )
    run: int = Parameter(0, "The events get this run number.", ge=0, lt=2**31)
    batch_size: int = Parameter(25, "A worker makes this many events at a time.", ge=1, le=100_000)

    def run_parameters(self) -> Parameters:
        """What is stored with the run, as lists by name."""
        return {}


class Accumulator(Processor):
    """Gathers something over all events: `collect` runs in the workers, `merge` and `end` in the parent."""

    def __init__(self, name: str | None = None, /, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.total: dict[str, Any] = {}

    def collect(self, batch: Batch) -> Mapping[str, Any]:
        """This batch's part of the result. Without it, what `process_event` returns is added up."""
        if type(self).process_event is Processor.process_event:
            raise NotImplementedError("an Accumulator needs `collect` or `process_event`")
        total: dict[str, Any] = {}
        for part in collect_by_event(self.process_event, batch).values():
            add_up(total, part or {})
        return total

    def merge(self, part: Mapping[str, Any]) -> None:
        """Take in a part, in event order. Numbers, arrays and histograms add up in `total`; lists grow."""
        add_up(self.total, part)


class Writer(Accumulator):
    """An accumulator that may read every collection, and whose `merge` writes the events out."""

    def selection(self, names: Iterable[str]) -> set[str]:
        """Those of `names` that it starts from."""
        return set(names)

    def written(self, types: Mapping[str, DataType]) -> set[str]:
        """All of these collections that it may write; batches are sized for them."""
        return self.selection(types)

    def check_selection(self, types: Mapping[str, DataType], origin: Origin) -> None:
        """Refuse or report a selection that does not suit the collections that it will be given."""
