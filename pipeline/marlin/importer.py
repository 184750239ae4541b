"""Putting the steering file together, with all that has no counterpart as comments."""

import json
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import yaml

from pipeline.base.errors import SteeringError, suggestion
from pipeline.marlin.conditions import translated
from pipeline.marlin.draft import Draft
from pipeline.marlin.job import MAX_DEPTH, MarlinJob, MarlinProcessor
from pipeline.marlin.stock import GLOBALS, add_stock_processors, global_settings


class Imported(NamedTuple):
    files: dict[Path, str]
    sources: list[Path]
    summary: list[str]


def _members(job: MarlinJob, element: Element) -> list[str]:
    name, known = job.filled(element.get("name", "")).strip(), job.groups if element.tag == "group" else job.processors
    if name not in known:
        raise SteeringError(
            f"<execute> lists the {element.tag} '{name}', which is not defined; {suggestion(name, known)}"
        )
    return job.groups[name] if element.tag == "group" else [name]


def _running(job: MarlinJob, parent: Element, depth: int = 0) -> Iterator[str]:
    if depth > MAX_DEPTH:
        raise SteeringError(f"<if> is nested over {MAX_DEPTH} levels deep")
    for element in job.children(parent):
        if element.tag == "if":
            yield from _running(job, element, depth + 1)
        elif element.tag in ("processor", "group"):
            yield from _members(job, element)


def _steps(draft: Draft, parent: Element) -> list[Any]:
    steps: list[Any] = []
    for element in draft.job.children(parent):
        if element.tag == "if" and (inner := _steps(draft, element)):
            steps.append({"if": translated(element.get("condition", ""), draft), "then": inner})
        elif element.tag in ("processor", "group"):
            own = [step for name in _members(draft.job, element) for step in draft.steps.get(name, ())]
            if element.tag == "group" and own:
                # Our chains have processors of such names as EcalDigi, and a group needs one of its own.
                name = draft.job.filled(element.get("name", "")) + "Group"
                draft.groups[name], own = own, [name]
            steps += own
    return steps


def _left_out(draft: Draft) -> Iterator[tuple[str, dict[str, str]]]:
    """A line for each part of the job that lacks something here, and the values that it had."""
    job, running = draft.job, {each.name for each in draft.running}
    yield "global settings", {key: value for key, value in job.globals.items() if key not in GLOBALS}
    for each in job.processors.values():
        if each.name in draft.steps:
            yield (
                f"parameters of {each.name} ({each.type})",
                {k: v for k, v in each.parameters.items() if k not in each.used},
            )
        else:
            yield (
                f"the processor {each.name} ({each.type}){', which does not run' * (each.name not in running)}",
                each.parameters,
            )


def _needs(draft: Draft) -> Iterator[str]:
    def makes(processor: MarlinProcessor, name: str) -> bool:
        return processor.name not in draft.steps and any(name in processor.words(key) for key in processor.parameters)

    for name in dict.fromkeys(draft.needs):
        maker = next((each.name for each in draft.running if makes(each, name)), None)
        yield f"The input must hold {name}" + (f", since {maker} has no counterpart." if maker else ".")


def _comment(text: str) -> str:
    """On one line, whatever the text holds."""
    return f"# {json.dumps(text, ensure_ascii=True)[1:-1]}\n"


def import_job(path: Path, output: Path, settings: Mapping[str, str]) -> Imported:
    job = MarlinJob(path, settings)
    draft = Draft(job, output, [job.processors[name] for name in dict.fromkeys(_running(job, job.execute))])
    for entry in sorted(entry_points(group="makaira.marlin"), key=lambda entry: entry.name):
        entry.load()(draft)
    add_stock_processors(draft)
    execute = _steps(draft, job.execute)
    if not execute:
        draft.notes.append("No processor of this job has a counterpart, so the steering only copies its input.")
        execute, draft.blocks["Writer"] = ["Writer"], {"type": "EventWriter"}
    groups = {name: {"execute": steps} for name, steps in draft.groups.items()}
    sections = {"include": draft.includes, "constants": draft.constants, **global_settings(draft), "execute": execute}
    sections |= {"groups": groups, "processors": draft.blocks}
    notes = list(dict.fromkeys([*_needs(draft), *draft.notes]))
    left = [(title, values) for title, values in _left_out(draft) if values or title.startswith("the processor")]
    left.append(
        ("constants that nothing here uses", {k: v for k, v in job.constants.items() if k not in draft.constants})
    )

    text = "".join(map(_comment, [f"Imported from {path.name}.", *notes]))
    kept = {key: value for key, value in sections.items() if value}
    text += yaml.safe_dump(kept, sort_keys=False, default_flow_style=None, allow_unicode=True, width=116)
    text += "\n" + _comment("These have no counterpart.")
    for title, values in left:
        text += _comment(title) + "".join(_comment(f"    {key}: {value}") for key, value in values.items())
    carried = [f"  {each.name} ({each.type})" for each in draft.running if each.name in draft.steps]
    lacking = [
        f"  {title}" + f": {', '.join(values)}" * (not title.startswith("the processor")) for title, values in left[:-1]
    ]
    summary = [
        "Carried over:",
        *(carried or ["  nothing"]),
        "Without a counterpart, and kept as comments:",
        *(lacking or ["  nothing"]),
        *notes,
    ]
    return Imported({output: text} | draft.files, job.files, summary)
