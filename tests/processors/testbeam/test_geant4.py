"""Real Geant4 events. They are skipped without geant4-pybind and its data sets."""

from importlib.util import find_spec

import numpy as np
import pytest
from toys import read

from pipeline import Pipeline, SteeringError
from pipeline.base.files import locate
from processors.testbeam.simulation.datasets import DATASETS, data_variables

HITS = "SimCalorimeterHits"


@pytest.fixture
def simulate():
    if not find_spec("geant4_pybind"):
        pytest.skip("geant4-pybind is not installed")
    try:
        data_variables()
    except SteeringError:
        pytest.skip("Geant4's data sets are not here")

    def events(count, settings, **options):
        names = ["MCParticles", HITS, f"{HITS}Contributions"]
        return Pipeline("dhcal-simulate", settings).run(collect=names, max_events=count, **options)

    return events


@pytest.mark.parametrize(("particle", "code", "share"), [("mu-", 13, 0), ("e-", 11, 1)])
def test_leptons_are_named_and_only_electrons_get_an_energy(simulate, tmp_path, particle, code, share):
    pytest.importorskip("torch")
    Pipeline("dhcal-simulate", {"particles": particle, "energies": 10}).run(output=tmp_path / "a.root", max_events=30)
    pfos = Pipeline("dhcal-reconstruct").run(tmp_path / "a.root", collect="PFOs").events.collection("PFOs")
    assert np.mean(pfos["PDG"] == code) > 0.9
    assert np.median(pfos["energy"]) == pytest.approx(10 * share, rel=0.1)


def test_a_muon_crosses_every_layer_along_its_direction(simulate):
    made = simulate(5, {"particles": "mu-", "energies": 100, "angle_range": [15, 15], "Gun.kinetic": False})
    for muon, steps in zip(made["MCParticles"][:, 0], made[f"{HITS}Contributions"], strict=True):
        momentum, own = np.array([muon.momentum[axis] for axis in "xyz"]), steps[steps.PDG == 13]
        assert np.hypot(np.linalg.norm(momentum), 0.105658) == pytest.approx(100)
        assert np.degrees(np.arccos(momentum[2] / np.linalg.norm(momentum))) == pytest.approx(15)
        assert own.stepLength.to_numpy().sum() == pytest.approx(50 * 3 / np.cos(np.radians(15)), rel=0.002)
        flight = (own.stepPosition.z - muon.vertex.z).to_numpy()
        assert own.stepPosition.x.to_numpy() == pytest.approx(muon.vertex.x + flight * momentum[0] / momentum[2], abs=6)
        assert muon.endpoint.z > 2385


def test_hits_hold_their_steps(simulate, tmp_path):
    simulate(6, {"energies": 8}, output=tmp_path / "pions.root")
    events = read(tmp_path / "pions.root")
    hits, steps = events.collection(HITS), events.collection(f"{HITS}Contributions")
    rows, sizes = events.follow(HITS, "contributions", steps.name), np.diff(hits["contributions.offsets"])
    assert sorted(rows) == list(range(len(steps)))
    assert 300 < len(hits) < 1200
    for axis, half in zip("xyz", (5, 5, 1.5), strict=True):
        assert np.abs(steps[f"stepPosition.{axis}"][rows] - hits[f"position.{axis}"].repeat(sizes)).max() < half + 0.01
    assert hits["position.x"] == pytest.approx(10 * hits.decode("x") + 5)
    assert hits["position.z"] == pytest.approx(1023.1 + 27.7 * (hits.decode("layer") - 1))
    assert np.bincount(hits.events, hits["energy"]) == pytest.approx(np.bincount(steps.events, steps["energy"]))
    assert events.follow(steps.name, "particle", "MCParticles").tolist() == steps.events.tolist()


def test_events_are_the_same_for_any_split(simulate):
    gun = {"particles": ["pi-", "proton", "neutron", "kaon0L"], "energy_range": [1, 12]}
    whole = simulate(12, gun)[HITS].tolist()
    assert simulate(12, gun | {"Gun.batch_size": 2}, jobs=2)[HITS].tolist() == whole
    assert simulate(3, gun, skip=9)[HITS].tolist() == whole[9:]


def test_the_sdhcal_prototype_works_with_the_digitizer(simulate, tmp_path):
    prototype = {"detector": "SDHCAL_prototype"}
    simulate(30, prototype | {"particles": "mu-", "energies": 20}, output=tmp_path / "muons.root")
    made = Pipeline({}).add("Digitizer", **prototype).run(tmp_path / "muons.root", collect="SemiDigitalHits").events
    hits = made.collection("SemiDigitalHits")
    layers = len(set(zip(hits.events, hits.decode("layer"), strict=True)))
    assert layers / (30 * 48) == pytest.approx(0.95, abs=0.025)
    assert 1.3 < len(hits) / layers < 2.1  # CALICE measures about 1.7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"particles": "pion"}, "no particle 'pion'"),
        ({"Gun.physics_list": "QGSP_BRET"}, "did you mean 'QGSP_BERT'"),
        ({"particles": "proton", "energies": 0.5, "Gun.kinetic": False}, "below the mass"),
        ({"detector": "ILD_l2_v02"}, "no test-beam stack"),
    ],
)
def test_a_bad_gun_is_named(simulate, settings, message):
    with pytest.raises(SteeringError, match=message):
        simulate(1, settings)


def test_an_unknown_material_is_named(simulate, tmp_path):
    text = locate("RPWELL_DHCAL", shipped="detectors").read_text("utf-8").replace("G4_STAINLESS-STEEL", "steel")
    (tmp_path / "stack.yaml").write_text(text, "utf-8")
    with pytest.raises(SteeringError, match="material 'steel'"):
        simulate(1, {"detector": str(tmp_path / "stack.yaml")})


def test_missing_data_sets_are_named_and_both_spellings_are_found(tmp_path, monkeypatch):
    monkeypatch.setenv("GEANT4_DATA_DIR", str(tmp_path))
    for variable in DATASETS:
        monkeypatch.delenv(variable, raising=False)
    for name in ("G4EMLOW8.8", "PARTICLEXS4.2", "PhotonEvaporation6.1.2", "G4ENSDFSTATE3.0"):
        (tmp_path / name).mkdir()
    with pytest.raises(SteeringError, match=r"data sets SAIDDATA 2\.0 are not in .*geant4-data-saiddata=2\.0"):
        data_variables()
    (tmp_path / "SAIDDATA2.0").mkdir()
    assert data_variables()["G4LEDATA"] == str(tmp_path / "G4EMLOW8.8")
