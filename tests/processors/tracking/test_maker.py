import numpy as np
import pytest
from toys import DDSIM, read, run, walk

from pipeline.testing import run_processors
from processors.tracking import errors
from processors.tracking.maker import TrackMaker
from processors.tracking.selector import TrackSelector

MEMBERS = "D0", "phi", "omega", "Z0", "tanLambda"


def test_made_tracks_have_their_particles_momenta():
    made = run(read(DDSIM), TrackMaker(), TrackSelector())
    guns, particles = made.collection("ChargedParticles"), made.collection("MCParticles")
    first = guns.offsets[:-1]
    assert guns["charge"][first].tolist() == [-1] * 12
    found, true = (
        np.array(guns.xyz("momentum"))[:, first],
        np.array(particles.xyz("momentum"))[:, particles.offsets[:-1]],
    )
    assert (np.linalg.norm(found - true, axis=0) < 0.01 * np.linalg.norm(true, axis=0)).all()


def test_each_state_scatters_as_its_whole_covariance_says():
    events = read(DDSIM)
    exact = run(events, TrackMaker(silicon_resolution=(1e-7, 1e-7), resolution=0, scattering=0)).collection("Tracks")
    guns = (4 * exact.offsets[:-1, None] + np.arange(4)).ravel()
    pulls = []
    for seed in range(12):
        tracks = run_processors(events, TrackMaker(), seed=seed).events.collection("Tracks")
        offs = np.array([tracks[f"trackStates.{m}"] - exact[f"trackStates.{m}"].astype(float) for m in MEMBERS]).T[guns]
        lower = np.zeros((len(guns), 5, 5))
        lower[:, *np.tril_indices(5)] = tracks["trackStates.covMatrix.values"][guns, :15]
        pulls.append(np.linalg.solve(np.linalg.cholesky(lower), offs[..., None]).reshape(-1, 4, 5))
    for state in np.concatenate(pulls).swapaxes(0, 1):
        assert np.cov(state.T) == pytest.approx(np.eye(5), abs=0.4)


def test_the_fit_has_glucksterns_error_of_the_curvature():
    paths, sigma = np.linspace(0, 1000, 200), np.tile([0.1, 1.0], (200, 1))
    [spread] = errors.fit_errors(np.array([1e-6]), np.zeros(200, int), paths, sigma)
    assert np.linalg.norm(spread[errors.OMEGA]) == pytest.approx(0.1 / 1000**2 * np.sqrt(720 / 204), rel=0.01)
    assert np.linalg.norm(spread[errors.SLOPE]) == pytest.approx(1.0 / 1000 * np.sqrt(12 / 202), rel=0.01)


def test_transport_is_what_small_steps_give():
    omega, path, changes = 1e-3, 1200.0, np.array([0.5, 1e-3, 1e-6])
    momentum = 2.99792458e-4 * 3.5 / omega
    end, direction = walk((0, 0, 0), (momentum, 0, 0), 1, path)
    left, moved = np.cross([0, 0, 1], direction) / momentum, []
    for d0, phi, more in np.diag(changes):
        size = momentum * omega / (omega + more)
        point, turned = walk((0, d0, 0), (size * np.cos(phi), size * np.sin(phi), 0), 1, path)
        ahead = (point - end) @ direction / momentum
        moved.append([(point - end) @ left, np.arcsin(turned @ left / size) + omega * ahead])
    expected = errors.transport(np.array([omega]), np.array([path]))[0, :2, :3] * changes
    assert np.transpose(moved) == pytest.approx(expected, rel=0.01)


def test_ideal_tracks_are_those_of_the_shared_samples(shared):
    folder = shared / "data" / "ild"
    ours = run(read(folder / "ddsim_uds91.edm4hep.root"), TrackMaker(ideal=True)).collection("Tracks")
    theirs = read(folder / "example.edm4hep.root").take(np.arange(8)).collection("Tracks")
    assert ours["subdetectorHitNumbers"].tolist() == theirs["subdetectorHitNumbers"].tolist()
    for member in ("D0", "Z0", "phi", "tanLambda", "referencePoint.x", "referencePoint.z"):
        assert ours[f"trackStates.{member}"] == pytest.approx(theirs[f"trackStates.{member}"], abs=0.05)


def test_made_tracks_have_about_the_errors_of_ilds_own(shared):
    def median_errors(tracks):
        return np.sqrt(np.median(tracks["trackStates.covMatrix.values"][::4, [0, 2, 5, 9, 14]], axis=0))

    ours = run(read(shared / "data" / "ild" / "ddsim_uds91.edm4hep.root"), TrackMaker()).collection("Tracks")
    real = read(shared / "data" / "tracked" / "uds91.edm4hep.root").collection("MarlinTrkTracks")
    assert np.log2(median_errors(ours) / median_errors(real)) == pytest.approx(np.zeros(5), abs=1)
