from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bilstm_theano.networks.viterbi import viterbi


@given(
    st.integers(0, 10**6), st.integers(1, 4), st.lists(st.integers(0, 4), min_size=1, max_size=4)
)
def test_viterbi_finds_the_best_of_all_paths(seed, n_tags, lengths):
    rng = np.random.default_rng(seed)
    shapes = [(max(*lengths, 1), len(lengths), n_tags), (n_tags, n_tags), n_tags, n_tags]
    emissions, transitions, start, end = (rng.standard_normal(s, np.float32) for s in shapes)
    tags = viterbi(emissions, np.array(lengths), transitions, start, end)

    def score(row, path):
        moves = sum(transitions[pair] for pair in pairwise(path))
        return start[path[0]] + moves + emissions[range(len(path)), row, path].sum() + end[path[-1]]

    for row, length in enumerate(lengths):
        if length:
            _, best = max((score(row, p), p) for p in product(range(n_tags), repeat=length))
            assert tuple(tags[:length, row]) == best
