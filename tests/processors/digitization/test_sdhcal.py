import numpy as np
import pytest
from toys import DDSIM, EXAMPLE, ILD, cell_ids, read, run, simulated

from pipeline import Batch, InputError, Pipeline, SteeringError
from processors.digitization.pads import pad_share
from processors.digitization.sdhcal import Digitizer
from processors.digitization.timing import smear

BARREL, ENDCAP, _ = ILD.calorimeters["hcal"].parts
PITCH, LAYER_Z = 10.406, 2672.2
# Every avalanche then has its mean charge, to a part in a thousand.
EXACT = {"efficiency": 1, "polya_mean": 5.0, "polya_scale": 1e-6}


def crossings(events, **overrides):
    """Each event is a list of cells (x, y, steps) in the endcap's first layer; a step is (u, v, w, length, time)."""
    cells = [cell for event in events for cell in event]
    x, y = np.array([cell[:2] for cell in cells]).T
    counts = np.array([len(cell[2]) for cell in cells])
    steps = np.array([step for cell in cells for step in cell[2]], float)
    centres = np.column_stack([(x + 0.5) * PITCH, (y + 0.5) * PITCH, np.full(len(x), LAYER_Z)])
    hits = {"cellID": cell_ids(ENDCAP, len(x), module=6, layer=1, x=x, y=y), "position": centres}
    positions = np.repeat(centres.astype("f4"), counts, axis=0) + steps[:, :3]
    columns = {"stepPosition": positions, "stepLength": steps[:, 3], "time": steps[:, 4]} | overrides
    return simulated(ENDCAP, np.array([len(event) for event in events]), hits, counts, columns)


def pads(events, **settings):
    hits = run(events, Digitizer(**settings)).collection(ENDCAP.hits)
    places = zip(ENDCAP.decode(hits, "x").tolist(), ENDCAP.decode(hits, "y").tolist(), strict=True)
    return dict(zip(places, zip(hits["energy"].tolist(), hits["time"].tolist(), strict=True), strict=True))


def test_charge_shares_match_the_hand_worked_values():
    shares = pad_share(np.zeros(1), np.zeros(1), np.arange(-6, 7), 10, 0.408, 0.221368)[0, 0]
    found = shares[6, 6], shares[6, 7], shares[7, 7], shares[6, 8]
    assert found == pytest.approx((0.95848, 0.004529, 0.001411, 0.000441), rel=1e-3)
    assert (shares[5:8, 5:8].sum(), shares.sum()) == pytest.approx((0.9822, 0.9916), abs=1e-4)


