"""Descriptions and time windows that the events contradict."""

import numpy as np
import pytest
from toys import DDSIM, EXAMPLE, ILD, PARTS, read, run, walk

from pipeline import Batch, Collection, InputError, Pipeline, SteeringError
from pipeline.events.batch import Origin
from processors.detector.description import DetectorProcessor
from processors.detector.field import check_field, measured_fields
from processors.digitization.analogue import AnalogueDigitizer
from processors.digitization.sdhcal import Digitizer
from processors.digitization.window import SLOTS, Losses, check_window
from processors.testbeam.clusterers import EventClusterer
from processors.testbeam.simulation.source import Geant4Source
from processors.truth.symmetry import Moves

HITS = [name for part in PARTS for name in (part.hits, part.gap_hits) if name]
# The right values are those of k4geo's ILD_l2_v02, in which the events were simulated.
CONTRADICTIONS = [
    ({"ecal.barrel_radius": 1650}, "barrel_radius is 1650 mm, with 8 sides, but the first layer lies at 181[0-9] mm"),
    ({"ecal.barrel_radius": 1843}, "barrel_radius is 1843 mm, with 8 sides, but there are hits at 181[0-9] mm"),
    ({"ecal.sides": 12}, "with 12 sides"),
    ({"ecal.first_side_angle": 22.5}, "barrel_radius is 1804.8 mm, with 8 sides"),
    ({"ecal.endcap_z": 2300}, "endcap_z is 2300 mm, but the first layer lies at 24[12][0-9] mm"),
    ({"ecal.endcap_z": 2450}, "endcap_z is 2450 mm, but there are hits at 241[89] mm"),
    ({"ecal.cell_size": 20}, "cell_size is 20 mm, but cells lie 5.088 mm apart"),
    ({"ecal.cell_size": 5}, "cell_size is 5 mm, but cells lie 5.088 mm apart"),
    ({"hcal.cell_size": 10}, "cell_size is 10 mm, but cells lie 10.41 mm apart"),
    ({"hcal.barrel_radius": 1900}, "barrel_radius is 1900 mm"),
    ({"hcal.outer_radius": 2700}, "outer_radius is 2700 mm"),
    ({"hcal.outer_z": 3000}, "outer_z is 3000 mm"),
]


def without_metadata(events, names):
    """As another program would have written them."""
    stored = {name: events.stored(name) for name in names}
    return Batch.of({name: Collection(c.type, c.offsets, c.__getitem__, c.targets) for name, c in stored.items()})


@pytest.fixture(scope="module")
def digitized():
    return Pipeline("ild-digitize").run(EXAMPLE, collect=HITS).events


@pytest.mark.parametrize(("changes", "message"), CONTRADICTIONS)
def test_wrong_dimensions_are_refused_on_simulated_and_on_digitised_hits(edited, digitized, changes, message):
    detector = edited(changes)
    with pytest.raises(InputError, match=message):
        run(read(EXAMPLE), Digitizer(detector=detector), AnalogueDigitizer(detector=detector))
    with pytest.raises(InputError, match=message):
        run(without_metadata(digitized, HITS), EventClusterer(detector=detector))


def test_another_detector_is_refused_without_its_name(edited):
    parts = zip(("EcalBarrelCollection", "EcalEndcapsCollection"), range(2), strict=True)
    cld = edited({f"ecal.parts.{i}.sim_hits": name for name, i in parts}, "CLD_o2_v06")
    with pytest.raises(InputError, match=r"barrel_radius is 2150 mm, with 12 sides, but there are hits at 1[78]"):
        run(read(EXAMPLE), AnalogueDigitizer(detector=cld))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"field": 4}, r"digitised with field = 3.5, not 4"),
        ({"ecal.parts.0.scale": {0: 33, 20: 67}}, r"digitised with parts\[0\].scale = \[\[0, 41.65"),
        ({"hcal.level_energies": None}, "no level_energies, but HcalBarrelCollectionDigi holds threshold levels"),
    ],
)
def test_digitised_hits_refuse_a_description_that_reads_them_otherwise(edited, digitized, changes, message):
    with pytest.raises(InputError, match=message):
        run(digitized, EventClusterer(detector=edited(changes)))


def test_a_file_of_a_stack_with_another_absorber_is_refused(edited):
    slices = [piece.model_dump() for piece in Geant4Source().geometry.stack.slices]
    tungsten = edited({"hcal.stack.slices": [slices[0] | {"material": "G4_W"}, *slices[1:]]}, "RPWELL_DHCAL")
    origin = Origin(runs=(Geant4Source(detector=tungsten).run_parameters(),))
    DetectorProcessor(detector=tungsten).check_input(origin)
    with pytest.raises(SteeringError, match="other layers or materials"):
        DetectorProcessor(detector="RPWELL_DHCAL").check_input(origin)


def test_a_digitiser_must_suit_its_calorimeter(edited):
    with pytest.raises(SteeringError, match="makes threshold levels, but the hcal of ILD_l2_v02 has no level_energies"):
        Digitizer(detector=edited({"hcal.level_energies": None})).init()
    with pytest.raises(SteeringError, match="makes energies in GeV, but the hcal of ILD_l2_v02 has level_energies"):
        AnalogueDigitizer(calorimeter="hcal").init()


