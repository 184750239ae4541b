"""Events of ILD made by hand, for the tests of the physics."""

from pathlib import Path

import numpy as np

from pipeline import Batch, Collection
from pipeline.base.files import locate
from pipeline.events.cellid import parse_encoding
from pipeline.events.offsets import offsets_of
from pipeline.io.inputs import open_input
from pipeline.testing import run_processors
from processors.detector.description import DetectorProcessor

EXAMPLE = locate("data/example.edm4hep.root")
DDSIM = Path(__file__).parents[1] / "data" / "ddsim_small.edm4hep.root"
DHCAL = DDSIM.with_name("dhcal_small.edm4hep.root")  # 160 showers of four species, 2 to 25 GeV
ILD = DetectorProcessor().geometry
PARTS = [part for calorimeter in ILD.calorimeters.values() for part in calorimeter.parts]
GEV_MM = 2.99792458e-4 * 3.5  # pT over radius


def read(path):
    file = open_input(Path(path))
    return file.read(0, file.entries)


def run(events, *processors, seed=0):
    return run_processors(events, *processors, seed=seed).events


def cell_ids(part, size, **fields):
    encoding, ids = parse_encoding(part.encoding), np.zeros(size, np.uint64)
    for name, values in fields.items():
        ids |= encoding[name].encode(np.broadcast_to(values, size))
    return ids


def empty(kind, events):
    return Collection.of(kind, np.zeros(events + 1), {})


def simulated(part, hit_counts, hits, step_counts, steps):
    """Simulated hits in one part, with no others anywhere. The counts are per event and per hit."""
    events, collections = len(hit_counts), {}
    for other in PARTS:
        collections[other.sim_hits] = empty("SimCalorimeterHit", events)
        collections[f"{other.sim_hits}Contributions"] = empty("CaloHitContribution", events)
    name, per_event, per_hit = f"{part.sim_hits}Contributions", offsets_of(hit_counts), offsets_of(step_counts)
    collections[name] = Collection.of("CaloHitContribution", per_hit[per_event], steps).named(name)
    relation = {"contributions.offsets": per_hit, "contributions": collections[name].own_refs()}
    collections[part.sim_hits] = Collection.of("SimCalorimeterHit", per_event, hits | relation)
    return Batch.of(collections)


def walk(point, momentum, charge, path, steps=2000):
    """The point and momentum after a path in space, by small steps in the field. The path may be negative."""
    point, momentum, step = np.array(point, float), np.array(momentum, float), path / steps
    size = np.linalg.norm(momentum)
    turn = -charge * GEV_MM / size * step
    rotation = np.array([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    for _ in range(steps):
        before, momentum = momentum, rotation @ momentum
        point = point + (before + momentum) / (2 * size) * step
    return point, momentum


def tracks(*flights):
    """One event's tracks. A flight is (start, momentum, charge, path to its first hit, path to its last)."""
    rows = []
    for start, momentum, charge, first, last in flights:
        for location, path in ((2, first), (3, last)):
            point, (px, py, pz) = walk(start, momentum, charge, path)
            rows.append(
                [location, np.arctan2(py, px), charge * GEV_MM / np.hypot(px, py), pz / np.hypot(px, py), *point]
            )
    rows = np.array(rows).reshape(-1, 7)
    members = "location", "phi", "omega", "tanLambda"
    columns = {f"trackStates.{member}": rows[:, i] for i, member in enumerate(members)}
    columns |= {"trackStates.referencePoint": rows[:, 4:], "trackStates.offsets": 2 * np.arange(len(flights) + 1)}
    return Collection.of("Track", [0, len(flights)], columns)


def digitised(flights=(), **hits):
    """One event of digitised hits, each collection as rows of (x, y, z, energy[, time]), and its tracks."""
    collections = {name: empty("CalorimeterHit", 1) for p in PARTS for name in (p.hits, p.gap_hits) if name}
    for name, rows in hits.items():
        rows = np.array(rows, float)
        columns = {"position": rows[:, :3], "energy": rows[:, 3], "time": rows[:, 4:].sum(axis=1)}
        collections[name] = Collection.of("CalorimeterHit", [0, len(rows)], columns)
    return Batch.of(collections | {"Tracks": tracks(*flights)})


def photon(energy, y, z, generator, width=3.0):
    """ECAL barrel hits of a shower that points from the origin to (1805, y, z)."""
    spots = 3000
    x = 1811.5 + 6.2 * np.minimum(np.rint(generator.gamma(4, 2, spots)), 29)
    across = generator.standard_t(3, (2, spots)) * width + np.outer([y, z], x / 1805)
    cells, counts = np.unique(np.column_stack([x, *(np.rint(across / 5.09) * 5.09)]), axis=0, return_counts=True)
    return np.column_stack([cells, counts * energy / spots])


def sizes(clusters):
    return np.diff(clusters["hits.offsets"]).tolist()


def stack_hits(*events, pad_size=10.0):
    """Digital hits of the RPWELL stack, each event as rows of (pad x, pad y, layer)."""
    cells = np.concatenate([np.reshape(event, (-1, 3)) for event in events])
    position = np.column_stack([(cells[:, :2] + 0.5) * pad_size, 1023.1 + 27.7 * (cells[:, 2] - 1)])
    columns = {"position": position, "energy": np.ones(len(cells))}
    hits = Collection.of("CalorimeterHit", offsets_of([len(event) for event in events]), columns)
    return Batch.of({"DigitalHits": hits.replace({}, {"DigitizerSettings": [f"{{pad_size: {pad_size}}}"]})})
