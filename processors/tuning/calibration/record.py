"""A fitted calibration as its file, and as lines of the report."""

from typing import Any

import numpy as np
import yaml

from processors.energy.calibration import Calibration
from processors.tuning.calibration.fitter import Fitter

_HEADER = (
    "# Written by the Calibrator. docs/energy.md explains the keys; `record` has the data and the uncertainties.\n"
)


def _plain(value: Any, digits: int) -> Any:
    """Lists, dictionaries and rounded numbers, which YAML can write."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, digits) for item in value]
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


def _with_errors(values: Any, errors: Any) -> str:
    return ", ".join(f"{v:.4g} ± {e:.2g}" for v, e in zip(np.ravel(values), np.ravel(errors), strict=True))


def as_yaml(calibration: Calibration, made_for: dict[str, Any], record: dict[str, Any]) -> str:
    content = _plain(calibration.model_dump(exclude_none=True), 7)
    content |= made_for | {"record": _plain(record, 4)}
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=116)
    return _HEADER + text


def summary(calibration: Calibration, cut_flow: dict[str, int], fitter: Fitter, base: str) -> dict[str, Any]:
    fits, power = fitter.fits, calibration.power
    lines: dict[str, Any] = {f"cut flow: {cut}": count for cut, count in cut_flow.items()}
    if calibration.formulas:
        for name in ("linear", "quadratic", "split_low", "split_high", "polynomial", *(calibration.own_formulas or ())):
            fit = fits[name]
            lines[f"χ², {name}"] = f"{fit['chi2']:.3f} ± {fit['chi2_error']:.3f} on {fit['showers']} showers"
        lines["α, β, γ (GeV)"] = _with_errors(calibration.formulas.linear, fits["linear"]["errors"])
    if power and "power" in fits:
        for key, errors in fits["power"]["errors"].items():
            lines[f"correction: {key}"] = _with_errors(getattr(power, key), errors)
    for key, scale in calibration.ecal or ():
        if key in fits:
            lines[f"ECAL scale, {key}"] = _with_errors(scale, fits[key]["errors"])
    unfitted = f"split, since {fitter.no_density}"
    lines["method"] = f"density, from {fits['density']['showers']} hadrons" if "density" in fits else unfitted
    if fitter.kept:
        lines[f"too few showers, so kept from {base}"] = ", ".join(fitter.kept)
    if fitter.from_description:
        lines["too few showers, so as the description's scales have it"] = ", ".join(fitter.from_description)
    return lines
