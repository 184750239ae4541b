"""How far a production is, and where each of its events went."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.base.ledger import Ledger, Tally
from pipeline.execution.packages import checksum
from pipeline.execution.provenance import some
from pipeline.execution.report import DONE
from pipeline.production.folder import REPEATED, WAITING, Folder, Manifest, Record
from pipeline.production.locks import has_driver
from pipeline.production.tasks import stamped


def marking_repeats(records: Iterable[Record]) -> list[Record]:
    """Drivers that work side by side cannot know each other's inputs, nor what an input was made from."""
    tally, marked = Tally(), []
    for record in records:
        ledger = record.report.get("ledger") if record.state == DONE else None
        repeat = ledger and tally.repeat((record.task.input, Ledger.from_dict(ledger)))
        marked.append(record._replace(state=REPEATED, cause=repeat) if repeat else record)
    return marked


def records_of(folder: Folder, manifest: Manifest, verify: bool = False) -> list[Record]:
    return marking_repeats(folder.record(task, manifest.recipe, verify) for task in stamped(manifest.tasks()))


def summary(records: Sequence[Record]) -> dict[str, Any]:
    """Events are those of the tasks that are done: in = not read + skipped + passed."""
    reports = [record.report for record in records if record.state == DONE]
    skipped, written = Counter[str](), Counter[str]()
    for report in reports:
        skipped.update(report["skipped"])
        written.update(report["task"]["written"])
    offered, read = (sum(report[key] for report in reports) for key in ("expected_events", "events"))
    stops = sum(bool(report["stopped"]) for report in reports)  # the event that stops a task goes no further
    problems = (record for record in records if record.state not in (DONE, WAITING))
    return {
        "complete": len(reports) == len(records),
        "tasks": {DONE: len(reports)} | Counter(record.state for record in records),
        "events_in": offered,
        "skipped": dict(skipped),
        "after_a_stop": offered - read + stops,
        "passed": read - stops - skipped.total(),
        "events_out": dict(written),
        "cpu_seconds": sum(sum(report["cpu_seconds"].values()) for report in reports),
        "peak_memory_mb": max((report["peak_memory_mb"] for report in reports), default=0),
        "problems": [
            {"task": task.name, "input": str(task.input), "state": state, "cause": cause}
            for task, state, cause, _ in problems
        ],
        "not_run": [record.task.name for record in records if record.state == WAITING],
    }


def status(path: Path, verify: bool = False) -> dict[str, Any]:
    manifest = (folder := Folder(path)).read_manifest()
    sources = manifest.sources.items()
    edited = [name for name, known in sources if Path(name).is_file() and checksum(Path(name)) != known]
    return summary(records_of(folder, manifest, verify)) | {"running": has_driver(path), "edited": edited}


def lines(found: Mapping[str, Any]) -> Iterator[str]:
    for problem in found["problems"]:
        cause = problem["cause"].replace("\n", "\n    ")
        source = "" if problem["input"] in cause else f" ({problem['input']})"
        yield f"{problem['state']}: {problem['task']}{source}: {cause}"
    if found["not_run"]:
        yield f"not run: {some(found['not_run'])}"
    counts = ", ".join(f"{count} {state}" for state, count in found["tasks"].items())
    yield f"Tasks: {counts}" + "; a driver is running" * found.get("running", False)
    rows = {"events in, from the tasks that are done": found["events_in"]}
    rows |= {f"skipped by {reason}": count for reason, count in found["skipped"].items()}
    rows |= {"left when a processor stopped its task": found["after_a_stop"]} if found["after_a_stop"] else {}
    rows |= {"passed the whole chain": found["passed"]}
    rows |= {f"written by {writer}": count for writer, count in found["events_out"].items()}
    yield from (f"{count:>12}  {label}" for label, count in rows.items())
    yield f"{found['cpu_seconds']:.1f} s of CPU time, peak memory {found['peak_memory_mb']:.0f} MB"
    if found.get("edited"):
        yield f"Edited since the production was last run: {some(found['edited'])}"
