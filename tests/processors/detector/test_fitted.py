"""Calibrations that were made for something else, and settings without effect."""

import json
import shlex

import pytest
import yaml
from toys import EXAMPLE

from pipeline import Pipeline, SteeringError
from pipeline.base.files import locate
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan
from processors.detector.fitted import FittedProcessor, content_of
from processors.energy.angular import AngularCorrection
from processors.energy.calibration import calibrated_content
from processors.energy.estimator import EnergyEstimator
from processors.testbeam.simulation.source import Geant4Source

# Without the Reclusterer, whose weights would be refused first.
STEERING = {"include": ["chains/digitization", "hits-only"]}
STEERING["execute"] = ["${digitization}", "Clustering", "Angles", "Energy"]


def energy(settings):
    clusters = Pipeline(STEERING, settings).run(EXAMPLE, collect="Clusters", max_events=1).events.collection("Clusters")
    return clusters["energy"].sum()


def calibration(tmp_path, name="ild", **changes):
    content = yaml.safe_load(locate(name, shipped="calibrations").read_text()) | changes
    (path := tmp_path / "changed.yaml").write_text(yaml.safe_dump({k: v for k, v in content.items() if v is not None}))
    return str(path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"HcalDigi.thresholds": [0.4, 10, 25]}, r"thresholds = \[0.114, 6.12, 16.83\], not \[0.4, 10.0, 25.0\]"),
        ({"EcalDigi.threshold": 0.0002}, "ecal digitiser's threshold = 7.625e-05, not 0.0002"),
        ({"MuonDigi.threshold": 0.01}, "muon digitiser's threshold"),
        ({"Angles.method": "paper"}, "the correction power, not paper"),
        ({"Angles.leakage": False}, "the correction power, not power, leakage = false"),
        ({"Angles.if": False, "Energy.input": "Showers"}, "the correction power, not none"),
        ({"Energy.calibration": "paper"}, "the correction paper, not power"),
    ],
)
def test_other_hits_or_counts_are_refused_unless_that_is_meant(settings, message):
    with pytest.raises(SteeringError, match=f"(?s){message}.*miscalibrated=true"):
        energy(settings)
    assert energy(settings | {"miscalibrated": True}) > 0


def test_the_refusal_gives_a_command_that_refits_for_just_these_settings(edited):
    settings = {"HcalDigi.thresholds": [0.4, 10, 25], "EcalDigi.time_window": None, "detector": edited({})}
    with pytest.raises(SteeringError) as refusal:
        energy(settings)
    words = shlex.split(str(refusal.value).partition("with: ")[2].splitlines()[0])
    assignments = [words[i + 1] for i, word in enumerate(words) if word == "--set"]
    plans = make_plan(words[2], Options(assignments=assignments)), make_plan("calibrate", Options(values=settings))
    assert plans[0].content() == plans[1].content()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"field": 4}, "field = 3.5, not 4"),
        ({"ecal.parts.0.scale": {0: 33, 20: 67}}, r"ecal.parts\[0\].scale"),
        ({"ecal.parts.0.gap_hits": None}, r"ecal.parts\[0\].gap_hits = true, not false"),
        ({"hcal.level_energies": None}, "hcal.level_energies"),
        ({"hcal.gaps_z": []}, "hcal.gaps_z"),
    ],
)
def test_an_edited_description_is_refused_before_the_first_event(edited, changes, message):
    with pytest.raises(SteeringError, match=message):
        EnergyEstimator(detector=edited(changes)).init()


def test_names_and_what_a_calibration_does_not_depend_on_do_not_count(edited):
    changes = {"name": "Mine", "ecal.parts.0.hits": "Hits", "tracker.radius": 1600, "lhcal.parts.0.scale": {0: 1}}
    EnergyEstimator(detector=edited(changes)).init()


def test_a_recorded_geometry_takes_the_place_of_the_name(edited, tmp_path):
    detector = edited({"ecal.parts.0.scale": {0: 33, 20: 67}})
    own = calibration(tmp_path, geometry=calibrated_content(EnergyEstimator(detector=detector))["geometry"])
    EnergyEstimator(detector=detector, calibration=own).init()
    with pytest.raises(SteeringError, match=r"scale = \[\[0, 33"):
        EnergyEstimator(calibration=own).init()


def test_without_a_geometry_an_unknown_name_must_agree(edited, tmp_path):
    own = calibration(tmp_path, detector="Mine")
    EnergyEstimator(detector=edited({"name": "Mine"}), calibration=own).init()
    with pytest.raises(SteeringError, match="the detector Mine, not ILD_l2_v02"):
        EnergyEstimator(calibration=own).init()


def test_a_record_survives_json_and_allows_fewer_calorimeters_but_not_more(edited):
    whole, alone = (json.loads(json.dumps(content_of(FittedProcessor(calorimeters=c)))) for c in (None, ["hcal"]))
    FittedProcessor(calorimeters=["hcal"]).refuse_mismatch("the weights", whole, "ild-train")
    with pytest.raises(SteeringError, match="made for hits without the ecal's"):
        FittedProcessor().refuse_mismatch("the weights", alone, "ild-train")
    with pytest.raises(SteeringError, match=r"(?s)mip_deposit.*makaira run ild-train"):
        FittedProcessor(detector=edited({"ecal.mip_deposit": 1e-4})).refuse_mismatch("the weights", whole, "ild-train")


def test_released_files_still_run_and_are_still_checked(shared):
    folder = shared / "data" / "released" / "6f2bc8d"
    settings = {"calibration": str(folder / "calibration.yaml"), "detector": str(folder / "detector.yaml")}
    Pipeline("hits-only", settings).run(folder / "digitized.edm4hep.root", collect="PFOs")
    with pytest.raises(SteeringError, match=r"efficiency = 0.95, not 0.9"):
        energy(settings | {"HcalDigi.efficiency": 0.9})


CLD = {"detector": "CLD_o2_v06", "calibration": "cld"}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (EnergyEstimator, CLD | {"method": "linear"}),
        (EnergyEstimator, {"model": "sdhcal-energy"}),
        (AngularCorrection, CLD | {"method": "paper"}),
        (AngularCorrection, {"method": "paper", "leakage": False}),
        (AngularCorrection, {"method": "none", "max_angle": 60}),
        (Geant4Source, {"energies": [10], "spectrum": "logarithmic"}),
    ],
)
def test_a_setting_without_effect_is_refused(kind, settings):
    with pytest.raises(SteeringError, match="no effect"):
        kind(**settings).init()


@pytest.mark.parametrize(
    ("key", "message"), [("method", "no `method`"), ("correction", "is missing"), ("ecal", "ECAL")]
)
def test_a_calibration_that_has_lost_a_key_is_refused(tmp_path, key, message):
    with pytest.raises(SteeringError, match=message):
        EnergyEstimator(calibration=calibration(tmp_path, **{key: None})).init()
