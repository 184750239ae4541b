"""The tables of docs/performance.md: the time of all that a user calls, beside its peer or its floor.

usage: python benchmarks/speed.py [startup] [chain] [reading] [lcio] [detectors] [occupancy] [files] [plugins]
                                  [jets] [steering] [stack]

All of them take about twelve minutes, and need an idle machine. `stack` needs the extras "ml" and "sim".
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does, and before NumPy is loaded

import json
import subprocess
import sys
import time
import zlib
from contextlib import closing, contextmanager
from functools import wraps
from itertools import pairwise
from pathlib import Path
from statistics import median
from unittest.mock import patch

import awkward as ak
import inputs
import uproot
from samples import SHARED, print_table, run_tables, sample
from timing import command, cpu_seconds, per_event

from pipeline import Flag, Input, Output, Pipeline, Processor
from pipeline.execution.source import BATCH_BYTES
from pipeline.io.inputs import open_input
from pipeline.io.lcio.records import records_of, stored_bytes
from pipeline.io.reader import EventFile

OUT = "--output", "out.root", "--overwrite"
READING = "(reading)"


def peak_mb(*arguments):
    command("run", *arguments, *OUT, "--report", "report.json")
    return json.loads(Path("report.json").read_text())["peak_memory_mb"]


def startup():
    command("run", "example", *OUT)
    cases = {
        "`makaira --help`": ["--help"],
        "`run example --max-events 1`": ["run", "example", "--max-events", 1, *OUT],
        "`check ild`, on a plain ddsim file": ["check", "ild", "--input", sample("ddsim_uds91")],
        "`dump`, on the same": ["dump", sample("ddsim_uds91")],
        "`describe Digitizer`": ["describe", "Digitizer"],
        "`list`": ["list"],
    }
    floors = {"Floor: Python": "pass", "Floor: importing awkward, Numba and uproot": "import awkward, numba, uproot"}
    rows = [[name, median(command(*case)[0] for _ in range(5))] for name, case in cases.items()]
    for name, code in floors.items():
        rows.append([name, median(command("-c", code, program=sys.executable)[0] for _ in range(5))])
    rows.append(["`run example`, compiling", command("run", "example", *OUT, MAKAIRA_CACHE="cache")[0]])
    print_table(["Start-up", "Wall s"], [[name, f"{wall:.2f}"] for name, wall in rows])


def chain():
    peers = json.loads((SHARED / "data" / "peer" / "timing.json").read_text())
    repeats = {"uds30": 3, "uds91": 1, "uds200": 1, "uds500": 10, "k0l_barrel": 2, "muons": 10}
    times, rows, yardsticks = {}, [], []
    for name, count in repeats.items():
        ours = times[name] = per_event(Pipeline("ild-tracks"), inputs.copies(sample(name), name, count), repeats=5)
        yardsticks.append(float(subprocess.check_output([sys.executable, SHARED / "tools" / "yardstick.py"])))
        scale = yardsticks[-1] / peers[name]["yardstick_s"]
        whole, digitizer = (scale * peers[name][key] for key in ("pandora_chain_ms", "simdigital_ms"))
        ratios = f"{whole / ours['all']:.0f}", f"{digitizer / ours['HcalDigi']:.0f}"
        memory = peak_mb("ild-tracks", "--input", f"{name}/*.root")
        rows.append([f"`{name}` × {count}", f"{ours['all']:.2f}", f"{whole:.1f}", *ratios, f"{memory:.0f}"])
    print(f"The yardstick took {min(yardsticks):.3f} to {max(yardsticks):.3f} s.\n")
    headings = "Makaira, ms", "Marlin + Pandora, ms", "Times faster", "`Digitizer` over SimDigital", "Peak MB"
    print_table(["Sample", *headings], rows)
    shown = ("uds91", "uds200")
    rows = [[key, *(f"{times[n][key]:.2f}" for n in shown)] for key, ms in times["uds200"].items() if ms >= 0.05]
    print_table(["ms per event", *(f"`{name}`" for name in shown)], rows)


@contextmanager
def time_within(owner, name):
    """A list that gets the CPU seconds of each call of a function."""
    original, seconds = getattr(owner, name), []

    @wraps(original)
    def timed(*arguments, **keywords):
        start = time.process_time()
        result = original(*arguments, **keywords)
        seconds.append(time.process_time() - start)
        return result

    with patch.object(owner, name, timed):
        yield seconds


def reading():
    """Opening a file decompresses its list of branches, which is taken off the floor."""
    files, pipeline, rows = inputs.copies(sample("ddsim_uds91"), "plain", 20), Pipeline("ild"), []
    pipeline.run(sample("ddsim_uds91"), collect="PFOs")
    for library in ("deflate", "zlib"):
        with patch("uproot.compression._decompress_ZLIB.library", library):
            with time_within(uproot.compression, "decompress") as listing:
                open_input(sample("ddsim_uds91")).close()
            with time_within(uproot.compression, "decompress") as floor, time_within(EventFile, "__init__") as opening:
                report = pipeline.run(files, output="out.root", overwrite=True).report
        times = sum(opening), report.cpu_seconds[READING] - sum(opening), sum(floor) - 20 * sum(listing)
        rows.append([library, *(f"{1e3 * seconds / 20:.0f}" for seconds in times)])
    print_table(["ms per file of 8 dijets", "Opening", "Reading the columns", "Of that, decompressing"], rows)


def lcio():
    """Each file is repeated to 60 events. The floor is zlib on its records, as LCIO's own library has it."""

    def read_all():
        with closing(open_input(path)) as file:
            for span in pairwise(file.cut(file.origin.types, 0, file.entries, BATCH_BYTES)):
                batch = file.read(*span)
                for name in file.origin.types:
                    batch.stored(name).loaded()

    def decompress():
        with path.open("rb") as file:
            for record in [each for each in records_of(file, path.stat().st_size) if each.is_compressed]:
                zlib.decompress(stored_bytes(file, record))

    rows, path = [], Path("long.slcio")
    for name in ("l2_nnh_sim", "l2_nnh_rec"):
        path.write_bytes(20 * (SHARED / f"data/lcio/{name}.slcio").read_bytes())
        rows.append([f"`{name}`", *(f"{1e3 * cpu_seconds(work) / 60:.1f}" for work in (read_all, decompress))])
    print_table(["LCIO, ms per event", "Reading every column", "Decompression"], rows)


