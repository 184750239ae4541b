"""The `makaira` command. Everything heavy is imported inside the commands, to keep `--help` quick."""

import gc
import io
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stderr
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from pipeline.base.errors import Interrupted, MakairaError
from pipeline.base.logs import print_logs
from pipeline.cli import production
from pipeline.cli.options import COUNT, INPUT, LOG_LEVEL, OVERWRITE, PLUGIN, POSITIVE, SEED, SET, user_path
from pipeline.io.locations import as_url, without_secrets

if TYPE_CHECKING:
    from pipeline.model.registry import Registry

_JOB_OPTIONS = (
    click.argument("steering"),
    INPUT,
    click.option("--output", metavar="FILE", help="The file to write."),
    click.option("--max-events", type=COUNT, metavar="N", help="Process at most N events."),
    click.option("--skip", type=COUNT, metavar="N", help="Leave out the first N events."),
    click.option("--shard", metavar="I/N", help="Process only part I of N of the input, counted from 0."),
    SEED,
    click.option("--jobs", type=POSITIVE, default=1, metavar="N", help="Worker processes."),
    SET,
    PLUGIN,
    click.option("--report", type=user_path, metavar="FILE.json", help="Also write a report as JSON, even on failure."),
    click.option("--partial", type=user_path, metavar="FILE.zip", help="Leave fits and histograms to `makaira merge`."),
    LOG_LEVEL,
    OVERWRITE,
)


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_JOB_OPTIONS):
        command = option(command)
    return command


@click.group(
    commands=[production.produce, production.status, production.merge],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="makaira")
def makaira() -> None:
    """Event processing and particle flow for high-granularity calorimeters. Try: makaira run example"""


@makaira.command()
@job_options
def run(steering: str, jobs: int, report: Path | None, partial: Path | None, overwrite: bool, **options: Any) -> None:
    """Run STEERING: a YAML file, or a shipped name such as example, ild or ild-tracks."""
    from pipeline.cli.console import show_progress, show_report
    from pipeline.execution.job import run_job
    from pipeline.execution.report import Report, failure_reported
    from pipeline.steering.options import Options
    from pipeline.steering.planner import make_plan

    with failure_reported(Report(), report, overwrite):
        plan = make_plan(steering, Options(**options))
    gc.freeze()  # all that is imported stays, so collections need not go through it again
    with show_progress() as progress:
        outcome = run_job(
            plan, jobs=jobs, overwrite=overwrite, report_file=report, partial_file=partial, progress=progress
        )
    show_report(outcome)


@makaira.command()
@job_options
@click.option("--resolved", is_flag=True, help="Print the job as one steering file, with every default.")
def check(
    steering: str, jobs: int, report: Path | None, partial: Path | None, overwrite: bool, resolved: bool, **options: Any
) -> None:
    """Find every problem of a job without running it. It takes the options of run."""
    from pipeline.cli.console import show_plan
    from pipeline.execution.check import check_job
    from pipeline.steering.options import Options

    plan = check_job(steering, Options(**options), overwrite, report, partial)
    if resolved:
        click.echo(plan.resolved(), nl=False)
    else:
        show_plan(plan)


@makaira.command()
@click.argument("inputs", nargs=-1, required=True, metavar="SIMULATED-FILE...")
@click.option("--output", required=True, metavar="FILE.yaml", help="The description to write.")
@click.option("--ignore", multiple=True, metavar="NAME", help="Leave out these hits; * and ? are wildcards.")
@click.option("--max-events", type=POSITIVE, metavar="N", help="Measure N events; the default is 300.")
@OVERWRITE
@click.pass_context
def detector(context: click.Context, ignore: Sequence[str], **options: Any) -> None:
    """Draft a detector's description from its simulated events."""
    assignment = "Draft.ignore=" + json.dumps(ignore).replace("${", "$${")
    context.invoke(run, steering="draft-detector", assignments=[assignment], **options)


