"""Drawing an event in two projections."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from processors.analysis.plots import STYLE
from processors.detector.description import ECAL, Detector

_BY_THRESHOLD = {
    "ECAL": "#E69F00",
    "threshold 1": "#009E73",
    "threshold 2": "#0072B2",
    "threshold 3": "#D50000",
    "other calorimeters": "#CC79A7",
}
_TITLES = {"threshold": "hits by threshold", "cluster": "hits by cluster", "truth": "hits by true particle"}
_OUTLINE: dict[str, Any] = {"color": "0.7", "linewidth": 0.7, "zorder": 0}
_UNSET = 1e9  # a size that the detector file does not give


def _colours(event: Mapping[str, Any], colouring: str) -> np.ndarray:
    if colouring == "threshold":
        analogue = np.where(event["calorimeter"] == ECAL, 0, 4)
        return to_rgba_array(list(_BY_THRESHOLD.values()))[np.where(event["level"] > 0, event["level"], analogue)]
    # The most energetic showers get the strongest colours; a hit of none is grey.
    _, shower = np.unique(event[colouring], return_inverse=True)
    rank = np.argsort(np.argsort(-np.bincount(shower, event["energy"]), kind="stable"))
    palette = np.concatenate([np.delete(colormaps["tab10"](range(10)), 7, 0), colormaps["tab20b"](range(0, 20, 2))])
    return np.where(event[colouring][:, None] < 0, to_rgba_array("0.6"), palette[rank[shower] % len(palette)])


def _outline(end: Axes, side: Axes, detector: Detector) -> None:
    """The inner faces of the calorimeters, and the outer ones that the detector file gives. In metres."""
    circle = np.linspace(0, 2 * np.pi, 181)
    shapes = [(circle, tracker.radius, tracker.radius, tracker.half_length)] if (tracker := detector.tracker) else []
    for each in (detector.calorimeters[name] for name in ("ecal", "hcal", "muon") if name in detector.calorimeters):
        angles, corner = circle, each.barrel_radius
        if each.sides > 2:
            angles = np.radians(each.first_side_angle) + np.pi * (2 * np.arange(each.sides + 1) + 1) / each.sides
            corner /= np.cos(np.pi / each.sides)
        shapes += [(angles, corner, each.barrel_radius, each.endcap_z)]
        shapes += [(circle, each.outer_radius, each.outer_radius, each.outer_z)] * (each.outer_z < _UNSET)
        if each.outer_radius < _UNSET:
            for z in (sign * gap / 1e3 for gap in each.gaps_z for sign in (-1, 1)):
                for sign in -1e-3, 1e-3:
                    side.plot([z, z], [sign * each.barrel_radius, sign * each.outer_radius], **_OUTLINE)
    for angles, corner, radius, z in shapes:
        end.plot(corner / 1e3 * np.cos(angles), corner / 1e3 * np.sin(angles), **_OUTLINE)
        side.plot(z / 1e3 * np.array([-1, 1, 1, -1, -1]), radius / 1e3 * np.array([-1, -1, 1, 1, -1]), **_OUTLINE)


def _side_view(points: np.ndarray, up: np.ndarray, deciding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """z, and the distance from the beam, negative on the far side from `up`."""
    return points[..., 2], np.copysign(np.hypot(points[..., 0], points[..., 1]), deciding[..., :2] @ up)


def _frame(detector: Detector, position: np.ndarray) -> tuple[list[float], list[float]]:
    """The limits of the radius and of z: the HCAL's, or the hits' for a detector that gives none."""
    hcal = detector.calorimeters.get("hcal")
    if hcal and max(hcal.outer_radius, hcal.outer_z) < _UNSET:
        radius, z = 1.08 * hcal.outer_radius / 1e3, 1.08 * hcal.outer_z / 1e3
    else:
        radius, z = (1.1 * values.max(initial=0.5) for values in (np.hypot(*position.T[:2]), np.abs(position[:, 2])))
    return [-radius, radius], [-z, z]


def draw_event(
    event: Mapping[str, Any], colourings: Sequence[str], detector: Detector, file: Path, file_type: str, dpi: int
) -> None:
    position, tracks = event["position"].astype(float) / 1e3, event["tracks"] / 1e3
    # Along the event's main axis across the beam, so that each jet stays in one half of the side view.
    flat = position[:, :2]
    up = np.linalg.eigh((flat * event["energy"][:, None]).T @ flat)[1][:, 1]
    up *= np.copysign(1, up[1])
    radii, lengths = _frame(detector, position)
    order = np.argsort(event["level"], kind="stable")  # high thresholds on top
    with rc_context(STYLE):
        figure = Figure(figsize=(11, 5.1 * len(colourings) + 1), layout="constrained")
        ratios = [1, float(np.clip(lengths[1] / radii[1], 0.5, 2))]
        grid = figure.subplots(len(colourings), 2, squeeze=False, width_ratios=ratios)
        for (end, side), colouring in zip(grid, colourings, strict=True):
            _outline(end, side, detector)
            dots: dict[str, Any] = {"c": _colours(event, colouring)[order], "s": 2.5, "linewidths": 0}
            end.scatter(*flat[order].T, **dots)
            side.scatter(*_side_view(position[order], up, position[order]), **dots)
            line: dict[str, Any] = {"color": "0.25", "linewidth": 0.5}
            end.plot(tracks[..., 0].T, tracks[..., 1].T, **line)
            side.plot(*(axis.T for axis in _side_view(tracks, up, tracks[:, -1:])), **line)
            common = {"ylim": radii, "aspect": "equal"}
            end.set(xlabel="x (m)", ylabel="y (m)", xlim=radii, title=f"{_TITLES[colouring]}, from the end", **common)
            side.set(
                xlabel="z (m)", ylabel="± distance from the beam (m)", xlim=lengths, title="from the side", **common
            )
        handles = [Line2D([], [], color="0.25", linewidth=0.8, label="tracks")] * bool(len(tracks))
        if "threshold" in colourings:
            handles += [Line2D([], [], color=c, marker="o", linestyle="", label=n) for n, c in _BY_THRESHOLD.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=6, frameon=False)
        figure.suptitle(event["title"])
        figure.savefig(file, format=file_type, dpi=dpi)
