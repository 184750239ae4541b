"""Ending the accumulators of several jobs as those of one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.base.errors import InputError
from pipeline.base.files import shipped_folder
from pipeline.base.ledger import Account, Ledger, Span, list_share
from pipeline.base.shard import Shard
from pipeline.execution import provenance
from pipeline.execution.job import Merger, job_outputs, output_files, start_logs
from pipeline.execution.partial import contents_of, read_header, read_results
from pipeline.execution.report import DONE, Report
from pipeline.model.declarations import declarations
from pipeline.model.processor import Job
from pipeline.production.merging.accounts import FORCE_HINT, accounted
from pipeline.production.recipe import named_outputs
from pipeline.steering.constants import escape
from pipeline.steering.options import Options
from pipeline.steering.plan import Plan
from pipeline.steering.planner import make_plan
from pipeline.steering.yaml_file import dump_yaml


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
            raise InputError(f"{paths[0]} and {path} differ in {differing}{FORCE_HINT}")
        ledgers.append((path, _ledger_in(header)))
        events.append(header["events"])
        inputs |= dict.fromkeys(header["steering"]["input"])
    return first, events, list(inputs), accounted(ledgers, force)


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
        raise InputError(f"the partial results were made with another {differing} than is here now{FORCE_HINT}")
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
