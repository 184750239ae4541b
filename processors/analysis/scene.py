"""An event in three dimensions, as one HTML page that needs no network."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

import awkward as ak
import numpy as np

from pipeline import Batch, MakairaError
from processors.detector.description import Detector

_RAY = 400.0  # mm; a ray is this long times ln(1 + E / GeV)


def _points(values: np.ndarray) -> list[int]:
    return np.rint(np.nan_to_num(values).clip(-1e6, 1e6)).astype(int).ravel().tolist()


def outline(detector: Detector) -> list[np.ndarray]:
    """The edges of the calorimeters' inner faces."""
    lines = []
    for own in (detector.calorimeters[name] for name in ("ecal", "hcal") if name in detector.calorimeters):
        if own.sides > 2:
            angles = np.radians(own.first_side_angle) + np.pi * (2 * np.arange(own.sides + 1) + 1) / own.sides
            corners = np.column_stack([np.cos(angles), np.sin(angles)]) * own.barrel_radius / np.cos(np.pi / own.sides)
            ends = np.array(
                [np.column_stack([corners, np.full(len(corners), z)]) for z in (-own.endcap_z, own.endcap_z)]
            )
            lines += [*ends, *ends.swapaxes(0, 1)]
    return lines


def rays(vectors: np.ndarray) -> list[np.ndarray]:
    tips = (
        vectors[:, :3]
        * (_RAY * np.log1p(vectors[:, 3].clip(0)) / np.maximum(np.linalg.norm(vectors[:, :3], axis=1), 1e-9))[:, None]
    )
    return [np.array([[0, 0, 0], tip]) for tip in tips]


def scene_page(
    title: str, hits: np.ndarray, groups: Mapping[str, np.ndarray], lines: Mapping[str, Sequence[np.ndarray]]
) -> str:
    """`groups` has a number for each hit, or -1, for each way to colour them; `lines` are layers that can be hidden."""
    data = {
        "hits": _points(hits),
        "groups": {name: np.asarray(own).tolist() for name, own in groups.items()},
        "lines": {name: list(map(_points, own)) for name, own in lines.items()},
    }
    template = Template(Path(__file__).with_name("scene.html").read_text(encoding="utf-8"))
    return template.substitute(
        title=escape(title), data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    )


def pfo_scene(event: Batch, name: str, true: np.ndarray, title: str) -> str:
    """Of anyone's PFOs, with their hits if the file has them. `true` has the generator's four-momenta."""
    pfos = event.collection(name)
    try:
        position = ak.flatten(event.related(name, "clusters", "hits")[0].position, axis=2)
        hits = np.column_stack([ak.flatten(position[axis]).to_numpy() for axis in "xyz"])
        owners = np.repeat(np.arange(len(pfos)), ak.num(position).to_numpy())
    except MakairaError:  # as in a DST
        hits, owners = np.empty((0, 3)), np.empty(0, int)
    own = np.column_stack([*pfos.xyz("momentum"), pfos["energy"]])
    return scene_page(title, hits, {"PFO": owners}, {"PFOs": rays(own), "true particles": rays(true)})
