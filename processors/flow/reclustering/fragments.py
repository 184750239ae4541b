"""What the network sees of each fragment, and of each pair of neighbouring fragments.

Depths are behind the face of the front calorimeter, means are weighted by energy, and a fragment's line of flight runs
from the IP to its centre.
"""

import math

import numpy as np

from pipeline import kernel
from processors.detector.description import ECAL, HCAL, MUON
from processors.detector.hits import MM_PER_NS, Hits
from processors.flow.clustering.shapes import Shapes, gap_between
from processors.flow.reclustering.features import Features, Units, across, norm

FRAGMENT = Features(
    in_ecal=(1, "1"),
    in_hcal=(1, "1"),
    in_muon_system=(1, "1"),
    is_photon=(1, "1"),  # by PhotonFinder
    energy=(3, "MIP"),
    large_energy=(470, "MIP"),  # the same, with a step that keeps large values apart
    hits=(1, "1"),
    hit_energy=(1.2, "MIP"),
    medium_share=(1, "1"),  # of its hits: those at the second threshold, or in the ECAL above MEDIUM_MIPS
    dense_share=(1, "1"),  # likewise for the third, and DENSE_MIPS
    trail_hits=(1, "1"),
    largest_share=(1, "1"),  # of its energy, in one hit
    start_depth=(2, "cell"),
    end_depth=(20, "cell"),
    depth=(20, "cell"),
    depth_spread=(2, "cell"),
    length=(2, "cell"),  # RMS along its axis
    width=(0.6, "cell"),  # and across
    flight_width=(0.6, "cell"),  # RMS across its line of flight
    axis_sine=(0.1, "1"),  # of the angle between its axis and that line
    start_offset=(0.65, "cell"),  # of its innermost hit from that line
    cos_theta=(1, "1"),  # without its sign
    forwardness=(100, "1"),  # 1 / (1.001 - cos_theta)
    hit_density=(1, "1"),  # hits for each two cells of its length
    delay=(0.1, "ns"),  # of its prompt hits, after light from the IP
    late_share=(1, "1"),
    is_timed=(1, "1"),
    time_precision=(1, "1/ns"),  # 1 / (resolution + 0.1 ns)
)
PAIR = Features(
    gap=(2, "cell"),  # between their nearest sampled hits
    distance=(2, "cell"),  # between their centres
    outward=(2, "cell"),  # the part of that along the fragment's line of flight
    off_flight=(2, "cell"),  # the neighbour's distance from that line
    off_own_axis=(2, "cell"),  # and from the fragment's axis
    off_other_axis=(2, "cell"),  # the fragment's from the neighbour's axis
    own_cosine=(1, "1"),  # between the fragment's axis and the way to the neighbour
    other_cosine=(1, "1"),  # and the neighbour's axis
    axes_cosine=(1, "1"),
    start_to_end=(2, "cell"),  # from the fragment's innermost hit to the neighbour's outermost
    end_to_start=(2, "cell"),
    start_to_start=(2, "cell"),
    same_tree=(1, "1"),
    energy_ratio=(1, "1"),  # the neighbour's over its own and 3 MIP
    pull=(0.4, "MIP/cell²"),  # the neighbour's energy over distance² + (4 cells)²
    delay=(0.1, "ns"),  # the neighbour's after its own, where both are timed
)
MEDIUM_MIPS, DENSE_MIPS = 4.0, 14.0
LATE = 5.0  # ns
START, END = range(2)  # among a fragment's sampled hits


@kernel
def _describe_hits(hits: Hits, rows: np.ndarray, trails: np.ndarray, mip: float, out: np.void) -> None:
    medium = dense = on_trail = largest = depth = depth_squared = 0.0
    for hit in rows:
        weight, mips = (hits.energy[hit] + 1e-9) / out["energy"], out["in_ecal"] * hits.energy[hit] / mip
        medium += hits.level[hit] == 2 or mips > MEDIUM_MIPS
        dense += hits.level[hit] == 3 or mips > DENSE_MIPS
        on_trail, largest = on_trail + (trails[hit] >= 0), max(largest, weight)
        depth, depth_squared = depth + weight * hits.depth[hit], depth_squared + weight * hits.depth[hit] ** 2
    out["hits"], out["hit_energy"] = len(rows), out["energy"] / len(rows)
    out["medium_share"], out["dense_share"] = medium / len(rows), dense / len(rows)
    out["trail_hits"], out["largest_share"] = on_trail, largest
    out["depth"], out["depth_spread"] = depth, across(math.sqrt(depth_squared), depth)


@kernel
def _describe_flight(hits: Hits, rows: np.ndarray, shapes: Shapes, i: int, out: np.void) -> None:
    radius, spread = norm(shapes.centre[i, 0], shapes.centre[i, 1], shapes.centre[i, 2]), 0.0
    x, y, z = shapes.centre[i, 0] / radius, shapes.centre[i, 1] / radius, shapes.centre[i, 2] / radius
    for hit in rows:
        u, v, w = hits.position[hit, 0], hits.position[hit, 1], hits.position[hit, 2]
        spread += (hits.energy[hit] + 1e-9) * ((v * z - w * y) ** 2 + (w * x - u * z) ** 2 + (u * y - v * x) ** 2)
    u, v, w = shapes.samples[i, 0, START], shapes.samples[i, 1, START], shapes.samples[i, 2, START]
    out["flight_width"] = math.sqrt(spread / shapes.energy[i])
    out["axis_sine"] = across(1.0, shapes.axis[i, 0] * x + shapes.axis[i, 1] * y + shapes.axis[i, 2] * z)
    out["start_offset"] = norm(v * z - w * y, w * x - u * z, u * y - v * x)
    out["cos_theta"], out["forwardness"] = abs(z), 1.0 / (1.001 - abs(z))


