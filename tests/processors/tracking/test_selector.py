import awkward as ak
import numpy as np
import pytest
from toys import ILD, digitised, photon, run, walk

from pipeline import Batch, Pipeline
from processors.tracking.selector import TrackSelector
from processors.tracking.states import ends_early, read_states

ORIGIN = (0, 0, 0)
HARD = (ORIGIN, (50, 0, 0), 1, 16, 1760)
MUON_HITS = {"MuonBarrelHits": [(x, -200, 0, 0.05) for x in 4600 + 140 * np.arange(10)]}
TRAIL = {"EcalBarrelCollectionRec": [(x, -35, 0, 0.007) for x in 1811 + 6 * np.arange(20)]}
SHOWER = {"EcalBarrelCollectionRec": photon(45, -35, 0, np.random.default_rng(1))}


def selected(*flights, hits=None, errors=0, changes=None):
    """Without `hits`, the tracks alone are there. `errors` are each track's σ(p) / p."""
    events = digitised(flights, **hits or {})
    tracks, covariance = events.collection("Tracks"), np.zeros((2 * len(flights), 21))
    covariance[:, 5] = (np.repeat(np.broadcast_to(errors, len(flights)), 2) * tracks["trackStates.omega"]) ** 2
    columns = {"trackStates.covMatrix.values": covariance} | {p: f(tracks[p]) for p, f in (changes or {}).items()}
    others = {name: events.collection(name) for name in events.store.types if hits is not None}
    return run(Batch.of(others | {"Tracks": tracks.replace(columns)}), TrackSelector())["ChargedParticles"][0].tolist()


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


@pytest.mark.parametrize(("chi2", "families"), [(1, [[0], [1]]), (6, [[0, 1]])])
def test_a_harder_track_is_the_rest_of_a_softer_one_only_if_its_fit_is_bad(chi2, families):
    vertex, onward = walk(ORIGIN, (3, 0, 1), 1, 400)
    fits = {"chi2": lambda _: np.array([50.0, 50.0 * chi2]), "ndf": lambda _: np.array([50, 50])}
    found = selected((ORIGIN, (3, 0, 1), 1, 16, 395), (vertex, 2.5 * onward, 1, 10, 1300), changes=fits)
    assert [family(particle) for particle in found] == families


def test_a_kink_in_the_polar_angle_alone_is_found():
    vertex, onward = walk(ORIGIN, (4, 0, 1), 1, 160)
    [parent] = selected((ORIGIN, (4, 0, 1), 1, 16, 158), (vertex, onward - [0, 0, 1.2], 1, 2, 1500))
    assert family(parent) == [0, 1]


def test_of_two_pieces_that_are_about_as_good_the_first_stays():
    pieces = (ORIGIN, (2, 0, 1), 1, 16, 1200), (ORIGIN, (2, 0, 1), 1, 1206, 1900)
    assert [family(particle)[0] for particle in selected(*pieces, errors=[0.00105, 0.001])] == [0]


def test_a_track_without_inner_hits_neither_joins_a_stub_nor_loses_its_direction():
    stub, primary = selected((ORIGIN, (2, 0.1, 0.5), 1, 16, 60), (ORIGIN, (0.5, 0, 0.1), 1, 400, 1400))
    assert (family(stub), family(primary)) == ([0], [1])
    assert list(primary["momentum"].values()) == pytest.approx([0.5, 0, 0.1], abs=1e-3)


def test_a_loopers_later_turns_are_not_counted_again_whichever_way_they_were_fitted():
    start = ORIGIN, (0.25, 0, 0.05), -1
    (turn, momentum), (return_point, inwards) = walk(*start, 1700), walk(*start, 1400)
    [looper] = selected((*start, 16, 760), (turn, 0.97 * momentum, -1, 0, 500), (return_point, -inwards, 1, 0, 500))
    assert (family(looper), looper["charge"]) == ([0, 1, 2], -1)


def test_two_forward_tracks_on_opposite_sides_are_no_looper():
    assert len(selected((ORIGIN, (0.8, 0, 4), 1, 230, 2200), (ORIGIN, (-0.8, 0, -3.9), -1, 230, 2200))) == 2


def test_a_last_hit_where_a_track_turns_back_is_not_its_end():
    events = digitised([(ORIGIN, (0.5, 0, 0.1), 1, 16, path) for path in (1500, 700)])
    assert ends_early(read_states(events, "Tracks", ILD).last, ILD).tolist() == [False, True]


def test_of_a_track_in_two_pieces_the_better_measured_one_counts():
    pieces = (ORIGIN, (135, 0, 20), -1, 16, 300), (ORIGIN, (115, 0, 20 * 115 / 135), -1, 60, 1760)
    [particle] = selected(*pieces, errors=[0.07, 0.003])
    assert family(particle) == [1]


def test_a_clone_is_left_out_but_a_close_neighbour_is_not():
    flight = ORIGIN, (6, 0, 1), 1, 16, 1760
    assert list(map(family, selected(flight, flight, (ORIGIN, (5.5, 0, 0.92), 1, 16, 1760)))) == [[0], [2]]


