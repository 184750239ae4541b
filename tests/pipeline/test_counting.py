"""No event is counted twice or left out, however inputs are named, copied, split and joined."""

import json
import shutil
from pathlib import Path

import pytest
import uproot

from pipeline import InputError
from pipeline.execution.source import FileSource
from pipeline.steering.plan import Plan

FILLER = """
    from pipeline import Histogram, Processor

    class Filler(Processor):
        numbers = Histogram(20, 0, 20)

        def process(self, batch):
            self.numbers.fill(batch.event_numbers)
"""


@pytest.fixture
def part(makaira, write, toy):
    """Runs on a.root and b.root, which both number their events from 0, and writes one kind of output."""
    toy("a.root"), toy("b.root", 6), write("filler.py", FILLER)

    def run(kind, name, *options):
        blocks = {"F": {"type": "Filler"}, "W": {"type": "EventWriter", "file": name if kind == "events" else "e.root"}}
        steering = {"plugins": "filler.py", "execute": ["F", "W"], "processors": blocks}
        write("job.yaml", json.dumps(steering | {"histograms": name if kind == "histograms" else "h.root"}))
        options += ("--partial", name) * (kind == "partial")
        makaira("run", "job.yaml", "--input", "[ab].root", "--overwrite", *options)
        return name

    return run


@pytest.mark.parametrize("kind", ["events", "histograms", "partial"])
def test_merge_takes_each_entry_once(makaira, part, toy, read, kind):
    def refusal(*files):
        return makaira("merge", *files, "--output", "refused.root", code=1).err

    def count(*files):
        makaira("merge", *files, "--output", "all.root", "--overwrite")
        with uproot.open("all.root") as file:
            return len(read("all.root")) if kind == "events" else file["F/numbers"].values().sum()

    thirds = [part(kind, f"third{number}", "--shard", f"{number}/3") for number in range(3)]
    half = part(kind, "half", "--shard", "1/2")
    assert count(*thirds) == 14
    assert "third1 and copy hold the same events" in refusal(*thirds, shutil.copy("third1", "copy"))
    assert "third2 and again hold the same events" in refusal(*thirds, part(kind, "again", "--skip", 13))
    assert "a.root and 1 more inputs from 1/3 to 2/3" in refusal("third0", "third2")
    assert "from 1/3 to 1/2" in refusal("third0", half)
    assert "third1 and half hold the same events" in refusal("third0", "third1", half)
    if kind != "partial":
        assert "the same events" in refusal(shutil.copy("all.root", "merged"), "third0")
    assert count("third0", "third2", "--force") == 10
    toy("a.root")
    assert "a.root from 2/3 to 1" in refusal("third0", part(kind, "third1", "--shard", "1/3"), "third2")


def test_a_job_takes_each_input_once(makaira, part, copying, read):
    def refusal(*names, command="run"):
        return makaira(command, copying, *(word for name in names for word in ("--input", name)), code=2).err

    Path("soft.root").symlink_to("a.root"), Path("hard.root").hardlink_to("a.root"), shutil.copy("a.root", "copy.root")
    for other in ("soft.root", "hard.root", "copy.root", "[ab].root"):
        assert "given twice" in refusal("a.root", other)
    assert "a.root and copy.root hold the same events" in refusal("a.root", "copy.root", command="check")
    whole, tail = part("events", "whole"), part("events", "tail", "--skip", 10, "--set", "W.events_per_file=3")
    assert "whole and tail_000 hold the same events, of b.root" in refusal(whole, f"{tail}_*")
    makaira("run", copying, "--input", "tail_*", "--input", part("events", "head", "--max-events", 10))
    makaira("run", copying, "--input", whole, "--input", part("events", "seeded", "--seed", 1), "--output", "two.root")
    assert (len(read("output.edm4hep.root")), len(read("two.root"))) == (14, 28)


def test_shards_stay_accounted_for_through_a_later_job(makaira, part, copying):
    for number in range(2):
        shard = part("events", f"shard{number}", "--shard", f"{number}/2")
        makaira("run", copying, "--input", shard, "--output", f"later{number}.root")
    assert "a shard is missing" in makaira("merge", "later0.root", "--output", "all.root", code=1).err
    makaira("merge", "later?.root", "--output", "all.root")


def test_an_input_that_is_replaced_under_a_job(toy):
    source = FileSource(Plan([], [Path(toy())]))
    task = next(source.tasks())
    source.close(), toy()
    with pytest.raises(InputError, match=r"in\.root was replaced"):
        source.read(task)
    source.close()


def test_merged_shards_hold_their_list_of_inputs_once(makaira, toy, copying):
    names = [toy(f"{'long-name-' * 6}{number}.root", 1) for number in range(4)]
    Path("files.TXT").write_text("\n".join(names))
    for number in range(4):
        makaira("run", copying, "--input", "files.TXT", "--shard", f"{number}/4", "--output", f"shard{number}.root")
    makaira("merge", "shard?.root", "--output", "all.root")
    said = makaira("dump", "all.root", "--provenance").out
    assert said.count(str(Path(names[0]).absolute())) == 1
    assert all(f"shard: {number}/4" in said for number in range(4))


def test_a_production_notices_copies(makaira, job):
    shutil.copy("in/a.root", "in/b.root")
    Path("in/c.root").unlink()
    assert "given twice" in makaira(*job, code=2).err
    makaira(*job, "--shard", "0/2")
    assert "in/b.root hold the same events" in makaira(*job, code=1).out
    assert "1 repeated" in makaira("status", "out", code=1).out


def test_a_production_notices_a_change_in_what_its_plugin_imports(makaira, job, write, monkeypatch):
    monkeypatch.syspath_prepend(Path("lib").absolute())
    write("lib/a_helper.py", "def scale():\n    from a_package.inner import SCALE\n    return SCALE")
    write("lib/a_package/__init__.py", ""), write("lib/a_package/inner.py", "SCALE = 1")
    write("own/trap.py", Path("own/trap.py").read_text() + "\ndef unused():\n    import a_helper\n")
    job = (*job[:3], "in/a.root", *job[4:])
    makaira(*job)
    assert "1 done" in makaira(*job, "--dry-run").out
    write("lib/a_package/inner.py", "SCALE = 2")
    assert "out of date: a" in makaira(*job, "--dry-run").out
