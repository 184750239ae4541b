"""What a job tells of itself, whether it succeeds or fails."""

import json
import math
import platform
import resource
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline.base.errors import Interrupted, MakairaError
from pipeline.base.logs import ROOT
from pipeline.base.outputs import write_text
from pipeline.execution.chain import Result
from pipeline.io.locations import without_secrets
from pipeline.model.processor import add_up

DONE, FAILED = "done", "failed"


@dataclass
class Report:
    status: str = FAILED
    error: str | None = None
    host: str = field(default_factory=platform.node)
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    versions: dict[str, str] = field(default_factory=dict)
    steering: str = ""
    hashes: dict[str, str] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)
    ledger: dict[str, Any] = field(default_factory=dict)  # which entries of them were read
    expected_events: int = 0  # that the inputs offer
    events: int = 0
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    wall_seconds: float = 0.0
    peak_memory_mb: float = 0.0  # of the largest process
    results: dict[str, Any] = field(default_factory=dict)
    processed: dict[str, int] = field(default_factory=dict)  # events, by processor
    flags: dict[str, int] = field(default_factory=dict)  # events in which each was true
    skipped: dict[str, int] = field(default_factory=dict)  # events, by processor and reason
    stopped: str | None = None  # who ended the job early, where and why
    histogram_file: str | None = None
    outputs: list[str] = field(default_factory=list)
    _start: float = field(default_factory=time.perf_counter)

    def add(self, result: Result) -> None:
        self.events, self.stopped = self.events + result.events, result.stopped
        add_up(self.cpu_seconds, result.seconds)
        for name in ("processed", "flags", "skipped"):
            add_up(getattr(self, name), getattr(result, name))

    def measure(self) -> None:
        self.wall_seconds = time.perf_counter() - self._start
        self.peak_memory_mb = max(_own_peak_kb(), _peak_kb(resource.RUSAGE_CHILDREN)) / 1024

    def fail(self, error: BaseException) -> None:
        cause = str(error) if isinstance(error, MakairaError | OSError | Interrupted) else repr(error)
        self.status, self.error, self.outputs = FAILED, without_secrets(cause), []
        self.measure()

    def as_dict(self) -> dict[str, Any]:
        return {key: _plain(value) for key, value in vars(self).items() if not key.startswith("_")}

    def as_json(self) -> str:
        return json.dumps(self.as_dict(), indent=2)


def _peak_kb(who: int) -> float:
    return resource.getrusage(who).ru_maxrss / (1024 if sys.platform == "darwin" else 1)  # macOS counts bytes


def _own_peak_kb() -> float:
    if sys.platform != "linux":
        return _peak_kb(resource.RUSAGE_SELF)
    # getrusage would start from the peak of the process that launched this one.
    return int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0])


def _plain(value: Any) -> Any:
    """What JSON can hold, whatever a processor's `end` returned."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def status_in(path: Path | None) -> str | None:
    """That of the report at this path; None if there is none."""
    with suppress(OSError, ValueError, KeyError):
        if path and path.is_file():
            with path.open("rb") as file:
                content = json.loads(b"{" + file.read()) if file.read(1) == b"{" else {}
            return str(content["status"]) if "cpu_seconds" in content else None
    return None


@contextmanager
def failure_reported(report: Report, path: Path | None, overwrite: bool) -> Iterator[None]:
    """A failure replaces nothing but a report, and that of a success only with `overwrite`."""
    try:
        yield
    except BaseException as error:
        report.fail(error)
        if path and (not path.exists() or status_in(path) in (FAILED, DONE if overwrite else FAILED)):
            try:
                write_text(path, report.as_json())
            except (OSError, MakairaError) as second:
                if str(second) != str(error):
                    ROOT.warning("the report %s cannot be written: %s", path, second)
        raise
