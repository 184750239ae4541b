"""Checking a description's field against the paths of simulated particles.

A reconstructed track holds only a curvature, which fits any field. The particle that made it has a momentum too.
"""

import numpy as np

from pipeline import Collection, InputError
from processors.detector.description import Detector

FIELD_TOLERANCE = 0.02
_GEV_PER_TESLA_MM = 2.99792458e-4
_MIN_PT, _MIN_MASS = 0.7, 0.1  # GeV; softer particles, and electrons, lose too much on their way
_ENOUGH = 8  # particles; nine in ten give the field to 1.5 %, and the others have scattered


def measured_fields(particles: Collection, detector: Detector) -> np.ndarray:
    """The field that bends each fast charged particle from its vertex to its end, if both lie before the HCAL."""
    px, py, mass, charge = (particles[path] for path in ("momentum.x", "momentum.y", "mass", "charge"))
    rows = np.flatnonzero((charge != 0) & (mass > _MIN_MASS) & (np.hypot(px, py) > np.maximum(_MIN_PT, 2 * mass)))
    start, end = (np.array([particles[f"{key}.{axis}"][rows] for axis in "xyz"]) for key in ("vertex", "endpoint"))
    last = detector.calorimeters.get("hcal", detector.front)
    with np.errstate(all="ignore"):
        dx, dy, _ = end - start
        chord = np.hypot(dx, dy)
        fields = 2 * (py[rows] * dx - px[rows] * dy) / (chord**2 * charge[rows] * _GEV_PER_TESLA_MM)
        usable = (chord > detector.front.barrel_radius / 4) & detector.front.encloses(*start) & last.encloses(*end)
    return fields[usable & np.isfinite(fields) & end.any(axis=0)]  # a particle that was not simulated has no end


def check_field(particles: Collection, detector: Detector) -> bool:
    """Refuse another field than the particles show, and return whether they show one."""
    if len(fields := measured_fields(particles, detector)) < _ENOUGH:
        return False
    field = np.median(fields)
    agree = np.count_nonzero(np.abs(fields - field) <= abs(field) * FIELD_TOLERANCE / 2)
    if agree <= len(fields) / 2:
        return False
    if abs(field - detector.field) > FIELD_TOLERANCE * abs(field):
        raise InputError(
            f"the events contradict the description {detector.name}: field is {detector.field:g} T, but the paths of "
            f"{agree} of {len(fields)} charged particles in {particles.name} show {field:.2f} T"
        )
    return True
