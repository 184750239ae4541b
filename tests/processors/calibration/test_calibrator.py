import numpy as np
import pytest
import yaml

from pipeline import InputError, Pipeline
from pipeline.steering.files import locate
from processors.calibration.calibrator import Calibrator
from processors.calibration.showers import Showers
from processors.energy.estimator import EnergyEstimator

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


def test_a_refit_for_other_thresholds_restores_the_energy_and_any_split_gives_it(shared, tmp_path):
    kaons, changed = sample(shared, "k0l_calibration"), {"HcalDigi.thresholds": [0.114, 3, 9]}
    files = [tmp_path / "one.yaml", tmp_path / "two.yaml"]
    for jobs, file in enumerate(files, 1):
        Pipeline("calibrate", changed).run(kaons, output=file, jobs=jobs)
    assert files[0].read_text() == files[1].read_text()
    fitted = yaml.safe_load(files[0].read_text())
    assert fitted["digitizers"]["hcal"]["thresholds"] == [0.114, 3, 9]
    assert fitted["record"]["data"]["files"] == [kaons.name]
    assert {"power", "photons", "ecal.hadronic"} < set(fitted["record"]["kept_from_ild"])
    assert fitted["ecal"] == SHIPPED.ecal.model_dump()

    def mean_energy(**settings):
        results = Pipeline("ild-perfect", changed | settings).run(sample(shared, "k0l_20gev"), "PFOs").report.results
        return results["Summary"]["mean energy per event (GeV)"], "Energy" in results

    (before, warned), (after, still_warned) = mean_energy(), mean_energy(calibration=str(files[0]))
    usual, _ = mean_energy(**{"HcalDigi.thresholds": [0.114, 6.12, 16.83]})
    assert (warned, still_warned) == (True, False)
    assert before > 1.05 * usual
    assert after == pytest.approx(usual, rel=0.035)
