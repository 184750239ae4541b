"""Tasks on Dask's workers: those of a running scheduler, or jobs of Slurm or HTCondor."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from pipeline.base.errors import MakairaError, SteeringError, suggestion
from pipeline.base.logs import ROOT
from pipeline.execution.report import FAILED
from pipeline.production.folder import Record
from pipeline.production.runner import Orders
from pipeline.production.supervisor import see_through
from pipeline.production.tasks import Task
from pipeline.steering.yaml_file import load_yaml

_KINDS = ("slurm", "htcondor")
_WATCH_SECONDS, _QUEUE_SECONDS = 2.0, 60.0


class _Call:
    """A task for a worker. It is no tuple or dataclass, which Dask would search and take apart."""

    def __init__(self, orders: Orders, task: Task) -> None:
        self._orders, self._task = orders, task

    def run(self) -> Record:
        from distributed import get_worker

        worker = get_worker()
        state = worker.state.tasks[worker.get_current_task()]
        # Dask cannot interrupt a thread, but marks its task once the driver has gone.
        return see_through(self._orders, self._task, lambda: state.state == "cancelled")


class _Dask:
    def __init__(self, *packages: str) -> None:
        if not all(map(find_spec, ("distributed", *packages))):
            raise SteeringError('many machines need Dask; install Makaira with the extra "batch"')

    def _scheduler(self, orders: Orders, tasks: int, stack: ExitStack) -> Any:
        raise NotImplementedError

    def _has_queued_jobs(self) -> bool:
        return False

    def run(self, orders: Orders, tasks: Sequence[Task]) -> Generator[Record]:
        from distributed import Client

        for name in ("distributed", "asyncio", "tornado"):  # what matters of their failures comes back as an exception
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with ExitStack() as stack:
            client = stack.enter_context(Client(self._scheduler(orders, len(tasks), stack), set_as_default=False))
            keys = [f"makaira-{orders.session}{number}" for number in range(len(tasks))]
            futures = client.map(_Call.run, [_Call(orders, task) for task in tasks], key=keys)
            ended: SimpleQueue[Any] = SimpleQueue()
            for future in futures:
                future.add_done_callback(ended.put)
            by_key = dict(zip(keys, tasks, strict=True))
            while by_key:
                future = _next(ended, client, orders.timeout, self._has_queued_jobs)
                yield _record(future, by_key.pop(future.key), client)
                future.release()


def _next(ended: SimpleQueue[Any], client: Any, timeout: float, has_queued_jobs: Callable[[], bool]) -> Any:
    """The time that jobs wait in a batch system's queue does not count towards the `timeout`."""
    alone_since, asked = None, 0.0
    while True:
        try:
            return ended.get(timeout=min(_WATCH_SECONDS, timeout / 4))
        except Empty:
            _check_connection(client)
            now = time.monotonic()
            if client.scheduler_info()["workers"]:
                alone_since = None
            elif alone_since is None:
                alone_since = asked = now
                ROOT.info("waiting for workers")
            elif now - asked > min(_QUEUE_SECONDS, timeout / 4):
                asked, alone_since = now, now if has_queued_jobs() else alone_since
                if now - alone_since > timeout:
                    raise MakairaError(
                        f"the scheduler has had no worker for {timeout:g} s, and none waits in a queue; "
                        "the workers' logs may tell why"
                    ) from None


def _check_connection(client: Any) -> None:
    if client.status != "running":
        raise MakairaError("the connection to the Dask scheduler is lost; the same command will do the rest")


def _record(future: Any, task: Task, client: Any) -> Record:
    try:
        record: Record = future.result()
    except Exception as error:  # such as a task that has lost too many workers
        _check_connection(client)
        return Record(task, FAILED, f"Dask could not run it: {error!r}")
    return record


class Scheduler(_Dask):
    """One that is running already."""

    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address

    def _scheduler(self, orders: Orders, tasks: int, stack: ExitStack) -> str:
        from distributed.comm import resolve_address

        try:
            resolve_address(self._address)
        except ValueError as error:
            raise SteeringError(f"--scheduler {self._address}: {error}; it is like tcp://HOST:8786") from None
        return self._address


class Cluster(_Dask):
    """A scheduler in the driver, and `jobs` workers in a batch system's queue."""

    def __init__(self, file: Path, jobs: int) -> None:
        super().__init__("dask_jobqueue")
        self._file, self._jobs, self._options = file, jobs, _plain(load_yaml(file))
        if (kind := str(self._options.pop("type", ""))) not in _KINDS:
            raise SteeringError(f"{file}: unknown type '{kind}'; {suggestion(kind, _KINDS)}")
        self._kind = kind

    def start(self, folder: Path, stack: ExitStack) -> Any:
        from pipeline.production.queues import start_cluster

        try:
            self._cluster = start_cluster(self._kind, self._options, folder, stack)
        except (TypeError, ValueError, RuntimeError) as error:
            raise SteeringError(f"{self._file}: {str(error).partition('. ')[0]}") from None
        stack.callback(_close, self._cluster)
        return self._cluster

    def _has_queued_jobs(self) -> bool:
        from pipeline.production.queues import is_waiting

        return is_waiting(self._kind, self._cluster)

    def _scheduler(self, orders: Orders, tasks: int, stack: ExitStack) -> Any:
        cluster, jobs = self.start(orders.folder.path, stack), min(self._jobs, tasks)
        cluster.scale(jobs=1)
        try:
            cluster.sync(_submitted, cluster)
        except (RuntimeError, OSError) as error:
            raise MakairaError(f"the batch system did not take a job: {' '.join(str(error).split())}") from None
        cluster.scale(jobs=jobs)
        cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs, interval="30s")  # replaces those that run out of time
        return cluster


def _close(cluster: Any) -> None:
    with suppress(AssertionError):  # Dask's last check, which a job that was never accepted fails
        cluster.close()


async def _submitted(cluster: Any) -> None:
    """A cluster only logs that a job was refused, and waits. Awaiting the job itself raises the refusal."""
    await cluster
    for job in list(cluster.workers.values()):
        await job


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value
