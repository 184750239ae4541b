import numpy as np
import pytest
from scipy import ndimage
from toys import DHCAL, read, run, stack_hits

from pipeline import Batch, Collection, InputError, Pipeline, SteeringError
from processors.detector.description import DetectorProcessor
from processors.testbeam.clusterers import NodeClusterer
from processors.testbeam.readout import DigitalReadout
from processors.testbeam.simulation.hits import simulated_hits
from processors.testbeam.simulation.messages import STEP

STACK = DetectorProcessor(detector="RPWELL_DHCAL").geometry
BARE = {"delta_ray_pads": 0, "delta_ray_cover": 0}


def crossings(points, times=1.0):
    """`points` has (x, y, layer) for each event and crossing."""
    points = np.array(points, float)
    steps = np.zeros(points.shape[0] * points.shape[1], STEP)
    steps["stepPosition"] = points.reshape(-1, 3) * [1, 1, 27.7] + [0, 0, 1023.1 - 27.7]
    steps["stepLength"], steps["time"], steps["energy"], steps["PDG"] = 3, times, 1e-6, 13
    particles = Collection.of("MCParticle", np.arange(len(points) + 1), {}).named("MCParticles")
    hits = simulated_hits(STACK, particles, steps, np.full(len(points), points.shape[1]))
    return Batch.of({"MCParticles": particles} | hits)


@pytest.mark.parametrize(("pad_size", "efficiency", "multiplicity"), [(10, 0.98, 1.1), (30, 0.9, 1.6), (25, 1, 3)])
def test_lone_crossings_give_back_what_was_asked(pad_size, efficiency, multiplicity):
    places = np.random.default_rng(1).uniform(-150, 150, (400, 50, 2))
    muons = crossings(np.dstack([places, np.tile(np.arange(1, 51), (400, 1))]))
    readout = DigitalReadout(pad_size=pad_size, efficiency=efficiency, multiplicity=multiplicity, **BARE)
    hits = run(muons, readout).collection("DigitalHits")
    seen = len(set(zip(hits.events, hits.decode("layer"), strict=True)))
    assert seen / 20_000 == pytest.approx(efficiency, abs=0.006)
    assert len(hits) / seen == pytest.approx(multiplicity, abs=0.025)


def test_each_layer_can_have_its_own_efficiency_and_multiplicity():
    def by_layer(**settings):
        return np.bincount(run(read(DHCAL), DigitalReadout(**settings)).collection("DigitalHits").decode("layer"))

    efficiency, multiplicity = np.full(50, 0.98), np.full(50, 1.1)
    efficiency[[4, 9]], multiplicity[14] = (0, 0.5), 2
    ratios = by_layer(efficiency=efficiency.tolist(), multiplicity=multiplicity.tolist())[1:21] / by_layer()[1:21]
    assert ratios[4] == 0 < 0.4 < ratios[9] < 0.65 < 1.3 < ratios[14]
    assert (np.delete(ratios, [4, 9, 14]) == 1).all()


def test_pads_by_hand():
    """At a multiplicity of 1.44 the square reaches 2 mm each way on pads of 20 mm."""
    points = [[(5, 5, 1), (15, 12, 1), (-19, 9, 2), (39, -39, 3), (499.5, 10, 4), (5, 5, 5)]]
    readout = DigitalReadout(pad_size=20, efficiency=1, multiplicity=1.44, **BARE)
    made = run(crossings(points, [7, 3, 1, 1, 1, 200]), readout)
    hits = made.collection("DigitalHits")
    assert np.column_stack([hits["position.x"], hits["position.y"], hits.decode("layer")]).tolist() == [
        [10, 10, 1],
        [-30, 10, 2],
        [-10, 10, 2],
        *([x, y, 3] for y in (-50, -30) for x in (30, 50)),
        [490, 10, 4],
    ]
    assert hits["time"][0] == 3
    assert made.related("DigitalHitsLinks", "to").position.x[0, 0] == 15