@pytest.mark.parametrize("changes", [{"hcal.parts.0.scale": {0: 2}}, {"muon.level_energies": [1, 2, 3]}])
def test_keys_without_effect_are_refused(edited, changes):
    with pytest.raises(SteeringError, match="level_energies"):
        DetectorProcessor(detector=edited(changes)).geometry  # noqa: B018


@pytest.mark.parametrize("field", [4, 3.35, -3.5, 0])
def test_a_wrong_field_is_refused(edited, field):
    with pytest.raises(InputError, match=rf"field is {field} T, but the paths of .* show 3.5[01] T"):
        run(read(EXAMPLE), AnalogueDigitizer(detector=edited({"field": field})))


def test_the_field_comes_back_from_paths_in_small_steps_and_scattered_ones_raise_no_alarm():
    generator = np.random.default_rng(0)
    momenta, charges = generator.normal((3, 0, 0), 0.5, (12, 3)), np.tile([1, -1], 6)
    ends = np.array([walk((0, 0, 0), p, q, 1500, steps=200)[0] for p, q in zip(momenta, charges, strict=True)])
    columns = {"momentum": momenta, "charge": charges, "mass": np.full(12, 0.14), "endpoint": ends}
    assert measured_fields(Collection.of("MCParticle", [0, 12], columns), ILD) == pytest.approx([3.5] * 12, rel=1e-4)
    columns["endpoint"] = ends + generator.normal(0, 200, ends.shape)
    check_field(Collection.of("MCParticle", [0, 12], columns), ILD)


@pytest.mark.parametrize("path", [EXAMPLE, DDSIM])
def test_no_single_event_raises_a_false_alarm(path):
    events, digitizers = read(path), (Digitizer(), AnalogueDigitizer(), AnalogueDigitizer(calorimeter="muon"))
    for event in range(len(events)):
        made = run(events.take(np.array([event])), *digitizers)
        names = [name for name in HITS if name in made]
        run(without_metadata(made, names), EventClusterer(calorimeters=["ecal", "hcal", "muon"]))


def test_turned_events_laid_over_each_other_raise_no_false_alarm(digitized):
    moves, mixed = Moves(np.arange(12) % 8 * np.pi / 4, np.tile([1, -1], 6)), {}
    for part in PARTS:
        for name in filter(None, (part.hits, part.gap_hits)):
            turned = moves.of_hits(digitized.collection(name), part)
            order = np.random.default_rng(0).permutation(len(turned))
            mixed[name] = turned.take(order, np.array([0, len(turned)]))
    assert len(run(without_metadata(Batch.of(mixed), HITS), EventClusterer()).collection("Showers")) == 1


def delayed(events, delay):
    stored = {name: events.stored(name) for name in events.store.types}
    steps = {name: c for name, c in stored.items() if name.endswith("Contributions")}
    return Batch.of(stored | {name: c.replace({"time": c["time"] + delay}) for name, c in steps.items()})


@pytest.mark.parametrize("delay", [200, 94, -50])
def test_events_outside_the_time_window_are_refused(delay):
    events = delayed(read(EXAMPLE), delay)
    with pytest.raises(InputError, match=r"entry 0 .*time_window of -10 to 100 ns cuts [1-9][0-9].[0-9] of"):
        run(events, AnalogueDigitizer())
    usual, shifted, meant = (
        run(own, AnalogueDigitizer(**settings)).collection(PARTS[0].hits)["energy"].sum()
        for own, settings in (
            (read(EXAMPLE), {}),
            (events, {"time_window": (delay - 10, delay + 100)}),
            (events, {"max_lost_share": 1}),
        )
    )
    assert shifted == pytest.approx(usual, rel=1e-3)
    assert meant < 0.5 * usual


def test_a_long_tail_is_ordinary_but_times_in_another_unit_are_not():
    """Neutrons can carry most of the energy in a scintillator."""
    events = read(EXAMPLE)
    stored, name = {key: events.stored(key) for key in events.store.types}, "EcalBarrelCollectionContributions"
    times, generator = stored[name]["time"], np.random.default_rng(0)
    tail = times + (generator.random(len(times)) < 0.7) * (100 + generator.exponential(300, len(times)))
    run(Batch.of(stored | {name: stored[name].replace({"time": tail})}), AnalogueDigitizer())
    with pytest.raises(InputError, match="time_window"):
        run(Batch.of(stored | {name: stored[name].replace({"time": 1000 * times})}), AnalogueDigitizer())


def test_one_soft_late_event_is_ordinary_but_a_sample_of_them_is_not():
    events = read(DDSIM)
    deposits = events.collection("EcalBarrelCollection")
    energies = np.bincount(deposits.events, deposits["energy"], len(events)) * 85
    soft = np.flatnonzero((energies > 0.1) & (energies < 4))[:1]
    assert not len(run(delayed(events.take(soft), 200), AnalogueDigitizer()).collection(PARTS[0].hits))
    with pytest.raises(InputError, match="cuts nearly all the energy of 30 events"):
        run(delayed(events.take(soft.repeat(30)), 200), AnalogueDigitizer())


def test_a_burst_counts_whole_where_it_straddles_two_slots():
    def check(*slots):
        losses = Losses(np.array([50.0]), np.zeros((1, SLOTS)), np.array([500]))
        losses.slots[0, slots] = 15
        check_window(losses, 0.5, "window", is_front=True)

    check(20, 40)
    with pytest.raises(InputError, match=r"cuts 30\.0 of 50\.0 GeV"):
        check(20, 21)
