"""Joining what several jobs wrote: events, histograms or partial results."""

import json
import zipfile
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import uproot

from pipeline.base.errors import InputError, SteeringError
from pipeline.base.files import shipped_folder
from pipeline.base.ledger import LEDGER_KEY, Account, Ledger, Read, Span, Tally, joined, list_share
from pipeline.base.outputs import Outputs
from pipeline.base.shard import Shard
from pipeline.execution import provenance
from pipeline.execution.identity import as_read, holdings, peek
from pipeline.execution.job import Merger, job_outputs, output_files, run_job, start_logs
from pipeline.execution.partial import contents_of, read_header, read_results
from pipeline.execution.report import DONE, Report
from pipeline.execution.source import FileSource, check_exists
from pipeline.io.event_writer import CONFIGURATION, RECIPE_KEY, EventWriter
from pipeline.io.inputs import open_input
from pipeline.io.locations import Location
from pipeline.io.reader import EventFile
from pipeline.io.writer import write_histograms
from pipeline.model.declarations import declarations
from pipeline.model.processor import Job
from pipeline.production.folder import REPEATED, Folder
from pipeline.production.recipe import named_outputs
from pipeline.production.status import records_of
from pipeline.production.tasks import refuse_repeats
from pipeline.steering.constants import escape
from pipeline.steering.options import Options
from pipeline.steering.plan import Plan
from pipeline.steering.planner import make_plan
from pipeline.steering.yaml_file import dump_yaml

_FORCE = "; --force merges them all the same"
_MAKING = "the steering, calibrations or plug-ins that made them"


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


def _traits(file: EventFile) -> dict[str, Any]:
    origin = file.origin
    recipes = {recipe for frame in origin.frames.get(CONFIGURATION, ()) for recipe in frame.get(RECIPE_KEY, ())}
    return {f"the metadata {key}": values for key, values in _as_lists(origin.metadata).items()} | {
        "their detector": sorted({name for run in origin.runs for name in run.get("detectorName", ())}),
        f"{_MAKING} (see `makaira dump FILE --steering`)": sorted(recipes),
    }


def _accounted(ledgers: Sequence[tuple[object, Ledger]], force: bool) -> Ledger:
    """The ledger of them all, if they hold no event twice and lack no shard."""
    if not force and (repeat := Tally().repeat(*ledgers)):
        raise InputError(repeat + _FORCE)
    if (gaps := list((whole := joined(part for _, part in ledgers)).gaps())) and not force:
        raise InputError(
            f"no file holds {provenance.some(gaps)}: a shard is missing, or they are shards of different splits, "
            f"or an input was replaced between them{_FORCE}"
        )
    return whole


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
            raise InputError(f"{first[0]} and {path} differ in {differing}{_FORCE}")
    _accounted(ledgers, force)


def merge_events(paths: Sequence[Location], output: Path, overwrite: bool, force: bool) -> Report:
    _check_alike(paths, force)
    writer = _MergingWriter("Writer", file=output)
    plan = Plan([writer], list(paths), type_names={writer.name: "EventWriter"})
    return run_job(plan, overwrite=overwrite, source=FileSource(plan, may_repeat=True), only_merges=True)


