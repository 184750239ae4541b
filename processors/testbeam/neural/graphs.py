"""The edges along which a node attends to others. Every node has one from itself."""

import numpy as np

from pipeline import kernel
from processors.testbeam.neural.features import ACROSS_X, ACROSS_Y, DEPTH, LENGTH, Clouds

_SLACK = 1.03  # a node on the box's face stays inside, even if its position was stored in half precision


@kernel
def _box_edges(offsets: np.ndarray, nodes: np.ndarray, across: float, along: float, edges: np.ndarray) -> int:
    """Count the edges, and fill `edges` as far as it reaches. A shower's nodes are in the order of depth."""
    size = 0
    for shower in range(len(offsets) - 1):
        first = offsets[shower]
        for node in range(offsets[shower], offsets[shower + 1]):
            while nodes[first, DEPTH] < nodes[node, DEPTH] - along:
                first += 1
            for other in range(first, offsets[shower + 1]):
                if nodes[other, DEPTH] > nodes[node, DEPTH] + along:
                    break
                dx, dy = nodes[other, ACROSS_X] - nodes[node, ACROSS_X], nodes[other, ACROSS_Y] - nodes[node, ACROSS_Y]
                if max(abs(dx), abs(dy)) <= across:
                    if size < edges.shape[1]:
                        edges[0, size], edges[1, size] = other, node
                    size += 1
    return size


@kernel
def _offer(nodes: np.ndarray, node: int, other: int, nearest: np.ndarray, squares: np.ndarray) -> bool:
    """Insert `other` among the nearest, if it is. False if no node farther along can be."""
    along = (nodes[other, DEPTH] - nodes[node, DEPTH]) ** 2
    square = along + (nodes[other, ACROSS_X] - nodes[node, ACROSS_X]) ** 2
    square += (nodes[other, ACROSS_Y] - nodes[node, ACROSS_Y]) ** 2
    place = len(nearest) - 1
    if square < squares[place]:
        while place and square < squares[place - 1]:
            nearest[place], squares[place], place = nearest[place - 1], squares[place - 1], place - 1
        nearest[place], squares[place] = other, square
    return along < squares[-1]


@kernel
def _nearest_edges(offsets: np.ndarray, nodes: np.ndarray, count: int, edges: np.ndarray) -> int:
    size, nearest, squares = 0, np.empty(count, np.int64), np.empty(count)
    for shower in range(len(offsets) - 1):
        first, stop = offsets[shower], offsets[shower + 1]
        for node in range(first, stop):
            squares[:] = np.inf
            for start, end, step in ((node, stop, 1), (node - 1, first - 1, -1)):
                for other in range(start, end, step):
                    if not _offer(nodes, node, other, nearest, squares):
                        break
            for place in range(min(count, stop - first)):
                edges[0, size], edges[1, size], size = nearest[place], node, size + 1
    return size


def box_edges(clouds: Clouds, across: float, along: float) -> np.ndarray:
    """Sources and targets, as two rows, of the pairs within these distances in mm along each axis."""
    arguments = clouds.offsets, clouds.nodes, _SLACK * across / LENGTH, _SLACK * along / LENGTH
    edges = np.empty((2, _box_edges(*arguments, np.empty((2, 0), np.int64))), np.int64)
    _box_edges(*arguments, edges)
    return edges


def nearest_edges(clouds: Clouds, neighbours: int) -> np.ndarray:
    edges = np.empty((2, (neighbours + 1) * len(clouds.nodes)), np.int64)
    return edges[:, : _nearest_edges(clouds.offsets, clouds.nodes, neighbours + 1, edges)]
