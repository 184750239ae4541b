"""How well a tuning does on the events that it kept apart."""

import json

import numpy as np

from pipeline import Collection, InputError
from processors.common.particles import is_visible
from processors.common.statistics import Bootstrap, error_of, means_rms_90

_MIN_ENERGY, _ENOUGH = 10.0, 10  # GeV of an event, and such events


def judge(particles: Collection, pfos: Collection, perfect: Collection) -> dict[str, str]:
    """Of each event's summed energy over that of the visible generated particles."""
    events, energy = (
        len(particles.counts),
        np.hypot(np.linalg.norm(particles.xyz("momentum"), axis=0), particles["mass"]),
    )
    true = np.bincount(particles.events, energy * is_visible(particles), events)
    if (usable := true > _MIN_ENERGY).sum() < _ENOUGH:
        raise InputError(
            f"too few events: {_ENOUGH} of those kept apart need a visible energy above {_MIN_ENERGY:g} GeV"
        )
    bootstrap = Bootstrap(np.ones(usable.sum()), 300, np.random.default_rng(0))
    (mean, rms), (best_mean, best_rms) = (
        bootstrap.estimate(means_rms_90, np.bincount(each.events, each["energy"], events)[usable] / true[usable])
        for each in (pfos, perfect)
    )
    estimates = {
        "bias, Mean90 (%)": 100 * (mean - 1),
        "resolution, RMS90 (%)": 100 * rms / mean,
        "with perfect clustering (%)": 100 * best_rms / best_mean,
        "resolution over that": rms / mean / (best_rms / best_mean),
    }
    return {name: f"{values[0]:.2f} ± {error_of(values):.2f}" for name, values in estimates.items()}


def report_text(detector: str, sample: str, fitted: int, apart: int, figures: dict[str, str]) -> str:
    given = json.dumps({"detector": detector, "sample": sample}, ensure_ascii=False)
    rows = "".join(f"| {name} | {value} |\n" for name, value in figures.items())
    return (
        f"# Tuning\n\n    {given}\n\n"
        f"The calibration and the network were fitted to {fitted} events. These figures are from {apart} others. They "
        "compare each event's summed energy with that of its generated particles, without neutrinos and those along "
        f"the beam.\n\n| Figure | Value |\n|---|---|\n{rows}\n"
        "A resolution far above that of perfect clustering calls for more events. `calibration.yaml` ends in the "
        "errors of its constants.\n"
    )
