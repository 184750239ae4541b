"""Joining what several jobs wrote: events, histograms or partial results."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import uproot

from pipeline.errors import InputError, SteeringError
from pipeline.execution import provenance
from pipeline.execution.job import Merger, job_outputs, output_files, run_job, spans_jobs, start_logs
from pipeline.execution.partial import read_header, read_results
from pipeline.execution.report import DONE, Report
from pipeline.execution.source import check_exists
from pipeline.io.event_writer import CONFIGURATION, RECIPE_KEY, EventWriter
from pipeline.io.locations import Location, as_url
from pipeline.io.outputs import Outputs
from pipeline.io.reader import EventFile
from pipeline.io.writer import write_histograms
from pipeline.processor import Job
from pipeline.production.folder import Folder
from pipeline.production.recipe import named_outputs
from pipeline.production.status import records_of
from pipeline.production.tasks import refuse_repeats
from pipeline.steering.plan import Options, Plan, make_plan

_FORCE = "; --force merges them all the same"


def _as_lists(parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {key: values.tolist() if hasattr(values, "tolist") else list(values) for key, values in parameters.items()}


class _MergingWriter(EventWriter):
    def _frames_to_write(self, frames: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Shards of one file all bring its runs. Merging does nothing to events, so it adds no recipe."""
        del frames[CONFIGURATION][0][RECIPE_KEY]
        return {
            category: list({provenance.digest(_as_lists(frame)): frame for frame in entries}.values())
            for category, entries in frames.items()
        }


def _traits(file: EventFile) -> dict[str, Any]:
    origin = file.origin
    recipes = {recipe for frame in origin.frames.get(CONFIGURATION, ()) for recipe in frame.get(RECIPE_KEY, ())}
    return {f"the metadata {key}": values for key, values in _as_lists(origin.metadata).items()} | {
        "their detector": sorted({name for run in origin.runs for name in run.get("detectorName", ())}),
        "the steering, calibrations or plug-ins that made them (see `makaira dump FILE --steering`)": sorted(recipes),
    }


def _check_alike(paths: Sequence[Location], force: bool) -> None:
    first = None
    for path in paths:
        with closing(EventFile(path)) as file:
            if not file.entries:
                continue
            types, traits = {name: str(kind.podio_name) for name, kind in file.origin.types.items()}, _traits(file)
        first = first or (path, types, traits)
        if differing := provenance.differences(first[1], types):
            raise InputError(f"{first[0]} and {path} differ in the collections {differing}")
        if not force and (differing := provenance.differences(first[2], traits)):
            raise InputError(f"{first[0]} and {path} differ in {differing}{_FORCE}")


def merge_events(paths: Sequence[Location], output: Path, overwrite: bool, force: bool) -> Report:
    _check_alike(paths, force)
    writer = _MergingWriter("Writer", file=output)
    return run_job(Plan([writer], list(paths), type_names={writer.name: "EventWriter"}), overwrite=overwrite)


def _histograms(path: Path) -> dict[str, Any]:
    """Empty for any other kind of file."""
    try:
        with path.open("rb") as handle, uproot.open(handle) as file:
            kinds = {name: kind for name, kind in file.classnames(cycle=False).items() if kind != "TDirectory"}
            is_histograms = all(kind.startswith(("TH1", "TH2", "TH3")) for kind in kinds.values())
            return {name: file[name].to_hist() for name in kinds} if is_histograms else {}
    except Exception:  # reading it for events will name the damage
        return {}


def merge_histograms(paths: Sequence[Path], output: Path, overwrite: bool) -> Report:
    with Outputs(paths, overwrite) as outputs:
        outputs.reserve(output)
        total = _histograms(paths[0])
        for path in paths[1:]:
            found = _histograms(path)
            if odd := sorted(total.keys() ^ found.keys()):
                raise InputError(f"only one of {paths[0]} and {path} has the histograms {provenance.some(odd)}")
            for name, histogram in found.items():
                if histogram.axes != total[name].axes or histogram.storage_type != total[name].storage_type:
                    raise InputError(f"{name} has other bins in {path} than in {paths[0]}")
                total[name] += histogram
        write_histograms(outputs.draft(output), total)
    return Report(DONE, outputs=[str(output)])


