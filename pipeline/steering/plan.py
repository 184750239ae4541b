"""A plan: configured processors in order, and the settings of the job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.declarations import Role, declarations
from pipeline.errors import Problems
from pipeline.io.locations import Location
from pipeline.processor import Processor
from pipeline.steering.conditions import Condition
from pipeline.steering.constants import escape
from pipeline.steering.files import shipped_folder
from pipeline.steering.shard import Shard
from pipeline.steering.yaml_file import dump_yaml

HISTOGRAM_FILE = Path("histograms.root")


@dataclass(frozen=True)
class Options:
    """The command line's options. Those that are given win over the steering file."""

    inputs: Sequence[str | Path] = ()
    output: str | Path | None = None
    max_events: int | None = None
    skip: int | None = None
    seed: int | None = None
    assignments: Sequence[str] = ()  # NAME=VALUE
    plugins: Sequence[str | Path | type[Processor]] = ()
    log_level: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # as `assignments`, but typed already
    appended: Sequence[str] = ()  # processors to run after those of `execute`
    shard: str | None = None  # I/N


@dataclass(frozen=True)
class Plan:
    processors: list[Processor]
    inputs: list[Location] = field(default_factory=list)
    seed: int = 0
    skip: int = 0
    max_events: int | None = None
    shard: Shard | None = None
    conditions: dict[str, Condition] = field(default_factory=dict)  # by processor
    log_level: str = "info"
    log_levels: dict[str, str] = field(default_factory=dict)  # by processor
    histograms: Path | None = HISTOGRAM_FILE
    encodings: dict[str, str] = field(default_factory=dict)
    plugins: list[str] = field(default_factory=list)  # absolute paths and module names
    type_names: dict[str, str] = field(default_factory=dict)  # by processor
    steering_files: list[Path] = field(default_factory=list)
    idle: list[str] = field(default_factory=list)  # processors that are defined but do not run
    broken: dict[str, int] = field(default_factory=dict)  # those that could not be set up, with their places in order
    warnings: list[str] = field(default_factory=list)

    def files(self, role: Role) -> list[Path]:
        """The data files or output files of all processors."""
        return [path for processor in self.processors for path in processor.files(role)]

    def type_name(self, processor: Processor) -> str:
        return self.type_names.get(processor.name, type(processor).__name__)

    def resolved(self) -> str:
        """The job as one steering file, with every default written out."""
        return dump_yaml(escape(self.content()))

    def content(self) -> dict[str, Any]:
        return {
            "plugins": self.plugins,
            "input": [path.absolute() for path in self.inputs],
            "seed": self.seed,
            "skip": self.skip,
            "max_events": self.max_events,
            "shard": self.shard and str(self.shard),
            "log_level": self.log_level,
            "histograms": self.histograms,
            "encodings": self.encodings,
            "execute": [processor.name for processor in self.processors],
            "processors": {processor.name: self._block(processor) for processor in self.processors},
        }

    def _block(self, processor: Processor) -> dict[str, Any]:
        block: dict[str, Any] = {"type": self.type_name(processor)}
        for key, values in (("if", self.conditions), ("log_level", self.log_levels)):
            if processor.name in values:
                block[key] = str(values[processor.name])
        block |= processor.settings.model_dump(
            mode="json", fallback=lambda value: getattr(value, "tolist", value.__repr__)()
        )
        for key, declared in declarations(type(processor)).items():
            if isinstance(getattr(processor.settings, key), set | frozenset):  # whose order differs between processes
                block[key] = sorted(block[key], key=repr)
            if declared.role == "data file" and (path := getattr(processor, key)):
                is_shipped = path.parent == shipped_folder() / declared.folder
                block[key] = path.stem if is_shipped else path.absolute()
        return block


def make_plan(steering: str | Path | Mapping[str, Any], options: Options) -> Plan:
    """`steering` is a path, a shipped name or a steering file's content. All its problems make one error."""
    from pipeline.steering.planner import draft_plan

    problems, plan = Problems(), None
    with problems.noting():
        plan = draft_plan(steering, options, problems)
    if problems or plan is None:
        raise problems.joined()
    return plan
