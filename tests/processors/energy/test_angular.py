from math import cos, radians, sin, sqrt

import pytest

from pipeline import SteeringError


def towards(theta, phi, radius=2500):
    return radius * cos(radians(phi)), radius * sin(radians(phi)), radius * cos(radians(theta)) / sin(radians(theta))


def test_the_papers_terms_add(shower):
    counts = shower().barrel([towards(60, 20)] * 3).barrel(towards(60, 20), level=3).counts(method="paper")
    weight = 1 + (1 / sin(radians(60)) - 1) + (1 / cos(radians(20)) - 1)
    assert counts == pytest.approx([3 * weight, 0, weight], rel=1e-5)


@pytest.mark.parametrize(("phi", "tilt"), [(10, 35), (-10, 55)])
def test_the_normal_comes_from_the_stave_and_not_from_the_azimuth(shower, phi, tilt):
    counts = shower().barrel(towards(90, phi)).barrel(towards(90, phi), level=2, stave=6).counts(method="paper")
    assert counts == pytest.approx([1 / cos(radians(phi)), 1 / cos(radians(tilt)), 0], rel=1e-5)


def test_stave_8_reads_as_0(shower):
    assert shower().barrel(towards(90, 135), stave=0).counts(method="paper")[0] == pytest.approx(1)


def test_the_direction_is_that_of_all_hits_the_ecals_included(shower):
    counts = shower().barrel((2200, 0, 0)).add("EcalBarrelCollectionRec", (1800, 0, 3000)).counts(method="paper")
    assert counts[0] == pytest.approx(5 / 4)


@pytest.mark.parametrize("name", ["HcalEndcapsCollectionDigi", "HcalEndcapRingCollectionDigi"])
@pytest.mark.parametrize("side", [1, -1])
def test_only_power_corrects_endcaps_and_rings(shower, round_calibration, name, side):
    inclined = shower().add(name, [(0, 2100, 2800 * side)] * 3, energy=[1, 2, 3], stave=1)
    assert inclined.counts(method="paper") == pytest.approx([1, 1, 1])
    assert inclined.counts(calibration=round_calibration) == pytest.approx([1.25, sqrt(1.25), 1])


def test_power_takes_the_full_angle_in_the_barrel(shower, round_calibration):
    counts = shower().barrel(towards(70, 20)).counts(calibration=round_calibration)
    assert counts[0] == pytest.approx(1 / sin(radians(70)) / cos(radians(20)), rel=1e-5)


def test_hits_beside_a_wheel_gap_or_the_back_make_up_for_the_loss(shower, round_calibration):
    by_gap, at_back = shower().barrel((2500, 0, -485), level=3), shower().barrel((3345.54, 0, 0), level=3)
    assert by_gap.counts(calibration=round_calibration)[2] == pytest.approx(1.75)
    assert by_gap.counts(calibration=round_calibration, wheel_gaps=False)[2] == 1
    assert at_back.counts(calibration=round_calibration)[2] == pytest.approx(2, rel=1e-4)
    assert at_back.counts(calibration=round_calibration, leakage=False)[2] == 1


def test_a_stray_hit_has_a_bounded_weight(shower, round_calibration):
    behind = shower().barrel((2500, 0, 0), stave=1)
    assert behind.counts(calibration=round_calibration, max_angle=60)[0] == pytest.approx(2)
    assert behind.counts(method="paper", max_angle=60)[0] == pytest.approx(2)
    assert behind.counts(method="none")[0] == 1


def test_the_papers_calibration_brings_its_correction_and_has_no_other(shower):
    inclined = shower().barrel(towards(50, 0))
    assert inclined.counts(calibration="paper")[0] == pytest.approx(1 / sin(radians(50)))
    with pytest.raises(SteeringError, match="paper has no constants for the method power"):
        inclined.counts(calibration="paper", method="power")
