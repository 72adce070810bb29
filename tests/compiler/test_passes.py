"""Each pass against the NumPy interpreter, and the verifier."""

from dataclasses import replace

import numpy as np
import pytest
from aesara.graph import Constant
from aesara.graph.basic import graph_inputs
from fusion_checks import assert_close, normal, random_mask

import bilstm_theano as bt
from bilstm_theano.compiler.frontend.lower import lower
from bilstm_theano.compiler.ir import build
from bilstm_theano.compiler.ir.graph import Node
from bilstm_theano.compiler.ir.interpret import interpret
from bilstm_theano.compiler.ir.sizes import evaluate, larger, quotient, smaller, symbol
from bilstm_theano.compiler.ir.verify import verify
from bilstm_theano.compiler.pipeline import PASSES, run_passes

T = bt.tensor
seq_x, mask = T.ftensor3("seq_x"), T.fmatrix("mask")
GIVEN = {seq_x: normal(4, 3, 5), mask: random_mask(4, 3)}
STACK = bt.Stack(bt.BiLSTM(5, 3, train_initial=True), bt.GRU(6, 4))
ON_GRAPHS = list(PASSES)[: list(PASSES).index("fuse loops")]


def interpreted(outputs, until):
    inputs = [each for each in graph_inputs(outputs) if not isinstance(each, Constant)]
    program = run_passes(lower(inputs, outputs), until)
    verify(program)
    return interpret(program, [GIVEN[v] if v in GIVEN else v.get_value() for v in inputs])


@pytest.mark.parametrize("name", ON_GRAPHS)
def test_a_pass_keeps_values(name):
    h = STACK(seq_x, mask)
    expected = bt.function(list(GIVEN), [h]).plain(*GIVEN.values())
    assert_close(interpreted([bt.fuse(h)], name), expected)


@pytest.mark.parametrize("name", ON_GRAPHS[ON_GRAPHS.index("differentiate") :])
def test_a_pass_keeps_gradients(name):
    loss, wrt = T.sin(STACK(seq_x, mask)).sum(), [seq_x, *STACK.params]
    expected = bt.function(list(GIVEN), bt.grad(loss, wrt)).plain(*GIVEN.values())
    assert_close(interpreted(bt.grad(bt.fuse(loss), wrt), name), expected)


def test_every_stage_prints():
    gradient = bt.grad(bt.fuse(bt.RNN(5, 3)(seq_x, mask).sum()), seq_x)
    texts = {bt.kernel_source(gradient, after=name) for name in PASSES}
    assert len(texts) == len(PASSES) - 2  # nothing is narrowed, and no weight is frozen
    with pytest.raises(bt.UserError, match="pack rows"):
        bt.kernel_source(gradient, after="parse")


def test_the_verifier_names_a_node_whose_type_is_wrong():
    program = lower([mask], [mask])
    wrong = Node("add", [*program.inputs, build.turned(*program.inputs)], "float32", (2, 2))
    with pytest.raises(AssertionError, match=r"<add: float32\[2, 2\]>"):
        verify(replace(program, outputs=(wrong,)))


def test_sizes_follow_arithmetic():
    a, b = symbol("a", 1), symbol("b")
    assert (smaller(a, 1), larger(a + b, b), quotient(6 * a * b, 2 * a)) == (1, a + b, 3 * b)
    assert (a + 1) * (a - 1) - a * a == -1
    assert evaluate(quotient(a + b, 2) - smaller(a, b) * 2, {"a": 7, "b": 4}) == -3


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_with_bounds_that_are_known_only_in_the_call(step):
    x, start, stop = T.fvector(), T.lscalar(), T.lscalar()
    parts = bt.function([x, start, stop], [x[start:stop:step], x[start::step][1:-1]])
    for n in (0, 1, 6):
        values = normal(n)
        for i, j in np.ndindex(17, 17):
            expected = [values[i - 8 : j - 8 : step], values[i - 8 :: step][1:-1]]
            assert_close(parts(values, i - 8, j - 8), expected, tolerance=0)
