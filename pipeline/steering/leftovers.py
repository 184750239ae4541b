"""What a steering says to no effect. That is nearly always a misspelling, and so a problem."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pipeline.base.errors import SteeringError, suggestion
from pipeline.model.declarations import declarations
from pipeline.model.processor import Processor
from pipeline.model.registry import Registry
from pipeline.steering.configure import type_of
from pipeline.steering.includes import OUTPUT_CONSTANT, Document
from pipeline.steering.order import Step
from pipeline.steering.substitution import Steering


def check_assignments(document: Document, steps: Sequence[Step]) -> None:
    running = [name for step in steps for name in (step.name, *step.groups)]
    for target, place in document.set_parameters.places.items():
        name, _, key = target.rpartition(".")
        if name not in running and not (key == "if" and (name in document.processors or name in document.groups)):
            document.problems.append(place.error(f"no processor '{name}' runs; {suggestion(name, running)}"))


def check_groups(steering: Steering, mentions: Sequence[Step], registry: Registry) -> None:
    for name, group in steering.groups.items():
        try:
            members = [type_of(steering, step, registry)[1] for step in mentions if name in step.groups]
        except SteeringError:
            continue  # reported for the member
        known = {key for member in members for key in declarations(member)}
        for key in (key for key in group if members and key not in (*known, "execute", "type", "if", "log_level")):
            problem = f"no member of {name} has a parameter '{key}'; {suggestion(key, known)}"
            steering.problems.append(group[key].place.error(problem))


def check_adjustments(steering: Steering, mentions: Sequence[Step]) -> None:
    """A block that only adjusts another must name one."""
    listed = (group["execute"].content for group in steering.groups.values() if "execute" in group)
    named = {item.content for items in listed for item in items if isinstance(item.content, str)}
    named |= {name for step in mentions for name in (step.name, *step.groups)}
    for blocks, head in ((steering.processors, "type"), (steering.groups, "execute")):
        for name in (name for name, block in blocks.items() if head not in block and name not in named):
            known = (other for other, block in blocks.items() if head in block)
            problem = f"{name} has no '{head}' and adjusts nothing that is included; {suggestion(name, known)}"
            steering.problems.append(blocks[name].place.error(problem))


def unused_constants(document: Document, steering: Steering, types: Iterable[type[Processor]]) -> list[str]:
    """One from the command line is a problem, and so is one that looks misspelt. For others it returns warnings."""
    used, given, places = steering.used_constants(), document.set_constants, document.own_constants.places
    known = used | {each.constant for kind in types for each in declarations(kind).values() if each.constant}
    for name in (name for name in given if name not in used and not steering.problems):
        hint = "give each writer its file: --set Writer.file=..." if name == OUTPUT_CONSTANT else suggestion(name, used)
        steering.problems.append(given.places[name].error(f"nothing that runs uses the constant '{name}'; {hint}"))
    unused = {
        name: f"nothing uses the constant '{name}'; {suggestion(name, known)}"
        for name in places
        if name not in {*used, *steering.mentioned, *given} and not steering.problems
    }
    meant = [name.lower() for name in known - {*places, *given}]
    for name in [name for name in unused if get_close_matches(name.lower(), meant, cutoff=0.85)]:
        steering.problems.append(places[name].error(unused.pop(name)))
    return [f"{places[name].text}: {text}" for name, text in unused.items()]
