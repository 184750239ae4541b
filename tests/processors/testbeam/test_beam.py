import csv
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import yaml
from beams import LAYERS, muon, save, shower, table

from pipeline import InputError, MakairaError, Pipeline, SteeringError
from processors.flow.clusters import shapes_of
from processors.testbeam.chambers import dead_pads, noisy_pads
from processors.testbeam.classifier import KINDS


@pytest.fixture
def rng(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(1)


def selected(columns, settings=None, names=("SemiDigitalHits", "ClassifiedShowers")):
    steering = {"include": "sdhcal-beam", "execute": ["Recorded", "Clustering", "Classification"]}
    path = columns if isinstance(columns, Path) else save(Path("in.csv"), columns)
    return Pipeline(steering, settings).run(path, collect=list(names), log_level="error")


def report(columns, settings=None, **options):
    outcome = Pipeline("sdhcal-beam", settings).run(save(Path("in.csv"), columns), overwrite=True, **options)
    return outcome.report.results["Report"]


def numbers(name):
    rows = list(csv.DictReader(Path(f"beam_files/{name}.csv").read_text("utf-8").splitlines()))
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def test_pads_by_number_and_by_place_are_the_same_hits(rng):
    by_number = {"event": [0] * 3, "I": [1, 96, 1], "J": [49, 48, 49], "K": [1, 48, 1], "fThr": [2, 3, 1]}
    hits = selected(by_number)["SemiDigitalHits"][0]
    assert hits.energy.tolist() == [2, 3]  # code 1 is the second threshold, and the higher of a pad's two
    places = np.array([[-47.5 * 10.406, 47.5 * 10.406], [5.203, -5.203], [1023.9, 1023.9 + 47 * 28]])
    np.testing.assert_allclose([hits.position[axis] for axis in "xyz"], places, atol=1e-3)
    by_place = {"event": [0, 0], "threshold": [2, 3]} | dict(zip("xyz", places, strict=True))
    assert selected(by_place)["SemiDigitalHits"][0].tolist() == hits.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"I": lambda i: i * 0}, "i = 0 is none of the 96 of SDHCAL_prototype; see `first`"),
        ({"K": lambda k: k + 1}, "k = 49 is none of the 48"),
        ({"threshold": lambda t: t + 3}, "is none of `codes`: 1, 2, 3"),
        ({"threshold": lambda t: np.array([0, 2, 1, 3])[t]}, r"seem to be swapped: give --set 'codes=\[2, 1, 3\]'"),
    ],
)
def test_hits_that_make_no_sense_are_refused(rng, change, message):
    columns = table([muon(rng) for _ in range(5)], rng)
    with pytest.raises(InputError, match=message):
        selected(columns | {key: wrong(columns[key]) for key, wrong in change.items()})


def test_a_missing_column_is_named(rng):
    with pytest.raises(SteeringError, match=r"--set j=NAME\. It has event, I, row"):
        selected({"event": [0], "I": [1], "row": [1], "K": [1], "threshold": [1]})


def test_lcio_hits_keep_their_pads(shared, rng):
    path = shared / "data/public/sdhcal_overlay_lcio2.4.slcio"
    made = selected(path, names=("SemiDigitalHits", "HCALBarrel")).events
    ours, theirs = made.collection("SemiDigitalHits"), made.collection("HCALBarrel")
    assert {*zip(ours.events, ours.decode("x") + 49, ours.decode("layer"), strict=True)} == {
        *zip(theirs.events, theirs.decode("I"), theirs.decode("K-1") + 1, strict=True)
    }


def test_shower_variables_worked_by_hand(rng):
    track = [(40, 40, layer) for layer in range(1, 7)]
    block = [(i, j, layer) for i in (39, 40, 41) for j in (39, 40, 41) for layer in (7, 8, 9)]
    made = selected(table([np.array([*track, *block, (40, 40, 47)])]))
    shapes = {key: value[0] for key, value in shapes_of(made.events.collection("ClassifiedShowers")).items()}
    expected = {"hits": 34, "layers_hit": 10, "first_layer": 1, "start_layer": 7, "leakage": 1 / 34, "segments": 1}
    # A block's pads have 4, 6 and 9 around them, and lie 0, 1 and √2 pads from the axis.
    expected |= {"density": (7 + 3 * 49) / 34, "radius": 10.406 * np.sqrt(3 * 12 / 34), "entering": 1}
    assert {key: shapes[key] for key in expected} == pytest.approx(expected, rel=1e-5)


def test_each_kind_is_told_from_the_others(rng):
    hadron = shower(rng, 600, 8, 12, 6)
    events = {
        "noise": np.column_stack([rng.integers(1, 97, (12, 2)), rng.integers(1, 49, 12)]),
        "double": np.concatenate([hadron, muon(rng, start=(15, 80))]),
        "cosmic_muon": muon(rng, slope=2, start=(48, 48)),
        "beam_muon": muon(rng, 0.9, 1.7),
        "electron": shower(rng, 600, 1, 6, 2),
        "side_shower": hadron[hadron[:, 2] > 9],
        "hadron": hadron,
    }
    clusters = selected(table(list(events.values()))).events.collection("ClassifiedShowers")
    assert [KINDS[int(kind)] for kind in shapes_of(clusters)["kind"]] == list(events)


