"""Speed, start-up and memory of the default chain, beside Marlin + Pandora's stored times.

usage: python benchmarks/speed.py [--compile] [--memory]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does, and before NumPy is loaded

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from samples import SHARED, print_table, sample

from pipeline.api import Pipeline

MAKAIRA = str(Path(sys.executable).with_name("makaira"))
REPEATS = 5


def per_event(steering, name, output):
    """CPU ms per event, in all and by processor: the median of some jobs in a process that has its kernels loaded."""
    runs = []
    for _ in range(REPEATS):
        start = time.process_time()
        report = Pipeline(steering).run(sample(name), output=output, overwrite=True).report
        seconds = report.cpu_seconds | {"all": time.process_time() - start}
        runs.append({key: 1e3 * value / report.events for key, value in seconds.items()})
    return {key: median(run[key] for run in runs) for key in runs[0]}


def command(*arguments, **environment):
    """Wall seconds, CPU seconds and peak MB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([MAKAIRA, *map(str, arguments)], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"makaira {' '.join(map(str, arguments))} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(folder):
    output = folder / "out.root"
    job = "--output", output, "--overwrite"
    # Before this process grows, since a child's peak memory starts from its parent's.
    command("run", "example", *job)
    cases = {"`makaira --help`": ["--help"], "one event": ["run", "example", "--max-events", 1, *job]}
    rows = [
        [name, *map(median, zip(*(command(*case) for _ in range(REPEATS)), strict=True))]
        for name, case in cases.items()
    ]
    if "--compile" in sys.argv:
        rows.append(["first run, compiling", *command("run", "example", *job, MAKAIRA_CACHE=str(folder / "cache"))])
    for copies in (1, 20) if "--memory" in sys.argv else ():
        inputs = ["--input", sample("uds91")] * copies
        rows.append([f"{500 * copies} events of `uds91`", *command("run", "ild-tracks", *inputs, *job)])
    print_table(["Job", "Wall s", "CPU s", "Peak MB"], [[n, f"{w:.2f}", f"{c:.2f}", f"{m:.0f}"] for n, w, c, m in rows])

    yardstick = float(subprocess.check_output([sys.executable, SHARED / "tools" / "yardstick.py"]))
    peers = json.loads((SHARED / "data" / "peer" / "timing.json").read_text())
    names = "uds30", "uds91", "uds200", "uds500", "k0l_barrel", "muons"
    times, rows = {name: per_event("ild-tracks", name, output) for name in names}, []
    for name, ours in times.items():
        scale = yardstick / peers[name]["yardstick_s"]
        chain, digitizer = (scale * peers[name][key] for key in ("pandora_chain_ms", "simdigital_ms"))
        ratios = f"{chain / ours['all']:.0f}", f"{digitizer / ours['HcalDigi']:.0f}"
        rows.append([f"`{name}`", f"{ours['all']:.2f}", f"{chain:.0f}", *ratios])
    print(f"yardstick {yardstick:.4f} s\n")
    print_table(["Sample", "Makaira, ms", "Marlin + Pandora, ms", "Times faster", "`Digitizer` over SimDigital"], rows)
    shown = {name: times[name] for name in ("uds91", "uds200")} | {
        "ddsim_uds91": per_event("ild", "ddsim_uds91", output)
    }
    rows = [[key, *(f"{t[key]:.2f}" if key in t else "" for t in shown.values())] for key in shown["ddsim_uds91"]]
    print_table(["ms per event", *(f"`{name}`" for name in shown)], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