@makaira.command("import")
@click.argument("source", metavar="FILE.xml", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--output", required=True, type=user_path, metavar="FILE.yaml", help="The steering file to write.")
@click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A constant or Processor.parameter.")
@OVERWRITE
def import_marlin(source: Path, output: Path, assignments: Sequence[str], overwrite: bool) -> None:
    """Turn a Marlin job into a steering file, and list what has no counterpart."""
    from pipeline.base.outputs import Outputs
    from pipeline.cli.dump import printable
    from pipeline.marlin.importer import import_job

    if bad := [text for text in assignments if "=" not in text]:
        raise click.UsageError(f"--set {bad[0]}: expected NAME=VALUE")
    imported = import_job(source, output, dict(text.partition("=")[::2] for text in assignments))
    with Outputs(imported.sources, overwrite) as outputs:
        for path, text in imported.files.items():
            outputs.draft(path).write_text(text, encoding="utf-8")
    for line in (*imported.summary, f"Written: {', '.join(map(str, imported.files))}"):
        click.echo(printable(line))


def _registry(plugins: Sequence[str]) -> Registry:
    from pipeline.model.registry import Registry

    registry = Registry()
    for plugin in plugins:
        registry.load(plugin)
    return registry


@makaira.command("list")
@PLUGIN
@click.option("--blocks", is_flag=True, help="Print every type as describe does.")
def list_types(plugins: Sequence[str], blocks: bool) -> None:
    """List the processor types and the shipped steering files."""
    from pipeline.cli.console import show_types

    show_types(_registry(plugins), blocks)


@makaira.command()
@click.argument("type_name", metavar="TYPE")
@PLUGIN
def describe(type_name: str, plugins: Sequence[str]) -> None:
    """Print a processor type as a documented block for a steering file."""
    from pipeline.cli.reference import block

    click.echo(f"processors:\n{block(type_name, _registry(plugins)[type_name])}")


@makaira.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@PLUGIN
def reference(folder: Path, plugins: Sequence[str]) -> None:
    """Write processors.md and steering.schema.json, for all known types, into FOLDER."""
    from pipeline.cli.reference import reference_page, steering_schema

    registry = _registry(plugins)
    types = {name: registry[name] for name in registry}
    schema = json.dumps(steering_schema(types), indent=1, ensure_ascii=False) + "\n"
    for name, text in {"processors.md": reference_page(types), "steering.schema.json": schema}.items():
        (folder / name).write_text(text, encoding="utf-8")
        click.echo(folder / name)


@makaira.command()
@click.argument("name", metavar="FILE")
@click.option("--event", "entry", type=COUNT, metavar="N", help="Show the objects of entry N, counted from 0.")
@click.option("--collection", "patterns", multiple=True, metavar="NAME", help="Only these; * and ? are wildcards.")
@click.option("--limit", type=COUNT, default=10, metavar="N", help="Objects to show of each collection; 0 is all.")
@click.option("--provenance", is_flag=True, help="Show the parameters of runs, metadata and earlier jobs.")
@click.option("--steering", is_flag=True, help="Print the steering that repeats the job which wrote FILE.")
def dump(name: str, entry: int | None, patterns: Sequence[str], limit: int, provenance: bool, steering: bool) -> None:
    """Show an event file's collections, sizes and encodings, its provenance or one event."""
    from pipeline.cli import dump as views
    from pipeline.execution.source import check_exists
    from pipeline.io.inputs import open_input

    if (entry is not None) + provenance + steering > 1:
        raise click.UsageError("give only one of --event, --provenance and --steering")
    check_exists(path := as_url(name) or user_path(name))
    with closing(open_input(path)) as file:
        names = views.chosen_names(file, patterns)
        if steering:
            lines = iter(views.stored_steering(file).splitlines())
        elif entry is not None:
            lines = views.event(file, entry, names, limit)
        else:
            lines = views.provenance(file) if provenance else views.overview(file, names)
        for line in lines:
            click.echo(views.printable(line))


def _stop(number: int, _: object) -> NoReturn:
    click.echo(f"makaira: stopped by {signal.Signals(number).name}", err=True)
    raise Interrupted(128 + number)


def main() -> None:
    # A worker has one thread; idle BLAS threads would spin and cost CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    print_logs()
    try:
        sys.exit(makaira(standalone_mode=False) or 0)
    except click.ClickException as error:
        with redirect_stderr(io.StringIO()) as shown:
            error.show()
        click.echo(without_secrets(shown.getvalue()), nl=False, err=True)
        sys.exit(error.exit_code)
    except (MakairaError, OSError) as error:
        click.echo(f"makaira: error: {without_secrets(str(error))}", err=True)
        sys.exit(getattr(error, "exit_code", 1))
    except UnicodeEncodeError as error:
        click.echo(f"makaira: error: this locale cannot encode {error.object[:200]!a}; set PYTHONUTF8=1", err=True)
        sys.exit(2)
