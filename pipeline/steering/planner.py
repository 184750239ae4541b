"""From a steering file and options to a plan, noting every problem on the way."""

from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pipeline.base.errors import Problems, SteeringError, suggestion
from pipeline.model.declarations import Flag, declarations, declared_as
from pipeline.model.processor import Processor, Writer
from pipeline.model.registry import Registry
from pipeline.steering.conditions import Condition
from pipeline.steering.configure import configure, shared_value, type_of
from pipeline.steering.constants import REFERENCE, escape
from pipeline.steering.document import Document, as_list, read_document
from pipeline.steering.options import Options
from pipeline.steering.order import Step, expand_steps
from pipeline.steering.plan import Plan
from pipeline.steering.settings import checked_level, job_settings
from pipeline.steering.yaml_file import Place, Section, parse_value

OUTPUT_CONSTANT = "output"
type Types = dict[str, tuple[str, type[Processor]]]  # by processor: the type's name, and the type


def _assignments(options: Options, problems: Problems) -> tuple[Section, Section]:
    """The constants and the `Processor.parameter` values of the command line."""
    constants, parameters = Section(), Section()
    for text in options.assignments:
        with problems.noting():
            (name, equals, value), place = text.partition("="), Place(f"--set {text}")
            if not equals or not (name := name.strip()):
                raise place.error("expected NAME=VALUE")
            (parameters if "." in name else constants).put(name, parse_value(value, place), place)
    for name, value in options.values.items():
        (parameters if "." in name else constants).put(name, escape(value), Place(f"the setting {name}"))
    if options.output is not None:
        constants.put(OUTPUT_CONSTANT, escape(options.output), Place("--output"))
    return constants, parameters


def _load_plugins(document: Document, options: Options) -> Registry:
    registry = Registry()
    for item, place in document.plugins:
        with document.problems.noting():
            for name in as_list(document.constants.fill(item, place)):
                try:
                    registry.load(str(name), document.constants.folder_of(item, place))
                except SteeringError as error:
                    raise place.error(error) from None
    for plugin in options.plugins:
        with document.problems.noting():
            registry.load(plugin)
    return registry


def _assign(document: Document, parameters: Section) -> None:
    for target, value in parameters.items():
        name, _, key = target.rpartition(".")
        if name in document.processors or name in document.groups:
            (document.groups.get(name) or document.processors[name]).put(key, value, parameters.places[target])


def _check_assignments(document: Document, parameters: Section, steps: Sequence[Step]) -> None:
    """A value for a group wins over its members' own, unless the command line sets that too."""
    running = [name for step in steps for name in (step.name, *step.groups)]
    for target, place in parameters.places.items():
        name, _, key = target.rpartition(".")
        if name not in running and not (key == "if" and (name in document.processors or name in document.groups)):
            document.problems.append(place.error(f"no processor '{name}' runs; {suggestion(name, running)}"))
        for step in (step for step in steps if name in step.groups and key not in ("if", "execute")):
            for inner in (*step.groups[step.groups.index(name) + 1 :], step.name):
                if f"{inner}.{key}" not in parameters:
                    (document.groups.get(inner) or document.processors[inner]).pop(key, None)


def _check_groups(document: Document, mentions: Sequence[Step], registry: Registry) -> None:
    for name, group in document.groups.items():
        try:
            members = [type_of(document, step, registry)[1] for step in mentions if name in step.groups]
        except SteeringError:
            continue  # reported for the member
        known = {key for member in members for key in declarations(member)}
        for key in (key for key in group if members and key not in (*known, "execute", "type", "if", "log_level")):
            problem = f"no member of {name} has a parameter '{key}'; {suggestion(key, known)}"
            document.problems.append(group.places[key].error(problem))


def _check_leftovers(document: Document, mentions: Sequence[Step]) -> None:
    """A block that only adjusts another, but names none, is a misspelling that would otherwise do nothing."""
    mentioned = {name for step in mentions for name in (step.name, *step.groups)}
    members = {str(name) for group in document.groups.values() for name in as_list(group.get("execute"))}
    for blocks, head in ((document.processors, "type"), (document.groups, "execute")):
        for name in (name for name, block in blocks.items() if head not in block and name not in mentioned | members):
            known = (other for other, block in blocks.items() if head in block)
            problem = f"{name} has no '{head}' and adjusts nothing that is included; {suggestion(name, known)}"
            document.problems.append(blocks.places[name].error(problem))


