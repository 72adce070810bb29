"""Rebuilding a graph, and finding a scan's mask."""

import pytest

import bilstm_theano as bt
from bilstm_theano.compiler.frontend.masks import find_mask
from bilstm_theano.compiler.frontend.rebuild import rebuild
from bilstm_theano.debug.scans import scans_in

T = bt.tensor
seq_x = T.ftensor3()


def test_only_what_follows_a_change_is_rebuilt():
    before = T.exp(seq_x)
    changed = T.tanh(before)
    after = bt.named(changed + before, "after", "T B n")

    def drop_tanh(node, new):
        return new.of(node.inputs) if node.op == T.tanh else None

    new = rebuild([after], drop_tanh)
    assert new[before] is before and new[after].owner.inputs == [before, before]
    assert (new[after].name, new[after].tag.axes) == ("after", ("T", "B", "n"))
    assert after.owner.inputs == [changed, before]


def blend(m, new, old):
    m = m.astype("float32")[:, None]
    return m * new + (1 - m) * old


def mask_of(step, dtype="float32"):
    sequences = [T.fmatrix(), T.matrix(dtype=dtype), seq_x]
    outputs, _ = bt.scan(step, sequences, [T.zeros_like(seq_x[0])] * 2)
    return find_mask(*scans_in(outputs))


@pytest.mark.parametrize("dtype", ["float32", "bool", "int8", "int64"])
def test_the_mask_is_the_sequence_that_holds_the_states(dtype):
    mask = mask_of(lambda gap, m, x, c, h: [blend(m, x * gap[:, None], c), blend(m, c, h)], dtype)
    assert (mask.index, mask.holds, mask.can_skip) == (1, (True, True), True)


def test_a_mask_left_off_one_state_is_found_but_skips_nothing():
    mask = mask_of(lambda gap, m, x, c, h: [c + x, blend(m, c, h)])
    assert (mask.index, mask.holds, mask.can_skip) == (1, (False, True), False)


def test_a_sequence_laid_along_the_width_skips_nothing():
    assert not mask_of(lambda gap, m, x, c, h: [c + m * x, h + m * c]).can_skip
