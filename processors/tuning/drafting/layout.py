"""The shape of one collection of simulated calorimeter hits, from their positions and cell IDs."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline import InputError
from pipeline.events.cellid import parse_encoding
from processors.detector.checks import CELL_AXES
from processors.tuning.drafting.text import Guess

_CHAMBERS = 3000  # the fullest ones are measured
_EVEN = 0.2  # of a cell; how far a chamber's cells lie off a grid on average, as odd tiles at its edges do
_SAME_ANGLE = 0.2  # degrees
_THICKER = 1.1  # where layers lie this much farther apart, their absorber is another


class TooFewHits(InputError):
    """A collection is too empty to show its cells."""


class Chambers(NamedTuple):
    """Flat grids of cells: all hits whose cell IDs differ only in the two cell indices."""

    rows: np.ndarray  # a hit of each
    x: np.ndarray  # the step from one cell to the next, along each of its axes
    y: np.ndarray


def _azimuth(vectors: np.ndarray) -> np.ndarray:
    return np.degrees(np.arctan2(vectors[:, 1], vectors[:, 0]))


def _are_multiples(angles: np.ndarray, period: float) -> bool:
    return bool(np.all(np.abs((angles + period / 2) % period - period / 2) < _SAME_ANGLE))


class Layout:
    def __init__(self, name: str, encoding: str, cell_ids: np.ndarray, position: np.ndarray) -> None:
        self.name, self.encoding, self.cell_ids, self.position = name, encoding, cell_ids, position
        self._fields = parse_encoding(encoding)
        if "layer" not in self._fields:
            raise self.cannot(f"its cell IDs have no field `layer`, only {', '.join(self._fields)}")
        self.layers = self._fields["layer"].decode(cell_ids)
        self.chambers = self._fit_chambers()

    def cannot(self, reason: str) -> InputError:
        return InputError(
            f"{self.name} cannot be described: {reason}. Makaira needs flat layers of square cells, in a polygonal "
            f"barrel or in endcaps. To go on without these hits, give --ignore {self.name}"
        )

    def _fit_chambers(self) -> Chambers:
        names = next((pair for pair in CELL_AXES if set(pair) <= set(self._fields)), None)
        if not names:
            raise self.cannot(f"its cell IDs have no x and y, only {', '.join(self._fields)}")
        axes = [self._fields[name] for name in names]
        _, distinct = np.unique(self.cell_ids, return_index=True)
        chamber = self.cell_ids[distinct] & ~(axes[0].mask | axes[1].mask)
        order = np.argsort(chamber, kind="stable")
        groups = np.split(distinct[order], np.flatnonzero(np.diff(chamber[order])) + 1)
        found, tried = [], 0
        for rows in sorted(filter(len, groups), key=len, reverse=True)[:_CHAMBERS]:
            cells = np.column_stack([*(axis.decode(self.cell_ids[rows]) for axis in axes), np.ones(len(rows))])
            steps, _, rank, _ = np.linalg.lstsq(cells, self.position[rows])
            tried += rank == 3
            miss = np.linalg.norm(cells @ steps - self.position[rows], axis=1).mean()
            if rank == 3 and miss < _EVEN * np.linalg.norm(steps[:2], axis=1).min():
                found.append((rows[0], *steps[:2]))
        if not tried:
            raise TooFewHits(f"{self.name} has too few hits to show its cells")
        if len(found) < tried / 2:
            raise self.cannot("its cells do not lie on flat, even grids")
        return Chambers(*map(np.array, zip(*found, strict=True)))

    @property
    def cell_size(self) -> float:
        return float(np.median(np.sqrt(np.linalg.norm(np.cross(self.chambers.x, self.chambers.y), axis=1))))

    @cached_property
    def normals(self) -> np.ndarray:
        """Of the chambers, away from the IP."""
        normals = np.cross(self.chambers.x, self.chambers.y)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return normals * np.sign(np.sum(normals * self.position[self.chambers.rows], axis=1, keepdims=True))

    @cached_property
    def is_barrel(self) -> bool:
        along_z = np.abs(self.normals[:, 2])
        if not ((along_z < 0.01).all() or (along_z > 0.99).all()):
            raise self.cannot("its layers are neither parallel nor at right angles to the beam")
        return bool(along_z[0] < 0.5)

    @cached_property
    def polygon(self) -> tuple[int, float]:
        """A barrel's sides, and the azimuth of one's normal."""
        angles = _azimuth(self.normals)
        for sides in range(4, 65):
            if _are_multiples(angles - angles[0], 360 / sides):
                return sides, round((angles[0] + _SAME_ANGLE) % (360 / sides) - _SAME_ANGLE, 1) + 0.0
        raise self.cannot("its staves make no regular polygon of up to 64 sides")

    @cached_property
    def distances(self) -> dict[int, float]:
        """From the IP, by layer."""
        if self.is_barrel:
            layers = self.layers[self.chambers.rows]
            distance = np.sum(self.normals * self.position[self.chambers.rows], axis=1)
        else:
            layers, distance = self.layers, np.abs(self.position[:, 2])
        return {int(layer): float(np.median(distance[layers == layer])) for layer in np.unique(layers)}


def face_and_back(distances: dict[int, float]) -> tuple[float, float]:
    """One layer's thickness before the first sensor, and behind the last."""
    layers, places = np.array(sorted(distances.items())).T
    pitch = (places[-1] - places[0]) / max(layers[-1] - layers[0], 1)
    first_pitch = (places[2] - places[0]) / (layers[2] - layers[0]) if len(layers) > 2 else pitch
    return places[0] - first_pitch * max(layers[0], 1), places[-1] + pitch


