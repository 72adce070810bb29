import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read_corpus

from bilstm_theano.data.corpus import Sequences
from bilstm_theano.data.split import folds, overlap, split_dev
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import batch_indices, pad
from bilstm_theano.features.vocabulary import (
    PAD,
    UNKNOWN,
    Vocabulary,
    commonest_first,
    count_symbols,
)


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=4), min_size=1), st.data())
def test_taking_rows_keeps_them_and_only_their_symbols(rows, data):
    indices = data.draw(st.lists(st.integers(0, len(rows) - 1)))
    taken = Sequences.of(rows).take(indices)
    assert list(taken) == [rows[i] for i in indices]
    assert sorted(taken.symbols) == sorted({symbol for i in indices for symbol in rows[i]})


def test_taking_many_rows():
    rows = [[str(i)] * (i % 3) for i in range(20_000)]
    assert list(Sequences.of(rows).take(np.arange(20_000)[::-1])) == rows[::-1]


def test_the_digest_sees_every_difference():
    data = [[("ab", "x"), ("c", "y")], [("a", "x"), ("bc", "y")], [("ab", "x"), ("c", "z")]]
    assert len({read_corpus(rows, "classify").digest() for rows in data}) == 3


def test_tokens_spelled_like_reserved_ids_are_ordinary():
    counts = count_symbols(Sequences.of([["<unk>", "<PAD>", "<pad>", "<unk>", "rare"]]), str.lower)
    vocabulary = Vocabulary(commonest_first(counts, min_count=2))
    assert vocabulary.encode(["<pad>", "<unk>", "rare"]).tolist() == [2, 3, UNKNOWN]
    assert vocabulary.decode([PAD, 3, UNKNOWN]) == ["<unk>"]
    assert Vocabulary(["O"], reserved=0).encode(["O", "B-X"]).tolist() == [0, -1]


@given(st.lists(st.integers(0, 60)), st.integers(1, 9), st.booleans())
def test_batches_hold_each_example_once_within_the_budget(lengths, size, shuffled):
    lengths = np.array(lengths, int)
    rng = np.random.default_rng(0) if shuffled else None
    batches = batch_indices(lengths, size, rng, token_budget=50)
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or (len(batch) <= size and len(batch) * lengths[batch].max() <= 50)


def test_shuffled_batches_follow_the_seed_and_waste_little():
    lengths = np.random.default_rng(0).integers(1, 80, 3000)
    one, again, other = (batch_indices(lengths, 32, np.random.default_rng(s)) for s in (1, 1, 2))
    assert np.array_equal(np.concatenate(one), np.concatenate(again))
    assert not np.array_equal(np.concatenate(one), np.concatenate(other))
    assert sum(len(batch) * lengths[batch].max() for batch in one) < 1.1 * lengths.sum()


def test_padding():
    values, offsets = np.array([5, 6, 7]), np.array([0, 2, 2, 3])
    padded, mask = pad(values, offsets, [2, 1, 0])
    assert (padded.tolist(), mask.tolist()) == ([[7, 0], [0, 0], [5, 6]], [[1, 0], [0, 0], [1, 1]])
    assert pad(np.ones((3, 4)), offsets, [1])[0].shape == (1, 1, 4)


def test_a_file_sorted_by_label_is_split_at_random():
    corpus = read_corpus([(f"t{i}", "ab"[i // 200]) for i in range(400)], "classify")
    train, dev = split_dev(corpus, seed=1)
    assert (len(train), len(dev), overlap(train, dev)) == (360, 40, 0)
    assert dev.labels.counts().min() > 10
    assert split_dev(corpus, 1)[1].digest() == dev.digest() != split_dev(corpus, 2)[1].digest()


def test_rare_labels_stay_in_training():
    corpus = read_corpus([(f"t{i}", min(i, 15)) for i in range(20)], "classify")
    assert all(len(split_dev(corpus, seed)[0].labels.symbols) == 16 for seed in range(10))


@pytest.mark.parametrize("seed", range(5))
def test_dev_and_folds_have_each_label_in_proportion(seed):
    labels = ["a"] * 300 + ["b"] * 90 + ["c"] * 4 + ["d"] * 2 + ["e"]
    corpus = read_corpus([(f"t{i}", label) for i, label in enumerate(labels)], "classify")
    train, dev = split_dev(corpus, seed)
    assert dev.labels.counts().tolist() == [31, 9, 1, 1]
    assert train.labels.symbols == list("abcde")
    assert all(part.labels.flat().count("c") == 1 for _, part in folds(corpus, 4, seed))


def test_many_rare_labels_take_at_most_a_fifth():
    corpus = read_corpus([(f"t{i}", f"c{i // 3}") for i in range(60)], "classify")
    assert len(split_dev(corpus, 0)[1]) == 12


def test_references_stay_together_and_folds_cover_everything():
    corpus = read_corpus([(f"s{i % 30}", f"r{i}") for i in range(90)], "seq2seq")
    parts = folds(corpus, 4, seed=0)
    assert all(overlap(train, test) == 0 for train, test in [*parts, split_dev(corpus, 0)])
    held_out = [text for _, test in parts for text in test.references.flat()]
    assert sorted(held_out) == sorted(corpus.references.flat())
    assert overlap(corpus, parts[0][1]) == len(parts[0][1])
    with pytest.raises(UserError, match="needs 31 different inputs"):
        folds(corpus, 31, seed=0)


def test_a_label_condition_is_on_both_sides():
    corpus = read_corpus([("ab"[i % 2], f"name{i}") for i in range(200)], "generate")
    train, dev = split_dev(corpus, 0)
    assert set(train.labels.symbols) == set(dev.labels.symbols) == {"a", "b"}
