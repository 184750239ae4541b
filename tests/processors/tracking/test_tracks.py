import numpy as np
import pytest
from toys import DDSIM, EXAMPLE, ILD, digitised, read, run, walk

from pipeline import Batch, Input, InputError, Output, Pipeline, Processor
from processors.tracking import helix
from processors.tracking.entries import FlowProcessor, off_track
from processors.tracking.maker import TrackMaker
from processors.tracking.selector import TrackSelector
from processors.tracking.states import at_face, read_states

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
    entries = FlowProcessor().entries(run(digitised([(ORIGIN, momentum, -1, 16, 2000)]), TrackSelector()))
    start, direction = entries.arcs[0, :3], entries.arcs[0, 3:6]
    size = np.abs(helix.GEV_PER_TESLA_MM * 3.5 * entries.arcs[0, 8]) / np.hypot(*direction[:2])
    point, tangent = walk(start, direction * size, -1, 150)
    sideways = np.cross(tangent, [1, 2, 3])
    assert off_track(entries.arcs, 0, *point) == pytest.approx((150, 0), abs=0.3)
    assert off_track(entries.arcs, 0, *(point + 20 * sideways / np.linalg.norm(sideways)))[1] == pytest.approx(
        20, abs=1
    )


def test_made_tracks_have_their_particles_momenta_within_the_resolution():
    made = run(read(DDSIM), TrackMaker(), TrackSelector())
    tracks, particles = made.collection("Tracks"), made.collection("MCParticles")
    true_pt = np.hypot(*particles.xyz("momentum")[:2])[made.follow("TrackMCLinks", "to", "MCParticles")]
    omega, variance = tracks["trackStates.omega"][::4], tracks["trackStates.covMatrix.values"][::4, 5]
    pulls = (np.abs(omega) - 2.99792458e-4 * 3.5 / true_pt) / np.sqrt(variance)
    assert len(pulls) >= 12
    assert 0.5 < pulls.std() < 1.6
    guns = made.collection("ChargedParticles")
    first = guns.offsets[:-1]
    assert guns["charge"][first].tolist() == [-1] * 12
    for axis in "xyz":
        true = particles[f"momentum.{axis}"][particles.offsets[:-1]]
        assert guns[f"momentum.{axis}"][first] == pytest.approx(true, rel=0.01)


def test_made_tracks_are_those_of_the_shared_samples(shared):
    folder = shared / "data" / "ild"
    ours = run(read(folder / "ddsim_uds91.edm4hep.root"), TrackMaker()).collection("Tracks")
    theirs = read(folder / "example.edm4hep.root").take(np.arange(8)).collection("Tracks")
    assert ours["subdetectorHitNumbers"].tolist() == theirs["subdetectorHitNumbers"].tolist()
    for member in ("D0", "Z0", "phi", "tanLambda", "referencePoint.x", "referencePoint.z"):
        assert ours[f"trackStates.{member}"] == pytest.approx(theirs[f"trackStates.{member}"], abs=0.05)


def selected(*flights):
    return run(digitised(flights), TrackSelector())["ChargedParticles"][0].tolist()


def family(particle):
    return [track["index"] for track in particle["tracks"]]


def test_daughters_join_their_parent_and_add_no_energy():
    vertex, _ = walk(ORIGIN, (5, 0, 2), 1, 800)
    second_vertex, _ = walk(vertex, (2, 1, 1), 1, 400)
    flights = [
        (vertex, (2, 1, 1), 1, 5, 395),
        (ORIGIN, (5, 0, 2), 1, 16, 795),
        (vertex, (1, -0.3, 0.2), -1, 60, 900),
        (second_vertex, (1, 0.2, 0.5), 1, 5, 500),
        (ORIGIN, (3, 0.05, 1.2), 1, 16, 1900),  # passes close by
    ]
    parent, bystander = selected(*flights)
    assert (family(parent), family(bystander)) == ([1, 0, 2, 3], [4])
    assert parent["energy"] == pytest.approx(np.sqrt(29 + 0.13957**2), rel=1e-5)


def test_a_loopers_second_turn_is_not_counted_again():
    turn, momentum = walk(ORIGIN, (0.25, 0, 0.05), -1, 800)
    [looper] = selected((ORIGIN, (0.25, 0, 0.05), -1, 16, 760), (turn, 0.99 * momentum, -1, 0, 700))
    assert family(looper) == [0, 1]


@pytest.mark.parametrize(
    ("mass", "masses", "codes"),
    [
        (0.4976, (0.13957, 0.13957), [211, -211]),
        (1.115683, (0.938272, 0.13957), [2212, -211]),
        (0.005, (0.000511,) * 2, [-11, 11]),
    ],
)
def test_both_tracks_of_a_neutral_vertex_count_with_their_species(mass, masses, codes):
    # A decay at right angles to the flight along x, boosted to 3 GeV.
    across = np.sqrt((mass**2 - sum(masses) ** 2) * (mass**2 - (masses[0] - masses[1]) ** 2)) / (2 * mass)
    momenta = [(3 / mass * np.hypot(across, m), 0, side * across) for m, side in zip(masses, (1, -1), strict=True)]
    pair = selected(*(((250, 0, 0), p, charge, 130, 1400) for p, charge in zip(momenta, (1, -1), strict=True)))
    assert [particle["PDG"] for particle in pair] == codes
    assert sum(particle["energy"] for particle in pair) == pytest.approx(np.hypot(3, mass), rel=1e-3)


def test_a_track_without_a_usable_state_is_an_error():
    tracks = digitised([(ORIGIN, (1, 0, 0), 1, 16, 900)]).collection("Tracks")
    with pytest.raises(InputError, match="no state at the IP"):
        run(Batch.of({"Tracks": tracks.replace({"trackStates.location": np.full(2, 3)})}), TrackSelector())


def test_a_straight_track_is_left_out_and_reported(caplog):
    tracks = digitised([(ORIGIN, (1, 0, 0), 1, 16, 900), (ORIGIN, (0, 2, 0), 1, 16, 900)]).collection("Tracks")
    failed = tracks.replace({"trackStates.omega": tracks["trackStates.omega"] * [0, 0, 1, 1]})
    [kept] = run(Batch.of({"Tracks": failed}), TrackSelector())["ChargedParticles"][0].tolist()
    assert family(kept) == [1]
    assert "1 of 2 tracks" in caplog.text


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
