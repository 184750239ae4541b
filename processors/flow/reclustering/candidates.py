"""What the network sees of each track, and of a track as the owner of a fragment.

A track's entry is where it meets the calorimeter, and its line the tangent there.
"""

import numpy as np

from pipeline import Collection, kernel
from processors.common.particles import LAMBDA, PHOTON
from processors.common.tables import full
from processors.detector.description import Detector
from processors.flow.clustering.shapes import Shapes, insert_sorted
from processors.flow.reclustering.features import Features, across, norm
from processors.flow.reclustering.fragments import END, START
from processors.tracking import helix
from processors.tracking.entries import CENTRE, DIRECTION, RADIUS, Entries, off_line, off_track
from processors.tracking.quality import Quality
from processors.tracking.states import curls, ends_early

CANDIDATES = 4  # tracks that a fragment can be given to
TRACK = Features(
    energy=(0.1, "GeV"),  # that its shower should hold
    large_energy=(10, "GeV"),  # the same, with a step that keeps large values apart
    momentum=(0.1, "GeV"),  # at its first hit
    radiated=(1 / 30, "1"),  # the share of that which it has lost at its last hit, beyond IONISED
    direction_cosine=(1, "1"),  # to the beam, at its entry, without the sign
    entry_cosine=(1, "1"),  # likewise for the way from the IP to its entry
    pointing=(1, "1"),  # the cosine between those two directions
    ends_early=(1, "1"),
    last_to_entry=(20, "cell"),
    first_hit=(100, "mm"),  # from the IP
    has_relatives=(1, "1"),  # its particle has other tracks
    is_follower=(1, "1"),  # it is not its particle's first track
    origin=(1, "1"),  # 1 from a converted photon, -1 from a Lambda
    charge=(1, "1"),
    trail_hits=(1, "1"),
    trail_energy=(16, "MIP"),
    error=(0.003, "1"),  # of its momentum, over that
    chi2=(1, "1"),  # per degree of freedom, beyond 1
    is_short=(1, "1"),  # its fit is known to have fewer than SHORT hits
    impact=(10, "mm"),  # its closest approach to the beam line
    curls=(1, "1"),
    turns=(0.3, "1"),  # that it makes from its last hit to its entry, up to MAX_TURNS
    is_neutral=(1, "1"),  # its particle is
)
CANDIDATE = Features(
    path=(6, "cell"),  # along the track, from its entry to the fragment's centre
    offset=(0.6, "cell"),  # of that centre from the track
    line_offset=(2, "cell"),  # and from the narrow cone about its line
    start_path=(6, "cell"),  # as `path` and `offset`, for the fragment's innermost hit
    start_offset=(0.6, "cell"),
    end_path=(6, "cell"),  # and its outermost
    end_offset=(0.6, "cell"),
    start_distance=(2, "cell"),  # from the entry to the innermost hit
    distance=(2, "cell"),  # and to the centre
    axis_cosine=(1, "1"),  # between the fragment's axis and the way from the entry to its centre
    off_axis=(2, "cell"),  # the entry's distance from that axis
    axis_sine=(0.1, "1"),  # between that axis and the track's line
    line_cosine=(1, "1"),  # between that line and the way to the centre
    outside=(2, "cell"),  # how far the centre lies outside the track's circle
    holds_trail=(1, "1"),
    tree_holds_trail=(1, "1"),
    energy_share=(0.1, "1"),  # the fragment's energy over the track's
    rank=(1, "1"),  # among the fragment's candidates, from 0
    launch_tilt=(1 / 300, "1"),  # between the cos θ of the fragment and of the track at its first hit
    launch_offset=(2, "cell"),  # from the line through the IP in that direction, along which an electron's photons fly
)
IONISED, SHORT, MAX_TURNS = 0.02, 25, 20


def describe_tracks(
    entries: Entries, charged: Collection, quality: Quality, trail: tuple[np.ndarray, np.ndarray], detector: Detector
) -> np.ndarray:
    """`trail` has the hits and the energy of each track's trail."""
    states, starts = entries.states, charged["tracks.offsets"]
    first, last = (helix.momentum_size(state, detector.field) for state in (states.first, states.last))
    point, direction = entries.arcs[:, :3], entries.arcs[:, DIRECTION : DIRECTION + 3]
    distance, species = np.linalg.norm(point, axis=1) + 1.0, np.abs(charged["PDG"])[entries.particle]
    pitch = 2 * np.pi * np.abs(states.last[:, helix.SLOPE] / states.last[:, helix.OMEGA]) + 1e-6
    loops = curls(states.last, detector)
    return TRACK.of(
        energy=entries.energy,
        large_energy=entries.energy,
        momentum=first,
        radiated=np.maximum(1 - last / first - IONISED, 0),
        direction_cosine=np.abs(direction[:, 2]),
        entry_cosine=np.abs(point[:, 2]) / distance,
        pointing=np.sum(point * direction, axis=1) / distance,
        ends_early=ends_early(states.last, detector),
        last_to_entry=np.linalg.norm(states.last[:, :3] - point, axis=1),
        first_hit=np.linalg.norm(states.first[:, :3], axis=1),
        has_relatives=np.diff(starts)[entries.particle] > 1,
        is_follower=starts[entries.particle] != np.arange(len(first)),
        origin=(species == PHOTON).astype(float) - (species == LAMBDA),
        charge=np.sign(states.first[:, helix.OMEGA] * detector.field),
        trail_hits=trail[0],
        trail_energy=trail[1],
        error=quality.error,
        chi2=np.maximum(quality.chi2 - 1, 0),
        is_short=(quality.hits > 0) & (quality.hits < SHORT),
        impact=np.linalg.norm(states.at_ip[:, :2], axis=1),
        curls=loops,
        turns=loops * np.minimum(np.abs(point[:, 2] - states.last[:, helix.Z]) / pitch, MAX_TURNS),
        is_neutral=charged["charge"][entries.particle] == 0,
    )