def _headers(paths: Sequence[Path], force: bool) -> tuple[dict[str, Any], list[int], list[str]]:
    """The first file's header, the events of each, and the inputs of all."""
    first, events, jobs, inputs = read_header(paths[0]), [], dict[str, Path](), dict[str, None]()
    for path in paths:
        header = read_header(path)
        if (differing := provenance.differences(first["settings"], header["settings"])) and not force:
            raise InputError(f"{paths[0]} and {path} differ in {differing}{_FORCE}")
        job = provenance.digest([header["steering"][key] for key in ("input", "skip", "max_events", "shard", "seed")])
        if jobs.setdefault(job, path) != path and not force:
            raise InputError(f"{jobs[job]} and {path} come from the same events{_FORCE}")
        events.append(header["events"])
        inputs |= dict.fromkeys(header["steering"]["input"])
    return first, events, list(inputs)


def _ending_plan(header: Mapping[str, Any], output: Path, options: Options, force: bool) -> Plan:
    """The processors that have yet to end. `output` is a folder for their files, or the name of the first."""
    steering = header["steering"] | {"input": [], "shard": None, "skip": 0, "max_events": None}
    plan = make_plan(steering := steering | ({"plugins": []} if options.plugins else {}), options)
    settings = provenance.settings(plan) | provenance.code_hashes(plan)
    if (differing := provenance.differences(header["settings"], settings)) and not force:
        raise InputError(f"the partial results were made with another {differing} than is here now{_FORCE}")
    names = {key: name for p in plan.processors if spans_jobs(p) for key, name in named_outputs(p).items()}
    names |= {"": plan.histograms.name} if plan.histograms else {}
    files = {key: (output if output.is_dir() else output.parent) / name for key, name in names.items()}
    files |= dict.fromkeys([] if output.is_dir() else list(files)[:1], output)
    histograms = files.pop("", None) if any(processor.histogram_names for processor in plan.processors) else None
    plan = make_plan(steering, replace(options, values={key: file for key, file in files.items() if key}))
    return replace(plan, histograms=histograms)


def merge_partials(paths: Sequence[Path], output: Path, overwrite: bool, force: bool, options: Options) -> Report:
    """Hand the accumulators their parts in order, as one long job would, and end them."""
    first, events, inputs = _headers(paths, force)
    plan, report = _ending_plan(first, output, options, force), Report()
    steering = replace(plan, inputs=[as_url(name) or Path(name) for name in inputs]).resolved()
    start_logs(plan)
    with job_outputs(plan, overwrite, also=paths) as outputs:
        plan = replace(plan, processors=list(filter(spans_jobs, plan.processors)))
        for file in dict.fromkeys([*output_files(plan), *filter(None, [plan.histograms])]):
            outputs.reserve(file)
        merger = Merger(plan, report)
        merger.init(Job(outputs, steering))
        # A job without events has run one empty batch, which is wanted only if there is nothing else.
        for path in [path for path, count in zip(paths, events, strict=True) if count] or paths[:1]:
            for result in read_results(path):
                merger.merge(result)
        merger.end(outputs)
        report.status, report.events, report.outputs = DONE, sum(events), list(map(str, outputs.drafted))
    return report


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
    if local == list(paths) and _histograms(local[0]):
        return merge_histograms(local, output, overwrite)
    return merge_events(paths, output, overwrite, force)


def merge_production(
    path: Path, output: Path | None, overwrite: bool, force: bool, given: Options, events: bool
) -> Iterator[Report]:
    """The partial results, and then a file for each writer."""
    folder = Folder(path)
    records = records_of(folder, manifest := folder.read_manifest())
    if missing := [record.task.name for record in records if record.state != DONE]:
        raise InputError(f"{path} is not complete, as `makaira status` will show: {provenance.some(missing)}")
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
