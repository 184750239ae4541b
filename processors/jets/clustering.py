"""The processor that makes jets, with fastjet."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

import awkward as ak
import numpy as np

from pipeline import Batch, Collection, Input, InputError, Output, Parameter, Port, Processor, SteeringError
from pipeline.events.model import DataType
from pipeline.events.offsets import filtered, offsets_of
from processors.common.particles import ELECTRON, MUON, PHOTON
from processors.common.tables import group
from processors.jets.isolation import energy_around
from processors.jets.vectors import four_momenta, masses, summed, visible_rows

Y_NAMES = ("y12", "y23", "y34", "y45", "y56", "y67")
MAX_PARTICLES = 10_000  # in an event; the time of clustering grows with their square
_SPECIES = {"electrons": ELECTRON, "muons": MUON, "photons": PHOTON}
_USED = {"durham": {"count", "y_cut"}, "ee_genkt": {"count", "y_cut", "radius", "power"}, "antikt": {"radius"}}


class JetClusterer(Processor):
    """Clusters particles into jets, the most energetic first. It needs the extra "jets".

    Given MCParticles, it makes true jets of those that a detector can see. An event with fewer particles than `count`
    has a jet for each. Valencia's algorithm is not in the library.
    """

    particles: str = Input("any", "PFOs", "These reconstructed or simulated particles are clustered.", constant="pfos")
    jets: str = Output("ReconstructedParticle", "Jets", "This gets the jets, which point to their PFOs.")
    algorithm: Literal["durham", "ee_genkt", "antikt"] = Parameter("durham", "Jets are made by this algorithm.")
    count: int | None = Parameter(
        None, "Each event gets this many jets; without it and `y_cut`, clustering is inclusive.", ge=1, constant="jets"
    )
    y_cut: float | None = Parameter(None, "Particles are joined while their distance y is below this.", gt=0, le=1)
    radius: float | None = Parameter(None, "The generalised ee-kt and anti-kt algorithms have this R.", gt=0, le=10)
    power: float | None = Parameter(None, "The generalised ee-kt has this p: 1 is like Durham, and −1 like anti-kt.")
    min_energy: float = Parameter(0.0, "Softer jets are dropped.", unit="GeV", ge=0)
    isolate: list[Literal["electrons", "muons", "photons"]] = Parameter(
        [], "Isolated particles of these species are taken out first, and go into the subset NAME_isolated."
    )
    isolated_energy: float = Parameter(5.0, "An isolated particle has at least this energy.", unit="GeV", ge=0)
    isolation_cone: float = Parameter(0.2, "Isolation is judged within this angle.", unit="rad", gt=0, le=3)
    isolation: float = Parameter(0.1, "An isolated particle's cone has under this share of its own energy.", ge=0)

    _type = "ReconstructedParticle"

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        if self.particles in existing and existing[self.particles].name != "any":
            self._type = existing[self.particles].name
        if self._type not in ("ReconstructedParticle", "MCParticle"):
            raise InputError(f"{self.particles} holds {self._type} objects, and no particles")

    def outputs(self) -> list[Port]:
        """NAME_y has each jet's y values as the parameters of a ParticleID. True jets have links to their particles."""
        ports = [*super().outputs(), Port(f"{self.jets}_y", "ParticleID")]
        ports += [Port(f"{self.jets}_isolated", self._type, subset=True)] * bool(self.isolate)
        return ports + [Port(f"{self.jets}_particles", "RecoMCParticleLink")] * (self._type == "MCParticle")

    def init(self) -> None:
        if not find_spec("fastjet"):
            why = "; fastjet has no build for Python 3.15 yet, so use 3.14" * (sys.version_info >= (3, 15))
            raise SteeringError(f'this needs fastjet; install Makaira with the extra "jets"{why}')
        import_module("fastjet")  # here, so that its half second does not count as the events' time
        given = {key for key in ("count", "y_cut", "radius", "power") if getattr(self, key) is not None}
        if idle := given - _USED[self.algorithm]:
            hint = "; give --set jets=null" * ("count" in idle)
            raise SteeringError(f"{min(idle)} has no effect with {self.algorithm}{hint}")
        if missing := _USED[self.algorithm] - given - {"count", "y_cut"}:
            raise SteeringError(f"{self.algorithm} needs `{min(missing)}`")
        if len(ends := given & {"count", "y_cut"}) == 2 or (self.algorithm == "durham" and not ends):
            raise SteeringError("give either `count` or `y_cut`; for a y cut, --set jets=null")
        if ends and (self.power or 0) < 0:
            raise SteeringError("with a negative `power` only inclusive jets have a meaning; give --set jets=null")

    def _sequence(self, particles: ak.Array) -> Any:
        import fastjet

        fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)
        kind = {
            "durham": fastjet.ee_kt_algorithm,
            "ee_genkt": fastjet.ee_genkt_algorithm,
            "antikt": fastjet.antikt_algorithm,
        }
        sizes = [size for size in (self.radius, self.power) if size is not None]
        define = (fastjet.JetDefinition0Param, fastjet.JetDefinition1Param, fastjet.JetDefinition2Param)[len(sizes)]
        return fastjet.ClusterSequence(particles, define(kind[self.algorithm], *sizes))

    def _cluster(self, vectors: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For events that all have particles: each particle's jet within its event, and each event's y values."""
        numbers, y_values, starts = (
            np.zeros(len(vectors), np.int64),
            np.zeros((len(counts), len(Y_NAMES))),
            offsets_of(counts),
        )
        if not len(counts):
            return numbers, y_values
        columns = dict(zip(("px", "py", "pz", "E"), np.ascontiguousarray(vectors.T), strict=True))
        sequence = self._sequence(particles := ak.unflatten(ak.zip(columns), counts))
        if self.count or self.y_cut:
            y_values = np.column_stack([sequence.exclusive_ymerge(n + 1).to_numpy() for n in range(len(Y_NAMES))])
            wanted = np.minimum(self.count or ak.num(sequence.exclusive_jets_ycut(self.y_cut)).to_numpy(), counts)
        else:
            wanted = np.zeros(len(counts), np.int64)
        for jets in np.unique(wanted).tolist():  # the library makes the same number of jets in all its events
            events = np.flatnonzero(wanted == jets)
            own = sequence if len(events) == len(counts) else self._sequence(ak.to_packed(particles[events]))
            members = own.exclusive_jets_constituent_index(jets) if jets else own.constituent_index()
            places = ak.flatten(members + starts[events], axis=None).to_numpy()
            numbers[places] = ak.flatten(ak.broadcast_arrays(ak.local_index(members, axis=1), members)[0], axis=None)
        return numbers, y_values

    def _isolated(self, source: Collection, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        is_wanted = np.isin(np.abs(source["PDG"][rows]), [_SPECIES[name] for name in self.isolate])
        chosen, offsets = (
            np.flatnonzero(is_wanted & (vectors[:, 3] >= self.isolated_energy)),
            filtered(source.offsets, rows),
        )
        around = energy_around(offsets, vectors, chosen, source.events[rows], np.cos(self.isolation_cone))
        return chosen[around < self.isolation * vectors[chosen, 3]]

    def process(self, batch: Batch) -> dict[str, Collection]:
        source, made = batch.collection(self.particles), {}
        vectors = four_momenta(source)[rows := visible_rows(source)]
        if self.isolate:
            apart = self._isolated(source, rows, vectors)
            refs = batch.refs(self.particles, rows[apart])
            made[f"{self.jets}_isolated"] = Collection.subset(self._type, filtered(source.offsets, rows[apart]), refs)
            rows, vectors = np.delete(rows, apart), np.delete(vectors, apart, axis=0)
        events = source.events[rows]
        if (counts := np.bincount(events, minlength=len(batch))).max(initial=0) > MAX_PARTICLES:
            raise InputError(f"an event has {counts.max()} particles; the limit is {MAX_PARTICLES}")
        y_values = np.zeros((len(batch), len(Y_NAMES)))
        numbers, y_values[counts > 0] = self._cluster(vectors, counts[counts > 0])

        found, labels = np.unique(events * MAX_PARTICLES + numbers, return_inverse=True)
        sums, owners = summed(vectors, labels, len(found)), found // MAX_PARTICLES
        order = np.lexsort((-sums[:, 3], owners))
        order, places = order[sums[order, 3] >= self.min_energy], np.full(len(found), -1)
        places[order] = np.arange(len(order))
        starts, members = group(places[labels], len(order))
        columns = {"momentum": sums[order, :3], "energy": sums[order, 3], "mass": masses(sums[order])}
        columns["charge"] = np.bincount(labels, source["charge"][rows], len(found))[order]
        offsets, parts = (
            np.searchsorted(owners[order], np.arange(len(batch) + 1)),
            batch.refs(self.particles, rows[members]),
        )
        if self._type == "ReconstructedParticle":
            columns |= {"particles.offsets": starts, "particles": parts}
        jets = Collection.of("ReconstructedParticle", offsets, columns).named(self.jets)
        if self._type == "MCParticle":
            owner = jets.own_refs()
            each = owner._replace(
                indices=np.repeat(owner.indices, np.diff(starts)), ids=np.repeat(owner.ids, np.diff(starts))
            )
            ends = {"from": each, "to": parts, "weight": np.ones(len(members))}
            made[f"{self.jets}_particles"] = Collection.of("RecoMCParticleLink", starts[offsets], ends)
        values = {
            "parameters.offsets": np.arange(len(jets) + 1) * len(Y_NAMES),
            "parameters": y_values[jets.events].ravel(),
        }
        ids = Collection.of(
            "ParticleID", offsets, values | {"particle": jets.own_refs()}, {"ParameterNames": list(Y_NAMES)}
        )
        return made | {self.jets: jets, f"{self.jets}_y": ids}
