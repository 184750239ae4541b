"""A whole job: from a plan to its output files and its report."""

import json
import resource
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipeline.execution.chain import READING, Chain, Result
from pipeline.execution.source import BATCH_BYTES, FileSource
from pipeline.execution.workers import results
from pipeline.io.outputs import Outputs
from pipeline.processor import Accumulator, Job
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


def run_job(
    plan: Plan,
    *,
    jobs: int = 1,
    overwrite: bool = False,
    report_file: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, expected: None,
    batch_bytes: int = BATCH_BYTES,
) -> Report:
    started = time.perf_counter()
    report = Report(version("makaira"), plan.resolved())
    seconds: dict[str, float] = Counter(dict.fromkeys([READING, *(p.name for p in plan.processors)], 0))  # type: ignore[assignment]
    accumulators = {p.name: p for p in plan.processors if isinstance(p, Accumulator)}
    source = FileSource(plan, batch_bytes)
    chain = Chain(plan, source)

    def merge(result: Result) -> None:
        reading = source.seconds
        for name, part in result.parts:
            with chain.running(accumulators[name], seconds):
                accumulators[name].merge(part)
        for name, spent in result.seconds.items():
            seconds[name] += spent
        seconds[READING] += source.seconds - reading
        report.events += result.events
        progress(report.events, source.expected_events)

    with Outputs([*plan.inputs, *plan.files("data file")], overwrite) as outputs, closing(source):
        for path in [*plan.files("output file"), *([report_file] if report_file else [])]:
            outputs.reserve(path)
        for processor in plan.processors:
            processor.job = Job(outputs, report.steering)
            with chain.running(processor, seconds):
                processor.init()
        with closing(results(chain, source, jobs)) as stream:  # type: ignore[type-var]
            for result in stream:
                merge(result)
                del result  # its columns would otherwise stay in memory beside the next batch
        if not report.events:
            chain.run_batch(source.empty_batch(), nothing := Result())
            merge(nothing)
        for processor in reversed(plan.processors):
            with chain.running(processor, seconds):
                if summary := processor.end():
                    report.results = {processor.name: dict(summary)} | report.results
        report.cpu_seconds = dict(seconds)
        report.wall_seconds = time.perf_counter() - started
        usage = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        report.peak_memory_mb = max(used.ru_maxrss for used in usage) / 1024
        if report_file:
            text = json.dumps(asdict(report), indent=2, default=lambda value: value.tolist())
            outputs.draft(report_file).write_text(text, encoding="utf-8")
    return report