@kernel
def nearest_tracks(
    shapes: Shapes, entries: Entries, trails: np.ndarray, max_distance: float, core: float
) -> np.ndarray:
    """Each fragment's CANDIDATES, padded with -1: its trail's track, then the nearest, the hard ones preferred.

    Within `core` of a track, distance counts for little.
    """
    count, costs, pull = len(trails), np.empty(CANDIDATES), np.empty(len(entries.energy))
    candidates = full(count * CANDIDATES, -1).reshape(count, CANDIDATES)
    for entry in range(len(pull)):
        pull[entry] = (0.3 + entries.energy[entry]) ** -0.4
    for event in range(len(shapes.offsets) - 1):
        for i in range(shapes.offsets[event], shapes.offsets[event + 1]):
            for place in range(CANDIDATES):
                costs[place] = np.inf
            for entry in range(entries.offsets[event], entries.offsets[event + 1]):
                distance = off_line(entries.arcs, entry, shapes.centre[i, 0], shapes.centre[i, 1], shapes.centre[i, 2])
                cost = 0.0 if entry == trails[i] else (distance + core) * pull[entry]
                if cost < costs[CANDIDATES - 1] and (distance < max_distance or entry == trails[i]):
                    insert_sorted(costs, candidates, i, cost, entry)
    return candidates


@kernel
def _describe_place(shapes: Shapes, i: int, arcs: np.ndarray, t: int, out: np.void) -> None:
    axis, x, y, z = shapes.axis, shapes.centre[i, 0], shapes.centre[i, 1], shapes.centre[i, 2]
    out["path"], out["offset"] = off_track(arcs, t, x, y, z)
    out["line_offset"] = off_line(arcs, t, x, y, z)
    out["outside"] = norm(x - arcs[t, CENTRE], y - arcs[t, CENTRE + 1], 0.0) - arcs[t, RADIUS]
    x, y, z = x - arcs[t, 0], y - arcs[t, 1], z - arcs[t, 2]
    ux, uy, uz = arcs[t, DIRECTION], arcs[t, DIRECTION + 1], arcs[t, DIRECTION + 2]
    distance, along = norm(x, y, z), x * axis[i, 0] + y * axis[i, 1] + z * axis[i, 2]
    out["distance"], out["axis_cosine"], out["off_axis"] = distance, along / distance, across(distance, along)
    out["axis_sine"] = across(1.0, ux * axis[i, 0] + uy * axis[i, 1] + uz * axis[i, 2])
    out["line_cosine"] = (x * ux + y * uy + z * uz) / distance
    x, y, z = shapes.samples[i, 0, END], shapes.samples[i, 1, END], shapes.samples[i, 2, END]
    out["end_path"], out["end_offset"] = off_track(arcs, t, x, y, z)
    x, y, z = shapes.samples[i, 0, START], shapes.samples[i, 1, START], shapes.samples[i, 2, START]
    out["start_path"], out["start_offset"] = off_track(arcs, t, x, y, z)
    out["start_distance"] = norm(x - arcs[t, 0], y - arcs[t, 1], z - arcs[t, 2])


@kernel
def describe_candidates(
    shapes: Shapes,
    entries: Entries,
    candidates: np.ndarray,
    trails: np.ndarray,
    tree_trails: np.ndarray,
    launch: np.ndarray,
    records: np.ndarray,
) -> None:
    """`launch` is each track's direction at its first hit."""
    for i in range(len(candidates)):
        x, y, z = shapes.centre[i, 0], shapes.centre[i, 1], shapes.centre[i, 2]
        radius = norm(x, y, z)
        for k in range(CANDIDATES):
            out, t = records[i, k], candidates[i, k]
            if t < 0:
                break
            _describe_place(shapes, i, entries.arcs, t, out)
            out["holds_trail"], out["tree_holds_trail"] = trails[i] == t, tree_trails[i] == t
            out["energy_share"], out["rank"] = shapes.energy[i] / entries.energy[t], k
            out["launch_tilt"] = abs(z / radius - launch[t, 2])
            out["launch_offset"] = across(radius, x * launch[t, 0] + y * launch[t, 1] + z * launch[t, 2])
