"""A production: find what is missing, and have it done."""

import secrets
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pipeline.base.errors import MakairaError, SteeringError
from pipeline.base.logs import ROOT
from pipeline.base.shard import Shard
from pipeline.execution import provenance
from pipeline.execution.check import check_chain
from pipeline.execution.identity import refuse_copies
from pipeline.execution.job import has_partial_results, start_logs
from pipeline.execution.report import DONE
from pipeline.production import locks
from pipeline.production.folder import DAMAGED, OUTDATED, Folder, Manifest, Record
from pipeline.production.places import Place
from pipeline.production.recipe import freeze, production_settings
from pipeline.production.runner import Orders, task_outputs
from pipeline.production.status import marking_repeats
from pipeline.production.tasks import Task, make_tasks, refuse_repeats, stamped
from pipeline.steering.plan import Plan

_MOST_WARNINGS = 50


def _check(plan: Plan, folder: Folder) -> None:
    if not plan.inputs:
        raise SteeringError("there is no input: give --input FILE")
    if plan.skip or plan.max_events is not None or plan.shard:
        raise SteeringError("a production takes every event, so its steering cannot have skip, max_events or shard")
    refuse_repeats(plan.inputs)
    inside = (path for path in plan.inputs if isinstance(path, Path) and path.resolve().is_relative_to(folder.path))
    if found := next(inside, None):
        raise SteeringError(f"the input {found} is in the production's own folder; give --folder another")
    if folder.path.exists() and not folder.path.is_dir():
        raise SteeringError(f"{folder.path} is not a folder")
    # In this order, since a driver that starts beside this one makes the lock file before anything else.
    if any(folder.path.glob("[!.]*")) and not ((folder.path / locks.NAME).exists() or folder.manifest_file.exists()):
        raise SteeringError(f"{folder.path} holds other files; a production needs a folder of its own")
    check_chain(plan)


def _supersede(folder: Folder, old: Manifest, new: Manifest, overwrite: bool) -> None:
    """Leave among the outputs only those that the new production would make too."""
    wanted, inputs = set(new.tasks()), set(new.inputs)
    records = [folder.record(task, old.recipe) for task in old.tasks()]
    done = [record for record in records if record.state == DONE]
    if not overwrite and (dropped := {str(record.task.input) for record in done} - inputs):
        raise SteeringError(
            f"{folder.path} holds the outputs of inputs that are not named now: {provenance.some(sorted(dropped))}; "
            "name them too, choose another folder, or give --overwrite to set those outputs aside"
        )
    kept = {record.task: record for record in done if old.recipe == new.recipe and record.task in wanted}
    stale = [record.task for record in records if record.task not in kept]
    folder.remove_drafts(stale)
    place = folder.set_aside([*folder.files_of(stale, kept.values()), folder.path / "merged"])
    if old.recipe != new.recipe:
        ROOT.warning("changed since the last run: %s", provenance.differences(old.settings, new.settings))
    if place:
        ROOT.warning("what is out of date has been moved to %s", place)


def _set_up(plan: Plan, folder: Folder, manifest: Manifest, held: locks.Locks, shard: Shard, overwrite: bool) -> None:
    old = folder.read_manifest() if folder.manifest_file.exists() else None
    changes = old is not None and (old.recipe, old.inputs) != (manifest.recipe, manifest.inputs)
    if not held.take(Shard() if changes else shard):
        other = ", with another steering or other inputs" if changes else ""
        raise MakairaError(f"another production is running in {folder.path}{other}")
    if old and changes:
        _supersede(folder, old, manifest, overwrite)
    held.take(shard)
    for name in (".drafts", "logs", "reports", *["partial"] * has_partial_results(plan)):
        (folder.path / name).mkdir(exist_ok=True)
    freeze(plan, folder.steering_file(manifest.recipe))
    if old is None or changes or old.sources != manifest.sources:
        folder.write_manifest(manifest)


def _take_stock(folder: Folder, tasks: Sequence[Task], recipe: str, verify: bool) -> dict[str, Record]:
    folder.remove_drafts(tasks)
    records = {task.name: folder.record(task, recipe, verify) for task in stamped(tasks)}
    stale = [record for record in records.values() if record.state in (OUTDATED, DAMAGED)]
    for record in stale[:_MOST_WARNINGS]:
        ROOT.warning("%s is done again: %s", record.task.name, record.cause)
    files = [folder.path / name for record in stale for name in record.report.get("task", {}).get("files", ())]
    reports = [folder.report_file(record.task) for record in stale]
    if stale and (place := folder.set_aside([*reports, *files, folder.path / "merged"])):
        ROOT.warning("what is out of date has been moved to %s", place)
    return records


def _log(record: Record, count: str, said: set[str]) -> None:
    own = record.report.get("task", {})
    for failure in own.get("earlier_failures", ()):
        ROOT.warning("%s was tried again after: %s", record.task.name, failure)
    for warning in own.get("warnings", ()):
        if warning not in said and len(said) < _MOST_WARNINGS:
            said.add(warning)
            ROOT.warning("%s: %s", record.task.name, warning)
    if record.state == DONE:
        events, seconds = record.report["events"], record.report["wall_seconds"]
        ROOT.info("%s %s: %d events in %.1f s", count, record.task.name, events, seconds)
    else:
        ROOT.error("%s %s: %s", count, record.task.name, record.cause)


def produce(
    plan: Plan,
    path: Path,
    place: Place,
    *,
    split: int = 1,
    shard: Shard | None = None,
    timeout: float = 1800,
    retries: int = 2,
    overwrite: bool = False,
    verify: bool = False,
    dry_run: bool = False,
) -> list[Record]:
    """The records of this shard's tasks, once each has been done or has failed."""
    folder, shard = Folder(path.resolve()), shard or Shard()
    start_logs(plan)
    _check(plan, folder)
    inputs = [path.parent.resolve() / path.name if isinstance(path, Path) else path for path in plan.inputs]
    sources = (*plan.steering_files, *provenance.plugin_files(plan), *plan.files("data file"))
    checksums = {str(source.absolute()): provenance.checksum(source) for source in sources}
    manifest = Manifest(production_settings(plan, split), list(map(str, inputs)), checksums)
    tasks = make_tasks(inputs, split)
    tasks = [tasks[number] for number in shard.span(len(tasks))]
    if dry_run:
        return marking_repeats(folder.record(task, manifest.recipe, verify) for task in stamped(tasks))
    folder.path.mkdir(parents=True, exist_ok=True)
    with closing(locks.Locks(folder.path)) as held:
        with held.in_turn():
            _set_up(plan, folder, manifest, held, shard, overwrite)
        records = _take_stock(folder, tasks, manifest.recipe, verify)
        missing = [record.task for record in records.values() if record.state != DONE]
        refuse_copies(list(dict.fromkeys(task.input for task in missing)))
        ROOT.info("%d of %d tasks are to be done", len(missing), len(tasks))
        if missing:
            hashes, said = frozenset(provenance.hashes(plan).values()), set[str]()
            orders = Orders(folder, manifest.recipe, task_outputs(plan), hashes, secrets.token_hex(8), timeout, retries)
            with closing(place.run(orders, missing)) as ended:
                for number, record in enumerate(ended, 1):
                    records[record.task.name] = record
                    _log(record, f"[{number}/{len(missing)}]", said)
    return marking_repeats(records.values())
