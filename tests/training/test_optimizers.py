import numpy as np
import pytest

import bilstm_theano as bt
from bilstm_theano.metrics.scores import Scores
from bilstm_theano.training.optimizers import WeightAverage
from bilstm_theano.training.progress import Progress
from bilstm_theano.training.train_options import TrainOptions

T = bt.tensor


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def test_adam_follows_its_paper_and_leaves_unread_rows_alone():
    rng = np.random.default_rng(0)
    expected = {"dense": normal(rng, 5781), "table": normal(rng, 200, 70)}
    weights = {name: bt.shared(array) for name, array in expected.items()}
    m, v = ({name: np.zeros(array.shape) for name, array in expected.items()} for _ in range(2))
    slopes, ids, row_slopes = T.fvector(), T.imatrix(), T.ftensor3()
    loss = (weights["dense"] * slopes).sum() + (weights["table"][ids] * row_slopes).sum()
    updates = bt.adam(loss + weights["table"][ids[0]].sum(), list(weights.values()), 0.01)
    train = bt.function([slopes, ids, row_slopes], updates=updates)
    for step in range(1, 6):
        read = rng.integers(-200, -50, (9, 10), "int32")  # with repeats, and counted from the end
        dense, rows, table = normal(rng, 5781), normal(rng, 9, 10, 70), np.zeros((200, 70))
        train(dense, read, rows)
        np.add.at(table, read, rows)
        np.add.at(table, read[0], 1)
        for name, at, g in [("dense", ..., dense), ("table", np.unique(read), table)]:
            m[name][at] = 0.9 * m[name][at] + 0.1 * g[at]
            v[name][at] = 0.999 * v[name][at] + 0.001 * g[at] ** 2
            mean, square = m[name][at] / (1 - 0.9**step), v[name][at] / (1 - 0.999**step)
            expected[name][at] -= 0.01 * mean / (np.sqrt(square) + 1e-8 / (1 - 0.999**step) ** 0.5)
    for name, weight in weights.items():
        np.testing.assert_allclose(weight.get_value(), expected[name], atol=1e-5)
    np.testing.assert_array_equal(weights["table"].get_value()[150:], expected["table"][150:])


@pytest.mark.parametrize(
    ("slopes", "expected"),
    [([1, -2], [0.75, 1.5]), ([6, 8], [0.25, 0]), ([3e30, 4e30], [0.25, 0])],
    ids=["short", "clipped", "huge"],
)
def test_sgd_steps_against_the_clipped_gradient(slopes, expected):
    w, g = bt.shared(np.ones(2, np.float32)), T.fvector()
    bt.function([g], updates=bt.sgd([g], [w], 0.25, clip=5))(np.float32(slopes))
    np.testing.assert_allclose(w.get_value(), expected, atol=1e-6)


@pytest.mark.parametrize("optimizer", [bt.adam, bt.sgd])
def test_a_step_that_is_not_finite_changes_nothing(optimizer):
    w, x = bt.shared(np.ones(2, np.float32)), T.fvector()
    updates = optimizer(T.sqrt(w * x).sum(), [w], 0.1)
    train, before = bt.function([x], updates=updates), [each.get_value() for each in updates]
    for values in ([1, 0], [1, np.nan]):  # the gradient alone, and the loss too
        with pytest.raises(FloatingPointError, match="no weight was changed"):
            train(np.float32(values))
    np.testing.assert_equal([each.get_value() for each in updates], before)


def test_the_average_forgets_over_its_horizon_and_sooner_at_first():
    weights = {"w": bt.shared(np.zeros(5, np.float32))}
    late, early = WeightAverage(weights, 64), WeightAverage(weights, 64)
    weights["w"].set_value(np.ones(5, np.float32))
    for step in range(0, 64, late.interval):
        late.refresh(10_000 + step)
    early.refresh(early.interval)
    np.testing.assert_allclose(late.values["w"], 1 - np.exp(-1), rtol=1e-5)
    assert early.values["w"].min() > 0.95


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
