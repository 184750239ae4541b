"""Seeing one task through: a process for it, a time limit, more tries, and its report.

This is what a thread of the driver or of a Dask worker runs. A task that crashes or hangs takes neither with it.
"""

import json
import os
import secrets
import shutil
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.base.errors import MakairaError
from pipeline.base.outputs import write_text
from pipeline.execution.children import start_server
from pipeline.execution.report import DONE, FAILED, Report
from pipeline.production.folder import WAITING, Record
from pipeline.production.runner import News, Orders
from pipeline.production.tasks import Task

_POLL_SECONDS, _IDLE_SECONDS, _LONGEST_PAUSE = 0.2, 2.0, 60


class _Cancelled(Exception):
    pass


class _Runner:
    def __init__(self) -> None:
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask's setting, with which every large array is mapped anew
        self._process, self._pipe = start_server("pipeline.production.runner", environment)

    def close(self) -> int:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._pipe.close()
        return self._process.wait()

    def run(self, orders: Orders, task: Task, drafts: Path, cancelled: Callable[[], bool]) -> News:
        started = heard = time.monotonic()
        news = News(Report(inputs=[str(task.input)]).as_dict())
        try:
            self._pipe.send((orders, task, drafts))
            while time.monotonic() - heard < orders.timeout:
                if cancelled():
                    raise _Cancelled
                if self._pipe.poll(_POLL_SECONDS):
                    news, heard = self._pipe.recv(), time.monotonic()
                    if news.is_last:
                        return news
            cause = f"timed out: it made no progress for {orders.timeout:g} s"
        except EOFError, OSError:
            code = self.close()
            cause = f"its process ended: {signal.strsignal(-code) if code < 0 else f'exit code {code}'}"
        failure = {"status": FAILED, "error": cause, "wall_seconds": time.monotonic() - started}
        return News(news.report | failure, is_last=True, may_pass=True)


# Starting a runner takes a second, so each thread keeps its own for the next task of the same production.
_idle: dict[tuple[str, int], _Runner] = {}


def _retire(key: tuple[str, int]) -> None:
    if runner := _idle.pop(key, None):
        runner.close()


def retire_runners() -> None:
    for key in list(_idle):
        _retire(key)


def _try(orders: Orders, task: Task, drafts: Path, cancelled: Callable[[], bool]) -> News:
    runner = _idle.pop(key := (orders.session, threading.get_ident()), None) or _Runner()
    try:
        news = runner.run(orders, task, drafts, cancelled)
    except BaseException:
        runner.close()
        raise
    if news.report["status"] != DONE:
        runner.close()
        return news
    _idle[key] = runner
    timer = threading.Timer(_IDLE_SECONDS, _retire, [key])
    timer.daemon = True
    timer.start()
    return news


def _pause(seconds: float, cancelled: Callable[[], bool]) -> None:
    end = time.monotonic() + seconds
    while not cancelled():
        if time.monotonic() >= end:
            return
        time.sleep(_POLL_SECONDS)
    raise _Cancelled


def _attempts(orders: Orders, task: Task, drafts: Path, cancelled: Callable[[], bool]) -> dict[str, Any]:
    failures: list[str] = []
    while True:
        _pause(min(2 ** (len(failures) - 1), _LONGEST_PAUSE) if failures else 0, cancelled)
        shutil.rmtree(drafts.parent, ignore_errors=True)  # what an earlier try left may fill the disk
        drafts.mkdir(parents=True)
        report, _, may_pass = _try(orders, task, drafts, cancelled)
        if not may_pass or len(failures) == orders.retries:
            own = {"name": task.name, "recipe": orders.recipe, "stamp": task.stamp, "earlier_failures": failures}
            return report | {"task": own | report.get("task", {})}
        failures.append(report["error"])


def see_through(orders: Orders, task: Task, cancelled: Callable[[], bool]) -> Record:
    folder, report = orders.folder, {}
    drafts = folder.drafts(task) / secrets.token_hex(4)
    try:
        # Dask runs a task again if it loses the worker, which may have finished it, or may still.
        if (record := folder.record(task, orders.recipe)).state == DONE:
            return record
        report = _attempts(orders, task, drafts, cancelled)
        if report["status"] == DONE or folder.record(task, orders.recipe).state != DONE:
            if report["status"] != DONE:
                shutil.rmtree(drafts, ignore_errors=True)
                drafts.mkdir(parents=True, exist_ok=True)
            write_text(folder.report_file(task), json.dumps(report, indent=1), drafts)
        return folder.record(task, orders.recipe)
    except _Cancelled:
        return Record(task, WAITING)
    except (OSError, MakairaError) as error:
        return Record(task, FAILED, report.get("error") or str(error))
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
        with suppress(OSError):
            drafts.parent.rmdir()