def jets():
    command("run", "ild-tracks", "--input", sample("uds91"), "--output", "pfos.root", "--overwrite")
    print(f"Jets and the ntuple: {per_event(Pipeline('jets', {'jets': 2}), 'pfos.root')['all']:.2f} ms per dijet\n")


def detectors():
    cases = {"ILD_l2_v02": "uds91", "ILD_l5_o1_v02": "l5_uds91", "ILD_l5_o2_v02": "l5_uds91", "CLD_o2_v06": "cld_uds91"}
    rows = []
    for detector, name in cases.items():
        pipeline, path = Pipeline("ild-tracks", {"detector": detector}), SHARED / f"data/tracked/{name}.edm4hep.root"
        clusters = pipeline.run(path, collect="Clusters").events.collection("Clusters")
        hits, whole = len(clusters["hits.index"]) / len(clusters.counts), per_event(pipeline, path, repeats=5)["all"]
        rows.append([detector, f"{hits:.0f}", f"{whole:.2f}", f"{1e3 * whole / hits:.2f}"])
    print_table(["91 GeV dijets with real tracks", "Hits", "ms per event", "µs per hit"], rows)


def occupancy():
    rows = []
    for factor in (1, 10, 40):
        path = inputs.piled_up(sample("uds91"), f"piled{factor}.root", factor, 200)
        whole = per_event(Pipeline("ild-tracks"), path)["all"]
        rows.append([factor, f"{whole:.1f}", f"{whole / factor:.2f}", f"{peak_mb('ild-tracks', '--input', path):.0f}"])
    print_table(["Dijets of 91 GeV in an event", "ms per event", "ms per dijet", "Peak MB"], rows)


def files():
    """The floor of copying is to decompress the input and compress the output."""
    rows, copy = [], Pipeline({}).add("EventWriter")
    for name in ("uds91", "ddsim_uds91"):
        copy.run(sample(name), output="out.root", overwrite=True)
        with time_within(uproot.compression, "decompress") as one, time_within(uproot.compression, "compress") as two:
            whole = per_event(copy, sample(name), repeats=2)["all"]
        floor = 1e3 * sum(one + two) / 3 / open_input(sample(name)).entries
        rows.append([f"Copying `{name}`", f"{whole:.2f}", f"{floor:.2f}, (de)compression"])
    command("run", "ild-tracks", "--input", sample("uds91"), "--output", "pfos.root")
    merging = command("merge", inputs.copies("pfos.root", "parts", 8), *OUT)[1]
    rows.append(["`merge` of 8 outputs, with start-up", f"{1e3 * merging / 4000:.2f}", ""])
    small = inputs.copies(sample("example"), "small", 1000)
    whole, memory = command("run", "ild-tracks", "--input", small, *OUT, "--report", "report.json")[1], "peak_memory_mb"
    memory = json.loads(Path("report.json").read_text())[memory]
    rows.append([f"`ild-tracks` on 1000 files of 12 dijets ({memory:.0f} MB)", f"{1e3 * whole / 12_000:.2f}", ""])
    api = cpu_seconds(lambda: Pipeline("ild-tracks").run(sample("uds91"), collect="PFOs")["PFOs"])
    rows.append(["The Python API, `uds91` to an awkward array of PFOs", f"{1e3 * api / 500:.2f}", ""])
    print_table(["Job", "ms per event", "Floor"], rows)


