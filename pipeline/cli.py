"""The `makaira` command. Everything heavy is imported inside the commands, to keep `--help` quick."""

import os
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from pipeline.errors import MakairaError

_COUNT = click.IntRange(min=0)
_PATH = click.Path(path_type=Path)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="makaira")
def makaira() -> None:
    """Event processing and particle flow for high-granularity calorimeters. Try: makaira run example"""


@makaira.command()
@click.argument("steering")
@click.option("--input", "inputs", multiple=True, metavar="FILE", help="An EDM4hep file; may be repeated.")
@click.option("--output", metavar="FILE", help="The file to write.")
@click.option("--max-events", type=_COUNT, metavar="N", help="Process at most N events.")
@click.option("--skip", type=_COUNT, metavar="N", help="Leave out the first N events.")
@click.option("--seed", type=_COUNT, metavar="N", help="The seed of all random numbers.")
@click.option("--jobs", type=click.IntRange(min=1), default=1, metavar="N", help="Worker processes.")
@click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A constant or Processor.parameter.")
@click.option("--plugin", "plugins", multiple=True, type=_PATH, help="A Python file with processors.")
@click.option("--report", type=_PATH, metavar="FILE.json", help="Also write timing and results as JSON.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
def run(steering: str, jobs: int, report: Path | None, overwrite: bool, **options: Any) -> None:
    """Run STEERING: a YAML file, or a shipped name such as example, ild or ild-tracks."""
    from pipeline.console import show_progress, show_report
    from pipeline.execution.job import run_job
    from pipeline.steering.plan import Options, make_plan

    plan = make_plan(steering, Options(**options))
    with show_progress() as progress:
        outcome = run_job(plan, jobs=jobs, overwrite=overwrite, report_file=report, progress=progress)
    show_report(outcome)


def _stop(number: int, _: object) -> NoReturn:
    click.echo(f"makaira: stopped by {signal.Signals(number).name}", err=True)
    sys.exit(128 + number)


def main() -> None:
    # A worker has one thread; idle BLAS threads would spin and cost CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        makaira()
    except (MakairaError, OSError) as error:
        click.echo(f"makaira: error: {error}", err=True)
        sys.exit(getattr(error, "exit_code", 1))
