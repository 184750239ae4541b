"""A plan: configured processors in order, and the settings of the job."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.base.files import shipped_folder
from pipeline.base.shard import Shard
from pipeline.io.flat.layout import TableLayout
from pipeline.io.locations import Location
from pipeline.model.declarations import Role, declarations
from pipeline.model.processor import Processor
from pipeline.steering.conditions import Condition
from pipeline.steering.constants import escape
from pipeline.steering.yaml_file import dump_yaml

HISTOGRAM_FILE = Path("histograms.root")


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
    table: TableLayout | None = None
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
            **({"table": self.table.model_dump()} if self.table else {}),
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
