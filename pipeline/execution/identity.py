"""Telling inputs apart without comparing their events: by the UUID that ROOT gives a file, and by its ledger."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from uuid import UUID

import uproot
import yaml

from pipeline.base.errors import InputError, SteeringError
from pipeline.base.ledger import LEDGER_KEY, Ledger, Read, Span, list_share
from pipeline.base.shard import Shard
from pipeline.execution.provenance import digest, some
from pipeline.io.base import InputFile
from pipeline.io.event_writer import CONFIGURATION, STEERING_KEY
from pipeline.io.formats import fingerprint, format_of, open_bytes
from pipeline.io.locations import Location, stamp


def identity(uuid: str, location: Location) -> str:
    """ROOT's option `reproducible` leaves the UUID zero, so such a file goes by its name, size and time."""
    return uuid if UUID(uuid).int else digest([location.name, stamp(location)])[:32]


def peek(location: Location) -> str | None:
    """A file's identity from its header alone. None if that cannot be read; opening the file will tell why."""
    with suppress(Exception), closing(open_bytes(location)) as content:
        if format_of(content, location.name) != "root":
            return fingerprint(content)
        return identity(str(uproot.ReadOnlyFile(content, use_threads=False).uuid), location)
    return None


def refuse_copies(locations: Sequence[Location]) -> None:
    """One file must not be there twice, be it under one name, by a link or as a copy."""
    if len(locations) < 2:
        return
    first: dict[str | None, int] = {}
    with ThreadPoolExecutor(16) as threads:  # a server takes milliseconds for each
        found = list(threads.map(peek, locations))
    pairs = ((first.setdefault(each, place), place) for place, each in enumerate(found) if each)
    if repeats := [f"{locations[one]} and {locations[other]}" for one, other in pairs if one != other]:
        raise SteeringError(f"the same file is given twice, which would repeat its events: {some(repeats)}")


def _stored_ledgers(file: InputFile) -> tuple[Ledger, ...]:
    frames = file.origin.frames.get(CONFIGURATION, ())
    stored = [json.loads(text) for frame in frames for text in frame.get(LEDGER_KEY, ())]  # several after hadd
    if stored:  # another program that picks events may copy a ledger which then no longer holds
        holds = sum(each["events"] for each in stored) == file.entries
        return tuple(map(Ledger.from_dict, stored if holds else ()))
    # Without a ledger, a shard is known by its steering.
    text = next((frame[STEERING_KEY][0] for frame in frames if STEERING_KEY in frame), "")
    if "\nshard: " not in text or "\nshard: null" in text:
        return ()
    steering = yaml.load(text, yaml.CBaseLoader)
    return (Ledger(shares=(list_share(steering["input"], Shard.parse(steering["shard"])),)),)


def as_read(file: InputFile) -> Read:
    """The whole of it."""
    try:
        parts = _stored_ledgers(file)
    except (ArithmeticError, KeyError, TypeError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{file.path}: its record of what it holds is damaged: {error}") from None
    return Read(Span(identity(file.uuid, file.path), "", 0, file.entries, str(file.path)), file.entries, parts)


def holdings(read: Read) -> list[tuple[str, Ledger]]:
    """A file holds its own entries, and those that they were made from: part by part, as hadd checks nothing."""
    name, several = read.span.name, len(read.parts) > 1
    parts = [(f"part {number} of {name}" if several else name, part) for number, part in enumerate(read.parts, 1)]
    return [(name, Ledger((read.span,))), *parts]
