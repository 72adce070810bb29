import aesara
import numpy as np
import pytest
from reading import read_corpus
from tiny_runs import finished_run, trips

from bilstm_theano.fusion.function import function
from bilstm_theano.fusion.fuse import fuse
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.model.model import load
from bilstm_theano.training.gradients import GradientFunction, Gradients
from bilstm_theano.training.optimizers import SGD, Adam, WeightAverage
from bilstm_theano.training.progress import Progress
from bilstm_theano.training.train_options import TrainOptions


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def test_adam_follows_its_paper_and_leaves_unread_rows_alone():
    rng = np.random.default_rng(0)
    weights = {"dense": normal(rng, 5781), "table": normal(rng, 200, 70)}
    expected = {name: array.astype(float) for name, array in weights.items()}
    m, v = ({name: np.zeros(array.shape) for name, array in weights.items()} for _ in range(2))
    adam = Adam(weights)
    for step in range(1, 6):
        ids = rng.permutation(150)[:90]
        dense, rows = normal(rng, 5781), normal(rng, 90, 70)
        adam.update(Gradients(0, dense, {"table": (ids, rows)}), 0.5, 0.01, step)
        for name, at, g in [("dense", ..., 0.5 * dense), ("table", ids, 0.5 * rows)]:
            m[name][at] = 0.9 * m[name][at] + 0.1 * g
            v[name][at] = 0.999 * v[name][at] + 0.001 * g**2
            mean, square = m[name][at] / (1 - 0.9**step), v[name][at] / (1 - 0.999**step)
            expected[name][at] -= 0.01 * mean / (np.sqrt(square) + 1e-8 / (1 - 0.999**step) ** 0.5)
    for name in weights:
        np.testing.assert_allclose(weights[name], expected[name], atol=1e-5)
    np.testing.assert_array_equal(weights["table"][150:], expected["table"][150:])


def test_sgd_steps_against_the_scaled_gradient():
    weights = {"dense": np.ones(3, np.float32)}
    SGD(weights).update(Gradients(0, np.float32([1, 2, -4]), {}), 0.5, 0.25, 1)
    assert weights["dense"].tolist() == [0.875, 0.75, 1.5]


def test_the_average_forgets_over_its_horizon_and_sooner_at_first():
    weights = {"w": np.zeros(5, np.float32)}
    late, early = WeightAverage(weights, 64), WeightAverage(weights, 64)
    weights["w"] += 1
    for step in range(0, 64, late.interval):
        late.refresh(10_000 + step)
    early.refresh(early.interval)
    np.testing.assert_allclose(late.values["w"], 1 - np.exp(-1), rtol=1e-5)
    assert early.values["w"].min() > 0.95


def test_the_norm_of_huge_gradients_is_finite():
    gradients = Gradients(0, np.float32([3e30]), {"t": ([0], np.float32([[4e30]]))})
    assert gradients.norm() == pytest.approx(5e30)


def test_sparse_gradients_equal_dense_ones_when_ids_repeat():
    task = load(finished_run()).task
    batch = task.encode(read_corpus(trips(9), "tag")).batch(np.arange(9), np.random.default_rng(0))
    gradients = GradientFunction(task.network, fused=True)(batch)
    ((name, (ids, rows)),) = gradients.sparse.items()
    assert len(set(ids)) == len(ids) < batch["words"].size

    graph = task.network.graph(training=True)
    dense = function(list(graph.inputs.values()), aesara.grad(fuse(graph.loss), task.params[name]))
    expected = dense(*(batch[key] for key in graph.inputs))
    found = np.zeros_like(expected)
    found[ids] = rows
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, atol=1e-6)


def play(scores, steps_per_epoch):
    options = TrainOptions(epochs=99, patience=4, lr_patience=2, lr_decay=0.5)
    progress = Progress(lr=1.0)
    for score in scores:
        progress.step += steps_per_epoch
        progress.end_epoch(1, Scores({"f1": score}, score, ""), options)
        if progress.is_finished(options):
            break
    return progress


def test_stalls_lower_the_rate_and_then_stop_the_run():
    progress = play([0.5, 0.4, 0.7, 0.6, 0.6, 0.7, 0.6, 0.9], steps_per_epoch=200)
    assert [line["lr"] for line in progress.history] == [1, 1, 1, 1, 1, 0.5, 0.5]
    assert progress.best_epoch == 6


def test_a_tiny_corpus_is_not_given_up_on_in_its_first_steps():
    progress = play([0.0] * 20 + [0.8], steps_per_epoch=2)
    assert (progress.best_epoch, progress.lr) == (21, 1.0)
