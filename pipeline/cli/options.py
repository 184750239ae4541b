"""The options that several commands share."""

from pathlib import Path

import click


def user_path(name: str) -> Path:
    return Path(name).expanduser()


COUNT, POSITIVE = click.IntRange(min=0), click.IntRange(min=1)
INPUT = click.option(
    "--input", "inputs", multiple=True, metavar="FILE", help="An event file, a URL, a pattern or a .txt list."
)
SEED = click.option("--seed", type=COUNT, metavar="N", help="The seed of all random numbers.")
SET = click.option(
    "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A constant or Processor.parameter."
)
PLUGIN = click.option(
    "--plugin", "plugins", multiple=True, metavar="PATH", help="A Python file or module with processors."
)
LOG_LEVEL = click.option("--log-level", metavar="LEVEL", help="debug, info, warning, error or silent.")
OVERWRITE = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
