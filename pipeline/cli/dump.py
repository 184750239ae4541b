"""Showing what an event file holds."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from pipeline.base.errors import InputError, SteeringError, suggestion
from pipeline.events.arrays import to_awkward
from pipeline.events.cellid import parse_encoding
from pipeline.events.collection import ENCODING
from pipeline.events.model import collection_id
from pipeline.events.store import Parameters
from pipeline.io.base import InputFile
from pipeline.io.event_writer import CONFIGURATION, STEERING_KEY, VERSION_KEY


def printable(line: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in line)


def _table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(row))
        yield "  ".join(cells).rstrip()


def chosen_names(file: InputFile, patterns: Sequence[str]) -> list[str]:
    types = file.origin.types
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in types):
            raise SteeringError(f"no collection of {file.path} matches '{pattern}'; {suggestion(pattern, types)}")
    return [name for name in types if any(fnmatchcase(name, pattern) for pattern in patterns or ["*"])]


def stored_steering(file: InputFile) -> str:
    for frame in file.origin.frames.get(CONFIGURATION, ()):
        if STEERING_KEY in frame:
            return str(frame[STEERING_KEY][0])
    raise InputError(f"{file.path} holds no steering, so Makaira did not write it")


def overview(file: InputFile, names: Sequence[str]) -> Iterator[str]:
    origin = file.origin
    yield f"{file.path}: {', '.join([f'{file.entries} events', *file.format()])}"
    rows = [("Collection", "Type", "Objects", "Per event", "kB unpacked")]
    for name, (objects, size) in file.totals(names).items():
        sizes = f"{objects}", f"{objects / max(file.entries, 1):.1f}", "" if size is None else f"{size / 1e3:.1f}"
        rows.append((name, repr(origin.types[name]), *sizes))
    if names:
        yield from ("", *_table(rows, right=(2, 3, 4)))
    encodings = [(f"  {name}", *found[:1]) for name in names if (found := origin.metadata_of(name).get(ENCODING))]
    if encodings:
        yield from ("", "Cell encodings", *_table(encodings))
    detectors = dict.fromkeys(name for run in origin.runs for name in run.get("detectorName", ()))
    jobs = [frame[VERSION_KEY][0] for frame in origin.frames.get(CONFIGURATION, ()) if VERSION_KEY in frame]
    categories = {"runs": origin.runs, "metadata": [origin.metadata] * bool(origin.metadata), **origin.frames}
    facts = [f"Simulated in the detector {name}" for name in detectors]
    facts += [f"Written by Makaira {jobs[0]}; --steering prints the job" for _ in jobs[:1]]
    if held := [f"{name} ({len(frames)})" for name, frames in categories.items() if frames]:
        facts.append(f"Other frames, which --provenance prints: {', '.join(held)}")
    facts += [
        f"Kept as event parameters, as today's EDM4hep lacks them: {n}: {', '.join(origin.retired[n])}"
        for n in names
        if n in origin.retired
    ]
    if facts := facts + [f"Note: {note}" for note in origin.notes]:
        yield from ("", *facts)


def _parameter_lines(parameters: Parameters) -> Iterator[str]:
    for key, values in sorted(parameters.items()):
        first, *others = ", ".join(map(str, values)).splitlines() or [""]
        yield from (f"  {key}:", *(f"    {line}" for line in (first, *others))) if others else [f"  {key}: {first}"]


def provenance(file: InputFile) -> Iterator[str]:
    """The parameters of every frame but the events."""
    origin = file.origin
    for category, frames in {"runs": origin.runs, "metadata": [origin.metadata], **origin.frames}.items():
        for number, frame in enumerate(frames):
            yield from (f"{category}, frame {number}", *_parameter_lines(frame))


def _text(value: Any, names: Mapping[int, str]) -> str:
    if isinstance(value, dict) and list(value) == ["index", "collectionID"]:
        return "unset" if value["index"] < 0 else f"{names.get(value['collectionID'], '?')}[{value['index']}]"
    if isinstance(value, dict):
        is_plain = len(value) <= 3 and all(len(key) == 1 for key in value)
        parts = [_text(item, names) if is_plain else f"{key}={_text(item, names)}" for key, item in value.items()]
        return _text(value["values"], names) if list(value) == ["values"] else f"({', '.join(parts)})"
    if isinstance(value, list):
        return f"[{', '.join(_text(item, names) for item in value)}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def event(file: InputFile, entry: int, names: Sequence[str], limit: int) -> Iterator[str]:
    if entry >= file.entries:
        raise SteeringError(f"{file.path} has {file.entries} events, counted from 0, so there is no entry {entry}")
    batch, by_id = file.read(entry, entry + 1), {collection_id(name): name for name in file.origin.types}
    yield from (batch.describe(0), *_parameter_lines(batch.parameters[0]))
    for name in names:
        stored = batch.stored(name)
        shown = min(limit or len(stored), len(stored))
        yield from ("", f"{name}: {len(stored)} × {stored.type!r}")
        first = stored.take(np.arange(shown), np.array([0, shown]))
        has_cells = "cellID" in stored.type.columns and stored.encoding
        cells = {field: first.decode(field) for field in parse_encoding(stored.encoding or "")} if has_cells else {}
        for row, members in enumerate(to_awkward(first)[0].tolist()):
            items = members.items() if isinstance(members, dict) else [("value", members)]
            decoded = f" cell=({', '.join(f'{field}={v[row]}' for field, v in cells.items())})" if cells else ""
            yield f"  [{row}] {' '.join(f'{key}={_text(value, by_id)}' for key, value in items)}{decoded}"
        if shown < len(stored):
            yield f"  and {len(stored) - shown} more; --limit 0 shows all"
