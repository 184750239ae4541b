"""Where the benchmarks find the samples and the Marlin chain's results on them, and how they print theirs."""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

SHARED = Path(os.environ.get("MAKAIRA_SHARED", Path(__file__).parents[2] / "shared")).resolve()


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


def run_tables(*tables):
    """Those that the command line names, or all, in a folder that is removed afterwards."""
    known = {table.__name__: table for table in tables}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"unknown: {', '.join(unknown)}; known: {', '.join(known)}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or known:
            known[name]()
