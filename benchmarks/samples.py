"""Where the benchmarks find the samples and the Marlin chain's results on them."""

import os
from pathlib import Path

import numpy as np

SHARED = Path(os.environ.get("MAKAIRA_SHARED", Path(__file__).parents[2] / "shared"))


def sample(name):
    return SHARED / "data" / "ild" / f"{name}.edm4hep.root"


def peer_table(name):
    """A row for each event, in the order of the sample."""
    return np.genfromtxt(SHARED / "data" / "peer" / f"{name}.csv", delimiter=",", names=True)


def print_table(headings, rows):
    """As Markdown, ready for the docs."""
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
