"""Finding all that is wrong with a job, without running it."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.base.errors import Problems
from pipeline.base.ledger import Tally
from pipeline.base.outputs import Outputs
from pipeline.events.batch import Origin
from pipeline.execution.dataflow import check_dataflow, needed_types
from pipeline.execution.generation import GeneratedSource, generator_of
from pipeline.execution.guard import named_errors
from pipeline.execution.identity import as_read, holdings
from pipeline.execution.job import job_outputs, output_files, start_logs
from pipeline.execution.source import check_exists, check_file, repeat_error
from pipeline.io.inputs import open_input
from pipeline.model.processor import Job, Processor
from pipeline.steering.options import Options
from pipeline.steering.plan import Plan
from pipeline.steering.planner import draft_plan


def check_job(
    steering: str | Path | Mapping[str, Any],
    options: Options,
    overwrite: bool = False,
    report_file: Path | None = None,
    partial_file: Path | None = None,
) -> Plan:
    """The plan, if it has no problem; otherwise one error that lists them all."""
    problems = Problems()
    with problems.noting():
        plan = draft_plan(steering, options, problems)
        start_logs(plan)
        outputs = job_outputs(plan, overwrite, report_file)
        for path in output_files(plan, report_file, partial_file):
            with problems.noting():
                outputs.reserve(path)
        _check_inputs(_started(plan, outputs, problems), problems)
    if problems:
        raise problems.joined()
    return plan


def check_chain(plan: Plan) -> None:
    """Raise all that is wrong with the processors, whatever their inputs and outputs."""
    _check_inputs(_started(replace(plan, inputs=[]), Outputs(overwrite=True), problems := Problems()), problems)
    if problems:
        raise problems.joined()


def _started(plan: Plan, outputs: Outputs, problems: Problems) -> Plan:
    """The plan without the processors that cannot even say what they read and make."""
    sound: list[Processor] = []
    broken: dict[str, int] = {}
    with outputs:
        job = Job(outputs, plan.resolved())
        for position, processor in enumerate(plan.processors):
            broken |= {name: len(sound) for name, place in plan.broken.items() if place == position}
            broken[processor.name], processor.job = len(sound), job
            with problems.noting(), named_errors(processor):
                processor.inputs(), processor.outputs()
                sound.append(processor)
                del broken[processor.name]
                processor.init()
        outputs.discard()
    return replace(plan, processors=sound, broken=broken)


def _check_inputs(plan: Plan, problems: Problems) -> None:
    if generator_of(plan):
        with problems.noting():
            GeneratedSource(plan).check(problems)
        return
    if not plan.inputs:  # taking it that the input brings what is read, the chain can still be at odds with itself
        assumed = replace(plan, broken={"the input": 0})
        check_dataflow(assumed, Origin("that is needed", needed_types(plan)), problems)
    tally = Tally()
    for path in plan.inputs:
        with problems.noting():
            check_exists(path)
            with closing(open_input(path, plan.encodings, plan.table)) as file:
                check_file(plan, file, problems)
                if repeat := tally.repeat(*holdings(as_read(file))):
                    raise repeat_error(repeat)
