"""A whole job: from a plan to its output files and its report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.base.errors import MakairaError
from pipeline.base.ledger import LEDGER_KEY
from pipeline.base.logs import LEVELS, ROOT
from pipeline.base.outputs import Outputs
from pipeline.execution import provenance
from pipeline.execution.chain import READING, Chain, Result
from pipeline.execution.generation import GeneratedSource, generator_of
from pipeline.execution.guard import named_errors, timed
from pipeline.execution.partial import PartialWriter
from pipeline.execution.report import DONE, FAILED, Report, failure_reported, status_in
from pipeline.execution.source import BATCH_BYTES, FileSource, Source
from pipeline.execution.workers import results
from pipeline.io.writer import write_histograms
from pipeline.model.processor import Accumulator, Job, Processor, Writer, add_up
from pipeline.steering.constants import escape
from pipeline.steering.plan import Plan


def start_logs(plan: Plan) -> None:
    ROOT.setLevel(LEVELS[plan.log_level])
    for processor in plan.processors:
        processor.log.setLevel(LEVELS[plan.log_levels.get(processor.name, plan.log_level)])
    for warning in plan.warnings:
        ROOT.warning(warning)


def spans_jobs(processor: Processor) -> bool:
    """Whether its `end` needs the events of all shards, and so waits for their merging."""
    return isinstance(processor, Accumulator) and not isinstance(processor, Writer)


def has_partial_results(plan: Plan) -> bool:
    return any(spans_jobs(processor) or processor.histogram_names for processor in plan.processors)


def _histogram_file(plan: Plan) -> Path | None:
    return plan.histograms if any(processor.histogram_names for processor in plan.processors) else None


def output_files(plan: Plan, report_file: Path | None = None, partial_file: Path | None = None) -> list[Path]:
    ending = (processor for processor in plan.processors if not (partial_file and spans_jobs(processor)))
    own = (path for processor in ending for path in processor.files("output file"))
    return [*own, *filter(None, [partial_file or _histogram_file(plan), report_file])]


def job_outputs(
    plan: Plan, overwrite: bool, report_file: Path | None = None, also: Iterable[Path] = (), drafts: Path | None = None
) -> Outputs:
    """The report of a failure gives way to that of the next try."""
    inputs = (path for path in plan.inputs if isinstance(path, Path))
    read = [*inputs, *also, *plan.files("data file"), *plan.steering_files, *map(Path, plan.plugins)]
    return Outputs(read, overwrite, report_file if status_in(report_file) == FAILED else None, drafts)


class Merger:
    """The parent's side of a job. With `partial`, what spans jobs goes there and is not ended."""

    def __init__(
        self, plan: Plan, report: Report, reading: Callable[[], float] = float, partial: PartialWriter | None = None
    ) -> None:
        self._plan, self._report, self._reading, self._partial = plan, report, reading, partial
        self._processors = {p.name: p for p in plan.processors if not (partial and spans_jobs(p))}
        self._histograms: dict[str, dict[str, Any]] = {p.name: {} for p in plan.processors if p.histogram_names}
        report.cpu_seconds = dict.fromkeys([READING, *(processor.name for processor in plan.processors)], 0.0)

    def _call(self, processor: Processor, hook: Callable[..., Any], *arguments: Any) -> Any:
        with timed(processor.name, self._report.cpu_seconds, self._reading), named_errors(processor):
            return hook(*arguments)

    def init(self, job: Job) -> None:
        for processor in self._plan.processors:
            processor.job = job
            self._call(processor, processor.init)

    def merge(self, result: Result) -> None:
        reading = self._reading()
        for name, part in result.parts:
            if isinstance(accumulator := self._processors.get(name), Accumulator):
                self._call(accumulator, accumulator.merge, part)
        for name, filled in result.histograms:
            add_up(self._histograms.setdefault(name, {}), filled)
        if self._partial:
            parts = [(name, part) for name, part in result.parts if name not in self._processors]
            self._partial.add(Result(parts=parts))
        self._report.cpu_seconds[READING] += self._reading() - reading
        self._report.add(result)

    def end(self, job: Job) -> None:
        if self._partial:
            self._partial.add(Result(histograms=list(self._histograms.items())))
        for name, processor in reversed(self._processors.items()):
            vars(processor).update(self._histograms.get(name, {}))
            if (summary := self._call(processor, processor.end)) is not None and not isinstance(summary, Mapping):
                raise MakairaError(f"{name}: end must return a dictionary or None, not {type(summary).__name__}")
            if summary:
                self._report.results = {name: dict(summary)} | self._report.results
        if self._histograms and self._plan.histograms and not self._partial:
            named = {f"{name}/{key}": each for name, own in self._histograms.items() for key, each in own.items()}
            named[LEDGER_KEY] = job.account.ledger().as_json(recipe=job.recipe)
            write_histograms(job.outputs.draft(self._plan.histograms), named)
            self._report.histogram_file = str(self._plan.histograms)


