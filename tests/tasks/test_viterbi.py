from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import bilstm_theano as bt
from bilstm_theano.networks.viterbi import Viterbi

INPUTS = [bt.tensor.ftensor3(), *bt.tensor.fmatrices(2), *bt.tensor.fvectors(2)]
viterbi = bt.function(INPUTS, Viterbi()(*INPUTS))


@given(
    st.integers(0, 10**6), st.integers(1, 4), st.lists(st.integers(0, 4), min_size=1, max_size=4)
)
def test_viterbi_finds_the_best_of_all_paths(seed, n_tags, lengths):
    rng = np.random.default_rng(seed)
    shapes = [(max(*lengths, 1), len(lengths), n_tags), (n_tags, n_tags), n_tags, n_tags]
    emissions, transitions, start, end = (rng.standard_normal(s, np.float32) for s in shapes)
    mask = np.arange(len(emissions))[:, None] < lengths
    tags = viterbi(emissions, mask, transitions, start, end)

    def score(row, path):
        moves = sum(transitions[pair] for pair in pairwise(path))
        return start[path[0]] + moves + emissions[range(len(path)), row, path].sum() + end[path[-1]]

    for row, length in enumerate(lengths):
        if length:
            _, best = max((score(row, p), p) for p in product(range(n_tags), repeat=length))
            assert tuple(tags[:length, row]) == best


def test_leaving_out_hopeless_tags_changes_no_path():
    rng = np.random.default_rng(0)
    shapes = [(12, 5, 150), (150, 150), 150, 150]
    emissions, transitions, start, end = (rng.standard_normal(s, np.float32) for s in shapes)
    transitions[rng.random((150, 150)) < 0.3] = -np.inf
    for scale in (0.1, 10):
        values = scale * emissions, np.ones((12, 5), bool), transitions, start, end
        np.testing.assert_array_equal(viterbi(*values), viterbi.plain(*values))
