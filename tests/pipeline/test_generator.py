"""Jobs whose events a generator makes."""

import numpy as np
import pytest

from pipeline import Collection, Generator, Output, Pipeline, SteeringError


class Dice(Generator):
    may_spread = True
    throws = Output("float", "Throws")

    def run_parameters(self):
        return {"sides": ["six"]}

    def process(self, batch):
        values = [np.random.default_rng(key).random() for key in batch.random_keys()]
        return {self.throws: Collection.of("float", np.arange(len(batch) + 1), {"value": np.array(values)})}


def throws(batch_size=4, **options):
    made = Pipeline({}).add(Dice, events=10, batch_size=batch_size).run(collect="Throws", **options).events
    return dict(zip(made.event_numbers.tolist(), made.collection("Throws")["value"].tolist(), strict=True))


def test_an_event_depends_on_its_number_and_the_seed_alone():
    whole = throws()
    assert list(whole) == list(range(10))
    assert len(set(whole.values())) == 10
    assert throws(batch_size=3, jobs=2) == whole
    assert throws(skip=7) == {number: whole[number] for number in (7, 8, 9)}
    assert throws(shard="0/3") | throws(shard="1/3") | throws(shard="2/3") == whole
    assert not set(throws(seed=1).values()) & set(whole.values())


def test_max_events_sets_how_many_are_made():
    assert list(throws(max_events=14, skip=2)) == list(range(2, 16))
    assert throws(max_events=0) == {}


def test_its_run_is_written(read):
    Pipeline({}).add(Dice, events=3, run=12).add("EventWriter").run(output="dice.root")
    written = read("dice.root")
    assert written.run_numbers.tolist() == [12] * 3
    assert list(written.origin.runs[0]["sides"]) == ["six"]


def test_it_takes_no_input(ddsim):
    for job in (Pipeline({}).add(Dice).run, Pipeline({}).add(Dice).check):
        with pytest.raises(SteeringError, match="takes no input"):
            job(ddsim)
