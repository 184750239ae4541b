"""Two batches of digitised events, mixed event by event."""

import numpy as np

from pipeline import Batch, Collection
from pipeline.events.offsets import filtered, offsets_of
from pipeline.events.pool import Pool
from processors.detector.description import Detector
from processors.detector.hits import Source
from processors.truth.ancestry import find_owners, first_parents, link_targets
from processors.truth.symmetry import Moves

PARTICLES, TRACKS, TRACK_LINKS, HIT_LINKS = "MCParticles", "Tracks", "TrackMCLinks", "HitMCLinks"
TRUTH_TYPES = {
    PARTICLES: "MCParticle",
    TRACKS: "Track",
    TRACK_LINKS: "TrackMCParticleLink",
    HIT_LINKS: "CaloHitMCParticleLink",
}


class Mixture:
    """`own` has `prefix` before its names, and `added` is moved first.

    A primary that does not stay loses its hits, its tracks and its generator status.
    """

    def __init__(self, own: Batch, added: Batch, moves: Moves, stays: np.ndarray, prefix: str) -> None:
        self._own, self._added, self._moves, self._prefix, self._size = own, added, moves, prefix, len(own)
        self._sides = (own, prefix), (added, "")
        both = self._both(PARTICLES, moves.of_particles(added.collection(PARTICLES)))
        # Where each side's particles went. As in all tables here, one entry more serves the index -1.
        self._rows = [np.append(np.flatnonzero(both.repeat(np.arange(2)) == side), -1) for side in range(2)]
        parents = self._mixed_rows([first_parents(side, p + PARTICLES) for side, p in self._sides], both)
        status = both.merged()["generatorStatus"]
        self._stays = np.append(stays[find_owners(parents, status == 1, np.zeros(len(status), bool))], True)
        members = {path: both.merged()[path] for path, column in both.parts[0].type.columns.items() if not column.owner}
        particles = Collection.of("MCParticle", both.offsets, members).named(PARTICLES)
        self._numbering = Pool([particles], self._size)
        lineage = {
            "generatorStatus": np.where((status == 1) & ~self._stays[:-1], 0, status),
            "parents.offsets": offsets_of(parents >= 0),
            "parents": self._numbering.refs(parents[parents >= 0]),
        }
        self.particles = particles.replace(lineage).named(particles.name)

    def _both(self, name: str, moved: Collection) -> Pool:
        return Pool([self._own.collection(self._prefix + name), moved], self._size)

    def _mixed_rows(self, particles: list[np.ndarray], both: Pool) -> np.ndarray:
        return both.interleave([rows[chosen] for rows, chosen in zip(self._rows, particles, strict=True)])

    def _makers(self, links: str, name: str, both: Pool) -> np.ndarray:
        return self._mixed_rows(
            [link_targets(side, p + links, [p + name], p + PARTICLES) for side, p in self._sides], both
        )

    def _linked(self, links: str, made: dict[str, Collection], makers: list[np.ndarray]) -> dict[str, Collection]:
        sources = Pool([collection.named(name) for name, collection in made.items()], self._size)
        rows = sources.interleave(makers)
        known = np.flatnonzero(rows >= 0)
        ends = {"from": sources.refs(known), "to": self._numbering.refs(rows[known]), "weight": np.ones(len(known))}
        collection = Collection.of(TRUTH_TYPES[links], filtered(sources.offsets, known), ends)
        return {part.name: part for part in sources.parts} | {links: collection}

    def tracks(self) -> dict[str, Collection]:
        both = self._both(TRACKS, self._moves.of_tracks(self._added.collection(TRACKS)))
        makers = self._makers(TRACK_LINKS, TRACKS, both)
        chosen = np.flatnonzero(self._stays[makers])
        tracks = both.merged().take(chosen, filtered(both.offsets, chosen))
        # Without their relations, whose indices hold only in the events that they came from.
        paths = (path for path in tracks.type.columns if path.partition(".")[0] not in tracks.type.relations)
        lists = (f"{name}.offsets" for name in tracks.type.lists if name not in tracks.type.relations)
        kept = {path: tracks[path] for path in (*lists, *paths)}
        return self._linked(TRACK_LINKS, {TRACKS: Collection.of("Track", tracks.offsets, kept)}, [makers[chosen]])

    def hits(self, sources: list[Source], detector: Detector) -> dict[str, Collection]:
        made, makers = {}, []
        for name, calorimeter, part in sources:
            both = self._both(name, self._moves.of_hits(self._added.collection(name), part))
            all_makers = self._makers(HIT_LINKS, name, both)
            combine = np.maximum if detector.calorimeter(calorimeter).level_energies else np.add
            made[name], chosen = _merge_cells(both.merged(), np.flatnonzero(self._stays[all_makers]), combine)
            makers.append(all_makers[chosen])
        return self._linked(HIT_LINKS, made, makers)


def _merge_cells(hits: Collection, rows: np.ndarray, combine: np.ufunc) -> tuple[Collection, np.ndarray]:
    """One hit for each place among these rows, and the row that gave it most."""
    place = hits.events[rows]
    for axis in hits.xyz("position"):
        place = place * 2**15 + np.rint(axis[rows]).astype(int)
    order = np.lexsort((-hits["energy"][rows], place))
    rows, starts = rows[order], np.flatnonzero(np.diff(place[order], prepend=-(2**62)))
    merged = hits.take(rows[starts], filtered(np.arange(len(hits.offsets)), hits.events[rows[starts]]))
    columns = {
        "energy": combine.reduceat(hits["energy"][rows], starts),
        "time": np.minimum.reduceat(hits["time"][rows], starts),
    }
    return merged.replace(columns), rows[starts]
