"""Child processes that never outlive their parent."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection
from typing import Any

_PR_SET_PDEATHSIG = 1


def die_with(parent: int) -> None:
    """Have Linux kill this process when the thread that started it ends, even if it hangs in compiled code."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def start_server(module: str, environment: Mapping[str, str], **options: Any) -> tuple[subprocess.Popen, Connection]:
    """A new interpreter that calls the module's `serve` with the other end of the pipe. `options` are Popen's."""
    ours, theirs = multiprocessing.Pipe()
    code = (
        "import sys; sys.path[:] = sys.argv[1:]; "
        f"from pipeline.execution.children import Connection, die_with; die_with({os.getpid()}); "
        "from pipeline.model.shadowing import import_shipped; "
        f"import_shipped({module!r}).serve(Connection({theirs.fileno()}))"
    )
    # It finds modules where this process does. In its own session, its children can be killed with it.
    options |= {"stdin": subprocess.DEVNULL, "pass_fds": [theirs.fileno()], "start_new_session": True}
    with theirs:
        command = [sys.executable, "-P", "-u", "-c", code, *map(str, sys.path)]
        return subprocess.Popen(command, env=environment, **options), ours