def _histograms(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The histograms, and what the jobs that filled them recorded. Both are empty for any other kind of file."""
    try:
        with path.open("rb") as handle, uproot.open(handle) as file:
            found = file.classnames(cycle=False).items()
            kinds = {name: kind for name, kind in found if kind != "TDirectory" and name != LEDGER_KEY}
            if not all(kind.startswith(("TH1", "TH2", "TH3")) for kind in kinds.values()):
                return {}, []
            records = [json.loads(file[key]) for key in file.keys(filter_name=LEDGER_KEY)]  # several after hadd
            return {name: file[name].to_hist() for name in kinds}, records
    except Exception:  # reading it for events will name the damage
        return {}, []


def merge_histograms(paths: Sequence[Path], output: Path, overwrite: bool, force: bool) -> Report:
    with Outputs(paths, overwrite) as outputs:
        outputs.reserve(output)
        total: dict[str, Any] = {}
        ledgers, recipes = [], dict[str, Path]()
        for path in paths:
            found, records = _histograms(path)
            if total and (odd := sorted(total.keys() ^ found.keys())):
                raise InputError(f"only one of {paths[0]} and {path} has the histograms {provenance.some(odd)}")
            for name, histogram in found.items():
                if (first := total.setdefault(name, histogram)) is not histogram:
                    if histogram.axes != first.axes or histogram.storage_type != first.storage_type:
                        raise InputError(f"{name} has other bins in {path} than in {paths[0]}")
                    total[name] += histogram
            itself = Span(peek(path) or str(path), "", 0, 1, str(path))
            ledgers += holdings(Read(itself, 1, tuple(map(Ledger.from_dict, records))))
            recipes |= {record["recipe"]: path for record in records if record["recipe"]}
        if len(recipes) > 1 and not force:
            raise InputError(f"{' and '.join(map(str, list(recipes.values())[:2]))} differ in {_MAKING}{_FORCE}")
        total[LEDGER_KEY] = _accounted(ledgers, force).as_json(recipe=next(iter(recipes), ""))
        write_histograms(outputs.draft(output), total)
    return Report(DONE, outputs=[str(output)])


def _ledger_in(header: Mapping[str, Any]) -> Ledger:
    """Without one, the steering tells which share of which list of inputs it is."""
    if "ledger" in header:
        return Ledger.from_dict(header["ledger"])
    steering = header["steering"]
    share = list_share(steering["input"], shard := Shard.parse(steering["shard"] or "0/1"))
    job, entries = (
        provenance.digest([steering[key] for key in ("input", "skip", "max_events", "seed")]),
        shard.span(2**40),
    )
    return Ledger((Span(job, "", entries.start, entries.stop, share.name),), (share,) if steering["shard"] else ())


def _headers(paths: Sequence[Path], force: bool) -> tuple[dict[str, Any], list[int], list[str], Ledger]:
    """The first file's header, the events of each, and the inputs and the ledger of all."""
    first, events, ledgers, inputs = read_header(paths[0]), [], [], dict[str, None]()
    for path in paths:
        header = read_header(path)
        if (differing := provenance.differences(first["settings"], header["settings"])) and not force:
            raise InputError(f"{paths[0]} and {path} differ in {differing}{_FORCE}")
        ledgers.append((path, _ledger_in(header)))
        events.append(header["events"])
        inputs |= dict.fromkeys(header["steering"]["input"])
    return first, events, list(inputs), _accounted(ledgers, force)


def _changed(header: Mapping[str, Any], plan: Plan, assigned: Iterable[str]) -> str:
    """Of what the user decides. Makaira's own code and shipped files may be later ones."""
    now, keys = provenance.settings(plan) | (hashes := provenance.plugin_hashes(plan)), ["the plug-ins", *assigned]
    for processor in plan.processors:
        files = {
            key: getattr(processor, key)
            for key, each in declarations(type(processor)).items()
            if each.role == "data file"
        }
        keys += [f"{processor.name}.{k}" for k, path in files.items() if path and shipped_folder() not in path.parents]
    known = [key for key in (*keys, *hashes) if key in now and key in header["settings"]]
    return provenance.differences({key: header["settings"][key] for key in known}, {key: now[key] for key in known})


def _ending_plan(header: Mapping[str, Any], ending: set[str], output: Path, options: Options, force: bool) -> Plan:
    """Only the processors that have yet to end are set up, so it does not matter what has become of the others.

    `output` is a folder for their files, or the name of the first.
    """
    blocks = {name: dict(block) for name, block in header["steering"]["processors"].items() if name in ending}
    for block in blocks.values():
        block.pop("if", None)
    steering = header["steering"] | {"input": [], "shard": None, "skip": 0, "max_events": None}
    steering |= {"execute": list(blocks), "processors": blocks} | ({"plugins": []} if options.plugins else {})
    done = set(header["steering"]["processors"]) - ending
    targets = {text: text.partition("=")[0].strip() for text in options.assignments}
    options = replace(
        options, assignments=[text for text, key in targets.items() if key.rpartition(".")[0] not in done]
    )
    if blocks or options.assignments:
        plan = make_plan(steering, options)
    else:  # there are only histograms
        plan = Plan([], histograms=steering["histograms"] and Path(steering["histograms"]))
    if blocks and (differing := _changed(header, plan, targets.values())) and not force:
        raise InputError(f"the partial results were made with another {differing} than is here now{_FORCE}")
    names = {key: name for processor in plan.processors for key, name in named_outputs(processor).items()}
    names |= {"": plan.histograms.name} if plan.histograms else {}
    files = {key: (output if output.is_dir() else output.parent) / name for key, name in names.items()}
    files |= dict.fromkeys([] if output.is_dir() else list(files)[:1], output)
    histograms = files.pop("", None)
    return replace(make_plan(steering, replace(options, values={**files})) if files else plan, histograms=histograms)


def merge_partials(paths: Sequence[Path], output: Path, overwrite: bool, force: bool, options: Options) -> Report:
    """Hand the accumulators their parts in order, as one long job would, and end them."""
    first, events, inputs, ledger = _headers(paths, force)
    accumulators, has_histograms = contents_of(paths[0])
    plan, report = _ending_plan(first, accumulators, output, options, force), Report()
    plan = plan if has_histograms else replace(plan, histograms=None)
    content = first["steering"] | {"input": inputs, "shard": None, "skip": 0, "max_events": None}
    blocks = {name: content["processors"][name] | own for name, own in escape(plan.content()["processors"]).items()}
    steering = dump_yaml(content | {"processors": content["processors"] | blocks})
    start_logs(plan)
    with job_outputs(plan, overwrite, also=paths) as outputs:
        for file in dict.fromkeys([*output_files(plan), *filter(None, [plan.histograms])]):
            outputs.reserve(file)
        merger = Merger(plan, report)
        merger.init(job := Job(outputs, steering, first.get("recipe", ""), Account(earlier=ledger)))
        # A job without events has run one empty batch, which is wanted only if there is nothing else.
        for path in [path for path, count in zip(paths, events, strict=True) if count] or paths[:1]:
            for result in read_results(path):
                merger.merge(result)
        merger.end(job)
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
    if local == list(paths) and _histograms(local[0])[0]:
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
