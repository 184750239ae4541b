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


CONSTANTS = """
    import enum, typing
    import numba, numpy as np
    from numba.extending import overload

    PAIR, WORD, SCALE, DEEP, HOOKED = (1, (2, 3)), "ab", 5, 7, 11
    TABLE = np.arange(4).reshape(1, 4)
    Point = typing.NamedTuple("Point", [("x", int), ("y", int)])

    class Kind(enum.IntEnum):
        HEAVY = 13

    @numba.njit
    def deep():
        return DEEP

    def hooked():
        pass

    overload(hooked)(lambda: lambda: HOOKED)
"""
KERNELS = """
    import constants
    from constants import PAIR, TABLE, WORD, Kind, deep, hooked
    from pipeline import kernel

    KERNELS = [
        kernel(function)
        for function in (
            lambda point: PAIR[1][1],
            lambda point: len(WORD),
            lambda point: constants.SCALE,
            lambda point: deep(),
            lambda point: hooked(),
            lambda point: len(TABLE),
            lambda point: Kind.HEAVY.value,
            lambda point: point.x,
            lambda point: 0,
        )
    ]
    print([each(constants.Point(1, 2)) for each in KERNELS], [len(each.stats.cache_hits) for each in KERNELS])
"""


def test_a_change_in_anything_that_is_compiled_in_is_noticed(write):
    write("sums.py", KERNELS), write("constants.py", CONSTANTS)
    assert said(start(PYTHONDONTWRITEBYTECODE="1")) == f"[3, 2, 5, 7, 11, 1, 13, 1, 0] {[0] * 9}"
    changed = CONSTANTS.replace('3)), "ab", 5, 7, 11', '4)), "abc", 6, 8, 12').replace("(1, 4)", "(4, 1)")
    write("constants.py", changed.replace("13", "14"))
    assert said(start(PYTHONDONTWRITEBYTECODE="1")) == f"[4, 3, 6, 8, 12, 4, 14, 1, 0] {[0] * 7 + [1, 1]}"
    write("constants.py", changed.replace('("x", int), ("y", int)', '("y", int), ("x", int)'))
    assert said(start()).startswith("[4, 3, 6, 8, 12, 4, 13, 2, 0]")
