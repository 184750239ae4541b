"""Choosing the tracks that count, so that each particle is counted once."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pipeline import Batch, Collection, Input, Output, Parameter, Port, SteeringError
from pipeline.events.model import DataType
from pipeline.events.offsets import filtered, offsets_of
from processors.common import particles
from processors.common.covariance import four_momentum_covariance, of_helix_momentum
from processors.detector.hits import HitProcessor
from processors.tracking import helix
from processors.tracking.decays import Windows, find_decays
from processors.tracking.evidence import evidence_for
from processors.tracking.naming import tracks_among
from processors.tracking.quality import Quality, quality_of
from processors.tracking.repeats import find_clones, find_turns
from processors.tracking.states import TrackStates, ends_early, loops, read_states
from processors.tracking.vertices import Limits, Roles, find_parents

_TWICE_AS_DOUBTFUL = 5000.0  # mm from the IP to a first hit


class TrackSelector(HitProcessor):
    """Judges each track, and makes one particle of the tracks that belong together.

    Failed fits and clones are left out. So is a track that measures its particle worse than a calorimeter does, and a
    hard one that lacks its shower; their hits then count as neutral. A track that starts where a harder one ends (a
    kink, an interaction), or that is a later turn of a looper, joins that one's particle and adds no energy. The two
    tracks of a converted photon, a K0S or a Lambda make one neutral particle.
    """

    tracks: str = Input(
        "Track",
        "Tracks",
        "These tracks are judged; without `Tracks`, those that the detector names are.",
        constant="tracks",
    )
    particles: str = Output(
        "ReconstructedParticle", "ChargedParticles", "This gets the particles that have tracks, still without clusters."
    )
    failed: str | None = Output("Track", None, "This gets the tracks that are left out as failed fits.", subset=True)

    max_momentum: float | None = Parameter(None, "A harder track is taken for a failed fit.", unit="GeV", gt=0)
    max_error: float = Parameter(
        0.1, "A track yields to its shower if σ(p) / p is above this and `shower_error` / √p, in quadrature.", gt=0
    )
    shower_error: float = Parameter(0.3, "The limit on σ(p) / p has a term of this over √p.", unit="√GeV", ge=0)
    max_muon_error: float = Parameter(0.5, "A muon has no shower to yield to, so its σ(p) / p may be this large.", gt=0)
    muon_hits: int = Parameter(4, "A track with this many hits of the muon system in its cone may be a muon.", ge=1)
    sure_error: float = Parameter(0.02, "A track with a larger σ(p) / p needs a shower of about its energy.", gt=0)
    sure_chi2: float = Parameter(4.0, "A track with a larger χ² / ndf needs a shower of about its energy.", gt=0)
    min_shower: float = Parameter(
        0.35, "A shower that confirms a track holds at least this share of its momentum.", ge=0
    )
    min_trail: int = Parameter(5, "Any track that reaches the calorimeter needs this many hits in its cone.", ge=0)
    shower_momentum: float = Parameter(4.0, "A softer track needs no hits in its cone.", unit="GeV", ge=0)
    cone_radius: float = Parameter(150.0, "A track's cone has this radius at the calorimeter's face.", unit="mm", gt=0)
    cone_opening: float = Parameter(0.25, "A track's cone widens by this share of the depth.", ge=0)

    clone_miss: float = Parameter(1.5, "A clone starts and ends this near another track's helix.", unit="mm", ge=0)
    clone_angle: float = Parameter(0.004, "A clone runs within this angle of the other track.", unit="rad", ge=0)
    looper_drift: float = Parameter(0.25, "The turns of a looper differ by this share of their radius at most.", ge=0)
    max_impact: float = Parameter(1.0, "A track that misses the beam line by more is a secondary.", unit="mm", gt=0)
    max_z: float = Parameter(10.0, "A track that passes the IP farther away in z did not start there.", unit="mm", gt=0)
    max_first_hit: float = Parameter(
        100.0, "A track whose first hit is farther from the IP may be a secondary.", unit="mm", gt=0
    )
    max_gap: float = Parameter(450.0, "Next to a vertex, a track may lack hits over this length.", unit="mm", gt=0)
    max_miss: float = Parameter(10.0, "Two tracks of one vertex pass within this distance.", unit="mm", gt=0)
    stray_impact: float = Parameter(300.0, "A lone track that misses the beam line by more may be a stray.", unit="mm")
    stray_momentum: float = Parameter(
        0.8, "A lone track far from the beam line is left out as a stray if it is softer.", unit="GeV", ge=0
    )
    conversion_mass: float = Parameter(
        0.03, "A pair of tracks with a smaller mass is a converted photon.", unit="GeV", ge=0
    )
    kaon_window: float = Parameter(0.015, "A pair of tracks this near the K0S's mass is a K0S.", unit="GeV", ge=0)
    lambda_window: float = Parameter(
        0.006, "A pair of tracks this near the Lambda's mass is a Lambda.", unit="GeV", ge=0
    )
    min_flight: float = Parameter(10.0, "A pair's vertex lies at least this far from the IP.", unit="mm", ge=0)
    max_pointing: float = Parameter(0.15, "A pair flies away from the IP within this angle.", unit="rad", gt=0)

    def choose_inputs(self, existing: Mapping[str, DataType]) -> None:
        super().choose_inputs(existing)
        self.tracks = tracks_among(existing, vars(self.settings)["tracks"], self.geometry)

    def inputs(self) -> list[Port]:
        """Without the calorimeters' hits, it judges by the fit alone."""
        return [port._replace(optional=port.name != self.tracks) for port in super().inputs()]

    def init(self) -> None:
        if not self.geometry.field:
            raise SteeringError(f"tracks have no momentum in {self.geometry.name}, which has no field")

    def process(self, batch: Batch) -> dict[str, Collection]:
        tracks, states = batch.collection(self.tracks), read_states(batch, self.tracks, self.geometry)
        quality = quality_of(tracks, np.arange(len(tracks)), states)
        has_failed = quality.has_failed | (self._momenta(states.at_ip) > (self.max_momentum or np.inf))
        if len(failed := np.flatnonzero(has_failed)):
            self.log.warning("%s: %d of %d tracks are left out as failed fits", self.name, len(failed), len(tracks))
        rows = np.flatnonzero(~has_failed & self._is_credible(batch, states, quality))
        # Of two that are about as good, the one that starts first has the link to the particle's origin.
        doubt = quality.error * (1 + np.linalg.norm(states.first[:, :3], axis=1) / _TWICE_AS_DOUBTFUL)
        clones = find_clones(
            filtered(tracks.offsets, rows),
            states.first[rows],
            states.last[rows],
            doubt[rows],
            self.clone_miss,
            self.clone_angle,
        )
        rows = rows[clones < 0]
        made = {self.particles: self._particles(batch, rows, states.take(rows), quality.take(rows))}
        if self.failed:
            left_out = batch.refs(self.tracks, failed)
            made[self.failed] = Collection.subset("Track", filtered(tracks.offsets, failed), left_out)
        return made

    def _momenta(self, helices: np.ndarray) -> np.ndarray:
        return helix.momentum_size(helices, self.geometry.field)

    def _is_credible(self, batch: Batch, states: TrackStates, quality: Quality) -> np.ndarray:
        momentum = self._momenta(states.at_ip)
        is_credible = quality.error < np.hypot(self.max_error, self.shower_error / np.sqrt(momentum))
        if not all(source.name in batch for source in self.sources):
            return is_credible
        hard = np.flatnonzero(momentum > self.shower_momentum)
        events, momentum, quality = batch.collection(self.tracks).events[hard], momentum[hard], quality.take(hard)
        seen = evidence_for(self.hits(batch), events, states.face[hard], self.cone_radius, self.cone_opening)
        has_shower = seen.energy > self.min_shower * momentum
        is_sure = (quality.error < self.sure_error) & (quality.chi2 < self.sure_chi2)
        is_muon = (seen.muon_hits >= self.muon_hits) & (quality.error < self.max_muon_error)
        has_trail = (seen.hits >= self.min_trail) | ends_early(states.last[hard], self.geometry)
        is_credible[hard] = np.where(has_shower, is_credible[hard], is_muon | (is_credible[hard] & is_sure & has_trail))
        return is_credible

    def _particles(self, batch: Batch, rows: np.ndarray, states: TrackStates, quality: Quality) -> Collection:
        offsets, field = filtered(batch.collection(self.tracks).offsets, rows), self.geometry.field
        momentum, limits = self._momenta(states.at_ip), Limits(self.max_gap, self.max_miss)
        impact, first_hit = np.linalg.norm(states.at_ip[:, :2], axis=1), np.linalg.norm(states.first[:, :3], axis=1)
        secondary = (impact > self.max_impact) | (first_hit > self.max_first_hit)
        # A track that points to the beam line came from there, even if its inner hits were missed.
        is_from_ip = impact < np.maximum(self.max_impact, 5 * quality.impact_error)
        is_from_ip &= np.abs(states.at_ip[:, helix.Z]) < np.maximum(self.max_z, 5 * quality.z_error)
        # A track only ever joins one of higher rank, so families have no cycles.
        rank = np.where(secondary, -1 / momentum, momentum)
        turns = find_turns(
            offsets, states.first, loops(states.first, self.geometry), secondary, rank, self.looper_drift
        )

        is_displaced = secondary | (impact > 3 * quality.impact_error) & (quality.impact_error > 0)
        windows = Windows(*(getattr(self, name) for name in Windows._fields))
        decays = find_decays(offsets, states.first, is_displaced & (turns < 0), field, limits, windows)
        is_single = (turns < 0) & ~np.isin(np.arange(len(rows)), decays.tracks)
        has_end, is_misfit = ends_early(states.last, self.geometry), quality.chi2 > self.sure_chi2
        roles = Roles(secondary & is_single, is_from_ip, has_end, is_misfit, momentum, rank)
        parents = find_parents(offsets, states.first, states.last, roles, limits)
        parents = np.maximum(parents, turns)
        is_stray = is_single & (parents < 0) & (impact > self.stray_impact) & (momentum < self.stray_momentum)
        generation = np.where(parents < 0, 0, 2)
        parents[decays.tracks[:, 1]], generation[decays.tracks[:, 1]] = decays.tracks[:, 0], 1

        start = np.where(is_from_ip[:, None], states.at_ip, states.first)
        charge = np.sign(start[:, helix.OMEGA] * field)
        pdg, point, momenta = charge * particles.PION, start[:, :3].copy(), helix.momentum_of(start, field)
        errors = batch.collection(self.tracks)["trackStates.covMatrix.values"][states.row_at_ip]
        spread = of_helix_momentum(momenta, start[:, helix.OMEGA], np.nan_to_num(errors))
        spread[decays.tracks[:, 0]] += spread[decays.tracks[:, 1]]
        for column, values in ((pdg, decays.pdg), (charge, 0), (point, decays.vertex), (momenta, decays.momentum)):
            column[decays.tracks[:, 0]] = values

        counted, leaders = np.flatnonzero((parents < 0) & ~is_stray), _roots(parents)
        listed = np.lexsort((generation, leaders))
        columns: dict[str, Any] = particles.kinematics(pdg[counted], charge[counted], momenta[counted]) | {
            "referencePoint": point[counted],
            "tracks": batch.refs(self.tracks, rows[listed[~is_stray[leaders[listed]]]]),
            "tracks.offsets": offsets_of(np.bincount(leaders, minlength=len(rows))[counted]),
        }
        columns["covMatrix.values"] = four_momentum_covariance(spread[counted], momenta[counted], columns["energy"])
        return Collection.of("ReconstructedParticle", filtered(offsets, counted), columns)


def _roots(parents: np.ndarray) -> np.ndarray:
    roots = np.where(parents < 0, np.arange(len(parents)), parents)
    while (roots != roots[roots]).any():
        roots = roots[roots]
    return roots
