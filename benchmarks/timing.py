"""Timing commands and jobs."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

MAKAIRA = str(Path(sys.executable).with_name("makaira"))


def command(*arguments, program=MAKAIRA, **environment):
    """Wall and CPU seconds."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([program, *map(str, arguments)], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{program} {' '.join(map(str, arguments[:12]))} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def cpu_seconds(work, repeats=3):
    """The median, after a first call that loads kernels and libraries."""
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times[1:])


def per_event(pipeline, inputs, repeats=3, **options):
    """CPU ms per event, in all and by processor: the median of some jobs, after one that loads the kernels."""
    runs = []
    for _ in range(repeats + 1):
        start = time.process_time()
        report = pipeline.run(inputs, **{"output": "out.root", "overwrite": True} | options).report
        seconds = report.cpu_seconds | {"all": time.process_time() - start}
        runs.append({key: 1e3 * value / report.events for key, value in seconds.items()})
    return {key: median(run[key] for run in runs[1:]) for key in runs[0]}
