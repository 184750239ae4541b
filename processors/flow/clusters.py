"""Between a label for each hit and an edm4hep::Cluster collection."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pipeline import Batch, Collection, EventError, InputError, kernel
from pipeline.events.collection import Refs
from pipeline.events.model import collection_id
from pipeline.events.offsets import filtered, owner_of, owners, take_lists
from pipeline.events.pool import Pool
from processors.common.tables import group
from processors.detector.description import CALORIMETERS
from processors.detector.hits import HitProcessor, Hits

SUBDETECTORS = ("ecal", "hcal", "yoke", "lcal", "lhcal", "bcal")  # Pandora's names for CALORIMETERS, and the BeamCal
SHAPE_NAMES = "shapeParameterNames"
# A cluster's `type` is PHOTON or 0. Its shape parameters are named in the collection's metadata:
CHARGED_PARTICLE = "chargedParticle"  # the index of its charged particle within the event, or -1
SHARE = "share"  # the factor from its energy to its particle's, where showers overlap
OVERLAP = "overlap"  # that factor, once it has been folded into the energy and the share is 1
ELECTRON_CHANCE, MUON_CHANCE = "electronChance", "muonChance"  # that its charged particle is one
COUNTS = ("N1", "N2", "N3")  # semi-digital hits by level, corrected for the angle


class Members(NamedTuple):
    """The hits of each cluster."""

    offsets: np.ndarray
    hits: np.ndarray

    def take(self, clusters: np.ndarray) -> Members:
        offsets, rows = take_lists(self.offsets, clusters)
        return Members(offsets, self.hits[rows])


def whole_events(hits: Hits) -> Members:
    return Members(np.array(hits.offsets), np.arange(hits.offsets[-1]))


@kernel
def _sums(hits: Hits, members: Members, positions: np.ndarray, energies: np.ndarray) -> None:
    for cluster in range(len(positions)):
        total = x = y = z = 0.0
        for hit in members.hits[members.offsets[cluster] : members.offsets[cluster + 1]]:
            energies[cluster, hits.calorimeter[hit]] += hits.energy[hit]
            weight = hits.energy[hit] + 1e-9
            total, x = total + weight, x + weight * hits.position[hit, 0]
            y, z = y + weight * hits.position[hit, 1], z + weight * hits.position[hit, 2]
        if total > 0.0:
            positions[cluster, 0], positions[cluster, 1], positions[cluster, 2] = x / total, y / total, z / total


def centres_and_energies(hits: Hits, members: Members) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's energy-weighted position, and the nominal energy of its hits in each calorimeter."""
    count = len(members.offsets) - 1
    positions, energies = np.zeros((count, 3)), np.zeros((count, len(CALORIMETERS)))
    _sums(hits, members, positions, energies)
    return positions, energies


def renumber(leaders: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From an item of the same event that stands for each item's group (or -1) to labels, their offsets and leaders."""
    numbers = np.zeros(len(leaders) + 1, np.int64)
    numbers[leaders] = 1
    distinct = np.flatnonzero(numbers[:-1])
    numbers[distinct], numbers[-1] = np.arange(len(distinct)), -1
    return numbers[leaders], filtered(offsets, distinct), distinct


def make_clusters(
    hits: Hits, pool: Pool, labels: np.ndarray, offsets: np.ndarray, types: np.ndarray, shapes: Mapping[str, np.ndarray]
) -> Collection:
    """`labels` holds each hit's cluster as a row in the batch, or -1; `offsets` cuts the clusters into events."""
    members = Members(*group(labels, offsets[-1]))
    position, energies = centres_and_energies(hits, members)
    columns = {
        "type": types,
        "position": position,
        "iTheta": np.arctan2(np.hypot(position[:, 0], position[:, 1]), position[:, 2]),
        "iPhi": np.arctan2(position[:, 1], position[:, 0]),
        "hits.offsets": members.offsets,
        "hits": pool.refs(members.hits),
    }
    return with_shapes(with_energies(Collection.of("Cluster", offsets, columns), energies), shapes)


def with_energies(clusters: Collection, energies: np.ndarray) -> Collection:
    """`energies` has a column for each of CALORIMETERS."""
    columns = {
        "energy": energies.sum(axis=1),
        "subdetectorEnergies.offsets": np.arange(len(clusters) + 1) * len(SUBDETECTORS),
        "subdetectorEnergies": np.column_stack([energies, np.zeros(len(clusters))]).ravel(),
    }
    names = {"subdetectorNames": [*CALORIMETERS, "beamcal"], "ClusterSubdetectorNames": list(SUBDETECTORS)}
    return clusters.replace(columns, names)


def pointing_into(clusters: Collection, names: Mapping[str, str]) -> Collection:
    """With the hits of other collections, given by the old ones' names, that have the same hits in the same order."""
    indices, ids, targets = clusters.refs("hits")
    for old, new in names.items():
        ids = np.where(ids == collection_id(old), np.uint32(collection_id(new)), ids)
    return clusters.replace({"hits": Refs(indices, ids, targets | set(names.values()))}).named(clusters.name)


def read_members(processor: HitProcessor, batch: Batch, name: str) -> Members:
    clusters, twins = batch.collection(name), {new: old for old, new in processor.twins_in_gev.items()}
    if clusters.targets & twins.keys():
        clusters = pointing_into(clusters, twins)
    rows = processor.hit_pool(batch).rows(clusters, "hits")
    if len(rows) and rows.min() < 0:
        problem = f"{name}.hits points to an object that is not in {', '.join(each.name for each in processor.sources)}"
        raise EventError(owner_of(clusters.event_offsets("hits.index"), int(rows.argmin())), problem)
    return Members(np.array(clusters["hits.offsets"]), rows)


def labels_of(members: Members, hit_count: int) -> np.ndarray:
    labels = np.full(hit_count, -1)
    labels[members.hits] = owners(members.offsets)
    return labels


def shapes_of(clusters: Collection) -> dict[str, np.ndarray]:
    names = clusters.metadata.get(SHAPE_NAMES, ())
    if (np.diff(clusters["shapeParameters.offsets"]) != len(names)).any():
        raise InputError(f"the clusters in {clusters.name} do not have the shape parameters that its metadata names")
    return dict(zip(names, clusters.finite("shapeParameters").reshape(len(clusters), len(names)).T, strict=True))


def with_shapes(clusters: Collection, shapes: Mapping[str, np.ndarray]) -> Collection:
    """The clusters with these shape parameters added or changed."""
    shapes = shapes_of(clusters) | dict(shapes)
    columns = {
        "shapeParameters.offsets": np.arange(len(clusters) + 1) * len(shapes),
        "shapeParameters": np.array(list(shapes.values())).T.ravel(),
    }
    return clusters.replace(columns, {SHAPE_NAMES: list(shapes)})


def rows_in_batch(indices: np.ndarray, events: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """From indices within these events to rows of a collection with these offsets; -1 stays."""
    return np.where(indices < 0, -1, indices.astype(np.int64) + offsets[events])


def indices_in_event(rows: np.ndarray, events: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.where(rows < 0, -1, rows - offsets[events])


def charged_rows(clusters: Collection, charged: Collection) -> np.ndarray:
    """Each cluster's charged particle as a row in the batch, or -1."""
    indices = shapes_of(clusters).get(CHARGED_PARTICLE, np.full(len(clusters), -1))
    if (indices >= charged.counts[clusters.events]).any():
        raise InputError(f"the clusters in {clusters.name} were not matched to the particles in {charged.name}")
    return rows_in_batch(indices, clusters.events, charged.offsets)
