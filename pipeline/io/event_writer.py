"""The processor that writes events."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipeline.declarations import OutputFile, Parameter
from pipeline.errors import SteeringError, suggestion
from pipeline.events.batch import HEADER, Batch, Origin
from pipeline.io.relations import sound_relations
from pipeline.io.writer import PodioFile
from pipeline.processor import Writer


class EventWriter(Writer):
    """Writes collections, and all that they point to, to a podio RNTuple file."""

    file: Path = OutputFile("output.edm4hep.root", "The file to write; --output sets it.", constant="output")
    collections: list[str] = Parameter(["*"], "Names of the collections to write; * and ? are wildcards.")
    compression: int = Parameter(1, "The zstd level; 0 does not compress.", ge=0, le=19)

    def init(self) -> None:
        self._file: PodioFile | None = None
        self._origins: dict[str, Origin] = {}
        self._metadata: dict[str, Any] = {}
        self._events = 0

    def selection(self, names: Iterable[str]) -> set[str]:
        return {name for name in names if any(fnmatchcase(name, p) for p in (HEADER, *self.collections))}

    def _chosen(self, batch: Batch) -> set[str]:
        chosen = self.selection(batch.store.types)
        for pattern in self.collections:
            if len(batch) and not any(fnmatchcase(name, pattern) for name in chosen):
                raise SteeringError(f"no collection matches '{pattern}'; {suggestion(pattern, batch.store.types)}")
        while missing := {target for name in chosen for target in batch.stored(name).targets} - chosen:
            chosen |= missing
        return chosen

    def collect(self, batch: Batch) -> Mapping[str, Any]:
        collections = {name: batch.stored(name) for name in sorted(self._chosen(batch))}
        return {"collections": sound_relations(collections, len(batch)), "events": len(batch), "origin": batch.origin}

    def merge(self, part: Mapping[str, Any]) -> None:
        if self._file is None:
            self._file = PodioFile(self.job.outputs.draft(self.file), self.compression)
        self._file.append(part["collections"], part["events"])
        self._events += part["events"]
        origin = self._origins[part["origin"].name] = part["origin"]
        self._metadata |= {key: value for key, value in origin.metadata.items() if "__" not in key}
        for name, collection in part["collections"].items():
            self._metadata |= {f"{name}__{key}": value for key, value in collection.metadata.items()}

    def end(self) -> Mapping[str, Any]:
        assert self._file is not None, "the job runs at least one batch, if need be an empty one"
        self._file.close(
            {
                "runs": [run for origin in self._origins.values() for run in origin.runs],
                "metadata": [self._metadata],
                "configuration_metadata": [
                    {"makairaSteering": [self.job.steering], "makairaVersion": [version("makaira")]}
                ],
            }
        )
        return {"file": str(self.file), "events": self._events}
