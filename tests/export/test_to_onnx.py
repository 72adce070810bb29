"""Graphs in real ONNX Runtime, against stock Aesara."""

from pathlib import Path

import numpy as np
import pytest
from aesara.scan.utils import until
from compiler import test_differential_cells as cells
from compiler import test_differential_graphs as graphs
from differential import STOCK, assert_same, stock_function, with_gradients
from fusion_checks import normal, random_mask

import bilstm_theano as bt
from bilstm_theano.compiler.ir.ops import OPS
from bilstm_theano.networks.viterbi import Viterbi

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
T = bt.tensor
x, y, ids, xs = T.fmatrix("x"), T.fmatrix("y"), T.lvector("ids"), T.ftensor3("xs")


def in_runtime(inputs, outputs):
    model = bt.to_onnx(inputs, outputs)
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    names = [each.name for each in model.graph.input]
    return lambda *values: session.run(None, dict(zip(names, map(np.asarray, values), strict=True)))


def assert_agrees(inputs, outputs, *calls):
    ours, stock = in_runtime(inputs, outputs), stock_function(inputs, outputs)
    for values in calls:
        assert_same(ours(*values), stock(*values), 1e-4)


def test_every_operation_that_reading_gives_is_spelled():
    from bilstm_theano.compiler.onnx.spellings import SPELLINGS

    given = {"input", "parameter"}
    of_training = {"noise", "scan_gradient"}
    of_passes = {*list(OPS)[list(OPS).index("carry") :], "first_places"}
    assert set(OPS) - set(SPELLINGS) == given | of_training | of_passes


@pytest.mark.parametrize("seed", range(5))
def test_random_graphs_and_their_gradients(seed):
    inputs, rng = (
        [graphs.x, graphs.y, graphs.W, graphs.b, graphs.m, graphs.ids],
        np.random.default_rng(0),
    )
    calls = [
        [
            *(normal(rows, n), normal(rows, n, seed=1), normal(n, n, seed=2) / n**0.5, normal(n)),
            *(rng.integers(0, 2, rows, "int8"), rng.integers(-rows, rows, rows)),
        ]
        for rows, n in [(1, 1), (3, 7), (40, 2)]
    ]
    assert_agrees(inputs, with_gradients(graphs.random_graph(seed), inputs[:4]), *calls)


@pytest.mark.parametrize("seed", range(4))
def test_random_steps(seed):
    inputs = mask, sequence, start, *weights = (
        cells.mask,
        cells.seq_x,
        cells.start,
        cells.W,
        cells.U,
        cells.b,
    )
    sequences = [each[:: (-1) ** seed] for each in (mask, sequence)]
    c, h = cells.scanned(
        cells.random_step(seed), cells.BLENDS[seed], sequences, [start, start / 2], weights
    )
    calls = [
        [
            random_mask(t, b),
            normal(t, b, n),
            normal(b, k),
            normal(n, k),
            normal(k, k) / k,
            normal(k),
        ]
        for t, b, n, k in [(1, 1, 1, 1), (5, 3, 4, 7)]
    ]
    assert_agrees(inputs, [h, c[-1]], *calls)


