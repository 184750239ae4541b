"""Choosing the merge that some files, or a production, need."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.base.errors import InputError, SteeringError
from pipeline.base.outputs import Outputs
from pipeline.execution import provenance
from pipeline.execution.report import DONE, Report
from pipeline.execution.source import check_exists
from pipeline.io.locations import Location
from pipeline.production.folder import REPEATED, Folder
from pipeline.production.merging.events import merge_events
from pipeline.production.merging.histograms import merge_histograms, read_histograms
from pipeline.production.merging.partials import merge_partials
from pipeline.production.status import records_of
from pipeline.production.tasks import refuse_repeats
from pipeline.steering.options import Options


def merge_files(paths: Sequence[Location], output: Path | None, overwrite: bool, force: bool, given: Options) -> Report:
    refuse_repeats(paths)
    for path in paths:
        check_exists(path)
    local = [path for path in paths if isinstance(path, Path)]
    if local == list(paths) and zipfile.is_zipfile(local[0]):
        return merge_partials(local, output or Path(), overwrite, force, given)
    if output is None:
        raise SteeringError("give --output FILE")
    if given.assignments or given.plugins:
        raise SteeringError("--set and --plugin are for partial results")
    if local == list(paths) and read_histograms(local[0])[0]:
        return merge_histograms(local, output, overwrite, force)
    return merge_events(paths, output, overwrite, force)


def merge_production(
    path: Path, output: Path | None, overwrite: bool, force: bool, given: Options, events: bool
) -> Iterator[Report]:
    """The partial results, and then a file for each writer."""
    folder = Folder(path)
    records = records_of(folder, manifest := folder.read_manifest())
    if missing := [record.task.name for record in records if record.state not in (DONE, REPEATED if force else DONE)]:
        raise InputError(f"{path} is not complete, as `makaira status` will show: {provenance.some(missing)}")
    for record in records:
        files = record.report["task"]["files"]
        if fault := folder.fault_in_files({n: files[n] for n in files if events or n.startswith("partial/")}, True):
            raise InputError(f"in {path}, {fault}; `makaira produce --verify` makes it again")
    (output := output or path / "merged").mkdir(parents=True, exist_ok=True)
    writers = {name: output / manifest.settings[f"{name}.file"] for name in records[0].report["task"]["written"]}
    reserved = Outputs(overwrite=overwrite)
    for file in writers.values() if events else ():
        reserved.reserve(file)
    partials = [folder.partial_file(record.task) for record in records]
    if partials[0].is_file():
        yield merge_partials(partials, output, overwrite, force, given)
    for name, file in writers.items() if events else ():
        results = (record.report["results"][name] for record in records)
        written = (Path(each).name for result in results for each in result.get("files") or [result["file"]])
        yield merge_events([path / each for each in written], file, overwrite, force)
