"""The commands produce, status and merge. As in `pipeline.cli.main`, everything heavy is imported inside them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeline.base.errors import SteeringError
from pipeline.cli import options as shared

if TYPE_CHECKING:
    from pipeline.production.places import Place

_VERIFY = click.option("--verify", is_flag=True, help="Also read every output, and compare its checksum.")


def _place(jobs: int, scheduler: str | None, cluster: Path | None) -> Place:
    from pipeline.production.clusters import Cluster, Scheduler
    from pipeline.production.places import Local

    if scheduler and (cluster or jobs > 1):
        raise click.UsageError("--scheduler uses the workers that it has, so it takes neither --cluster nor --jobs")
    return Scheduler(scheduler) if scheduler else Cluster(cluster, jobs) if cluster else Local(jobs)


def _show(found: Mapping[str, Any]) -> None:
    from pipeline.production.status import lines

    for line in lines(found):
        click.echo(line)


@click.command()
@click.argument("steering")
@shared.INPUT
@click.option(
    "--folder", required=True, type=shared.user_path, metavar="FOLDER", help="For the outputs and their record."
)
@click.option("--jobs", type=shared.POSITIVE, default=1, metavar="N", help="Processes here, or jobs of a --cluster.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--cluster", type=shared.user_path, metavar="FILE.yaml", help="Start Dask workers on Slurm or HTCondor.")
@click.option("--shard", metavar="I/N", help="Do only part I of N of the tasks, counted from 0.")
@click.option("--split", type=shared.POSITIVE, default=1, metavar="K", help="Make K tasks of each input.")
@click.option("--retries", type=shared.COUNT, default=2, metavar="N", help="More tries after a passing fault [2].")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=1800,
    metavar="SECONDS",
    help="How long a task may make no progress, or Dask have no worker and none queued [1800].",
)
@shared.SEED
@shared.SET
@shared.PLUGIN
@shared.LOG_LEVEL
@_VERIFY
@click.option("--dry-run", is_flag=True, help="Only tell what is done and what is not.")
@click.option("--overwrite", is_flag=True, help="Set aside the outputs of inputs that are no longer named.")
def produce(
    steering: str, folder: Path, jobs: int, scheduler: str | None, cluster: Path | None, shard: str | None, **given: Any
) -> None:
    """Run STEERING on each input, into FOLDER. The same command again does only what is missing."""
    from pipeline.base.shard import Shard
    from pipeline.production import driver
    from pipeline.production.status import summary
    from pipeline.steering.options import Options
    from pipeline.steering.planner import make_plan

    try:
        share = None if shard is None else Shard.parse(shard)
    except ValueError as error:
        raise SteeringError(f"--shard {shard}: {error}") from None
    options = Options(**{key: given.pop(key) for key in ("inputs", "seed", "assignments", "plugins", "log_level")})
    place = _place(jobs, scheduler, cluster)
    _show(found := summary(driver.produce(make_plan(steering, options), folder, place, shard=share, **given)))
    raise SystemExit(0 if found["complete"] or given["dry_run"] else 1)


@click.command()
@click.argument("folder", type=shared.user_path)
@_VERIFY
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def status(folder: Path, verify: bool, as_json: bool) -> None:
    """Account for a production's tasks and events. The exit code is 0 only if it is complete."""
    from pipeline.production.status import status as status_of

    found = status_of(folder, verify)
    if as_json:
        click.echo(json.dumps(found, indent=2))
    else:
        _show(found)
    raise SystemExit(0 if found["complete"] else 1)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="FOLDER | FILE...")
@click.option("--output", type=shared.user_path, metavar="PATH", help="The file to write; for a production, a folder.")
@click.option("--events/--no-events", default=True, help="Whether to join a production's event files too.")
@shared.SET
@shared.PLUGIN
@click.option("--force", is_flag=True, help="Also merge files that were made in different ways.")
@shared.OVERWRITE
def merge(names: Sequence[str], output: Path | None, events: bool, force: bool, overwrite: bool, **given: Any) -> None:
    """Join a production, or event files, histogram files or partial results, in the order given."""
    from pipeline.cli.console import show_results
    from pipeline.production.merging.dispatch import merge_files, merge_production
    from pipeline.steering.options import Options
    from pipeline.steering.validation import expanded
    from pipeline.steering.yaml_file import Place

    paths = [path for name in names for path in expanded(name, Path(), Place("merge"))]
    if len(paths) == 1 and isinstance(paths[0], Path) and paths[0].is_dir():
        reports = merge_production(paths[0], output, overwrite, force, Options(**given), events)
    else:
        reports = iter([merge_files(paths, output, overwrite, force, Options(**given))])
    for report in reports:
        show_results(report)
        for written in report.outputs:
            click.echo(f"Wrote {written}")
