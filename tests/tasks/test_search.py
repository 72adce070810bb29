from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from bilstm_theano.features.vocabulary import END, START
from bilstm_theano.heads.search import sampler, search

SYMBOLS = [END + 1, END + 2, END + 3]
SIZE = END + 4
seeds = st.integers(0, 10**6)


class Toy:
    """A model whose next symbol depends on its input and on the whole output so far."""

    def __init__(self, seed, limits):
        logits = 2 * np.random.default_rng(seed).normal(size=(len(limits), 101, SIZE))
        self.tables, self.limits = log_softmax(logits, axis=-1), np.array(limits)
        self.live = []

    def step(self, previous, parents, states, memory):
        history = (states["history"][parents] * SIZE + previous) % 101
        tables = memory["tables"]
        self.live.append(len(tables))
        rows = np.arange(len(previous)) // (len(previous) // len(tables))
        return tables[rows, history], {"history": history}

    def n_best(self, beam, **options):
        states = {"history": np.zeros(len(self.limits), int)}
        found = search(self.step, states, {"tables": self.tables}, self.limits, beam, **options)
        return [
            [(tuple(ids[:n]), score) for ids, n, score in zip(*row, strict=True) if score > -np.inf]
            for row in zip(*found, strict=True)
        ]

    def search(self, beam, **options):
        best = [row[0] for row in self.n_best(beam, **options)]
        return [output for output, _ in best], [score for _, score in best]

    def next_scores(self, row, prefix):
        history = 0
        for symbol in (START, *prefix):
            history = (history * SIZE + symbol) % 101
        return self.tables[row, history]

    def log_p(self, row, output):
        return sum(self.next_scores(row, output[:t])[s] for t, s in enumerate((*output, END)))


@given(seeds, st.sampled_from([1, 6]))
def test_a_wide_beam_finds_the_likeliest_of_all_outputs(seed, n):
    toy = Toy(seed, [3, 1, 4, 2])  # the second input has only four outputs
    for row, (limit, found) in enumerate(zip(toy.limits, toy.n_best(200, n=n), strict=True)):
        every = [output for size in range(limit + 1) for output in product(SYMBOLS, repeat=size)]
        ranked = sorted(((toy.log_p(row, output), output) for output in every), reverse=True)
        assert found == [(output, pytest.approx(score)) for score, output in ranked[:n]]


def test_asking_for_more_outputs_does_not_change_the_first():
    toy = Toy(0, [9] * 200)
    assert toy.search(4, length_penalty=1.0, n=4) == toy.search(4, length_penalty=1.0)


@given(seeds, st.sampled_from([0.0, 1.0]))
def test_a_beam_of_one_is_greedy(seed, length_penalty):
    toy = Toy(seed, [6, 6, 2])
    for row, output in enumerate(toy.search(beam=1, length_penalty=length_penalty)[0]):
        greedy = ()
        while (symbol := END + toy.next_scores(row, greedy)[END:].argmax()) != END:
            greedy += (symbol,)
            if len(greedy) == toy.limits[row]:
                break
        assert output == greedy


@given(seeds, st.integers(2, 5))
def test_an_input_is_searched_alike_alone_and_in_a_batch(seed, beam):
    toy = Toy(seed, [5, 7, 3, 6])
    together, scores = toy.search(beam, length_penalty=1.0)
    for row, limit in enumerate(toy.limits):
        alone = Toy(seed, [limit])
        alone.tables = toy.tables[[row]]
        assert alone.search(beam, length_penalty=1.0)[0] == [together[row]]
        assert scores[row] == pytest.approx(toy.log_p(row, together[row]))


def test_the_length_penalty_favours_longer_outputs():
    toy = Toy(0, [6] * 50)
    plain, penalised = (sum(map(len, toy.search(5, length_penalty=x)[0])) for x in (0.0, 1.0))
    assert penalised > plain


def test_finished_inputs_leave_the_batch():
    toy = Toy(0, [1, 3, 2])
    toy.tables[:, :, END] = -50
    toy.search(beam=2)
    assert toy.live == [3, 3, 2, 1]


@pytest.mark.parametrize("temperature", [0.5, 2.0])
def test_samples_follow_the_tempered_distribution(temperature):
    toy = Toy(1, [1] * 4000)
    toy.tables[:] = toy.tables[0]
    outputs, _ = toy.search(1, perturb=sampler(temperature, np.random.default_rng(0)))
    firsts = np.bincount([(*output, END)[0] for output in outputs], minlength=SIZE) / len(outputs)
    expected = softmax(toy.next_scores(0, ())[END:] / temperature)
    np.testing.assert_allclose(firsts, [0] * END + list(expected), atol=0.025)
