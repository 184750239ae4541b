"""From a steering file and options to a plan, noting every problem on the way."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.base.errors import Problems
from pipeline.model.declarations import Flag, declarations, declared_as
from pipeline.model.processor import Processor, Writer
from pipeline.steering import leftovers
from pipeline.steering.conditions import Condition
from pipeline.steering.configure import configure, type_of
from pipeline.steering.includes import OUTPUT_CONSTANT, read_document
from pipeline.steering.options import Options
from pipeline.steering.order import Step, mentions_in_order, running_steps
from pipeline.steering.plan import Plan
from pipeline.steering.substitution import Steering, substitute
from pipeline.steering.validation import checked_level, job_settings, load_plugins

type Types = dict[str, tuple[str, type[Processor]]]  # by processor: the type's name, and the type


def _redirect_only_writer(steering: Steering, steps: Sequence[Step], types: Types) -> None:
    """`--output` also replaces a file name that is written out, if it can mean only one."""
    writers = [step for step in steps if step.name in types and issubclass(types[step.name][1], Writer)]
    if len(writers) == 1 and "file" in declarations(types[writers[0].name][1]):
        file = writers[0].value_of("file", steering)
        if file and not file.place.text.startswith("--set"):
            file.read()
            if OUTPUT_CONSTANT not in steering.used_constants():
                steering.processors[writers[0].name]["file"] = steering.constants[OUTPUT_CONSTANT]


def _add_processors(plan: Plan, steering: Steering, steps: Sequence[Step], types: Types) -> None:
    flags: dict[str, Sequence[str] | None] = {}
    for step in steps:
        name, processor = step.name, None
        with steering.problems.noting():
            if isinstance(step.condition, Condition):
                plan.conditions[name] = step.condition.bound(flags)
        with steering.problems.noting():
            if level := step.value_of("log_level", steering):
                plan.log_levels[name] = checked_level(level)
        flags[name] = list(declared_as(types[name][1], Flag)) if name in types else None
        with steering.problems.noting():
            if name in types:
                plan.type_names[name], processor = types[name][0], configure(steering, step, types[name][1])
        if processor is None:
            plan.broken[name] = len(plan.processors)
        else:
            plan.processors.append(processor)
    plan.idle.extend(name for name in steering.processors if name not in flags)


def draft_plan(source: str | Path | Mapping[str, Any], options: Options, problems: Problems) -> Plan:
    """As much of the plan as can be made. Only what leaves nothing to go on is raised."""
    document = read_document(source, options, problems)
    steering = substitute(document)
    registry, settings = load_plugins(steering, options), job_settings(steering, options)

    mentions = mentions_in_order(steering, options.appended)
    steps = running_steps(mentions, problems)
    leftovers.check_assignments(document, steps)
    leftovers.check_groups(steering, mentions, registry)
    leftovers.check_adjustments(steering, mentions)

    plan = Plan([], **settings, plugins=registry.loaded, steering_files=document.files)
    types: Types = {}
    for step in steps:
        with problems.noting():
            types[step.name] = type_of(steering, step, registry)
    if options.output is not None:
        _redirect_only_writer(steering, steps, types)
    _add_processors(plan, steering, steps, types)
    plan.warnings.extend(leftovers.unused_constants(document, steering, (kind for _, kind in types.values())))
    return plan


def make_plan(steering: str | Path | Mapping[str, Any], options: Options) -> Plan:
    """`steering` is a path, a shipped name or a steering file's content. All its problems make one error."""
    problems, plan = Problems(), None
    with problems.noting():
        plan = draft_plan(steering, options, problems)
    if problems or plan is None:
        raise problems.joined()
    return plan
