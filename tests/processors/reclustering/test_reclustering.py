import numpy as np
import pytest

from pipeline import SteeringError
from pipeline.api import Pipeline
from processors.reclustering.assembly import Limits, assemble
from processors.reclustering.dense import Dense
from processors.reclustering.features import squash
from processors.reclustering.graph import Graph
from processors.reclustering.inference import KernelOperations, save_weights
from processors.reclustering.network import Verdict, verdicts
from processors.reclustering.reclusterer import Reclusterer


def test_squash_is_a_signed_logarithm():
    values = np.array([0, 1, -3, 1023, 0.5, 100], "f4")
    squash(values)
    assert values[:4].tolist() == [0, 1, -2, 10]
    assert values[4:] == pytest.approx(np.log2([1.5, 101]), abs=0.09)


@pytest.mark.parametrize(("rows", "outputs"), [(0, 3), (1, 1), (13, 32), (40, 35)])
def test_a_dense_layer_is_a_matrix_product_whatever_the_other_rows(rows, outputs):
    generator = np.random.default_rng(rows)
    inputs, matrix = generator.normal(size=(rows, 21)).astype("f4"), generator.normal(size=(22, outputs))
    layer, expected = Dense(matrix), inputs @ matrix[:-1] + matrix[-1]
    assert layer(inputs) == pytest.approx(expected, abs=1e-5)
    assert layer(inputs[3:], relu=True).tolist() == np.maximum(layer(inputs), 0)[3:].tolist()


def test_assembly_by_hand():
    energy = np.array([10, 4, 4, 2, 5], "f4")
    track, photon, hadron = np.array([[1, 0.2, 0.7, 0, 0.99], [0, 0, 0, 1, 0.01], [0, 0.8, 0.3, 0, 0]])
    choices = np.column_stack([track, np.zeros((5, 3)), photon, hadron, np.zeros(5)]).astype("f4")
    neighbours, together = np.array([[1], [2], [1], [1], [0]]), np.array([[0.9], [0.9], [0.9], [0.3], [0.9]], "f4")
    candidates = np.array([[0, -1, -1, -1]] * 4 + [[1, -1, -1, -1]])
    unused = np.zeros((5, 1), "f4")
    graph = Graph(unused, energy, neighbours, unused, candidates, unused, unused, unused)
    verdict, limits = Verdict(choices, together, energy), Limits(0.05, 0.7, 0.2, 0.7, 0.15)
    leaders, particles, shares, photon_leads = assemble(np.array([0, 5]), verdict, graph, np.array([0, 0]), limits)
    # Fragments 1 and 2 hold 4.4 GeV of one hadron, which takes the first; both tracks are of one particle.
    assert leaders.tolist() == [0, 1, 0, 3, 0]
    assert particles[[0, 1, 3]].tolist() == [0, -1, -1]
    assert shares[[0, 1, 3]] == pytest.approx([1, 1.1, 1])
    assert photon_leads[1] < 0 < photon_leads[3]


def test_kernels_give_what_torch_gives(labelled, tmp_path):
    torch = pytest.importorskip("torch")
    from processors.reclustering.learning import TorchOperations

    reclusterer = Reclusterer()
    names = [port.name for port in reclusterer.inputs()]
    events = Pipeline("ild-reconstruct").run(labelled, collect=names, max_events=3).events
    graph, _ = reclusterer.graph(events)
    tensors = Graph(*map(torch.from_numpy, graph))
    torch.manual_seed(1)
    network = TorchOperations(16, tensors)
    with torch.no_grad():
        *_, expected = verdicts(network, tensors, 2)
    save_weights(tmp_path / "weights.npz", network.export(), {})
    *_, found = verdicts(KernelOperations(tmp_path / "weights.npz"), graph, 2)
    assert found.choices.std() > 0.05
    for ours, theirs in zip(found, expected, strict=True):
        assert ours == pytest.approx(theirs.numpy(), abs=2e-4, rel=1e-4)


def test_the_shipped_recipe_learns_and_its_weights_run(labelled, tmp_path):
    pytest.importorskip("torch")
    mixed, weights = tmp_path / "mixed.root", tmp_path / "weights.npz"
    Pipeline("ild-overlay", {"overlay": str(labelled)}).run(labelled, output=mixed)
    settings = {"Training.epochs": 8, "Training.events_per_step": 2, "Training.width": 16, "Training.rounds": 1}
    result = Pipeline("ild-train", settings).run([labelled, mixed], output=weights).report.results["Training"]
    assert result["last loss"] < 0.4 * result["first loss"]
    settings |= {"Training.start": str(weights), "Training.epochs": 1}
    more = (
        Pipeline("ild-train", settings).run([labelled, mixed], output=tmp_path / "more.npz").report.results["Training"]
    )
    assert more["first loss"] == pytest.approx(result["last loss"], rel=0.25)
    pfos = Pipeline("ild-reconstruct", {"Reclustering.weights": str(weights)}).run(labelled, collect="PFOs")["PFOs"]
    assert np.sum(pfos.energy) / 12 == pytest.approx(91.2, rel=0.15)


def test_weights_that_are_none_or_of_another_detector_are_refused(tmp_path):
    (text := tmp_path / "text.npz").write_text("no weights")
    save_weights(foreign := tmp_path / "foreign.npz", {}, {"detector": "SiD"})
    for path, message in ((text, "does not hold the weights"), (foreign, "trained for SiD")):
        with pytest.raises(SteeringError, match=message):
            Pipeline("example", {"Reclustering.weights": str(path)}).run(collect="PFOs")