@kernel
def describe_fragments(
    hits: Hits, shapes: Shapes, is_photon: np.ndarray, trails: np.ndarray, units: Units, records: np.ndarray
) -> None:
    for i in range(len(records)):
        out, calorimeter = records[i], shapes.calorimeter[i]
        rows = shapes.members.hits[shapes.members.offsets[i] : shapes.members.offsets[i + 1]]
        out["in_ecal"], out["in_hcal"] = calorimeter == ECAL, calorimeter == HCAL
        out["in_muon_system"], out["is_photon"] = calorimeter == MUON, is_photon[i]
        out["energy"] = out["large_energy"] = shapes.energy[i]
        out["start_depth"], out["end_depth"] = hits.depth[shapes.start[i]], hits.depth[shapes.end[i]]
        out["length"], out["width"] = shapes.length[i], shapes.width[i]
        out["hit_density"] = len(rows) / (shapes.length[i] / (2.0 * units.cell) + 1.0)
        _describe_hits(hits, rows, trails, units.mip, out)
        _describe_flight(hits, rows, shapes, i, out)


@kernel
def describe_times(hits: Hits, shapes: Shapes, resolutions: np.ndarray, records: np.ndarray) -> None:
    """For the HCAL's fragments; a negative resolution means untimed."""
    for i in range(len(records)):
        if shapes.calorimeter[i] == HCAL and resolutions[i] >= 0.0:
            out, prompt, total, late = records[i], 0.0, 0.0, 0.0
            for hit in shapes.members.hits[shapes.members.offsets[i] : shapes.members.offsets[i + 1]]:
                distance = norm(hits.position[hit, 0], hits.position[hit, 1], hits.position[hit, 2])
                delay = hits.time[hit] - distance / MM_PER_NS
                if delay > LATE:
                    late += 1.0
                else:
                    prompt, total = prompt + 1.0, total + max(delay, -LATE)
            out["delay"], out["late_share"] = total / prompt if prompt else LATE, late / (late + prompt)
            out["is_timed"], out["time_precision"] = 1.0, 1.0 / (resolutions[i] + 0.1)


@kernel
def _between(samples: np.ndarray, one: int, its_hit: int, other: int, other_hit: int) -> float:
    x, y = (
        samples[one, 0, its_hit] - samples[other, 0, other_hit],
        samples[one, 1, its_hit] - samples[other, 1, other_hit],
    )
    return norm(x, y, samples[one, 2, its_hit] - samples[other, 2, other_hit])


@kernel
def describe_pairs(
    shapes: Shapes, neighbours: np.ndarray, trees: np.ndarray, fragments: np.ndarray, units: Units, records: np.ndarray
) -> None:
    centre, axis, samples = shapes.centre, shapes.axis, shapes.samples
    for i in range(len(neighbours)):
        radius = norm(centre[i, 0], centre[i, 1], centre[i, 2])
        for k in range(neighbours.shape[1]):
            out, j = records[i, k], neighbours[i, k]
            if j < 0:
                break
            x, y, z = centre[j, 0] - centre[i, 0], centre[j, 1] - centre[i, 1], centre[j, 2] - centre[i, 2]
            distance, outward = norm(x, y, z), (x * centre[i, 0] + y * centre[i, 1] + z * centre[i, 2]) / radius
            own = x * axis[i, 0] + y * axis[i, 1] + z * axis[i, 2]
            other = x * axis[j, 0] + y * axis[j, 1] + z * axis[j, 2]
            out["gap"], out["distance"] = gap_between(samples, i, j), distance
            out["outward"], out["off_flight"] = outward, across(distance, outward)
            out["off_own_axis"], out["off_other_axis"] = across(distance, own), across(distance, other)
            out["own_cosine"], out["other_cosine"] = own / distance, other / distance
            out["axes_cosine"] = axis[i, 0] * axis[j, 0] + axis[i, 1] * axis[j, 1] + axis[i, 2] * axis[j, 2]
            out["start_to_end"] = _between(samples, i, START, j, END)
            out["end_to_start"] = _between(samples, i, END, j, START)
            out["start_to_start"] = _between(samples, i, START, j, START)
            out["same_tree"] = trees[i] == trees[j]
            out["energy_ratio"] = shapes.energy[j] / (shapes.energy[i] + 3.0 * units.mip)
            out["pull"] = shapes.energy[j] / (distance**2 + (4.0 * units.cell) ** 2)
            both_timed = fragments[i]["is_timed"] * fragments[j]["is_timed"]
            out["delay"] = both_timed * (fragments[j]["delay"] - fragments[i]["delay"])