def _redirect_only_writer(document: Document, steps: Sequence[Step], types: Types, place: Place) -> None:
    """`--output` also replaces a file name that is written out, if it can mean only one."""
    writers = [step for step in steps if step.name in types and issubclass(types[step.name][1], Writer)]
    if len(writers) == 1 and "file" in declarations(types[writers[0].name][1]):
        block = shared_value(document, writers[0], "file")
        if block and not block.places["file"].text.startswith("--set"):
            document.constants.fill(block["file"], block.places["file"])
            if OUTPUT_CONSTANT not in document.constants.used:
                document.processors[writers[0].name].put("file", f"${{{OUTPUT_CONSTANT}}}", place)


def _unused_constants(document: Document, overrides: Section, types: Types) -> list[str]:
    """One from the command line is a problem, and so is one that looks misspelt. For others it returns warnings."""
    used = document.constants.used
    wanted = {each.constant for _, kind in types.values() for each in declarations(kind).values() if each.constant}
    for name in (name for name in overrides if name not in used and not document.problems):
        hint = "give each writer its file: --set Writer.file=..." if name == OUTPUT_CONSTANT else suggestion(name, used)
        document.problems.append(overrides.places[name].error(f"nothing that runs uses the constant '{name}'; {hint}"))
    text = repr([document.constants, document.processors, document.groups, document.settings])
    mentioned = used | {reference[1] for reference in REFERENCE.finditer(text)} | set(overrides)
    places = document.own_constants.places
    unused = {
        name: f"nothing uses the constant '{name}'; {suggestion(name, used | wanted)}"
        for name in places
        if name not in mentioned and not document.problems
    }
    meant = [name.lower() for name in (used | wanted) - {*places, *overrides}]
    for name in [name for name in unused if get_close_matches(name.lower(), meant, cutoff=0.85)]:
        document.problems.append(places[name].error(unused.pop(name)))
    return [f"{places[name].text}: {text}" for name, text in unused.items()]


def draft_plan(steering: str | Path | Mapping[str, Any], options: Options, problems: Problems) -> Plan:
    """As much of the plan as can be made. Only what leaves nothing to go on is raised."""
    overrides, parameters = _assignments(options, problems)
    document = read_document(steering, overrides, problems)
    registry = _load_plugins(document, options)
    _assign(document, parameters)
    mentions = expand_steps(document, options.appended)
    running = [step for step in mentions if step.condition is not False]
    for name, count in Counter(step.name for step in running).items():
        if count > 1:
            problems.append([s.place for s in running if s.name == name][1].error(f"{name} is listed twice"))
    steps = list({step.name: step for step in running}.values())
    _check_assignments(document, parameters, steps)
    _check_groups(document, mentions, registry)
    _check_leftovers(document, mentions)
    types: Types = {}
    for step in steps:
        with problems.noting():
            types[step.name] = type_of(document, step, registry)
    if options.output is not None:
        _redirect_only_writer(document, steps, types, overrides.places[OUTPUT_CONSTANT])

    plan = Plan([], **job_settings(document, options), plugins=registry.loaded, steering_files=document.files)
    flags: dict[str, Sequence[str] | None] = {}
    for step in steps:
        name, processor = step.name, None
        with problems.noting():
            if isinstance(step.condition, Condition):
                plan.conditions[name] = step.condition.bound(flags)
        with problems.noting():
            if block := shared_value(document, step, "log_level"):
                plan.log_levels[name] = checked_level(document, block)
        flags[name] = list(declared_as(types[name][1], Flag)) if name in types else None
        with problems.noting():
            if name in types:
                plan.type_names[name], processor = types[name][0], configure(document, step, types[name][1])
        if processor is None:
            plan.broken[name] = len(plan.processors)
        else:
            plan.processors.append(processor)
    plan.idle.extend(name for name in document.processors if name not in flags)
    plan.warnings.extend(_unused_constants(document, overrides, types))
    return plan


def make_plan(steering: str | Path | Mapping[str, Any], options: Options) -> Plan:
    """`steering` is a path, a shipped name or a steering file's content. All its problems make one error."""
    problems, plan = Problems(), None
    with problems.noting():
        plan = draft_plan(steering, options, problems)
    if problems or plan is None:
        raise problems.joined()
    return plan
