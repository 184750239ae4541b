from makaira_hemispheres import Hemispheres

from pipeline.testing import make_events, run_processors


def test_particles_go_to_the_side_that_they_point_to():
    particles = [
        {"energy": 1, "momentum": (0, 1, -1)},
        {"energy": 9, "momentum": (0, 0, 9)},
        {"energy": 2, "momentum": (1, 0, 1)},
    ]
    events = make_events({"PFOs": "ReconstructedParticle"}, [{"PFOs": particles}, {"PFOs": []}])

    outcome = run_processors(events, Hemispheres())

    assert outcome["Jets"].energy.tolist() == [[11, 1], [0, 0]]
    assert outcome.events.related("Jets", "particles").energy.tolist() == [[[9, 2], [1]], [[], []]]