@pytest.mark.parametrize("pad_size", [10, 30])
def test_nodes_are_those_of_image_labelling(pad_size):
    made = run(
        read(DHCAL).take(np.arange(20)), DigitalReadout(pad_size=pad_size), NodeClusterer(detector="RPWELL_DHCAL")
    )
    in_layer = np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)])
    fields = [made.decode("DigitalHits", name) for name in ("layer", "y", "x")]
    for event, nodes in enumerate(made["Nodes"]):
        image, cells = (
            np.zeros((51, 100, 100)),
            tuple(field[event].to_numpy() + shift for field, shift in zip(fields, (0, 50, 50), strict=True)),
        )
        image[cells] = 1
        labels = ndimage.label(image, in_layer)[0][cells]
        expected = sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))
        assert sorted(nodes.hits["index"].tolist()) == expected


def test_a_node_lies_at_the_mean_of_its_pads():
    events = stack_hits([(0, 0, 1), (1, 1, 1), (2, 1, 1), (0, 0, 2)], [])
    first, second = run(events, NodeClusterer(detector="RPWELL_DHCAL"))["Nodes"].position.tolist()
    assert [[node["x"], node["y"]] for node in first] == [pytest.approx([15, 35 / 3]), [5, 5]]
    assert second == []


def test_hits_of_another_stack_are_refused():
    with pytest.raises(InputError, match="another detector"):
        run(stack_hits([(0, 0, 1.5)]), NodeClusterer(detector="RPWELL_DHCAL"))


def test_about_two_thirds_of_showers_start_in_ten_layers():
    kept = Pipeline({}).add("EarlyShowerSelector").run(DHCAL, collect="MCParticles")["MCParticles"][:, 0]
    assert max(kept.endpoint.z) <= 1277
    assert len(kept) == sum(read(DHCAL)["MCParticles"].endpoint.z[:, 0] <= 1277)
    assert len(kept) / 160 == pytest.approx(0.66, abs=0.11)


def test_a_multiplicity_below_that_of_delta_rays_is_refused():
    with pytest.raises(SteeringError, match=r"multiplicity must be at least 1\.09"):
        DigitalReadout(multiplicity=1.0).init()


def test_showers_after_the_window_are_refused():
    events, name = read(DHCAL), "SimCalorimeterHitsContributions"
    stored = {key: events.stored(key) for key in events.store.types}
    late = Batch.of(stored | {name: stored[name].replace({"time": stored[name]["time"] + 200})})
    with pytest.raises(InputError, match="the window of 150 ns cuts"):
        run(late, DigitalReadout())


@pytest.mark.parametrize("size", ["-1000", "0", "1.0e-9", "1.0e+30", ".nan", "wide"])
def test_a_wild_pad_size_in_a_file_reaches_no_kernel(size):
    hits = stack_hits([(0, 0, 1)]).collection("DigitalHits")
    events = Batch.of({"DigitalHits": hits.replace({}, {"DigitizerSettings": [f"{{pad_size: {size}}}"]})})
    with pytest.raises(InputError, match="cannot have pads of the size"):
        run(events, NodeClusterer(detector="RPWELL_DHCAL"))


def test_a_lone_crossing_is_missed_more_often_than_a_muon_with_its_delta_rays():
    """If delta rays make up for a quarter of the misses, 30 % of missed muons are 40 % of missed crossings."""
    places = np.random.default_rng(1).uniform(-150, 150, (400, 50, 2))
    lone = crossings(np.dstack([places, np.tile(np.arange(1, 51), (400, 1))]))
    readout = DigitalReadout(efficiency=0.7, multiplicity=1, delta_ray_pads=0, delta_ray_cover=0.25)
    assert len(run(lone, readout).collection("DigitalHits")) / 20_000 == pytest.approx(0.6, abs=0.012)