OTHERS = {
    "slices": lambda: [
        x[a:b:c] for a in (None, 1, -2, 9) for b in (None, 0, -1) for c in (2, -1, -2)
    ],
    "indices": lambda: [
        x[-1],
        x[ids[0] :],
        x[ids, ids],
        T.set_subtensor(x[ids[:1]], x[0]),
        ids.nonzero()[0],
    ],
    "reductions": lambda: [
        x.argmax(0),
        x.min(),
        x.cumsum(1),
        x.prod(0),
        (x > 0).any(0),
        (x > 0).sum(),
    ],
    "integers": lambda: [
        ids % 2,
        (ids - 1) // 2,
        ids & 1,
        ids.astype("int8") * np.int8(100),
        ~(ids > 0),
    ],
    "curves": lambda: [T.arctan(x), T.ceil(x), T.round(x), T.log2(abs(x)), T.erf(x), abs(x) ** x],
    "small": lambda: [T.log1p(x * 1e-20) * 1e20, T.expm1(x * 1e-7) * 1e7, T.softplus(x * 200)],
    "map": lambda: [bt.scan(lambda row: row * row.sum(), x, mode=STOCK)[0]],
    "counted": lambda: [
        bt.scan(lambda h: T.tanh(h) + 1, None, x, n_steps=ids[0] + 1, mode=STOCK)[0]
    ],
    "float64": lambda: [bt.scan(lambda r, h: h / 2 + r, x, x[0].astype("float64"), mode=STOCK)[0]],
    "taps": lambda: [
        bt.scan(
            lambda a, b: a - b, None, {"initial": x[:2], "taps": [-2, -1]}, n_steps=5, mode=STOCK
        )[0]
    ],
    "until": lambda: [
        bt.scan(lambda h: (2 * h, until(abs(h).sum() > 50)), None, x, n_steps=30, mode=STOCK)[0]
    ],
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_graphs(name):
    calls = [normal(2, 2), np.array([1, 0])], [normal(6, 5), np.array([3, -1, 0, 3])]
    assert_agrees([x, ids], OTHERS[name](), *calls)


def test_best_paths_break_ties_alike():
    rng, scores = np.random.default_rng(0), [T.fmatrix(), T.fvector(), T.fvector()]
    ours = in_runtime([xs, x, *scores], [Viterbi()(xs, x, *scores)])
    stock = stock_function([xs, x, *scores], [Viterbi()(xs, x, *scores)])
    for n_steps, n_tags in [(1, 1), (6, 4)]:
        mask = (np.arange(n_steps)[:, None] < np.arange(30) % (n_steps + 1)).astype("float32")
        shapes = [(n_steps, 30, n_tags), (n_tags, n_tags), n_tags, n_tags]
        emissions, *moves = (rng.integers(3, size=shape).astype("float32") for shape in shapes)
        np.testing.assert_array_equal(ours(emissions, mask, *moves), stock(emissions, mask, *moves))


def test_a_layer_takes_any_batch_and_length_and_multiplies_its_inputs_before_the_loop():
    output = bt.BiLSTM(3, 5)(xs, x)
    calls = [[normal(t, b, 3), random_mask(t, b)] for t, b in [(1, 1), (7, 2), (2, 9)]]
    assert_agrees([xs, x], [output], *calls)
    scans = [node for node in bt.to_onnx([xs, x], output).graph.node if node.op_type == "Scan"]
    bodies = [onnx.helper.get_node_attr_value(node, "body") for node in scans]
    assert [sum(node.op_type == "MatMul" for node in body.node) for body in bodies] == [
        5,
        5,
    ]  # U, vo


@pytest.mark.parametrize("kind", [bt.BiLSTM, bt.BiGRU, bt.RNN])
def test_nan_in_the_padding_changes_nothing(kind):
    output, mask, values = kind(3, 4)(xs, x), random_mask(6, 5), normal(6, 5, 3)
    spoilt = np.where(mask[:, :, None], values, np.float32("nan"))
    assert_same(
        in_runtime([xs, x], [output])(spoilt, mask), stock_function([xs, x], [output])(values, mask)
    )


def test_names_and_an_intermediate_as_an_input():
    hidden = bt.named(T.tanh(x), "h", "B n")
    graph = bt.to_onnx([hidden, T.fvector()], {"h": hidden * 2, "same": hidden}).graph
    assert [each.name for each in graph.input] == ["h", "input1"]
    assert [each.name for each in graph.output] == ["next_h", "same"]
    assert [axis.dim_param for axis in graph.output[0].type.tensor_type.shape.dim] == ["B", "n"]
    assert_same(in_runtime([hidden], [hidden * 2])(normal(2, 3)), [normal(2, 3) * 2])


def test_wrong_arguments_fail_in_the_runtime():
    function = in_runtime([x, y, ids], [(x + y).mean(0), x[ids, ids]])
    with pytest.raises(Exception, match="axis 0 of y"):
        function(normal(1, 2), normal(3, 2), np.array([0]))
    with pytest.raises(Exception, match="out of data bounds"):
        function(normal(3, 2), normal(3, 2), np.array([2]))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (lambda: x + y, "depend on y"),
        (lambda: T.gammaln(x), "it uses .*gammaln"),
        (lambda: T.random.RandomStream(0).normal(size=x.shape), "random numbers"),
        (lambda: bt.grad(bt.scan(T.mul, x, x[0])[0].sum(), x), "the gradient of a scan"),
    ],
)
def test_what_cannot_be_written_is_named(output, message):
    with pytest.raises(bt.UserError, match=message):
        bt.to_onnx([x], output())


def test_the_manuals_example():
    page = Path(__file__).parents[2] / "docs" / "export.md"
    exec(page.read_text(encoding="utf-8").split("```python")[-1].partition("```")[0], {})
