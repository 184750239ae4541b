"""What a person sees of a job: its progress and its report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table

from pipeline.execution.job import Report
from pipeline.kernels import cache_folder

# No markup: names and paths from users are printed as they are.
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
output = Console(markup=False, highlight=False, emoji=False)


class _CompilationNotice(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            messages.print(f"Compiling kernels, which takes under a minute. They are kept in {cache_folder()}")
            self.said = True

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def show_progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; elsewhere a plain line for every tenth of the job."""
    columns = "events", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    # No refresh thread, since workers are forked.
    bar = Progress(*columns, console=messages, auto_refresh=False, disable=not messages.is_terminal)
    task, tenths = bar.add_task("", total=None), 0

    def update(done: int, expected: int) -> None:
        nonlocal tenths
        bar.update(task, completed=done, total=expected, refresh=True)
        if bar.disable and (reached := 10 * done // max(expected, 1)) > tenths:
            tenths = reached
            messages.print(f"{done} of {expected} events")

    with event.install_listener("numba:compile", _CompilationNotice()), bar:
        yield update


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def show_report(report: Report) -> None:
    total = sum(report.cpu_seconds.values())
    table = Table("Processor", box=box.SIMPLE_HEAD)
    for heading in ("CPU s", "ms/event", "share"):
        table.add_column(heading, justify="right")
    for name, seconds in [*report.cpu_seconds.items(), ("total", total)]:
        per_event = f"{1e3 * seconds / report.events:.3f}" if report.events else "-"
        style = "bold" if name == "total" else None
        table.add_row(name, f"{seconds:.3f}", per_event, f"{seconds / (total or 1):.0%}", style=style)
    output.print(table)
    for name, summary in report.results.items():
        output.print(name, style="bold")
        width = max(map(len, summary))
        for key, value in summary.items():
            output.print(f"  {key:<{width}}  {_text(value)}", soft_wrap=True)
    output.print(f"{report.events} events in {report.wall_seconds:.1f} s, peak memory {report.peak_memory_mb:.0f} MB")
