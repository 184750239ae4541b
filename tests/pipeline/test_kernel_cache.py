"""The cache of compiled kernels, shared by processes that start at once and by machines that differ."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
    import sys
    import numpy as np
    from pipeline import kernel

    @kernel
    def total(values):
        return values.sum()

    sums = [int(total(np.arange(5, dtype=kind))) for kind in sys.argv[1:]]
    print(sums, len(total.stats.cache_misses))
"""


def start(*kinds, **environment):
    environment = os.environ | {"MAKAIRA_CACHE": "cache"} | environment
    return subprocess.Popen([sys.executable, "sums.py", *kinds], env=environment, stdout=subprocess.PIPE, text=True)


def said(process):
    return process.communicate()[0].strip()


def test_the_cache(write):
    write("sums.py", SCRIPT)
    kinds = "int16", "float32", "int16"
    assert [said(process)[:4] for process in list(map(start, kinds))] == ["[10]"] * 3
    files = sorted(Path("cache/__main__").iterdir())
    assert len(files) == 2
    # From a prebuilt folder alone, with nowhere to write.
    assert said(start(*kinds, MAKAIRA_PREBUILT="cache", MAKAIRA_CACHE="sums.py/none")) == "[10, 10, 10] 0"
    files[0].write_bytes(files[0].read_bytes()[:500])
    assert said(start(*kinds)) == "[10, 10, 10] 1"
    assert said(start("int16", NUMBA_CPU_NAME="generic")) == "[10] 1"
