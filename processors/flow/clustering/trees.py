"""Oriented trees of hits, cut into fragments."""

from typing import NamedTuple

import numpy as np

from pipeline import kernel
from processors.common.tables import full, number_keys
from processors.detector.hits import Hits
from processors.flow.clustering.connectors import Rules, connect
from processors.flow.clustering.grid import cube_key, distance_squared, gather, make_grid


class Growth(NamedTuple):
    """Arrays are by calorimeter, and lengths in mm."""

    reach: np.ndarray  # the longest connector
    sideways: np.ndarray  # the longest within a layer
    weak: np.ndarray  # a longer connector may be cut
    time_tolerance: np.ndarray  # ns; infinite where times are not used
    length_power: int
    min_hits: int
    max_hits: int
    recovery: float  # in units of `reach`
    haze: float  # likewise


@kernel
def _leaves_first(rows: np.ndarray, parents: np.ndarray, waiting: np.ndarray) -> np.ndarray:
    """The rows with every hit before its parent. `waiting` is zero before and after."""
    order, size = np.empty(len(rows), np.int64), 0
    for hit in rows:
        if parents[hit] >= 0:
            waiting[parents[hit]] += 1
    for hit in rows:
        if waiting[hit] == 0:
            order[size], size = hit, size + 1
    for place in range(len(rows)):
        parent = parents[order[place]]
        if parent >= 0:
            waiting[parent] -= 1
            if waiting[parent] == 0:
                order[size], size = parent, size + 1
    return order


@kernel
def _cut(
    hits: Hits,
    order: np.ndarray,
    parents: np.ndarray,
    growth: Growth,
    sizes: np.ndarray,
    fragments: np.ndarray,
    trees: np.ndarray,
) -> None:
    """Name each hit's tree and fragment by their roots. A large branch, or one on a weak connector, is a fragment."""
    weak = growth.weak[hits.calorimeter[order[0]]] ** 2
    for hit in order:
        parent = parents[hit]
        sizes[hit] += 1
        is_root = parent < 0 or sizes[hit] >= growth.max_hits
        if is_root or (sizes[hit] > growth.min_hits and distance_squared(hits.position, hit, parent) > weak):
            fragments[hit] = hit
        else:
            sizes[parent] += sizes[hit]
    for place in range(len(order) - 1, -1, -1):
        hit = order[place]
        trees[hit] = hit if parents[hit] < 0 else trees[parents[hit]]
        if fragments[hit] < 0:
            fragments[hit] = fragments[parents[hit]]


@kernel
def _recover(
    hits: Hits,
    rows: np.ndarray,
    growth: Growth,
    sizes: np.ndarray,
    fragments: np.ndarray,
    trees: np.ndarray,
) -> None:
    """Hits of tiny fragments join the nearest larger one; those far from any are grouped by coarse cubes."""
    reach = growth.reach[hits.calorimeter[rows[0]]]
    firm, free, near = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    firm_count = free_count = left = 0
    for hit in rows:
        if sizes[fragments[hit]] >= growth.min_hits:
            firm[firm_count], firm_count = hit, firm_count + 1
        else:
            free[free_count], free_count = hit, free_count + 1
    grid, keys = make_grid(hits.position, firm[:firm_count], growth.recovery * reach), np.empty(free_count, np.int64)
    for hit in free[:free_count]:
        best, nearest = -1, grid.size**2
        for i in range(gather(grid, cube_key(hits.position, hit, grid.size), near)):
            squared = distance_squared(hits.position, hit, near[i])
            if squared < nearest:
                best, nearest = near[i], squared
        if best >= 0:
            fragments[hit], trees[hit] = fragments[best], trees[best]
        else:
            free[left], keys[left], left = hit, cube_key(hits.position, hit, growth.haze * reach), left + 1
    numbers, _, count = number_keys(keys[:left])
    roots = full(count, -1)
    for i, number in enumerate(numbers):
        if roots[number] < 0:
            roots[number] = free[i]
        fragments[free[i]] = trees[free[i]] = roots[number]


@kernel
def grow_trees(hits: Hits, trails: np.ndarray, taken: np.ndarray, growth: Growth) -> tuple[np.ndarray, np.ndarray]:
    """For each hit that is not taken, a hit that stands for its fragment and one that stands for its tree."""
    total = len(taken)
    parents, fragments, trees, sizes = full(total, -1), full(total, -1), full(total, -1), full(total, 0)
    for event in range(len(hits.offsets) - 1):
        hit, stop = hits.offsets[event], hits.offsets[event + 1]
        rows = np.empty(stop - hit, np.int64)
        while hit < stop:  # the hits of one calorimeter are consecutive
            calorimeter, count = hits.calorimeter[hit], 0
            while hit < stop and hits.calorimeter[hit] == calorimeter:
                if not taken[hit]:
                    rows[count], count = hit, count + 1
                hit += 1
            if count:
                lengths = growth.reach[calorimeter], growth.sideways[calorimeter]
                rules = Rules(*lengths, growth.time_tolerance[calorimeter], growth.length_power)
                connect(hits, trails, rows[:count], rules, parents)
                _cut(hits, _leaves_first(rows[:count], parents, sizes), parents, growth, sizes, fragments, trees)
                _recover(hits, rows[:count], growth, sizes, fragments, trees)
    return fragments, trees
