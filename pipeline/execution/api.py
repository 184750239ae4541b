"""Building and running a chain from Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import awkward as ak
import numpy as np

from pipeline.base.errors import SteeringError, suggestion
from pipeline.events.batch import HEADER, Batch, Origin, Store
from pipeline.events.collection import concatenate
from pipeline.events.model import DataType
from pipeline.execution.check import check_job
from pipeline.execution.job import run_job
from pipeline.execution.report import Report
from pipeline.execution.source import Source
from pipeline.io.event_writer import EventWriter
from pipeline.model.declarations import Parameter
from pipeline.model.processor import Processor, Writer
from pipeline.steering.constants import escape
from pipeline.steering.options import Options
from pipeline.steering.plan import Plan
from pipeline.steering.planner import make_plan

type Paths = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Outcome:
    """`outcome[name]` is a collection as an awkward array, over the events that were not skipped."""

    events: Batch  # for `related`, `decode` and the event numbers
    report: Report
    processors: Mapping[str, Processor]  # as they are after `end`, with their histograms

    def __getitem__(self, name: str) -> ak.Array:
        return ak.materialize(self.events[name])

    @property
    def flags(self) -> Mapping[str, np.ndarray]:
        """A value for each event, by `Processor.flag`."""
        return self.events.store.flags


class _Collector(Writer):
    names: list[str] = Parameter([])

    def selection(self, names: Iterable[str]) -> set[str]:
        return {HEADER, *self.names}.intersection(names)

    def check_selection(self, types: Mapping[str, DataType], origin: Origin) -> None:
        for name in (name for name in self.names if name not in types):
            raise SteeringError(f"there is no collection '{name}'; {suggestion(name, types)}")

    def collect(self, batch: Batch) -> dict[str, Any]:
        collections = {name: batch.collection(name).loaded() for name in self.selection(batch.store.types)}
        return {"parts": [(batch.entries, collections, dict(batch.store.flags))]}

    def events(self) -> Batch:
        entries, collections, flags = zip(*self.total["parts"], strict=True)
        names = set.intersection(*map(set, collections))
        joined = {name: concatenate([part[name] for part in collections]) for name in sorted(names)}
        store = Store({name: collection.type for name, collection in joined.items()}, joined.__getitem__)
        store.flags = {flag: np.concatenate([part[flag] for part in flags]) for flag in flags[0]}
        return Batch(store, np.concatenate(entries))


def run_and_collect(plan: Plan, names: Iterable[str], source: Source | None = None, **options: Any) -> Outcome:
    collector = _Collector("(collecting)", names=list(names))
    report = run_job(plan, source=source, extra=[collector], **options)
    return Outcome(collector.events(), report, {processor.name: processor for processor in plan.processors})


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Path) else list(value)


class Pipeline:
    """A chain of processors, empty or from a steering file. Each run sets its processors up anew."""

    def __init__(
        self,
        steering: str | Path | Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        plugins: Sequence[str | Path | type[Processor]] = (),
    ) -> None:
        """`steering` is a path, a shipped name or a file's content; `settings` is `--set` as a dictionary."""
        self._content = dict(steering) if isinstance(steering, Mapping) else {"include": escape(steering)}
        self._settings, self._plugins = dict(settings or {}), _listed(plugins)
        self._appended: list[str] = []

    def add(
        self, processor: type[Processor] | str, name: str | None = None, /, when: str | None = None, **parameters: Any
    ) -> Self:
        """Run a processor last, or `before=` or `after=` another one. `when` is a condition."""
        if not isinstance(processor, str | type):
            raise SteeringError("add takes a processor's class or type name; give its parameters as keywords")
        if isinstance(processor, type):
            self._plugins.append(processor)
            processor = processor.__name__
        blocks, name = self._content.get("processors", {}), name or processor
        if name in blocks:
            raise SteeringError(f"{name} is added twice; give the second one a name of its own")
        block = {"type": processor, **escape(parameters)} | ({"if": when} if when else {})
        self._content["processors"] = {**blocks, name: block}
        if "before" not in block and "after" not in block:
            self._appended.append(name)
        return self

    def _options(self, inputs: Paths, **options: Any) -> Options:
        own: dict[str, Any] = {"plugins": self._plugins, "values": self._settings, "appended": self._appended}
        return Options(_listed(inputs), **own, **options)

    def check(self, inputs: Paths = (), overwrite: bool = False, **options: Any) -> None:
        """Raise one error with every problem, as `makaira check` does."""
        check_job(self._content, self._options(inputs, **options), overwrite)

    def run(
        self,
        inputs: Paths = (),
        collect: str | Sequence[str] = (),
        jobs: int = 1,
        overwrite: bool = False,
        **options: Any,
    ) -> Outcome:
        """`options` are `output`, `max_events`, `skip`, `shard`, `seed` and `log_level`.

        With `collect` and no `output`, events and histograms go to memory in place of files.
        """
        plan = make_plan(self._content, self._options(inputs, **options))
        if collect and options.get("output") is None:
            plan = replace(plan, processors=[p for p in plan.processors if not isinstance(p, EventWriter)])
            plan = replace(plan, histograms=None)
        return run_and_collect(plan, _listed(collect), jobs=jobs, overwrite=overwrite)
