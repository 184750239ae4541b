"""Throughput on two cores, memory over a long job, and the cost of planning and of a task.

usage: python benchmarks/production.py [throughput] [memory] [planning] [costs]

`throughput` takes two minutes and needs two idle cores. `memory` takes about four minutes.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import inputs
from samples import print_table, run_tables, sample
from timing import MAKAIRA

SAMPLE, EVENTS = sample("uds91"), 500


def timed(*commands, code=0):
    """Wall and CPU seconds of commands that run side by side."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen([MAKAIRA, *map(str, command)], **quiet) for command in commands]
    if any(process.wait() != code for process in processes):
        sys.exit(f"makaira {' '.join(map(str, commands[0][:8]))} failed")
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def job(copies, *options, name="out"):
    files = "--output", f"{name}.root", "--report", f"{name}.json", "--overwrite"
    if not Path(folder := f"copies{copies}").exists():
        inputs.copies(SAMPLE, folder, copies)
    return ["run", "ild-tracks", "--input", f"{folder}/*.root", *files, *options]


def throughput(copies=24):
    """Two separate jobs show what the machine's second core is worth."""
    timed(job(1, "--max-events", 20))  # compiles, if need be
    start_up = timed(job(1, "--max-events", 1))[0]
    times = {
        "`--jobs 1`": timed(job(copies)),
        "`--jobs 2`": timed(job(copies, "--jobs", 2)),
        "two separate jobs, each with half": timed(job(copies // 2), job(copies // 2, name="other")),
    }
    single, events = times["`--jobs 1`"][0], copies * EVENTS
    rows = [
        [name, f"{wall:.1f}", f"{cpu:.1f}", f"{single / wall:.2f}", f"{(single - start_up) / (wall - start_up):.2f}"]
        for name, (wall, cpu) in times.items()
    ]
    print_table([f"{events} events", "Wall s", "CPU s", "Speed-up", f"Without the {start_up:.1f} s of start-up"], rows)


def memory():
    rows = []
    for events in (1_000, 50_000):
        cpu = timed(job(events // EVENTS))[1]
        report = json.loads(Path("out.json").read_text())
        size = Path("out.root").stat().st_size
        rows.append([report["events"], f"{report['peak_memory_mb']:.0f}", f"{1e3 * cpu / events:.2f}", size // 10**6])
    print_table(["Events", "Peak MB", "CPU ms per event", "Output MB"], rows)


def planning(files=10_000):
    """A finished production is imitated by copying the record of one real task."""
    command = "produce", "ild-tracks", "--input", inputs.copies(SAMPLE, "many", files, whole=1), "--folder", "planned"
    rows = [["`produce --dry-run`, nothing done", *timed([*command, "--dry-run"])]]
    timed([*command, "--shard", f"0/{files}"])
    text = Path("planned/reports/0.json").read_text()
    source = json.loads(text)["ledger"]["spans"][0][0]
    for number in range(1, files):
        own = (
            text.replace(source, str(number)).replace("/0.root", f"/{number}.root").replace("0.pfos", f"{number}.pfos")
        )
        Path(f"planned/reports/{number}.json").write_text(own.replace("partial/0.", f"partial/{number}."))
        for name in ("{}.pfos.edm4hep.root", "partial/{}.zip"):
            Path("planned", name.format(number)).hardlink_to(Path("planned", name.format(0)))
    timed(["status", "planned"])  # fails unless all count as done
    rows += [["`produce`, all done", *timed(command)], ["`status`", *timed(["status", "planned"])]]
    print_table([f"{files} files", "Wall s", "CPU s"], [[name, f"{w:.1f}", f"{c:.1f}"] for name, w, c in rows])


def costs(files=5):
    few = inputs.copies(SAMPLE, "few", files)
    plain = timed(["run", "ild-tracks", "--input", few, "--output", "plain.root"])[1]
    produced = timed(["produce", "ild-tracks", "--input", few, "--folder", "produced"])[1]
    merged = timed(["merge", "produced"])[1]
    sizes = SAMPLE, Path("produced/0.pfos.edm4hep.root")
    rows = [
        [name, f"{1e3 * cpu / files / EVENTS:.2f}"]
        for name, cpu in (("run", plain), ("produce", produced), ("merge", merged))
    ]
    print_table([f"{files} files of {EVENTS} events", "CPU ms per event, with start-up"], rows)
    print("kB per event in and out:", *(f"{path.stat().st_size / EVENTS / 1e3:.0f}" for path in sizes))


if __name__ == "__main__":
    run_tables(throughput, memory, planning, costs)