def test_single_crossings_have_the_efficiency_multiplicity_and_levels_of_simdigital():
    places = np.random.default_rng(1).uniform(-PITCH / 2, PITCH / 2, (20, 400, 2))
    events = [[(20 * (i % 20), 20 * (i // 20), [(u, v, 0, 1.2, 9)]) for i, (u, v) in enumerate(e)] for e in places]
    made = run(crossings(events), Digitizer())
    levels, links = made.collection(ENDCAP.hits)["energy"], made.collection(f"{ENDCAP.hits}Links")
    fired = len(set(zip(links.events.tolist(), links["to.index"].tolist(), strict=True)))
    assert fired / 8000 == pytest.approx(0.95, abs=0.008)
    assert len(levels) / fired == pytest.approx(1.73, abs=0.03)
    assert np.bincount(levels.astype(int))[1:] / len(levels) == pytest.approx([0.858, 0.138, 0.004], abs=0.01)


def test_a_dense_core_agrees_with_direct_summation():
    generator = np.random.default_rng(2)
    # At the centres of the table's steps, so that only the summation is under test.
    places = (generator.integers(-64, 64, (60, 2)) + 0.5) * PITCH / 128
    cells = [(50 + i % 6, 80 + i // 6, [(u, v, 0, 1.2, 9)]) for i, (u, v) in enumerate(places)]
    charge = np.zeros((200, 200))
    for x, y, [(u, v, *_)] in cells:
        share = pad_share(np.array([u]), np.array([v]), np.arange(-6, 7), 10, 0.408, 0.221368)[0, 0]
        charge[x - 6 : x + 7, y - 6 : y + 7] += 5.0 * share
    thresholds = (0.114, 3.0, 5.5)
    expected = np.digitize(charge, thresholds)
    found = np.zeros_like(expected)
    for place, (level, _) in pads(crossings([cells]), thresholds=thresholds, **EXACT).items():
        found[place] = level
    clear = np.abs(charge[..., None] / thresholds - 1).min(axis=-1) > 0.01
    assert set(expected[clear].tolist()) == {0, 1, 2, 3}
    assert (found == expected)[clear].all()


@pytest.mark.parametrize(
    ("steps", "level"),
    [
        ([(0, 0, 0, 1.2, 9)], 1),
        ([(0, 0, 0, 1.2, 9), (2, 0, 0, 1.2, 9)], 2),
        ([(0, 0, 0, 1.2, 9), (0.3, 0, 0, 1.2, 9)], 1),  # one screens the other
        ([(0, 0, -0.3, 0.6, 9), (2, 0, 0.3, 0.6, 9.1)], 2),  # linked into one long step: (2.69 / 1.2)^0.65 = 1.7
        ([(0, 0, -0.3, 0.6, 9.1), (2, 0, 0.3, 0.6, 9)], 1),  # not linked, and only the first partial step counts
        ([(0, 0, 0, 10.0, 9)], 3),  # 5 pC × (10 / 1.2)^0.65 = 19.8
        ([(0, 0, 0, 0.0005, 9)], None),
    ],
)
def test_step_rules(steps, level):
    found = pads(crossings([[(5, 5, steps), (90, 90, [(0, 0, 0, 1.2, 9)])]]), **EXACT)
    assert found.get((5, 5), [None])[0] == level


def test_a_pad_has_the_time_at_which_its_charge_passed_the_first_threshold():
    cells = [(5, 5, [(0, 0, 0, 1.2, 50)]), (6, 5, [(0, 0, 0, 1.2, 9)]), (7, 5, [(-5, 0, 0, 1.2, 3)])]
    found = pads(crossings([cells]), **EXACT)
    # The early step beside (5, 5) induces too little there; the one at the edge of (6, 5) induces enough.
    assert {place: time for place, (_, time) in found.items()} == {(5, 5): 50, (6, 5): 3, (7, 5): 3}


def test_time_resolution_changes_only_the_times():
    exact, smeared = (run(read(EXAMPLE), Digitizer(time_resolution=r)).collection(BARREL.hits) for r in (None, 0.1))
    assert (exact["cellID"] == smeared["cellID"]).all()
    assert (exact["energy"] == smeared["energy"]).all()
    assert np.std(smeared["time"] - exact["time"]) == pytest.approx(0.1, rel=0.06)


def test_pads_lie_where_geant4_has_their_cells():
    made = run(read(EXAMPLE), Digitizer())
    for part in ILD.calorimeters["hcal"].parts:
        sim, hits = made.collection(part.sim_hits), made.collection(part.hits)
        known = dict(zip(sim["cellID"].tolist(), np.column_stack(sim.xyz("position")), strict=True))
        moved = hits["cellID"] != sim["cellID"][made.follow(f"{part.hits}Links", "to", part.sim_hits)]
        pairs = zip(hits["cellID"][moved].tolist(), np.column_stack(hits.xyz("position"))[moved], strict=True)
        misses = [np.abs(position - known[cell]).max() for cell, position in pairs if cell in known]
        assert misses or part.layout == "ring"
        assert max(misses, default=0) < 0.01
        assert len(set(zip(hits.events.tolist(), hits["cellID"].tolist(), strict=True))) == len(hits)


def test_a_plain_ddsim_file_gives_other_hits_with_another_seed():
    first, again, other = (run(read(DDSIM), Digitizer(), seed=s).collection(BARREL.hits)["cellID"] for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"stepLength": np.zeros(6)}, "no lengths; run ddsim with --enableDetailedShowerMode"),
        ({"stepPosition": np.zeros((6, 3))}, "no positions; run ddsim with --enableDetailedShowerMode"),
        ({"time": np.array([9, 9, 9, np.nan, 9, 9])}, r"event 1\).*Contributions.time holds the non-finite value nan"),
        ({"stepPosition": np.full((6, 3), 1e19)}, r"step 0 of HCalEndcapRPCHitsContributions lies at \(1e\+19"),
        ({"stepLength": np.array([1, 1, 1, 1, 1e38, 1])}, r"event 1\).*step 1 of .* is 1e\+38 mm long"),
    ],
)
def test_useless_steps_are_refused(broken, message):
    with pytest.raises(InputError, match=message):
        run(crossings([[(5, 5, [(0, 0, 0, 0.4, 9)] * 3)]] * 2, **broken), Digitizer())


def test_a_file_with_wild_steps_is_refused(shared):
    with pytest.raises(InputError, match=r"entry 0 .*step \d+ of HCal.* lies at \(1e\+19, .* outside its cell"):
        Pipeline("ild-digitize").run(shared / "data/cases/wild_steps.edm4hep.root", collect="EventHeader")


def test_an_event_whose_only_step_has_no_length_is_ordinary():
    assert pads(crossings([[(5, 5, [(0, 0, 0, 0, 9)])]])) == {}


def test_another_detector_is_refused_by_its_name_or_by_its_layers(tmp_path):
    text = Digitizer().detector.read_text()
    (renamed := tmp_path / "renamed.yaml").write_text(text.replace("name: ILD_l2_v02", "name: ILD_s2_v02"))
    with pytest.raises(SteeringError, match="simulated in the detector ILD_l2_v02, but the steering is for ILD_s2_v02"):
        Pipeline("ild-digitize", {"detector": str(renamed)}).run(EXAMPLE, collect="EventHeader")
    (smaller := tmp_path / "smaller.yaml").write_text(text.replace("first: 2053.075", "first: 1710"))
    nameless = read(EXAMPLE)
    with pytest.raises(InputError, match="the file is of another detector"):
        run(Batch(nameless.store, nameless.entries), Digitizer(detector=smaller))


def test_thresholds_must_rise():
    with pytest.raises(SteeringError, match="positive and rising"):
        run(read(EXAMPLE), Digitizer(thresholds=(1, 5, 3)))


def test_every_time_is_smeared_by_its_own_events_resolution():
    times = smear(np.zeros(5), np.array([0, 2, 3, 5]), np.array([1, 0, 1.0]), np.arange(3, dtype=np.uint64))
    assert (times != 0).tolist() == [True, True, False, True, True]
