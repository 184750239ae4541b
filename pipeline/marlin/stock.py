"""The counterparts of Marlin's own processors and global settings."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline.base.errors import SteeringError
from pipeline.events.model import LINKS
from pipeline.io.lcio.catalogue import COUNTERPARTS
from pipeline.marlin.draft import Draft, typed
from pipeline.marlin.job import REFERENCE, MarlinProcessor
from pipeline.steering.includes import OUTPUT_CONSTANT

_BUILT_IN = ("Statusmonitor", "MemoryMonitor", "AIDAProcessor")
_NUMBERS = {"MaxRecordNumber": "max_events", "SkipNEvents": "skip", "RandomSeed": "seed"}
GLOBALS = ("LCIOInputFiles", "Verbosity", *_NUMBERS)
# Names that may be those of simulated calorimeter hits. If one is kept, so are the contributions, which all such share.
_SIM_HITS = re.compile(r"(?i)(cal|yoke|muon).*(hits|collection)(even|odd)?$")
_ENDING = ".edm4hep.root"


def global_settings(draft: Draft) -> dict[str, Any]:
    given = {key: draft.job.filled(text).split() for key, text in draft.job.globals.items() if key in GLOBALS}
    settings: dict[str, Any] = {
        "input": given.get("LCIOInputFiles"),
        "log_level": next(iter(given.get("Verbosity", ())), None),
    }
    for key, ours in _NUMBERS.items():
        if not isinstance(number := typed(next(iter(given.get(key, ())), "0")), int):
            raise SteeringError(f"the global {key} must be a whole number, not {number!r}")
        settings[ours] = max(number, 0)
    return {key: value for key, value in settings.items() if value}


def _file_name(draft: Draft, writer: MarlinProcessor) -> str:
    """The constants in front stay, so that one of them still names all outputs."""
    writer.words("LCIOOutputFile")
    name = writer.parameters.get("LCIOOutputFile") or "outputfile"
    while last := re.search(rf"{REFERENCE.pattern}$", name):
        name = name[: last.start()] + draft.job.constants[last[1]]
    return draft.with_constants(name.removesuffix(".slcio")) + _ENDING


def _rules(draft: Draft, writer: MarlinProcessor) -> Iterator[str]:
    yield from (f"drop {name}" for name in draft.scratch)
    for kind in writer.words("DropCollectionTypes"):
        if kind == "LCRelation":
            yield from (f"drop type {link}" for link in LINKS)
        elif kind in COUNTERPARTS:
            yield f"drop type {COUNTERPARTS[kind]}"
        else:
            draft.notes.append(f"{writer.name} keeps the collections of the type {kind}, unless you drop them by name.")
        if kind == "SimCalorimeterHit" and not any(map(_SIM_HITS.search, writer.words("KeepCollectionNames"))):
            yield "drop type CaloHitContribution"
    for verb, key in (("drop", "DropCollectionNames"), ("keep", "KeepCollectionNames")):
        for name in writer.words(key):
            yield from (f"{verb} {each}" for each in (name, *draft.aliases.get(name, ())))


def add_stock_processors(draft: Draft) -> None:
    for processor in draft.of_type(*_BUILT_IN):
        draft.steps[processor.name] = []
    for selector in draft.of_type("EventSelector"):
        numbers = [int(number) for number in selector.numbers("EventList")]
        if not numbers or len(numbers) % 2:
            raise SteeringError(f"{selector.name}.EventList must hold pairs of an event's number and its run's")
        pairs = [[run, event] for event, run in zip(numbers[::2], numbers[1::2], strict=True)]
        draft.replace(selector, {"type": "EventSelector", "events": pairs, "skip": False})
        draft.flags[selector.name] = f"{selector.name}.selected"
    for patcher in draft.of_type("PatchCollections"):
        words = patcher.words("PatchCollections")
        if all(kind in COUNTERPARTS for kind in words[1::2]):
            kinds = {name: COUNTERPARTS[kind] for name, kind in zip(words[::2], words[1::2], strict=False)}
            draft.replace(patcher, {"type": "PatchCollections", "collections": kinds})
    for writer in draft.of_type("LCIOOutputProcessor"):
        file = _file_name(draft, writer)
        if OUTPUT_CONSTANT not in draft.constants:  # so that --output names the first
            draft.constants[OUTPUT_CONSTANT], file = file, f"${{{OUTPUT_CONSTANT}}}"
        draft.needs += (subsets := writer.words("FullSubsetCollections"))
        block = {
            "type": "EventWriter",
            "file": file,
            "rules": list(dict.fromkeys(_rules(draft, writer))),
            "full_subsets": subsets,
        }
        draft.replace(writer, {key: value for key, value in block.items() if value})
