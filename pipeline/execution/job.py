"""A whole job: from a plan to its output files and its report."""

import json
import math
import resource
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipeline.errors import MakairaError
from pipeline.execution.chain import READING, Chain, Result
from pipeline.execution.source import BATCH_BYTES, FileSource, Source
from pipeline.execution.workers import results
from pipeline.io.outputs import Outputs
from pipeline.io.writer import write_histograms
from pipeline.logs import LEVELS, ROOT
from pipeline.processor import Accumulator, Job, Processor, add_up
from pipeline.steering.plan import Plan


@dataclass
class Report:
    version: str
    steering: str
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

    def add(self, result: Result) -> None:
        self.events, self.stopped = self.events + result.events, result.stopped
        add_up(self.cpu_seconds, result.seconds)
        for name in ("processed", "flags", "skipped"):
            add_up(getattr(self, name), getattr(result, name))

    def as_json(self) -> str:
        return json.dumps(_plain(vars(self)), indent=2)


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


def start_logs(plan: Plan) -> None:
    ROOT.setLevel(LEVELS[plan.log_level])
    for processor in plan.processors:
        processor.log.setLevel(LEVELS[plan.log_levels.get(processor.name, plan.log_level)])
    for warning in plan.warnings:
        ROOT.warning(warning)


def _histogram_file(plan: Plan) -> Path | None:
    return plan.histograms if any(processor.histogram_names for processor in plan.processors) else None


def output_files(plan: Plan, report_file: Path | None) -> list[Path]:
    return [*plan.files("output file"), *filter(None, [_histogram_file(plan), report_file])]


def job_outputs(plan: Plan, overwrite: bool) -> Outputs:
    read = [*plan.inputs, *plan.files("data file"), *plan.steering_files, *map(Path, plan.plugins)]
    return Outputs(read, overwrite)


class _Merger:
    """The parent's side of a job."""

    def __init__(self, plan: Plan, source: Source, chain: Chain, report: Report) -> None:
        self._processors = {processor.name: processor for processor in plan.processors}
        self._source, self._chain, self._report = source, chain, report
        self.histograms: dict[str, dict[str, Any]] = {p.name: {} for p in plan.processors if p.histogram_names}

    def merge(self, result: Result) -> None:
        reading, seconds = self._source.seconds, self._report.cpu_seconds
        for name, part in result.parts:
            with self._chain.running(accumulator := self._processors[name], seconds):
                assert isinstance(accumulator, Accumulator)
                accumulator.merge(part)
        for name, filled in result.histograms:
            add_up(self.histograms[name], filled)
        seconds[READING] += self._source.seconds - reading
        self._report.add(result)

    def end(self) -> None:
        for name, processor in reversed(self._processors.items()):
            vars(processor).update(self.histograms.get(name, {}))
            with self._chain.running(processor, self._report.cpu_seconds):
                if (summary := processor.end()) is not None and not isinstance(summary, Mapping):
                    raise MakairaError(f"end must return a dictionary or None, not {type(summary).__name__}")
            if summary:
                self._report.results = {name: dict(summary)} | self._report.results


def run_job(
    plan: Plan,
    *,
    jobs: int = 1,
    overwrite: bool = False,
    report_file: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, expected: None,
    batch_bytes: int = BATCH_BYTES,
    source: Source | None = None,
    extra: Sequence[Processor] = (),
) -> Report:
    """Without a `source`, the events are those of the plan's inputs. `extra` run last, outside the steering."""
    started = time.perf_counter()
    start_logs(plan)
    report = Report(version("makaira"), plan.resolved())
    plan = replace(plan, processors=[*plan.processors, *extra])
    report.cpu_seconds = dict.fromkeys([READING, *(processor.name for processor in plan.processors)], 0.0)
    source = source or FileSource(plan, batch_bytes)
    chain = Chain(plan, source)
    merger = _Merger(plan, source, chain, report)
    with job_outputs(plan, overwrite) as outputs, closing(source):
        for path in output_files(plan, report_file):
            outputs.reserve(path)
        for processor in plan.processors:
            processor.job = Job(outputs, report.steering)
            with chain.running(processor, report.cpu_seconds):
                processor.init()
        with closing(results(chain, source, jobs)) as stream:
            for result in stream:
                merger.merge(result)
                del result  # its columns would otherwise stay in memory beside the next batch
                progress(report.events, source.expected_events)
                if report.stopped:
                    break
        if not report.events:
            chain.run_batch(source.empty_batch(), nothing := Result())
            merger.merge(nothing)
        merger.end()
        if histogram_file := _histogram_file(plan):
            write_histograms(outputs.draft(histogram_file), merger.histograms)
            report.histogram_file = str(histogram_file)
        report.wall_seconds = time.perf_counter() - started
        usage = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        report.peak_memory_mb = max(used.ru_maxrss for used in usage) / 1024
        if report_file:
            outputs.draft(report_file).write_text(report.as_json(), encoding="utf-8")
    return report
