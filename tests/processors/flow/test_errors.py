from contextlib import closing

import awkward as ak
import numpy as np
import pytest

from pipeline import Pipeline
from pipeline.io.inputs import open_input
from processors.common.covariance import four_momentum_covariance, of_helix_momentum, of_shower_momentum, unpacked


def test_a_tracks_covariance_is_that_of_its_smeared_momenta():
    def momentum(phi, omega, slope):
        return np.stack([np.cos(phi), np.sin(phi), slope], axis=-1) * 1e-3 / np.abs(omega)[..., None]

    rng, middle = np.random.default_rng(0), np.array([0, 0.7, -2e-4, 0, 1.5])
    root = rng.normal(size=(5, 5)) * np.array([1, 1e-3, 1e-6, 1, 2e-3])[:, None]
    drawn = momentum(*rng.multivariate_normal(middle, root @ root.T, 200_000).T[[1, 2, 4]])
    expected = np.cov(np.column_stack([drawn, np.hypot(np.linalg.norm(drawn, axis=1), 0.9)]).T)
    own = momentum(*middle[[1, 2, 4], None])
    spread = of_helix_momentum(own, middle[2:3], (root @ root.T)[None, *np.tril_indices(5)])
    packed = four_momentum_covariance(spread, own, np.hypot(np.linalg.norm(own, axis=1), 0.9))
    assert unpacked(packed, 4)[0] == pytest.approx(expected, rel=0.03)


def test_a_showers_covariance_has_its_energy_along_and_its_position_across():
    position, packed = np.array([[0, 2000.0, 0]]), np.array([[4.0, 0, 100, 0, 0, 9]])
    spread = of_shower_momentum(position, packed, np.array([10.0]), np.array([0.5]))
    assert spread[0] == pytest.approx(np.diag([0.01**2, 0.25, 0.015**2]))


@pytest.fixture(scope="module")
def made():
    hits = [
        f"{c}al{part}Collection{kind}" for c, kind in (("Ec", "Rec"), ("Hc", "Rec")) for part in ("Barrel", "Endcaps")
    ]
    return Pipeline("example").run(collect=["PFOs", "Clusters", *hits], max_events=4).events


def test_a_neutral_pfo_has_its_clusters_energy_and_error(made):
    is_neutral, clusters = ak.num(made["PFOs"].tracks, axis=2) == 0, made.related("PFOs", "clusters")
    pfos, own = ak.flatten(made["PFOs"][is_neutral]), ak.flatten(clusters[is_neutral])[:, 0]
    assert pfos.energy.tolist() == own.energy.tolist()
    assert np.sqrt(pfos.covMatrix.values[:, 9].to_numpy()) == pytest.approx(own.energyError.to_numpy(), rel=1e-5)
    assert ak.min(own.energyError) > 0
    assert ak.all(ak.num(own.subdetectorEnergies) == 6)
    assert ak.sum(own.subdetectorEnergies, axis=1).to_numpy() == pytest.approx(own.energy.to_numpy(), rel=1e-5)


def test_a_photons_error_grows_with_the_showers_around_it(made):
    clusters = made["Clusters"][0]
    energy, places = clusters.energy.to_numpy(), np.array([clusters.position[axis] for axis in "xyz"], float)
    places /= np.linalg.norm(places, axis=0)
    around = (places.T @ places > np.cos(0.15)) @ energy - energy
    expected = np.hypot(0.17 * np.sqrt(energy), 0.01 * energy) * (1 + 0.35 * around / (around + 4))
    is_photon = clusters["type"].to_numpy() == 22
    assert around[is_photon].min() == 0 < 4 < around[is_photon].max()
    assert clusters.energyError.to_numpy()[is_photon] == pytest.approx(expected[is_photon], rel=1e-4)


def test_a_clusters_hits_are_in_gev_and_give_its_axis(tmp_path):
    Pipeline("example").run(output=tmp_path / "out.root", max_events=1)
    names = ["Clusters", "HcalBarrelCollectionDigi"]
    with closing(open_input(tmp_path / "out.root")) as file:
        batch = file.read(0, 1)
        clusters, hits, levels = batch[names[0]][0].tolist(), batch.related(names[0], "hits")[0], batch[names[1]].energy
        assert set(ak.flatten(levels).tolist()) == {1, 2, 3}
        assert not np.isin(ak.flatten(hits.energy).to_numpy(), (1, 3)).any()
        for cluster, own in ((c, h) for c, h in zip(clusters, hits, strict=True) if len(h) > 30):
            points = np.array([own.position[axis].to_numpy() for axis in "xyz"], float)
            axis = np.linalg.svd(np.cov(points, aweights=own.energy.to_numpy()))[0][:, 0]
            axis *= np.sign(axis @ points.mean(axis=1))
            expected = np.arccos(axis[2]), np.arctan2(axis[1], axis[0])
            assert (cluster["iTheta"], cluster["iPhi"]) == pytest.approx(expected, abs=1e-3)
