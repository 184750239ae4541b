"""A real scheduler and worker processes on loopback, and the same events for every way to split a job."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from pipeline import SteeringError
from pipeline.base.files import shipped_folder
from pipeline.execution.job import run_job
from pipeline.production.clusters import Cluster
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan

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
    other = {"assignments": ["HcalDigi.thresholds=[0.114, 5, 15]", "miscalibrated=true"]}
    assert contents(run("other.root", other)) != whole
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


AWKWARD = "my reco; touch x 'a' \"b\" `touch y` 5%J #"


def test_htcondors_file_keeps_the_folder_as_text(checkout, tmp_path, write):
    text = (checkout / "docker/htcondor.yaml").read_text() + "scheduler_options: {host: 127.0.0.1}\npython: ./show\n"
    Path(write("show", '#!/bin/sh\nprintf "%s\\n" "$@"')).chmod(0o755)
    (folder := tmp_path / AWKWARD / ".drafts").mkdir(parents=True)
    with ExitStack() as stack:
        script = Cluster(Path(write("cluster.yaml", text)), 2).start(folder.parent, stack).job_script()
        # As condor_submit's manual has it: within the double and then the single quotes, a doubled one is itself.
        command = re.search("""^Arguments = "-c '(.*)'"$""", script, re.M)[1].replace('""', '"').replace("''", "'")
        words = subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout.splitlines()
        files = [Path(word.partition("=")[2]) for word in words if word.startswith("--tls")]
        assert [(file.parent, file.is_file()) for file in files] == [(folder, True)] * 3
    assert f"LogDirectory = {folder.parent}/logs\n" in script
    assert not any(map(Path.exists, map(Path, "xy")))
    with ExitStack() as stack, pytest.raises(SteeringError, match=r"with '\$' in it"):
        Cluster(Path("cluster.yaml"), 2).start(tmp_path / "$(HOME)", stack)


def test_a_slurm_job_that_waits_in_the_queue_and_then_works(job, write, monkeypatch, start, until, checkout, sprung):
    """The job's script is started once the driver has waited for it for longer than its time limit."""
    for name, body in {"sbatch": 'cp "$1" job.sh; echo 7', "squeue": "echo >> asked; echo 7", "scancel": ""}.items():
        Path(write(f"bin/{name}", f"#!/bin/sh\n{body}")).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    text = (checkout / "docker/slurm.yaml").read_text() + "scheduler_options: {host: 127.0.0.1}\nnanny: false\n"
    text += "worker_extra_args: [--host, 127.0.0.1]"
    Path("trap").write_text("wait")
    folder = Path(AWKWARD + " $HOME").absolute()
    quick = "import pipeline.production.clusters as c; n = c._next; c._next = lambda e, k, _, q: n(e, k, 0.1, q)"
    driver = start(*job[:3], "in/b.root", "--folder", folder, "--cluster", write("c.yaml", text), before=quick)
    until(lambda: driver.poll() is not None or (Path("asked").exists() and len(Path("asked").read_text()) > 10))
    assert driver.poll() is None, driver.stdout.read()
    directives = [
        shlex.split(line[1:], comments=True) for line in Path("job.sh").read_text().splitlines() if "#SB" in line
    ]
    assert ["SBATCH", "-o", f"{folder}/logs/makaira-%J.out".replace("5%J", "5%%J")] in directives
    worker = subprocess.Popen(["bash", "job.sh"], stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        until(sprung)
        family = [psutil.Process(driver.pid), psutil.Process(worker.pid), *psutil.Process(worker.pid).children(True)]
        listening = [c.laddr.ip for each in family for c in each.net_connections() if c.status == psutil.CONN_LISTEN]
        assert (len(listening), set(listening)) == (4, {"127.0.0.1"})
        Path("trap").unlink()
        assert driver.wait(90) == 0
    finally:
        os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()
    assert (folder / "b.out.root").is_file()
    assert not any(map(Path.exists, map(Path, "xy")))


def test_a_bad_cluster_file_and_a_refused_job(makaira, job, write, monkeypatch):
    Path(write("bin/sbatch", "#!/bin/sh\necho invalid partition >&2; exit 1")).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    cluster = write("c.yaml", "type: slurm\nscheduler_options: {host: 127.0.0.1}")
    assert "invalid partition" in makaira(*job, "--cluster", cluster, code=1).err
    (
        write("bin/sbatch", "#!/bin/sh\necho 7"),
        write("bin/scancel", "#!/bin/sh"),
        write("bin/squeue", "#!/bin/sh\necho 8"),
    )
    for path in Path("bin").iterdir():
        path.chmod(0o755)
    assert "none waits in a queue" in makaira(*job, "--cluster", cluster, "--timeout", 0.1, code=1).err
    unsafe = write("c.yaml", "type: slurm\nsecurity: null\nscheduler_options: {host: 127.0.0.1}")
    assert "only with its certificate" in makaira(*job, "--cluster", unsafe, code=2).err
    assert "did you mean 'slurm'" in makaira(*job, "--cluster", write("c.yaml", "type: slrum"), code=2).err
