"""Small event files, and the command run in this process."""

import logging
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from pipeline import cli
from pipeline.io.reader import EventFile
from pipeline.io.writer import PodioFile
from pipeline.testing import make_events

TYPES = {
    "EventHeader": "EventHeader",
    "Hits": "CalorimeterHit",
    "Clusters": "Cluster",
    "Hot": "subset of CalorimeterHit",
}


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def checkout():
    return Path(__file__).parents[2]


@pytest.fixture
def ddsim(checkout):
    return str(checkout / "tests/data/ddsim_small.edm4hep.root")


@pytest.fixture
def makaira(capsys, monkeypatch):
    """Runs the command. An exception that would be a traceback fails the test."""

    def run(*arguments, code=0):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        monkeypatch.setattr(sys, "argv", ["makaira", *map(str, arguments)])
        try:
            with pytest.raises(SystemExit) as ended:
                cli.main()
        finally:
            logging.getLogger("makaira").handlers.clear()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        outcome = Outcome(ended.value.code, *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run


@pytest.fixture
def write():
    def write_text(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return name

    return write_text


@pytest.fixture
def save():
    def save_events(name, batch, frames=None, parameters=None):
        file = PodioFile(Path(name))
        file.append({name: batch.stored(name) for name in batch.store.types}, parameters or [{}] * len(batch))
        file.close(frames or {})
        return name

    return save_events


@pytest.fixture
def toy(save):
    """Event n has n % 4 hits of 1, 2, 3 GeV in layers 0, 1, 2, one cluster of them, and those over 1 GeV as Hot."""

    def toy_file(name="in.root", events=8, first=0, run=lambda number: 1, encoding="layer:8,x:-8", **options):
        def event(number):
            hits = [{"energy": i + 1, "cellID": i + 256 * number} for i in range(number % 4)]
            header = {"eventNumber": number, "runNumber": run(number)}
            return {"EventHeader": [header], "Hits": hits, "Clusters": [{"hits": hits}], "Hot": hits[1:]}

        batch = make_events(TYPES, [event(number) for number in range(first, first + events)])
        frames = {"metadata": [{"Hits__CellIDEncoding": [encoding]}]} if encoding else {}
        return save(name, batch, frames | options.pop("frames", {}), **options)

    return toy_file


@pytest.fixture
def read():
    files = []

    def read_events(name):
        files.append(file := EventFile(Path(name)))
        return file.read(0, file.entries)

    yield read_events
    for file in files:
        file.close()


@pytest.fixture
def contents(read):
    """Every stored value of a file, bit for bit."""

    def of(name):
        batch = read(name)
        collections = [batch.stored(name) for name in batch.store.types if len(batch)]
        return {
            (c.name, path): (c.offsets if path == "" else c[path]).tobytes()
            for c in collections
            for path in ("", *(f"{member}.offsets" for member in c.type.lists), *c.type.columns)
        }

    return of


@pytest.fixture
def copying(write):
    return write("copy.yaml", "execute: [Writer]\nprocessors: {Writer: {type: EventWriter}}")


@pytest.fixture(scope="session")
def podio_python():
    """A command that runs Python with real podio: MAKAIRA_PODIO_PYTHON, or this Python if it has it."""
    command = os.environ.get("MAKAIRA_PODIO_PYTHON", sys.executable)
    if subprocess.run([command, "-c", "import podio.reading, edm4hep"], capture_output=True).returncode:
        pytest.skip("podio cannot be imported")
    return command
