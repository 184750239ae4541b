"""What a production does, does again and refuses."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from pipeline.io.locations import Url
from pipeline.production.tasks import make_tasks


def times():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.root")}


def test_a_production_accounts_for_its_events_and_does_only_what_is_missing(makaira, job, assert_complete, toy, read):
    assert "not run: a, b, c" in makaira(*job, "--dry-run").out
    assert not Path("out").exists()
    first = makaira(*job, "--jobs", 2)
    assert_complete()
    assert "\x1b" not in first.out + first.err
    assert read("out/b.out.root")["Values"][:, 0].tolist() == [18, 20, 22, 26, 28, 30]
    report = json.loads(Path("out/reports/b.json").read_text())
    assert (report["status"], report["events"], report["inputs"]) == ("done", 8, [str(Path("in/b.root").absolute())])
    wanted = {hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in ("own/trap.py", "own/table.txt")}
    assert wanted < set(report["hashes"].values())
    assert "type: Trap" in report["steering"]
    assert report["versions"]["numpy"]

    before = times()
    Path("job.yaml").write_text("# a comment changes nothing\ninclude: own/base.yaml")
    assert "Edited since the production was last run" in makaira("status", "out").out
    assert "0 of 3 tasks" in makaira(*job, "--log-level", "info").err
    assert times() == before

    Path("out/a.out.root").unlink()
    os.utime("in/b.root", (0, 0))
    said = makaira("status", "out", code=1).out
    assert "a.out.root is missing" in said
    assert "its input has changed" in said
    assert "2 of 3 tasks" in makaira(*job).err
    assert times()["c.out.root"] == before["c.out.root"]
    assert_complete()

    with Path("out/c.out.root").open("r+b") as file:
        file.seek(2000), file.write(b"rot!")
    makaira("status", "out")
    assert "c.out.root has changed" in makaira("status", "out", "--verify", code=1).out
    toy("in/d.root", 0)
    assert "2 of 4 tasks" in makaira(*job, "--verify").err
    assert_complete()


def test_changes_are_noticed_and_nothing_is_deleted(makaira, job, read, outputs):
    job = (*job[:3], "in/a.root", *job[4:])
    makaira(*job)
    first = Path("out/a.out.root").read_bytes()

    def is_outdated(*options):
        return "out of date: a" in makaira(*job, *options, "--dry-run").out

    assert not is_outdated()
    assert is_outdated("--seed", 1)
    assert is_outdated("--set", "Filter.min_count=2")
    for name, addition in {"own/trap.py": "# new\n", "own/base.yaml": "encodings: {Hits: 'layer:8,y:8'}\n"}.items():
        text = Path(name).read_text()
        Path(name).write_text(text + addition)
        assert is_outdated()
        Path(name).write_text(text)
        assert not is_outdated()

    Path("own/table.txt").write_text("3")
    assert "changed since the last run: Trap.table, --split" in makaira(*job, "--split", 2).err
    assert outputs() == {"a.0of2.out.root": [1, 2, 3], "a.1of2.out.root": [5, 6, 7]}
    assert read("out/a.0of2.out.root")["Values"][:, 0].tolist() == [3, 6, 9]
    assert [path.read_bytes() for path in Path("out/superseded").rglob("*.root")] == [first]

    other = (*job[:3], "in/b.root", *job[4:], "--split", 2)
    assert "are not named now" in makaira(*other, code=2).err
    assert "no processor 'Typo'" in makaira(*job, "--set", "Typo.x=1", code=2).err
    assert list(outputs()) == ["a.0of2.out.root", "a.1of2.out.root"]
    makaira(*other, "--overwrite")
    assert list(outputs()) == ["b.0of2.out.root", "b.1of2.out.root"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--input", "in/../in/a.root"], "named more than once"),
        (["--folder", "own"], "holds other files"),
        (["--folder", "in"], "in the production's own folder"),
        (["--folder", "job.yaml"], "is not a folder"),
        (["--shard", "2/2"], "counted from 0"),
        (["--shard", "half"], "such as 0/4"),
        (["--split", 10**6], "the limit for a production"),
        (["--scheduler", "tcp://127.0.0.1:1", "--jobs", 2], "neither --cluster nor --jobs"),
    ],
)
def test_mistakes_are_refused_before_anything_is_made(makaira, job, options, message):
    assert message in makaira(*job, *options, code=2).err
    assert not Path("out").exists()


def test_planning_opens_no_input(makaira, job, monkeypatch):
    monkeypatch.setattr("uproot.ReadOnlyFile", None)
    Path("files.txt").write_text("".join(f"run{n % 2}/sim_{n // 2}.root\n" for n in range(10_000)))
    assert "10000 not run" in makaira(*job[:3], "files.txt", *job[4:], "--dry-run").out


def test_task_names_are_distinct_and_harmless():
    inputs = [Path("/x/sim.root"), Path("/y/Sim.edm4hep.root"), Path("/-a b;$(c).root"), Url("http://u:p@h/é.root?t=1")]
    names = [task.name for task in make_tasks(inputs, 1)]
    assert (names[0][:4], names[1][:4], names[2:]) == ("sim-", "Sim-", ["_a_b___c_", "_"])
    assert names[0].lower() != names[1].lower()


def test_a_shard_of_a_job_opens_only_its_own_files(makaira, job, read):
    Path("in/c.root").write_text("not for shard 0")
    makaira("run", *job[1:4], "--shard", "0/2")
    assert read("out.root").event_numbers.tolist() == [1, 2, 3, 5, 6, 7, 9, 10, 11]
    assert "shard: 0/2" in makaira("dump", "out.root", "--steering").out
    assert "cannot be combined" in makaira("run", *job[1:4], "--shard", "0/2", "--skip", 1, code=2).err


def test_a_stop_is_accounted_for(makaira, job, write):
    plugin = """
        from pipeline import Processor
        class Halt(Processor):
            def process(self, batch):
                batch.stop(batch.event_numbers == 5, "enough")
    """
    steering = "include: job.yaml\nprocessors: {Halt: {type: Halt, before: Writer}}"
    makaira(job[0], write("halt.yaml", steering), *job[2:], "--plugin", write("halt.py", plugin))
    found = json.loads(makaira("status", "out", "--json").out)
    assert (found["events_in"], found["after_a_stop"], found["passed"]) == (24, 3, 15)
    assert found["events_out"] == {"Writer": 15}


def test_a_failed_job_leaves_a_report_that_the_next_try_replaces(makaira, job):
    def report():
        return json.loads(Path("report.json").read_text())

    command = "run", *job[1:4], "--report", "report.json"
    makaira(*command, "--set", "Filter.typo=1", code=2)
    assert (report()["status"], "no parameter 'typo'" in report()["error"]) == ("failed", True)
    Path("trap").write_text("raise early once")
    makaira(*command, code=1)
    assert (report()["status"], report()["events"], len(report()["inputs"])) == ("failed", 8, 3)
    assert "ZeroDivisionError: a bug" in report()["error"]
    assert min(report()["peak_memory_mb"], len(report()["hashes"]), len(report()["steering"])) > 0
    makaira(*command)
    assert "exists" in makaira(*command, code=2).err
    assert (report()["status"], report()["events"]) == ("done", 24)
    makaira("run", "job.yaml", "--report", "job.yaml", "--overwrite", code=2)
    assert Path("job.yaml").read_text() == "include: own/base.yaml"
