import numpy as np
import pytest
from toys import EXAMPLE, ILD, digitised, read, run, walk

from pipeline import Batch, Input, Output, Pipeline, Processor
from processors.tracking import helix
from processors.tracking.entries import FlowProcessor, off_track
from processors.tracking.selector import TrackSelector
from processors.tracking.states import at_face, loops, read_states

ORIGIN = (0, 0, 0)


def helix_of(point, momentum, charge):
    return helix.from_momentum(np.array([point], float), np.array([momentum], float), np.array([charge]), 3.5)


@pytest.mark.parametrize("seed", range(12))
def test_the_face_is_where_small_steps_first_leave_the_tracker(seed):
    generator = np.random.default_rng(seed)
    point, charge = generator.uniform(-500, 500, 3), generator.choice([-1, 1])
    momentum = generator.normal(size=3) * generator.choice([0.5, 1.5, 20]) + [0, 0, 0.2]
    face = at_face(helix_of(point, momentum, charge), ILD)
    while ILD.front.encloses(*point):
        point, momentum = walk(point, momentum, charge, 2.0, steps=1)
    assert face[0, :3] == pytest.approx(point, abs=2.1)
    assert helix.momentum_of(face, 3.5)[0] == pytest.approx(momentum, abs=0.005)


@pytest.mark.parametrize("momentum", [(8, 1, 3), (1.2, 0.2, -0.5), (0.4, 0, 0.9)])
def test_distance_from_a_track_in_the_calorimeter(momentum):
    entries = FlowProcessor().entries(run(digitised([(ORIGIN, momentum, -1, 16, 2000)]), TrackSelector(min_trail=0)))
    start, direction = entries.arcs[0, :3], entries.arcs[0, 3:6]
    size = np.abs(helix.GEV_PER_TESLA_MM * 3.5 * entries.arcs[0, 8]) / np.hypot(*direction[:2])
    point, tangent = walk(start, direction * size, -1, 150)
    sideways = np.cross(tangent, [1, 2, 3])
    assert off_track(entries.arcs, 0, *point) == pytest.approx((150, 0), abs=0.3)
    assert off_track(entries.arcs, 0, *(point + 20 * sideways / np.linalg.norm(sideways)))[1] == pytest.approx(
        20, abs=1
    )


def test_a_state_at_the_calorimeter_that_is_not_at_its_face_is_not_used():
    tracks = read(EXAMPLE).collection("Tracks")
    deep = np.where(tracks["trackStates.location"] == helix.AT_CALORIMETER, 1.2, 1)
    moved = tracks.replace({path: tracks[path] * deep for path in (f"trackStates.referencePoint.{a}" for a in "xyz")})
    given, found = (read_states(Batch.of({"Tracks": each}), "Tracks", ILD).face for each in (tracks, moved))
    assert np.median(np.abs(found - given)[:, :3].max(axis=1)) < 1


def test_the_tracks_may_be_a_subset():
    class Hard(Processor):
        tracks = Input("Track", "Tracks")
        hard = Output("Track", "HardTracks", subset=True)

        def process(self, batch):
            return {self.hard: batch.ids(self.tracks)[abs(batch[self.tracks].trackStates.omega[:, :, 0]) < 1e-3]}

    pipeline = Pipeline("example", {"tracks": "HardTracks"}).add(Hard, before="TrackSelection")
    made = pipeline.run(collect=["PFOs", "HardTracks"])
    assert len(made.events.collection("PFOs")["tracks.index"]) == len(made.events.collection("HardTracks"))
    assert made.events.collection("PFOs")["energy"].sum() / 12 == pytest.approx(91.2, rel=0.05)


def test_a_track_loops_if_it_makes_half_a_turn_before_the_endcap():
    # Half a turn takes π pz / (0.3 B) along z, which is the endcap's 2412 mm at pz = 0.806 GeV.
    helices = np.vstack([helix_of(ORIGIN, momentum, 1) for momentum in ((0.3, 0, 0.78), (0.3, 0, 0.83), (2, 0, 0.1))])
    assert loops(helices, ILD).tolist() == [True, False, False]
