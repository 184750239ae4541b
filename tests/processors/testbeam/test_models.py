"""Training and running models. They are skipped without torch."""

import json
import shutil

import awkward as ak
import numpy as np
import pytest
from toys import DHCAL, read, run

from pipeline import InputError, MakairaError, Pipeline, SteeringError
from pipeline.base.files import locate, shipped_folder
from pipeline.production.recipe import freeze
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan
from processors.energy.estimator import EnergyEstimator
from processors.testbeam.clusterers import EventClusterer
from processors.testbeam.neural.inference import ShowerNetwork
from processors.testbeam.readout import DigitalReadout

pytest.importorskip("torch")

TINY = {"target": "both", "Training.width": 16, "Training.layers": 2, "Training.batch_size": 16}
TINY |= {"Training.validation_fraction": 0.2, "Training.test_fraction": 0.2}


def train(path, settings=None, **options):
    return (
        Pipeline("dhcal-train", TINY | (settings or {})).run(DHCAL, output=path, **options).report.results["Training"]
    )


def reconstructed(settings=None, **options):
    return Pipeline("dhcal-reconstruct", settings).run(DHCAL, collect="PFOs", **options)["PFOs"]


@pytest.fixture(scope="module")
def truth():
    particles = read(DHCAL)["MCParticles"][:, 0]
    energy = np.hypot(particles.momentum.z, particles.mass) - particles.mass * (particles.PDG > 2000)
    return ak.zip({"energy": energy, "PDG": particles.PDG, "charge": particles.charge})


def test_the_shipped_model_gives_each_event_its_energy_and_species(truth):
    pfos = reconstructed()
    assert ak.num(pfos).tolist() == [1] * 160
    ratios = (pfos.energy[:, 0] / truth.energy).to_numpy()
    nucleons = (truth.PDG > 2000).to_numpy()
    assert np.median(ratios[~nucleons]) == pytest.approx(1, abs=0.04)
    assert np.percentile(np.abs(ratios[~nucleons] - 1), 68) < 0.17
    assert 0.85 < np.median(ratios[nucleons]) < 1  # the scale is that of pions, which fire more pads
    assert np.mean(pfos.charge[:, 0] ** 2 == truth.charge**2) > 0.85
    assert np.mean(pfos.PDG[:, 0] == truth.PDG) > 0.5


def test_any_split_agrees_to_the_stated_tolerance():
    whole = reconstructed().energy[:, 0].to_numpy()
    assert reconstructed(skip=37, max_events=9).energy[:, 0].to_numpy() == pytest.approx(whole[37:46], rel=1e-5)


@pytest.mark.parametrize("count", [0, 2])
def test_events_without_hits_have_no_energy_and_no_species(count):
    events, stack = read(DHCAL).take(np.arange(count)), {"detector": "RPWELL_DHCAL"}
    for name in ("SimCalorimeterHits", "SimCalorimeterHitsContributions"):
        events.store[name] = events.stored(name).take(np.zeros(0, int), np.zeros(count + 1, int))
    pfos = run(events, DigitalReadout(), EventClusterer(**stack), ShowerNetwork())["PFOs"]
    assert pfos[["energy", "PDG"]].tolist() == [[{"energy": 0, "PDG": 0}]] * count


def test_the_estimators_method_gives_the_same_energy():
    stack, model = {"detector": "RPWELL_DHCAL"}, {"model": "dhcal-energy"}
    estimator = EnergyEstimator(input="Showers", method="network", **model, **stack)
    made = run(read(DHCAL), DigitalReadout(), EventClusterer(**stack), ShowerNetwork(**model, leptons=False), estimator)
    assert made["Clusters"].energy.tolist() == made["PFOs"].energy.tolist()


@pytest.mark.parametrize(("key", "value"), [("pad_size", 20), ("efficiency", 0.9), ("multiplicity", 1.6)])
def test_a_model_refuses_another_readout(key, value):
    with pytest.raises(
        SteeringError, match=f"(?s)made for {key} = .*, not {value}.*dhcal-train .*Digital.{key}={value}"
    ):
        reconstructed({key: value})


def test_a_model_refuses_another_stack(tmp_path):
    text = locate("RPWELL_DHCAL", shipped="detectors").read_text("utf-8").replace("G4_STAINLESS-STEEL", "G4_W")
    (tmp_path / "tungsten.yaml").write_text(text, "utf-8")
    settings = {"detector": str(tmp_path / "tungsten.yaml")}
    with pytest.raises(SteeringError, match=r"G4_STAINLESS-STEEL, not G4_W(.|\n)*readout=Digital --output"):
        reconstructed(settings)
    assert reconstructed(settings | {"miscalibrated": True}).tolist() == reconstructed().tolist()


