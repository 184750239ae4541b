"""A production's folder, which is its only record: a task is done if its report says so and its files are there."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.base.errors import InputError, SteeringError
from pipeline.base.outputs import write_text
from pipeline.execution.packages import checksum
from pipeline.execution.provenance import digest
from pipeline.execution.report import DONE, FAILED
from pipeline.io.locations import as_url
from pipeline.production.tasks import Task, make_tasks

WAITING, OUTDATED, DAMAGED, REPEATED = "not run", "out of date", "damaged", "repeated"


@dataclass(frozen=True)
class Manifest:
    settings: dict[str, Any]
    inputs: list[str]
    sources: dict[str, str]  # checksums of the steering, plug-in and data files that it was made from

    @cached_property
    def recipe(self) -> str:
        return digest(self.settings)[:16]

    def tasks(self) -> list[Task]:
        return make_tasks([as_url(name) or Path(name) for name in self.inputs], self.settings["--split"])


class Record(NamedTuple):
    task: Task
    state: str
    cause: str = ""
    report: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def manifest_file(self) -> Path:
        return self.path / "production.json"

    def steering_file(self, recipe: str) -> Path:
        return self.path / "steering" / f"{recipe}.yaml"

    def report_file(self, task: Task) -> Path:
        return self.path / "reports" / f"{task.name}.json"

    def log_file(self, task: Task) -> Path:
        return self.path / "logs" / f"{task.name}.log"

    def partial_file(self, task: Task) -> Path:
        return self.path / "partial" / f"{task.name}.zip"

    def output_file(self, task: Task, name: str) -> Path:
        return self.path / f"{task.name}.{name}"

    def drafts(self, task: Task) -> Path:
        return self.path / ".drafts" / task.name

    def read_manifest(self) -> Manifest:
        if not self.manifest_file.is_file():
            raise SteeringError(f"{self.path} is no production: it has no {self.manifest_file.name}")
        try:
            return Manifest(**json.loads(self.manifest_file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.manifest_file} is damaged: {error}") from None

    def write_manifest(self, manifest: Manifest) -> None:
        content = {key: getattr(manifest, key) for key in ("settings", "inputs", "sources")}
        write_text(self.manifest_file, json.dumps(content, indent=1))

    def record(self, task: Task, recipe: str, verify: bool = False) -> Record:
        """An input that cannot be reached does not undo its task, as it may have gone to tape."""
        try:
            report = json.loads(self.report_file(task).read_bytes())
            own = report["task"]
        except FileNotFoundError:
            return Record(task, WAITING)
        except ValueError, KeyError, TypeError:
            return Record(task, DAMAGED, "its report cannot be read")
        del report["steering"]  # most of its size
        if report["status"] != DONE:
            return Record(task, FAILED, report["error"], report) if own["recipe"] == recipe else Record(task, WAITING)
        if own["recipe"] != recipe or report["inputs"] != [str(task.input)]:
            return Record(task, OUTDATED, "it was made with another steering or input", report)
        if task.stamp not in (None, own["stamp"]):
            return Record(task, OUTDATED, "its input has changed", report)
        fault = self.fault_in_files(own["files"], verify) or _fault_in_counts(report)
        return Record(task, DAMAGED if fault else DONE, fault, report)

    def fault_in_files(self, files: Mapping[str, Any], verify: bool) -> str:
        for name, expected in files.items():
            if not (path := self.path / name).is_file():
                return f"{name} is missing"
            if path.stat().st_size != expected["bytes"] or (verify and checksum(path) != expected["sha256"]):
                return f"{name} has changed since it was written"
        return ""

    def remove_drafts(self, tasks: Iterable[Task]) -> None:
        left = {path.name for path in (self.path / ".drafts").glob("*")}
        for task in (task for task in tasks if task.name in left):
            shutil.rmtree(self.drafts(task), ignore_errors=True)

    def files_of(self, tasks: Sequence[Task], kept: Iterable[Record]) -> list[Path]:
        """All that is named after these tasks, but for the outputs of those that are `kept`."""
        names = {task.name for task in tasks}
        safe = {name for record in kept for name in record.report["task"]["files"]}

        def is_named(name: str) -> bool:
            return any(name[:place] in names for place, letter in enumerate(name) if letter == ".")

        outputs = (path for path in self.path.iterdir() if is_named(path.name) and path.name not in safe)
        others = (path for task in tasks for path in (self.report_file(task), self.partial_file(task)))
        return [*others, *(path for path in outputs if path != self.manifest_file)]

    def set_aside(self, paths: Iterable[Path]) -> Path | None:
        """Move what is out of date from among the outputs, and tell where to. Nothing is deleted."""
        if not (present := [path for path in paths if path.exists()]):
            return None
        (parent := self.path / "superseded").mkdir(exist_ok=True)
        place = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y-%m-%d-%H%M%S}-", dir=parent))
        shutil.copymode(parent, place)
        for path in present:
            (target := place / path.relative_to(self.path)).parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # another shard was quicker
                path.rename(target)
        return place


def _fault_in_counts(report: Mapping[str, Any]) -> str:
    if report["events"] != report["expected_events"] and not report["stopped"]:
        return f"it read {report['events']} of its {report['expected_events']} events"
    for writer, written in report["task"]["written"].items():
        if written != report["processed"][writer]:
            return f"{writer} wrote {written} of the {report['processed'][writer]} events that reached it"
    return ""