@pytest.mark.parametrize(
    ("mass", "masses", "code"),
    [(0.4976, (0.13957, 0.13957), 310), (1.115683, (0.938272, 0.13957), 3122), (0.005, (0.000511,) * 2, 22)],
)
def test_the_two_tracks_of_a_neutral_vertex_are_one_particle(mass, masses, code):
    # A decay at right angles to the flight along x, boosted to 3 GeV.
    across = np.sqrt((mass**2 - sum(masses) ** 2) * (mass**2 - (masses[0] - masses[1]) ** 2)) / (2 * mass)
    momenta = [(3 / mass * np.hypot(across, m), 0, side * across) for m, side in zip(masses, (1, -1), strict=True)]
    [pair] = selected(*(((250, 0, 0), p, charge, 130, 1400) for p, charge in zip(momenta, (1, -1), strict=True)))
    assert (pair["PDG"], pair["charge"], family(pair)) == (code, 0, [0, 1])
    assert pair["energy"] == pytest.approx(np.hypot(3, mass), rel=1e-3)
    assert list(pair["referencePoint"].values()) == pytest.approx([250, 0, 0], abs=1)


def test_a_soft_lone_track_far_from_the_beam_is_left_out_and_a_hard_one_is_not():
    [hard] = selected(((600, 0, 0), (0, 0.3, 0.1), 1, 0, 300), ((0, 600, 0), (2, 0, 0.1), 1, 0, 900))
    assert family(hard) == [1]


@pytest.mark.parametrize(
    ("hits", "error", "counts"),
    [
        (SHOWER, 0.002, True),
        (SHOWER, 0.05, True),
        (SHOWER, 0.3, False),  # its shower measures it better
        (TRAIL, 0.002, True),
        (TRAIL, 0.05, False),
        ({}, 0.002, False),
        (TRAIL | MUON_HITS, 0.3, True),
        (TRAIL | MUON_HITS, 0.8, False),
    ],
)
def test_a_hard_track_is_judged_by_its_error_and_its_shower(hits, error, counts):
    assert len(selected(HARD, hits=hits, errors=error)) == counts


def test_a_track_with_a_bad_fit_needs_its_shower():
    bad_fit = {"chi2": lambda _: [4000], "ndf": lambda _: [400]}
    assert [len(selected(HARD, hits=hits, changes=bad_fit)) for hits in (SHOWER, TRAIL)] == [1, 0]


def test_a_muon_above_one_tev_survives():
    [muon] = selected((ORIGIN, (2500, 0, 0), 1, 16, 1760), hits=TRAIL | MUON_HITS, errors=0.05)
    assert muon["energy"] == pytest.approx(2500, rel=1e-4)


@pytest.mark.parametrize(
    ("path", "factors"),
    [
        ("trackStates.omega", [0, 0, 1, 1]),
        ("trackStates.omega", [1, np.nan, 1, 1]),
        ("trackStates.referencePoint.x", [np.inf, 1, 1, 1]),
        ("trackStates.tanLambda", [1e30, 1, 1, 1]),
        ("trackStates.location", [0, 1, 1, 1]),
    ],
)
def test_a_failed_fit_is_left_out_and_reported(path, factors, caplog):
    flights = (ORIGIN, (1, 0, 0.1), 1, 16, 900), (ORIGIN, (0, 2, 0.1), 1, 16, 900)
    [kept] = selected(*flights, changes={path: lambda values: values * factors})
    assert family(kept) == [1]
    assert "1 of 2 tracks" in caplog.text


def test_one_bad_track_changes_no_event(shared):
    def outcome(name):
        made = Pipeline("ild-tracks", {"tracks": name}).run(
            shared / "data/cases/bad_tracks.edm4hep.root", collect="PFOs"
        )
        return ak.sum(made["PFOs"].energy, axis=1).tolist(), made.report.results["Summary"]

    clean, _ = outcome("Clean")
    for name, failed in {"Cloned": 0, "Fake": 3, "Vague": 0, "NotANumber": 3, "Stateless": 3}.items():
        energies, summary = outcome(name)
        assert energies == pytest.approx(clean, abs=2)
        assert summary.get("tracks left out as failed fits", 0) == failed


def test_a_loopers_later_turn_is_no_leg_of_a_conversion():
    start = ORIGIN, (0.25, 0, 0.05), -1
    turn, momentum = walk(*start, 1700)
    legs = [(turn, 0.97 * momentum, charge, 0, 500) for charge in (-1, 1)]
    selector = {"max_pointing": 3, "stray_momentum": 0}
    [pair] = run(digitised(legs), TrackSelector(**selector))["ChargedParticles"][0].tolist()
    looper, other = run(digitised([(*start, 16, 760), *legs]), TrackSelector(**selector))["ChargedParticles"][
        0
    ].tolist()
    assert (pair["PDG"], family(looper), family(other)) == (22, [0, 1], [2])