def test_known_efficiencies_and_multiplicities_come_back_by_layer(rng):
    efficiency, multiplicity = np.full(48, 0.95), np.full(48, 1.7)
    efficiency[[0, 9, 20, 47]], multiplicity[30] = (0.8, 0.6, 0, 0.85), 1.2
    results = report(table([muon(rng, efficiency, multiplicity) for _ in range(2500)], rng))
    assert (results["beam muons"], results["layers that are off"]) == (2500, [21])
    for key, true, tolerance in (("efficiency", 100 * efficiency, 0.2), ("multiplicity", multiplicity, 0.01)):
        found, errors = (numbers(f"{key}-by-layer")[name][LAYERS != 21].astype(float) for name in (key, "error"))
        assert np.mean(found - true[LAYERS != 21]) == pytest.approx(0, abs=tolerance)
        assert np.abs((found - true[LAYERS != 21]) / errors).max() < 4
    fed_back = yaml.safe_load(Path("beam_files/chambers.yaml").read_text("utf-8"))["constants"]
    assert fed_back["efficiency"] == pytest.approx(efficiency, abs=0.04)


def test_events_are_recovered_from_a_noisy_stream_and_its_hot_pad_is_masked(rng):
    events = [shower(rng, 300, 5, 10, 5) if number % 4 else muon(rng, 0.95, 1.7) for number in range(200)]
    ticks, sizes = np.sort(rng.choice(np.arange(10, 100_000), 200, replace=False)), [len(each) for each in events]
    # The prototype has about a third of a noise hit in each tick.
    noise = np.column_stack([rng.integers(1, 97, (35_000, 2)), rng.integers(1, 49, 35_000)])
    noise[:2000] = 5, 6, 7
    jitter = rng.choice([-1, 0, 1], sum(sizes), p=[0.1, 0.7, 0.2])
    columns = table([*events, noise], rng) | {
        "time": np.append(np.repeat(ticks, sizes) + jitter, rng.integers(0, 100_000, 35_000))
    }
    columns = {
        key: values[np.random.default_rng(0).permutation(len(values))]
        for key, values in columns.items()
        if key != "event"
    }
    hits = selected(columns, {"stream": True}).events.collection("SemiDigitalHits")
    pads = np.split(
        np.column_stack([hits.decode("x") + 49, hits.decode("y") + 49, hits.decode("layer")]), hits.offsets[1:-1]
    )
    built = [{*map(tuple, each)} for each in pads]
    laid = [{*map(tuple, each)} for each in events]
    assert np.mean([any(own <= each and len(each - own) < 10 for each in built) for own in laid]) >= 0.99

    assert report(columns, {"stream": True})["noisy pads"] == 1
    assert "noisy: I 5, J 6, K 7" in Path("beam_files/mask.txt").read_text("utf-8")
    Path("beam_files/mask.txt").rename("mask.txt")
    before = numbers("events")["hits"].astype(float).sum()
    report(columns, {"stream": True, "mask": "mask.txt"})
    assert before - numbers("events")["hits"].astype(float).sum() == sum((5, 6, 7) in each for each in built) > 0


def test_bad_pads_stand_out_from_a_beam_spot(rng):
    spot = np.exp(-0.5 * ((np.arange(96) - 48) / 12) ** 2)
    counts = rng.poisson(np.ones((48, 1, 1)) * (0.3 + 200 * np.outer(spot, spot)))
    counts[9, 40:48, 40:48], counts[20, 3, 3] = 0, 400
    assert np.argwhere(noisy_pads(counts, 10, 0.01)).tolist() == [[20, 3, 3]]
    assert np.argwhere(dead_pads(counts, 0.01)).tolist() == [[9, y, x] for y in range(40, 48) for x in range(40, 48)]


def test_a_table_of_runs_gives_a_linear_fit(rng):
    beams = np.repeat([10, 20, 40, 60], 120)
    events = [shower(rng, int(rng.normal(20 * beam, 4 * beam**0.5)), 6, 12, 6) for beam in beams]
    Path("runs.csv").write_text("Run;Energy;Particle\n1;10;pi+\n2;20;pi+\n4;40;pi+\n6;60;=cmd\n", encoding="utf-8")
    columns = table(events, rng, run=beams // 10)
    report(columns, {"runs": "runs.csv"})
    curve = numbers("linearity")
    assert np.abs(curve["percent"][curve["method"] == "quadratic"].astype(float)).max() < 3
    assert numbers("events")["beam_particle"][-1] == "'=cmd"
    Path("beam_files/calibration.yaml").rename("own.yaml")
    report(columns, {"calibration": "own.yaml"})
    assert ak.mean(numbers("events")["energy"].astype(float) / beams) == pytest.approx(1, abs=0.02)
    with pytest.raises(MakairaError, match=r"runs\.csv has no row for run 9"):
        report(table(events[:2], run=[1, 9]), {"runs": "runs.csv"})
