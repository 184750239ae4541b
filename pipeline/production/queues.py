"""Dask's workers as jobs of Slurm or HTCondor. dask-jobqueue pastes paths into its scripts, so they are quoted here."""

import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from os.path import expandvars
from pathlib import Path
from typing import Any

import dask
import dask_jobqueue
from distributed import Security

from pipeline.base.errors import MakairaError, SteeringError

_LOOPBACK = "127.0.0.1:0"
_CLUSTERS = {"slurm": dask_jobqueue.SLURMCluster, "htcondor": dask_jobqueue.HTCondorCluster}
# What no quoting gets through: Slurm's file patterns end at a backslash, and HTCondor expands macros everywhere.
_UNQUOTABLE = {"slurm": r"[\x00-\x1f\\]", "htcondor": r"[\x00-\x1f$]"}
_WAITING = {
    "slurm": ["squeue", "--me", "--noheader", "--states=PENDING,CONFIGURING,SUSPENDED,REQUEUED", "--format=%i"],
    "htcondor": ["condor_q", "-constraint", "JobStatus == 1 || JobStatus == 7", "-autoformat", "ClusterId"],
}


def _certificate(folder: Path, stack: ExitStack) -> Security:
    """Whoever can reach a scheduler or a worker can run code as its owner, so they take only this one."""
    made, files = Security.temporary().get_tls_config_for_role("worker"), {}
    for part in ("cert", "key"):
        file = stack.enter_context(tempfile.NamedTemporaryFile("w", prefix=f".{part}.", dir=folder))  # noqa: SIM115
        file.write(made[part])
        file.flush()
        files[part] = file.name
    roles = {f"tls_{role}_{part}": name for role in ("scheduler", "worker", "client") for part, name in files.items()}
    return Security(require_encryption=True, tls_ca_file=files["cert"], **roles)


def _job_class(kind: str, logs: str) -> type:
    class Job(_CLUSTERS[kind].job_cls):  # type: ignore[misc]
        def __init__(self, *arguments: Any, security: Security, **options: Any) -> None:
            def given(key: str) -> Any:
                return options.pop(key, None) or dask.config.get(f"jobqueue.{options['config_name']}.{key}", None)

            files = security.get_tls_config_for_role("worker")
            own = [f"--tls-{key.replace('_', '-')}={files[key]}" for key in ("ca_file", "cert", "key")]
            # A worker serves plain HTTP even without a dashboard.
            own += ["--no-dashboard", "--dashboard-address", _LOOPBACK]
            extra = [*(given("worker_extra_args") or ()), shlex.join(own)]
            python = given("python") or shlex.join([sys.executable, "-P"])
            super().__init__(*arguments, worker_extra_args=extra, python=python, **options)
            for option in ("-e", "-o") if kind == "slurm" else ():
                quoted = shlex.quote(logs.replace("%", "%%"))
                self.job_header: str = self.job_header.replace(
                    f"#SBATCH {option} {logs}/", f"#SBATCH {option} {quoted}/"
                )

    return Job


def start_cluster(kind: str, given: dict[str, Any], folder: Path, stack: ExitStack) -> Any:
    """`given` are the options of the user's file. The certificate's files last as long as `stack`."""
    options = {"cores": 1, "memory": "2GB", "log_directory": str(folder / "logs"), "job_name": "makaira", **given}
    scheduler = {"dashboard": False, "dashboard_address": _LOOPBACK} | options.pop("scheduler_options", {})
    protocols = {str(each.get("protocol", "tls")).removesuffix("://") for each in (options, scheduler)}
    is_local = re.fullmatch(r"(127\.0\.0\.1|localhost):\d+", str(scheduler["dashboard_address"]))
    if options.pop("security", True) is not True or "security" in scheduler or protocols != {"tls"} or not is_local:
        raise ValueError(
            "a production listens beyond loopback only with its certificate, so `security` and `protocol` cannot be "
            "changed, and a `dashboard_address` is like 127.0.0.1:8787"
        )
    chosen = options.pop("shared_temp_directory", None)
    shared = Path(expandvars(chosen)).expanduser().absolute() if chosen else folder / ".drafts"
    if found := re.search(_UNQUOTABLE[kind], f"{folder}{shared}"):
        raise SteeringError(f"a job of {kind} cannot name a path with {found[0]!r} in it; give --folder another")
    own: dict[str, Any] = {"security": _certificate(shared, stack), "job_cls": _job_class(kind, str(folder / "logs"))}
    return _CLUSTERS[kind](scheduler_options=scheduler, **options, **own)


def is_waiting(kind: str, cluster: Any) -> bool:
    """Whether one of its jobs stands in the queue. A batch system that is too busy to answer may well have one."""
    try:
        done = subprocess.run(_WAITING[kind], capture_output=True, text=True, timeout=120, check=True)
    except subprocess.SubprocessError:
        return True
    except OSError as error:
        raise MakairaError(f"cannot ask {_WAITING[kind][0]} for the jobs that wait: {error.strerror}") from None
    ours = {str(job.job_id).partition(".")[0] for job in list(cluster.workers.values())}
    return bool(ours & set(done.stdout.split()))
