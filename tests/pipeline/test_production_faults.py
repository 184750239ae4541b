"""After each fault there is no partial file and no process, and the same command finishes with every event once."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

OTHERS = {"a.out.root": [1, 2, 3, 5, 6, 7], "c.out.root": [17, 18, 19, 21, 22, 23]}
SMALL_BATCHES = "from pipeline.execution.job import run_job; run_job.__kwdefaults__['batch_bytes'] = 3000"


def report_of(task):
    return json.loads(Path(f"out/reports/{task}.json").read_text())


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_to_the_driver(makaira, job, start, until, sprung, processes, outputs, assert_complete, number, code):
    Path("trap").write_text("hang once")
    driver = start(*job)
    until(sprung)
    assert list(Path("out/.drafts").rglob("*.part"))
    assert "a driver is running" in makaira("status", "out", code=1).out
    driver.send_signal(number)
    assert driver.wait(60) == code
    until(lambda: not processes())
    assert list(outputs()) == ["a.out.root"]
    assert "2 of 3 tasks" in makaira(*job).err
    assert_complete()


@pytest.mark.parametrize(("trap", "cause"), [("die", "Killed"), ("hiccup", "Stale file handle")])
def test_a_passing_fault_is_tried_again(makaira, job, processes, assert_complete, trap, cause):
    Path("trap").write_text(f"{trap} once")
    assert "b was tried again" in makaira(*job).err
    assert [cause in failure for failure in report_of("b")["task"]["earlier_failures"]] == [True]
    assert not processes()
    assert_complete()


@pytest.mark.parametrize(
    ("trap", "options", "tries", "cause"),
    [
        ("die", ["--retries", 1], 2, "its process ended: Killed"),
        ("raise", [], 1, "ZeroDivisionError: a bug"),
        ("hang", ["--retries", 0, "--timeout", 6], 1, "timed out"),
    ],
)
def test_a_task_fails_alone(makaira, job, sprung, processes, outputs, assert_complete, trap, options, tries, cause):
    Path("trap").write_text(trap)
    assert cause in makaira(*job, *options, code=1).out
    assert (len(sprung()), outputs(), processes()) == (tries, OTHERS, [])
    assert not list(Path("out").rglob("*.part"))
    report = report_of("b")
    assert (report["status"], report["events"], "type: Trap" in report["steering"]) == ("failed", 8, True)
    assert cause in makaira("status", "out", code=1).out
    assert "is not complete" in makaira("merge", "out", code=1).err
    Path("trap").unlink()
    assert "1 of 3 tasks" in makaira(*job).err
    assert_complete()


def test_bad_files_fail_alone(makaira, job, processes, outputs, assert_complete):
    whole = {name: Path(name).read_bytes() for name in ("in/b.root", "in/c.root")}
    Path("in/b.root").write_bytes(whole["in/b.root"][: len(whole["in/b.root"]) // 2])
    Path("in/c.root").unlink()
    job = (*job[:3], "in/a.root", "--input", "in/b.root", "--input", "in/c.root", *job[4:])
    said = makaira(*job, code=1).out
    assert "in/b.root: the file is truncated" in said
    assert "in/c.root does not exist" in said
    assert (list(outputs()), processes(), report_of("b")["task"]["earlier_failures"]) == (["a.out.root"], [], [])
    for name, content in whole.items():
        Path(name).write_bytes(content)
    makaira(*job)
    assert_complete()


@pytest.fixture
def small_disk(tmp_path):
    """The folder `out` as a file system of its own, and a function that changes its size."""
    (folder := tmp_path / "out").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100k", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True)
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk(makaira, job, small_disk, processes, outputs, assert_complete):
    said = makaira(*job, "--retries", 0, code=1).out
    assert "No space left on device" in said
    assert "Traceback" not in said
    assert (0 < len(outputs()) < 3, processes(), list(Path("out").rglob("*.part"))) == (True, [], [])
    small_disk("10m")
    makaira(*job)
    assert_complete()


def test_two_productions_on_one_folder(makaira, job, start, until, sprung, processes, assert_complete):
    Path("trap").write_text("wait")
    first = start(*job, "--shard", "1/3")
    until(sprung)
    for options in ([], ["--shard", "0/2"], ["--shard", "0/3", "--seed", 1]):
        assert "another production is running" in makaira(*job, *options, code=1).err
    Path("own/table.txt").write_text("2")  # touched, but the same
    others = [start(*job, "--shard", f"{number}/3") for number in (0, 2)]
    assert [other.wait(90) for other in others] == [0, 0]
    Path("trap").unlink()
    assert (first.wait(90), len(sprung()), processes()) == (0, 1, [])
    assert_complete()


@pytest.mark.parametrize(
    ("victim", "number", "code"),
    [("parent", signal.SIGTERM, 143), ("parent", signal.SIGKILL, -9), ("worker", signal.SIGKILL, 1)],
)
def test_a_signal_to_a_job_with_workers(makaira, job, start, until, sprung, processes, read, victim, number, code):
    Path("trap").write_text("hang early once")
    command = "run", *job[1:4], "--jobs", 2, "--report", "report.json"
    parent = start(*command, before=SMALL_BATCHES)
    [worker] = until(sprung)
    assert worker != parent.pid
    os.kill(worker if victim == "worker" else parent.pid, number)
    assert parent.wait(60) == code
    until(lambda: not processes())
    assert not list(Path().glob("[!.]*.root"))
    if code > 0:
        cause = "a worker process was killed" if victim == "worker" else "stopped by SIGTERM"
        assert cause in json.loads(Path("report.json").read_text())["error"]
        assert not list(Path().glob(".*.part"))
    makaira(*command)
    assert read("out.root").event_numbers.tolist() == [n for n in range(24) if n % 4]