def test_weights_without_their_settings_are_refused(tmp_path):
    shutil.copy(shipped_folder() / "models/dhcal-joint.safetensors", path := tmp_path / "own.safetensors")
    with pytest.raises(SteeringError, match=r"own\.model\.json is missing"):
        reconstructed({"model": str(path)})
    shutil.copy(shipped_folder() / "models/dhcal-energy.model.json", tmp_path / "own.model.json")
    with pytest.raises(SteeringError, match="damaged, or not the file"):
        reconstructed({"model": str(path)})


@pytest.mark.parametrize(
    "design", [{}, {"architecture": "attention"}, {"architecture": "attention", "Training.edges": "box"}]
)
def test_a_tiny_model_learns(design, truth, tmp_path):
    results = train(tmp_path / "tiny.safetensors", design | {"epochs": 20, "Training.learning_rate": 0.02})
    assert sum(results[f"showers for {part}"] for part in ("training", "validation", "test")) == 160
    pfos = reconstructed({"model": str(tmp_path / "tiny.safetensors")})[:, 0]
    assert np.corrcoef(pfos.energy, truth.energy)[0, 1] > 0.85
    assert np.mean(pfos.charge**2 == truth.charge**2) > 0.75


def test_fine_tuning_starts_from_what_a_model_knows(tmp_path):
    tuned = {"pad_size": 20, "epochs": 2, "Training.width": 48, "Training.layers": 10}
    anew = train(tmp_path / "anew.safetensors", tuned)
    adapted = train(tmp_path / "tuned.safetensors", tuned | {"start": "dhcal-joint"})
    assert adapted["last validation loss"] < anew["last validation loss"]
    unchanged = tuned | {"pad_size": 10, "start": "dhcal-joint", "Training.learning_rate": 1e-9}
    train(tmp_path / "same.safetensors", unchanged)
    assert reconstructed({"model": str(tmp_path / "same.safetensors")}).PDG.tolist() == reconstructed().PDG.tolist()
    assert len(reconstructed({"model": str(tmp_path / "tuned.safetensors"), "pad_size": 20})) == 160


def test_a_resumed_training_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    from processors.common.training import Fit

    train(tmp_path / "whole.safetensors", {"epochs": 4})
    epoch, begun = Fit.epoch, []

    def failing(self, rows, number):
        begun.append(number)
        if begun == [0, 1, 2]:
            raise MakairaError("power cut")
        return epoch(self, rows, number)

    monkeypatch.setattr(Fit, "epoch", failing)
    with pytest.raises(MakairaError, match="power cut"):
        train(tmp_path / "broken.safetensors", {"epochs": 4})
    with pytest.raises(SteeringError, match="no checkpoint of these events and settings"):
        train(tmp_path / "broken.safetensors", {"epochs": 5})
    train(tmp_path / "broken.safetensors", {"epochs": 4})
    assert begun == [0, 1, 2, 2, 3]
    assert (tmp_path / "broken.safetensors").read_bytes() == (tmp_path / "whole.safetensors").read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))


def test_too_few_showers_are_an_error(tmp_path):
    with pytest.raises(InputError, match="too few showers"):
        train(tmp_path / "few.safetensors", max_events=20)


def test_the_study_agrees_with_counting_by_hand(truth, tmp_path):
    settings = {"Selection.if": False, "Performance.min_events": 20, "Performance.particle_edges": [1, 30]}
    made = Pipeline("dhcal-study", settings).run(DHCAL, output=tmp_path / "study.html", collect="Joint")
    rows = json.loads((tmp_path / "study.json").read_text("utf-8"))
    figures = {
        (r["sample"], r["quantity"]): r["value"] for r in rows if r["group"] == "identification" and not r["axis"]
    }
    named = made["Joint"].PDG[:, 0] == 2212
    shares = {code: np.mean(named[code == truth.PDG]) for code in (-211, 2212, 2112, 130)}
    assert figures["proton", "efficiency"] == pytest.approx(100 * shares[2212])
    assert figures["pion", "named proton"] == pytest.approx(100 * shares[-211])
    assert figures["proton", "purity"] == pytest.approx(100 * shares[2212] / sum(shares.values()))
    assert figures["proton", "fake rate"] == pytest.approx(100 * (sum(shares.values()) - shares[2212]) / 3)
    assert "confusion matrix" in (tmp_path / "study.html").read_text("utf-8")


def test_a_production_takes_a_models_settings_along(tmp_path):
    for suffix in (".safetensors", ".model.json"):
        shutil.copy(shipped_folder() / f"models/dhcal-density{suffix}", tmp_path / f"own{suffix}")
    plan = make_plan("dhcal-reconstruct", Options([DHCAL], values={"model": str(tmp_path / "own.safetensors")}))
    freeze(plan, tmp_path / "frozen" / "job.yaml")
    expected = reconstructed({"model": "dhcal-density"}).tolist()
    for path in tmp_path.glob("own.*"):
        path.unlink()
    assert Pipeline(tmp_path / "frozen" / "job.yaml").run(DHCAL, collect="PFOs")["PFOs"].tolist() == expected