def first_thick_layer(distances: dict[int, float]) -> int | None:
    """Over two layers at a time, since sensors often come in pairs."""
    steps = {layer + 2: distances[layer + 2] - place for layer, place in distances.items() if layer + 2 in distances}
    usual = next(iter(steps.values()), 0)
    return next((layer for layer, step in steps.items() if step > _THICKER * usual), None)


def pad_frames(layout: Layout) -> dict[str, object]:
    """The keys of a part that tell the semi-digital digitiser where its pads lie."""
    (rows, x, y), fields = layout.chambers, parse_encoding(layout.encoding)
    staves = fields["stave"].decode(layout.cell_ids[rows]) if "stave" in fields else np.zeros(len(rows))
    is_back = layout.position[rows, 2] < 0

    def progression(angles: np.ndarray, numbers: np.ndarray) -> object:
        turn, seen = 360 / layout.polygon[0] if layout.is_barrel else 90, len(set(numbers))
        for step in (0, turn, -turn):
            firsts = angles - step * numbers
            if _are_multiples(firsts - firsts[:1], 360):
                found = {"first": round(firsts[0] + _SAME_ANGLE) % 360 if seen else 0, "step": step}
                return found if seen > 1 else Guess(found, "too few staves were hit; draft it from more events")
        raise layout.cannot("its pads do not turn evenly from stave to stave")

    layers, places = np.array(sorted(layout.distances.items())).T
    step, first = np.polyfit(layers, places, 1) if len(layers) > 1 else (0, places[0])
    keys: dict[str, object] = {"layers": {"first": round(float(first), 3), "step": round(float(step), 3)}}
    if layout.is_barrel:
        if not (y[:, 2] > 0).all() or not _are_multiples(_azimuth(layout.normals) - _azimuth(x) - 90, 360):
            raise layout.cannot("its pads do not have y along +z and x clockwise")
        return keys | {"stave_angle": progression(_azimuth(layout.normals), staves)}
    front, back = (progression(_azimuth(x[side]), staves[side]) for side in (~is_back, is_back))
    is_inward = bool(np.cross(x[0], y[0])[2] * layout.position[rows[0], 2] < 0)
    return keys | {"stave_angle": front, "back_stave_angle": back, "faces_inward": is_inward}