class Batchwise(Processor):
    hits: str = Input("CalorimeterHit", "Hits")

    def process(self, batch):
        ak.sum(batch[self.hits].energy, axis=1)


class Eventwise(Processor):
    hits: str = Input("CalorimeterHit", "Hits")

    def process_event(self, event):
        event[self.hits].energy.sum()


class Selecting(Eventwise):
    chosen: str = Output("CalorimeterHit", "Chosen")
    found = Flag()

    def process_event(self, event):
        hits = event[self.hits]
        chosen = hits[hits.energy > 0.9]
        return {self.chosen: chosen, self.found: len(chosen) > 0}


def plugins():
    """These processors do next to nothing, so all of the time is the framework's."""
    path = inputs.small_events("small.root", events=20_000, hits=100)
    cases = {
        "Per batch, reads a collection": Batchwise,
        "Per event, reads a collection": Eventwise,
        "Per event, also makes a collection and a flag": Selecting,
    }
    times = {name: cpu_seconds(lambda kind=kind: Pipeline({}).add(kind).run(path)) for name, kind in cases.items()}
    print_table(["Plug-in", "µs per event"], [[name, f"{1e6 * s / 20_000:.1f}"] for name, s in times.items()])


def time_steering(jobs):
    """Each job is (steering, input, output, options). It runs twice, since the first may compile."""
    rows = []
    for name, source, output, *options in jobs:
        arguments = "run", name, *(["--input", source] if source else []), "--output", output, "--overwrite", *options
        seconds = min(command(*arguments, "--report", "report.json")[1] for _ in range(2))
        report = json.loads(Path("report.json").read_text())
        given = f"`{Path(str(source).removesuffix('/*.root')).name.split('.')[0]}`" if source else ""
        rows.append([f"`{name}`", given, report["events"], f"{seconds:.1f}", f"{report['peak_memory_mb']:.0f}"])
    print_table(["Steering", "Input", "Events", "CPU s, with start-up", "Peak MB"], rows)


def steering():
    jets, kaons = sample("uds91"), sample("k0l_barrel")
    time_steering(
        [
            ("example", None, "out.root"),
            ("ild", sample("ddsim_uds91"), "out.root"),
            ("cld", SHARED / "data" / "public" / "cld_sim_podio1.0.root", "out.root"),
            ("ild-tracks", jets, "reconstructed.root"),
            ("ild-digitize", jets, "digitised.root"),
            ("ild-reconstruct", "digitised.root", "out.root"),
            ("hits-only", "digitised.root", "out.root"),
            ("ild-perfect", jets, "out.root"),
            ("ild-label", jets, "labelled.root"),
            ("ild-overlay", "labelled.root", "out.root", "--set", "overlay=labelled.root"),
            ("ild-confusion", "labelled.root", "out.root"),
            ("ild-train", "labelled.root", "weights.safetensors", "--set", "Training.epochs=1"),
            ("calibrate", sample("k0l_calibration"), "out.yaml"),
            ("performance", kaons, "out.html"),
            ("compare", kaons, "out.html"),
            ("display", sample("example"), "out.png"),
            ("table", "reconstructed.root", "out.parquet"),
        ]
    )


def stack():
    prototype = "--set", "detector=SDHCAL_prototype", "--set", "readout=SemiDigital"
    command("run", "dhcal-simulate", "--max-events", 300, "--output", "prototype.root", *prototype[:2])
    time_steering([("dhcal-simulate", None, "pions.root", "--max-events", 300)])
    pions = inputs.copies("pions.root", "pions", 10)
    time_steering(
        [
            ("dhcal-reconstruct", pions, "out.root"),
            ("dhcal-study", pions, "out.html"),
            ("dhcal-train", pions, "out.safetensors", "--set", "epochs=2"),
            ("sdhcal-calibrate", "prototype.root", "out.yaml", "--set", "Calibration.split_at=500"),
        ]
    )
    times = per_event(Pipeline("dhcal-reconstruct"), pions)
    rows = [[name, f"{times[name]:.3f}", f"{1e3 / times[name]:.0f}"] for name in ("Digital", "Network", "all")]
    print_table(["`dhcal-reconstruct`", "ms per shower", "Showers per second"], rows)


if __name__ == "__main__":
    run_tables(startup, chain, reading, lcio, jets, detectors, occupancy, files, plugins, steering, stack)