def describe(plan: Plan, report: Report) -> None:
    """Fill in the versions and hashes, which a job that writes no report need not spend time on."""
    report.versions, report.hashes = provenance.versions(), provenance.hashes(plan)


def run_job(
    plan: Plan,
    *,
    jobs: int = 1,
    overwrite: bool = False,
    report_file: Path | None = None,
    partial_file: Path | None = None,
    drafts: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, expected: None,
    batch_bytes: int = BATCH_BYTES,
    source: Source | None = None,
    extra: Sequence[Processor] = (),
    report: Report | None = None,
    only_merges: bool = False,
) -> Report:
    """Without a `source`, the events are the plan's inputs' or its generator's. `extra` run last, outside the steering.

    With `partial_file`, accumulators and histograms go there unfinished. A given `report` is filled as the job runs.
    """
    report = report or Report()
    with failure_reported(report, report_file, overwrite), ExitStack() as stack:
        start_logs(plan)
        report.steering, report.inputs = plan.resolved(), [str(path.absolute()) for path in plan.inputs]
        if report_file:
            describe(plan, report)
        own = plan
        plan = replace(plan, processors=[*plan.processors, *extra])
        outputs = stack.enter_context(job_outputs(plan, overwrite, report_file, drafts=drafts))
        events = source or (GeneratedSource(plan) if generator_of(plan) else FileSource(plan, batch_bytes))
        stack.callback(events.close)
        for path in output_files(plan, report_file, partial_file):
            outputs.reserve(path)
        partial = stack.enter_context(closing(PartialWriter(outputs.draft(partial_file)))) if partial_file else None
        chain, merger = Chain(plan, events), Merger(plan, report, lambda: events.seconds, partial)
        job = Job(outputs, report.steering, provenance.recipe(own), events.account)
        job.account.treatment = None if only_merges else provenance.treatment(own)
        settings = provenance.settings(own) | provenance.code_hashes(own) if partial else {}
        merger.init(job)
        with closing(results(plan, events, chain, jobs)) as stream:
            for result in stream:
                merger.merge(result)
                del result  # its columns would otherwise stay in memory beside the next batch
                report.expected_events = events.expected_events
                progress(report.events, events.expected_events)
                if report.stopped:
                    break
        report.cpu_seconds[READING] += events.opening_seconds
        if not report.events:
            chain.run_batch(events.empty_batch(), nothing := Result())
            merger.merge(nothing)
        job.account.keep_first(report.events - bool(report.stopped))
        report.ledger = job.account.ledger().as_dict()
        merger.end(job)
        if partial:
            header = {"steering": escape(own.content()), "settings": settings, "recipe": job.recipe}
            partial.finish(header | {"events": report.events, "ledger": report.ledger})
        report.status, report.outputs = DONE, [str(path.absolute()) for path in outputs.drafted]
        report.measure()
        if report_file:
            outputs.draft(report_file).write_text(report.as_json(), encoding="utf-8")
    return report
