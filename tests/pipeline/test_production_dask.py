"""A real scheduler and worker processes on loopback, and the same events for every way to split a job."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.execution.job import run_job
from pipeline.production.clusters import Cluster
from pipeline.steering.files import shipped_folder
from pipeline.steering.plan import Options, make_plan

pytest.importorskip("dask_jobqueue")
psutil = pytest.importorskip("psutil")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory, until):
    """Its address. The workers have a folder of their own, and so cannot find anything by a relative path."""
    folder = tmp_path_factory.mktemp("dask")
    common = [
        "--scheduler-file",
        "s.json",
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", "."]
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    commands = ["scheduler", "--port", "0"], worker, worker, worker
    started = [subprocess.Popen([sys.executable, "-m", "dask", *command, *common], **quiet) for command in commands]
    try:
        file = folder / "s.json"
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield json.loads(file.read_text())["address"]
    finally:
        for process in started:
            process.kill()
            process.wait()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_default_chain_gives_the_same_bits_for_any_split(makaira, scheduler, contents, copying):
    example = shipped_folder() / "data/example.edm4hep.root"

    def run(name, options=None, **how):
        run_job(make_plan("ild-tracks", Options([example], name, seed=5, **(options or {}))), **how)
        return name

    def merged(*files):
        makaira("merge", *files, "--output", "merged.root", "--overwrite")
        return contents("merged.root")

    def produced(folder, *runs):
        for options in runs:
            makaira("produce", "ild-tracks", "--input", example, "--seed", 5, "--folder", folder, *options)
        makaira("merge", folder)
        return contents(f"{folder}/merged/pfos.edm4hep.root")

    whole = contents(run("whole.root"))
    assert len(whole["PFOs", "energy"]) > 4 * 12 * 20
    assert contents(run("other.root", {"assignments": ["HcalDigi.thresholds=[0.114, 5, 15]"]})) != whole
    assert contents(run("single.root", batch_bytes=1)) == whole
    assert contents(run("workers.root", batch_bytes=400_000, jobs=2)) == whole
    assert merged(run("head.root", {"max_events": 5}), run("tail.root", {"skip": 5})) == whole
    assert merged(*(run(f"shard{number}.root", {"shard": f"{number}/5"}) for number in range(5))) == whole
    assert produced("array", *(["--split", 3, "--shard", f"{number}/2"] for number in (1, 0))) == whole
    assert produced("dask", ["--split", 4, "--scheduler", scheduler]) == whole


def test_a_killed_driver_takes_its_tasks_along(makaira, job, scheduler, start, until, sprung, outputs, assert_complete):
    Path("trap").write_text("hang once")
    driver = start(*job, "--scheduler", scheduler)
    [runner] = until(sprung)
    driver.kill()
    until(lambda: has_ended(runner))
    assert "b.out.root" not in outputs()
    makaira(*job, "--scheduler", scheduler)
    assert_complete()


def test_a_killed_worker_and_edits_under_way(job, scheduler, start, until, sprung, assert_complete, read):
    """The task moves to another worker, which gets the plug-in, include and table as they were at the start."""
    Path("trap").write_text("hang once")
    driver = start(*job, "--scheduler", scheduler)
    [runner] = until(sprung)
    for name in ("own/trap.py", "own/base.yaml", "own/table.txt"):
        Path(name).unlink()
    os.kill(psutil.Process(runner).ppid(), signal.SIGKILL)
    assert driver.wait(120) == 0
    assert has_ended(runner)
    assert read("out/b.out.root")["Values"][0, 0] == 18
    assert_complete()


@pytest.mark.parametrize(("name", "line"), [("slurm", "#SBATCH -J makaira"), ("htcondor", "RequestCpus")])
def test_the_cluster_examples_make_job_scripts_with_certificates(checkout, tmp_path, write, name, line):
    text = (checkout / f"docker/{name}.yaml").read_text() + "scheduler_options: {host: 127.0.0.1}\n"
    (tmp_path / ".drafts").mkdir()
    with Cluster(Path(write("cluster.yaml", text)), 2).start(tmp_path) as cluster:
        script = cluster.job_script()
    assert line in script
    assert "tls://127.0.0.1" in script
    assert "--tls-key" in script


def test_a_bad_cluster_file_and_a_refused_job(makaira, job, write, monkeypatch):
    Path(write("bin/sbatch", "#!/bin/sh\necho invalid partition >&2; exit 1")).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    cluster = write("c.yaml", "type: slurm\nscheduler_options: {host: 127.0.0.1}")
    assert "invalid partition" in makaira(*job, "--cluster", cluster, code=1).err
    assert "did you mean 'slurm'" in makaira(*job, "--cluster", write("c.yaml", "type: slrum"), code=2).err
