"""The process in which a production's tasks run, one after the other. It can be killed at any moment."""

import logging
import os
import sys
import traceback
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.base.errors import InputError, MakairaError, SteeringError, WorkerLost
from pipeline.base.kernel_cache import compilation_notice
from pipeline.base.logs import ROOT, print_logs
from pipeline.execution.job import describe, has_partial_results, run_job, spans_jobs
from pipeline.execution.packages import checksum
from pipeline.execution.provenance import some
from pipeline.execution.report import Report
from pipeline.io.event_writer import EventWriter
from pipeline.io.locations import Url
from pipeline.production.folder import Folder
from pipeline.production.recipe import named_outputs
from pipeline.production.tasks import Task
from pipeline.steering.options import Options
from pipeline.steering.plan import Plan
from pipeline.steering.planner import make_plan

_LASTING = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Orders:
    """What all tasks of a production have in common."""

    folder: Folder
    recipe: str
    outputs: dict[str, str]  # file names, by `Processor.parameter`
    hashes: frozenset[str]  # of the driver's code and files
    session: str  # differs for each driver
    timeout: float
    retries: int
    jobs: int = 1  # for each task


class News(NamedTuple):
    """Sent when a task starts, after each batch, and at its end."""

    report: dict[str, Any]
    is_last: bool = False
    may_pass: bool = False  # whether the failure is of a kind that another try may not meet


def task_outputs(plan: Plan) -> dict[str, str]:
    return {key: name for p in plan.processors if not spans_jobs(p) for key, name in named_outputs(p).items()}


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{record.name.removeprefix('makaira.')}: {record.getMessage()}".removeprefix("makaira: ")
        if line not in self.lines and len(self.lines) < _MOST_WARNINGS:
            self.lines.append(line)


def _may_pass(error: BaseException, task: Task) -> bool:
    """Trouble with a disk, a network or memory; not a damaged file or a bug."""
    if isinstance(error, InputError) and isinstance(task.input, Url) and str(error).startswith(f"{task.input}: cannot"):
        return True
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, MemoryError | ConnectionError | TimeoutError | WorkerLost):
            return True
        if isinstance(cause, OSError) and cause.errno:
            return not isinstance(cause, _LASTING)
        cause = cause.__context__
    return False


def _work(orders: Orders, task: Task, drafts: Path, report: Report, pipe: Connection) -> dict[str, Any]:
    def tell(*_: int) -> None:
        report.measure()
        pipe.send(News(report.as_dict()))

    folder = orders.folder
    outputs = {key: folder.output_file(task, name) for key, name in orders.outputs.items()}
    plan = make_plan(folder.steering_file(orders.recipe), Options(values=outputs))
    plan = replace(plan, inputs=[task.input], shard=task.piece if task.piece.of > 1 else None)
    describe(plan, report)
    if foreign := [name for name, found in report.hashes.items() if found not in orders.hashes]:
        raise SteeringError(f"{report.host} and the driver differ in {some(foreign)}")
    report.steering = plan.resolved()
    tell()
    run_job(
        plan,
        jobs=orders.jobs,
        overwrite=True,
        partial_file=folder.partial_file(task) if has_partial_results(plan) else None,
        drafts=drafts,
        progress=tell,
        report=report,
    )
    files = {
        os.path.relpath(path, folder.path): {"bytes": path.stat().st_size, "sha256": checksum(path)}
        for path in map(Path, report.outputs)
    }
    writers = (processor.name for processor in plan.processors if isinstance(processor, EventWriter))
    return {"files": files, "written": {name: report.results[name]["events"] for name in writers}}


def _run(orders: Orders, task: Task, drafts: Path, pipe: Connection) -> News:
    report, own, may_pass = Report(inputs=[str(task.input)]), {}, False
    print_logs()
    ROOT.addHandler(warnings := _Warnings())
    try:
        with orders.folder.log_file(task).open("ab") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        ROOT.info("started on %s at %s", report.host, report.started)
        with compilation_notice():
            own = _work(orders, task, drafts, report, pipe)
    except Exception as error:
        report.fail(error)
        may_pass = _may_pass(error, task)
        if not isinstance(error, MakairaError | OSError):
            report.error = traceback.format_exc()
    return News(report.as_dict() | {"task": own | {"warnings": warnings.lines}}, True, may_pass)


def serve(pipe: Connection) -> None:
    while True:
        try:
            orders, task, drafts = pipe.recv()
        except EOFError:
            return
        pipe.send(_run(orders, task, drafts, pipe))
