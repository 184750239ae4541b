"""Joining event files that were made alike."""

from collections.abc import Container, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from pipeline.base.errors import InputError
from pipeline.execution import provenance
from pipeline.execution.identity import as_read, holdings
from pipeline.execution.job import run_job
from pipeline.execution.report import Report
from pipeline.execution.source import FileSource
from pipeline.io.base import InputFile
from pipeline.io.event_writer import CONFIGURATION, RECIPE_KEY, EventWriter
from pipeline.io.inputs import open_input
from pipeline.io.locations import Location
from pipeline.production.merging.accounts import FORCE_HINT, MAKING, accounted
from pipeline.steering.plan import Plan


def _as_lists(parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {key: values.tolist() if hasattr(values, "tolist") else list(values) for key, values in parameters.items()}


class _MergingWriter(EventWriter):
    def _must_agree(self, key: str, collections: Container[str]) -> bool:
        """Any other difference has been refused by now, or forced."""
        return super()._must_agree(key, ())

    def _frames_to_write(self, frames: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Shards of one file all bring its runs. Merging does nothing to events, so it adds no recipe."""
        del frames[CONFIGURATION][0][RECIPE_KEY]
        return {
            category: list({provenance.digest(_as_lists(frame)): frame for frame in entries}.values())
            for category, entries in frames.items()
        }


def _traits(file: InputFile) -> dict[str, Any]:
    origin = file.origin
    recipes = {recipe for frame in origin.frames.get(CONFIGURATION, ()) for recipe in frame.get(RECIPE_KEY, ())}
    return {f"the metadata {key}": values for key, values in _as_lists(origin.metadata).items()} | {
        "their detector": sorted({name for run in origin.runs for name in run.get("detectorName", ())}),
        f"{MAKING} (see `makaira dump FILE --steering`)": sorted(recipes),
    }


def _check_alike(paths: Sequence[Location], force: bool) -> None:
    first, ledgers = None, []
    for path in paths:
        with closing(open_input(path)) as file:
            ledgers += holdings(as_read(file))
            if not file.entries:
                continue
            types, traits = {name: str(kind.podio_name) for name, kind in file.origin.types.items()}, _traits(file)
        first = first or (path, types, traits)
        if differing := provenance.differences(first[1], types):
            raise InputError(f"{first[0]} and {path} differ in the collections {differing}")
        if not force and (differing := provenance.differences(first[2], traits)):
            raise InputError(f"{first[0]} and {path} differ in {differing}{FORCE_HINT}")
    accounted(ledgers, force)


def merge_events(paths: Sequence[Location], output: Path, overwrite: bool, force: bool) -> Report:
    _check_alike(paths, force)
    writer = _MergingWriter("Writer", file=output)
    plan = Plan([writer], list(paths), type_names={writer.name: "EventWriter"})
    return run_job(plan, overwrite=overwrite, source=FileSource(plan, may_repeat=True), only_merges=True)
