"""Small event files, a small production, and the command run in this process or in its own."""

import gc
import json
import logging
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from pipeline.cli import main as cli
from pipeline.io.inputs import open_input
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
            gc.unfreeze()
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
        files.append(file := open_input(Path(name)))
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


@pytest.fixture
def job(write, toy, tmp_path):
    """Events 0 to 23 in three files. Those without hits are skipped."""
    Path("in").mkdir()
    for number, name in enumerate("abc"):
        toy(f"in/{name}.root", first=8 * number)
    write("own/trap.py", Path(__file__).with_name("trap.py").read_text())
    write("own/table.txt", "2")
    base = f"""
        plugins: trap.py
        execute: [Trap, Filter, Seen, Writer]
        processors:
          Trap: {{type: Trap, folder: {json.dumps(str(tmp_path))}, table: table.txt}}
          Filter: {{type: CountFilter, collections: Hits}}
          Seen: {{type: Seen}}
          Writer: {{type: EventWriter, file: out.root}}
    """
    write("own/base.yaml", base)
    return "produce", write("job.yaml", "include: own/base.yaml"), "--input", "in/*.root", "--folder", "out"


@pytest.fixture
def outputs(read):
    """The event numbers in each output. Reading fails for a partial file."""
    return lambda: {path.name: read(path).event_numbers.tolist() for path in sorted(Path("out").glob("*.root"))}


@pytest.fixture
def assert_complete(makaira, outputs):
    def check():
        assert [number for numbers in outputs().values() for number in numbers] == [n for n in range(24) if n % 4]
        found = json.loads(makaira("status", "out", "--json", "--verify").out)
        assert (found["events_in"], found["skipped"].popitem()[1], found["events_out"]) == (24, 6, {"Writer": 18})
        assert not found["running"]
        assert not list(Path("out").rglob("*.part"))

    return check


@pytest.fixture(scope="session")
def until():
    def wait(condition, seconds=90):
        end = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < end, "it did not happen in time"
            time.sleep(0.05)
        return value

    return wait


@pytest.fixture
def sprung():
    """The processes in which the trap has sprung."""
    return lambda: list(map(int, Path("sprung").read_text().split())) if Path("sprung").exists() else []


@pytest.fixture
def processes(tmp_path):
    """Those that work in the test's folder, other than this one."""

    def found():
        numbers = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                numbers += [int(folder.name)] * ((folder / "cwd").readlink() == tmp_path)
        return [number for number in numbers if number != os.getpid()]

    if sys.platform != "linux":
        pytest.skip("this looks for processes in /proc")
    return found


@pytest.fixture
def start():
    """The command in a process of its own. `before` is Python to run first."""
    started = []

    def launch(*arguments, before=""):
        code = f"{before}\nfrom pipeline.cli.main import main\nmain()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen([sys.executable, "-P", "-c", code, *map(str, arguments)], **pipes))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
