import numpy as np
import pytest
import yaml

from pipeline import Pipeline, SteeringError
from pipeline.base.files import locate
from processors.energy.density import density_sums
from processors.energy.estimator import EnergyEstimator
from processors.flow.clusters import read_members

ECAL = "EcalBarrelCollectionRec"
METHODS = "linear", "quadratic", "split", "polynomial", "density"


def blob(hits, centre=2400, spread=60, seed=0):
    return np.random.default_rng(seed).normal((centre, 0, 0), spread, (hits, 3))


def hadron(shower, hits):
    """With the usual mix of thresholds, and a core in a halo."""
    rng = np.random.default_rng(1)
    levels = rng.choice([1, 2, 3], 20_000, p=[0.73, 0.2, 0.07])[:hits]
    return shower().barrel(blob(hits, spread=np.array([0, 110, 80, 30])[levels, None]), levels)


def test_the_papers_linear_formula_and_the_ecal_sum(shower):
    made = shower().barrel([(2400, 0, 0)] * 3, [1, 2, 3]).add(ECAL, (1900, 0, 0), 2.0)
    cluster = made.cluster(calibration="paper", method="linear")
    assert cluster["subdetectorEnergies"] == pytest.approx([2 * 1.20499, 0.4742722, 0, 0, 0, 0])
    assert cluster["energy"] == pytest.approx([2.8842522])
    assert shower(type=22).add(ECAL, (1900, 0, 0), 2.0).energy(calibration="paper") == pytest.approx(2)


def test_density_weights_worked_by_hand(shower, round_calibration):
    # Two neighbours, halfway between the knots 1 and 4; and hits that stand alone.
    made = shower().barrel([(2400, 0, 0), (2430, 0, 0), (2600, 0, 0)], [1, 3, 1])
    made.add(ECAL, (1900, 0, 0), 0.5).add("MuonBarrelHits", (4600, 0, 0), 2.0).add("LHCAL", (0, 0, 1e-3), 0.25)
    parts = made.cluster(calibration=round_calibration)["subdetectorEnergies"]
    assert parts == pytest.approx([2 * 0.5 + 0.01, 0.075 + 0.4 + 0.1, 3, 0, 0.25, 0], rel=1e-5)


def test_density_uses_the_corrected_counts_and_the_endcaps_factor(shower, round_calibration):
    made = shower().add("HcalEndcapsCollectionDigi", (0, 2100, 2800))
    assert made.energy(calibration=round_calibration) == pytest.approx(0.1 * 1.25 * 0.5)


def test_a_photon_worked_by_hand(shower, round_calibration):
    made = shower(type=22).add(ECAL, [(1900, 0, 0)] * 100, 0.01)
    assert made.energy(calibration=round_calibration) == pytest.approx(2 * 1 + 1 / 2)


def test_densities_agree_with_all_pairs(shower):
    ecal, hcal = blob(300, 1900, 20), blob(500, 2200, 50, seed=1)
    energies, levels = np.linspace(0.01, 0.2, 300), np.arange(500) % 3 + 1
    batch, reader = shower().add(ECAL, ecal, energies).barrel(hcal, levels).batch(), EnergyEstimator()
    density = reader.constants.density
    found = density_sums(
        reader.hits(batch), read_members(reader, batch, "Showers"), np.array([0]), density.ecal, density.hcal
    )

    def shares(points, near):
        counts = (np.linalg.norm(points[:, None] - points, axis=2) < near.radius).sum(axis=1)
        return np.column_stack([np.interp(np.log(counts), np.log(near.knots), row) for row in np.eye(4)])

    in_ecal, in_hcal = shares(ecal, density.ecal), shares(hcal, density.hcal)
    expected = [energies @ in_ecal, in_ecal.sum(axis=0), *(in_hcal[levels == i].sum(axis=0) for i in (1, 2, 3))]
    assert found[0] == pytest.approx(np.array(expected), rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_growing_shower_gains_energy_and_stays_sane(shower, method):
    sizes = 3, 10, 30, 100, 300, 1000, 2000, 5000
    energies, linear = (np.array([hadron(shower, n).energy(method=m) for n in sizes]) for m in (method, "linear"))
    assert (np.diff(energies) > 0).all()
    assert 0.5 < (energies / linear).min() <= (energies / linear).max() < 2.5


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize(("hits", "spread"), [(1, 1), (30, 10), (30, 300), (1000, 10), (1000, 300)])
def test_no_hit_counts_for_nothing_or_runs_away(shower, level, hits, spread):
    made = shower().barrel(blob(hits, spread=spread), level)
    assert 0.1 < made.energy() / made.energy(method="linear") < 3.5


def test_a_hadron_in_the_ecal_alone_and_one_that_leaks(shower):
    early = shower().add(ECAL, blob(200, 1900, 30), 0.025)
    assert 3 < early.energy() < 8
    contained, late = (shower().barrel(blob(300, centre), np.arange(300) // 230 + 1) for centre in (2400, 3250))
    without_muon_hits = late.energy()
    assert contained.energy() < without_muon_hits < 2.5 * contained.energy()
    assert 1 < late.add("MuonBarrelHits", (4600, 0, 0), 1.0).energy() - without_muon_hits < 3


def test_an_hcal_alone_and_without_the_correction(shower):
    made = shower(calorimeters=["hcal"]).barrel([(2400, 0, 900)] * 4)
    settings = {"input": "Showers", "calibration": "paper", "method": "linear", "miscalibrated": True}
    cluster = made.run((EnergyEstimator, settings))
    assert cluster["energy"] == pytest.approx([4 * 0.0367023])
    assert made.energy() > 0


def test_an_analogue_hcal_needs_only_the_ecal_scales(shower, tmp_path):
    detector = yaml.safe_load(locate("ILD_l2_v02", shipped="detectors").read_text())
    del detector["calorimeters"]["hcal"]["level_energies"]
    for part in detector["calorimeters"]["hcal"]["parts"]:
        del part["hits_in_gev"]
    (tmp_path / "analogue.yaml").write_text(yaml.safe_dump(detector))
    (tmp_path / "scales.yaml").write_text("ecal: {electromagnetic: 1, hadronic: 2}")
    made = shower(detector=tmp_path / "analogue.yaml").barrel((2400, 0, 900), 1.5).add(ECAL, (1900, 0, 700), 1)
    assert made.energy(calibration=tmp_path / "scales.yaml") == pytest.approx(3.5)


def test_a_method_that_the_calibration_lacks_is_refused(shower):
    with pytest.raises(SteeringError, match="paper has no constants for density"):
        shower().barrel((2400, 0, 0)).energy(calibration="paper", method="density")


def test_other_digitiser_settings_are_refused_even_from_a_digitised_file(tmp_path):
    example, digitized = locate("data/example.edm4hep.root"), tmp_path / "digitized.root"
    Pipeline("ild-digitize", {"HcalDigi.thresholds": [0.114, 5, 15]}).run(example, output=digitized, max_events=1)
    with pytest.raises(SteeringError, match=r"thresholds = \[0.114, 6.12, 16.83\], not \[0.114, 5.0, 15.0\]"):
        Pipeline("hits-only").run(digitized, collect="PFOs")
