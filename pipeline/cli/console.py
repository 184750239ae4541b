"""What a person sees of a job: its progress and its report."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column, Table

from pipeline.base.errors import SteeringError
from pipeline.base.files import shipped_folder
from pipeline.base.kernel_cache import compilation_notice
from pipeline.base.logs import ROOT
from pipeline.cli.reference import block, summary
from pipeline.events.batch import HEADER
from pipeline.execution.dataflow import needed_types
from pipeline.execution.generation import generator_of
from pipeline.execution.report import Report
from pipeline.model.registry import Registry
from pipeline.steering.plan import Plan

# No markup: names and paths from users are printed as they are.
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
output = Console(markup=False, highlight=False, emoji=False)


@contextmanager
def show_progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; elsewhere a plain line for every tenth of the job."""
    columns = "events", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=messages, auto_refresh=False, disable=not messages.is_terminal)
    task, tenths = bar.add_task("", total=None), 0

    def update(done: int, expected: int) -> None:
        nonlocal tenths
        bar.update(task, completed=done, total=expected, refresh=True)
        if bar.disable and (reached := 10 * done // max(expected, 1)) > tenths:
            tenths = reached
            messages.print(f"{done} of {expected} events")

    with compilation_notice(), bar:
        yield update


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _show_values(title: str, values: Mapping[str, Any]) -> None:
    if values:
        output.print(title, style="bold")
        width = max(len(str(key)) for key in values)
        for key, value in values.items():
            output.print(f"  {key!s:<{width}}  {_text(value)}", soft_wrap=True)


def show_results(report: Report) -> None:
    for name, values in report.results.items():
        _show_values(name, values)


def show_report(report: Report) -> None:
    total = sum(report.cpu_seconds.values())
    table = Table("Processor", box=box.SIMPLE_HEAD)
    for heading in ("events", "CPU s", "ms/event", "share"):
        table.add_column(heading, justify="right")
    for name, seconds in [*report.cpu_seconds.items(), ("total", total)]:
        events = report.processed.get(name, report.events)
        per_event, share = f"{1e3 * seconds / events:.3f}" if events else "-", f"{seconds / (total or 1):.0%}"
        table.add_row(name, str(events), f"{seconds:.3f}", per_event, share, style="bold" if name == "total" else None)
    output.print(table)
    show_results(report)
    seen = {flag: report.processed[flag.rpartition(".")[0]] for flag in report.flags}
    _show_values("Flags", {flag: f"true in {count} of {seen[flag]} events" for flag, count in report.flags.items()})
    _show_values("Skipped events", report.skipped)
    for text, value in (("Histograms are in", report.histogram_file), ("Stopped by", report.stopped)):
        if value:
            output.print(f"{text} {value}", soft_wrap=True)
    output.print(f"{report.events} events in {report.wall_seconds:.1f} s, peak memory {report.peak_memory_mb:.0f} MB")


def show_plan(plan: Plan) -> None:
    for processor in plan.processors:
        condition = f", if {plan.conditions[processor.name]}" if processor.name in plan.conditions else ""
        output.print(f"{processor.name} ({plan.type_name(processor)}){condition}", style="bold", soft_wrap=True)
        lists = {
            "renames": [f"{old} to {new}" for old, new in processor.renames().items()],
            "reads": [port.name for port in processor.inputs()],
            "makes": [port.name for port in processor.outputs()],
            "flags": processor.flag_names,
            "writes": list(map(str, processor.files("output file"))),
        }
        for verb, names in lists.items():
            if names:
                output.print(Padding(f"{verb} {', '.join(names)}", (0, 0, 0, 2), expand=False))
    if plan.idle:
        output.print(f"Defined but not run: {', '.join(plan.idle)}")
    if generator_of(plan):
        output.print("No problems found.")
    elif plan.inputs:
        output.print(f"No problems found, with {len(plan.inputs)} input file{'s' * (len(plan.inputs) > 1)}.")
    else:
        needed = ", ".join(sorted(set(needed_types(plan)) - {HEADER}))
        output.print(f"No problems found. No input was given; one must have: {needed or 'nothing'}.")


def show_types(registry: Registry, as_blocks: bool) -> None:
    """A type that cannot be loaded is reported, and does not hide the others."""
    types = {}
    for name in registry:
        try:
            types[name] = registry[name]
        except SteeringError as error:
            ROOT.warning("%s", error)
    if as_blocks:
        output.print("processors:\n" + "\n\n".join(block(name, cls) for name, cls in types.items()), soft_wrap=True)
        return
    first_lines = {path.stem: path.read_text("utf-8").partition("\n")[0] for path in shipped_folder().glob("*.yaml")}
    for title, rows in {
        "Processor type": {name: summary(cls) for name, cls in types.items()},
        "Shipped steering": {name: line.lstrip("# ") for name, line in sorted(first_lines.items())},
    }.items():
        table = Table(Column(title, no_wrap=True), "What it does", box=box.SIMPLE_HEAD)
        for row in rows.items():
            table.add_row(*row)
        output.print(table)
    output.print("`makaira describe TYPE` prints a type's parameters, ready to paste.")
