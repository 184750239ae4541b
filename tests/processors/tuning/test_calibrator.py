import awkward as ak
import numpy as np
import pytest
import yaml

from pipeline import InputError, Pipeline, SteeringError
from pipeline.base.files import locate
from processors.energy.estimator import EnergyEstimator
from processors.tuning.calibration.calibrator import Calibrator
from processors.tuning.calibration.showers import Showers

EXAMPLE = locate("data/example.edm4hep.root")
SHIPPED = EnergyEstimator().constants


def sample(shared, name):
    return shared / "data" / "ild" / f"{name}.edm4hep.root"


def test_too_few_events_give_the_cut_flow_and_no_file(tmp_path):
    with pytest.raises(InputError, match=r"(?s)too few events: the linear fit.* 12  events.*130, with HCAL hits"):
        Pipeline("calibrate").run(EXAMPLE, output=tmp_path / "fit.yaml")
    with pytest.raises(InputError, match="too few events"):
        Pipeline("calibrate").run(EXAMPLE, output=tmp_path / "fit.yaml", max_events=0)
    assert not list(tmp_path.iterdir())


def test_the_fit_sees_the_energies_that_reconstruction_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(Calibrator, "end", lambda self: None)
    chain = Pipeline("calibrate").add("PerfectClusterer").add("AngularCorrection").add("EnergyEstimator")
    outcome = chain.run(EXAMPLE, collect="Clusters", output=tmp_path / "fit.yaml")
    showers = Showers.joined(outcome.processors["Calibration"].total)
    showers, power, density = showers[showers.pdg != 22], SHIPPED.power, SHIPPED.density
    counts = showers.power_counts(np.array(power.exponents), power.gap_weight, power.leakage_weight)
    scaled = showers.densities * np.c_[np.ones((len(counts), 2)), counts / showers.counts.clip(1)][:, :, None]
    signal = (scaled * density.weights).sum(axis=(1, 2)) + density.muon_energy * showers.nominal[:, 2]
    expected = density.response(signal, showers.endcap_share) + showers.nominal[:, 3:].sum(axis=1)
    assert len(expected) > 10
    energies = outcome.events.collection("Clusters")["energy"]
    assert np.abs(energies / expected[:, None] - 1).min(axis=1).max() < 5e-4


def test_one_single_energy_is_refused(shared, tmp_path):
    with pytest.raises(InputError, match="all of about 20 GeV"):
        Pipeline("calibrate").run(sample(shared, "k0l_20gev"), output=tmp_path / "fit.yaml")


def test_the_papers_strict_selection(shared, tmp_path):
    strict = {"max_ecal_fraction": 0, "max_outer_fraction": 0, "correction": "paper"}
    settings = {f"Calibration.{key}": value for key, value in strict.items()}
    Pipeline("calibrate", settings).run(sample(shared, "k0l_calibration"), output=tmp_path / "fit.yaml")
    fitted = yaml.safe_load((tmp_path / "fit.yaml").read_text())
    assert list(fitted["record"]["cut_flow"].values())[-1] == pytest.approx(193, abs=25)  # as with SimDigital
    pulls = (np.array(fitted["formulas"]["linear"]) - [0.0367, 0.0745, 0.363]) / fitted["record"]["fits"]["linear"][
        "errors"
    ]
    assert np.abs(pulls).max() < 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"EcalDigi.threshold": 0.0002},
            "to fit ecal.hadronic: .* Nor can it be kept .* threshold = 7.625e-05, not 0.0002",
        ),
        (
            {"HcalDigi.thresholds": [0.114, 3, 9]},
            "to fit power: .* 100 hadrons that are inclined .* Nor can it be kept",
        ),
    ],
)
def test_what_the_sample_cannot_fit_is_not_copied_from_other_settings(shared, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        Pipeline("calibrate", settings).run(
            sample(shared, "k0l_calibration"), output=tmp_path / "f.yaml", max_events=300
        )


def test_a_fit_to_the_hcal_alone_has_no_constants_for_an_ecal(shared, tmp_path):
    file = tmp_path / "fit.yaml"
    Pipeline("calibrate", {"calorimeters": "hcal"}).run(sample(shared, "k0l_calibration"), output=file, max_events=400)
    assert not {"ecal", "photons"} & set(yaml.safe_load(file.read_text()))
    EnergyEstimator(calibration=file, calorimeters=["hcal"]).init()
    with pytest.raises(SteeringError, match="made for hits without the ecal's"):
        EnergyEstimator(calibration=file).init()


def test_a_refit_for_another_ecal_threshold_restores_the_photons(shared, tmp_path):
    changed, file = {"EcalDigi.threshold": 0.0002}, tmp_path / "fit.yaml"
    Pipeline("calibrate", changed).run(
        [sample(shared, n) for n in ("k0l_barrel", "uds91_endcap", "uds30")], output=file
    )
    assert yaml.safe_load(file.read_text())["record"]["kept_from_ild"] == []

    def response(settings):
        outcome = Pipeline("ild-perfect", changed | settings).run(sample(shared, "photons"), ["PFOs", "MCParticles"])
        momentum = outcome["MCParticles"][:, 0].momentum
        return ak.sum(outcome["PFOs"].energy) / ak.sum(np.sqrt(momentum.x**2 + momentum.y**2 + momentum.z**2))

    assert response({"miscalibrated": True}) < 0.98
    assert response({"calibration": str(file)}) == pytest.approx(1, abs=0.015)


def test_a_refit_in_the_barrel_for_other_thresholds_restores_the_energy_and_any_split_gives_it(shared, tmp_path):
    kaons, changed = sample(shared, "k0l_barrel"), {"HcalDigi.thresholds": [0.114, 3, 9]}
    files = [tmp_path / "one.yaml", tmp_path / "two.yaml"]
    for jobs, file in enumerate(files, 1):
        Pipeline("calibrate", changed).run(kaons, output=file, jobs=jobs)
    assert files[0].read_text() == files[1].read_text()
    fitted = yaml.safe_load(files[0].read_text())
    assert fitted["digitizers"]["hcal"]["thresholds"] == [0.114, 3, 9]
    assert fitted["record"]["data"]["files"] == [kaons.name]
    assert set(fitted["record"]["kept_from_ild"]) == {"ecal.electromagnetic", "photons", "density.response.endcap"}
    assert fitted["density"]["response"]["endcap"] == SHIPPED.density.response.endcap

    def mean_energies(settings):
        """In the barrel and in the endcaps."""
        outcome = Pipeline("ild-perfect", settings).run(sample(shared, "k0l_20gev"), ["PFOs", "MCParticles"])
        energy, momentum = ak.sum(outcome["PFOs"].energy, axis=1), outcome["MCParticles"][:, 0].momentum
        return np.array([ak.mean(energy[abs(momentum.z) < 14]), ak.mean(energy[abs(momentum.z) > 16])])

    usual = mean_energies({})
    assert mean_energies(changed | {"miscalibrated": True}).mean() > 1.05 * usual.mean()
    assert mean_energies(changed | {"calibration": str(files[0])}) == pytest.approx(usual, rel=0.035)
