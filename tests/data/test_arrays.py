import numpy as np
import pytest
from reading import read_corpus

from bilstm_theano.errors import UserError

X = np.arange(12, dtype=np.float64).reshape(2, 3, 2)
X[0, 2] = np.nan  # padding
LENGTHS = np.array([2, 3])
TAGS = np.array([[0, 1, -1], [1, 1, 0]])


def test_features_from_a_file_and_from_memory(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, lengths=LENGTHS, y=TAGS)
    sources = [
        tmp_path / "a.npz",
        {"x": X, "mask": [[1, 1, 0], [1, 1, 1]], "y": TAGS},
        (X, LENGTHS, TAGS.astype(float)),
        [(X[0, :2], ["0", "1"]), (X[1], TAGS[1])],
    ]
    for source in sources:
        corpus = read_corpus(source, "tag")
        assert corpus.frames.values.dtype == np.float32
        assert [corpus.frames[i].tolist() for i in (0, 1)] == [X[0, :2].tolist(), X[1].tolist()]
        assert list(corpus.tags) == [["0", "1"], ["1", "1", "0"]]
    assert read_corpus((X, LENGTHS, ["up", "down"]), "classify").labels.flat() == ["up", "down"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X + np.inf, "y": TAGS}, "example 1: a number is infinite"),
        ({"x": X, "lengths": [2, 4], "y": TAGS}, "lengths must be 2 whole numbers from 0 to 3"),
        ({"x": X, "mask": TAGS, "y": TAGS}, "mask must be 0 or 1"),
        ({"x": X, "lengths": LENGTHS}, "y is missing"),
        ({"x": X, "lengths": LENGTHS, "y": LENGTHS}, r"y must have shape \(2, 3\)"),
        ({"features": X}, r"found features \(2, 3, 2\)"),
        ({"x": np.array([{}], object)}, "pickled"),
    ],
)
def test_wrong_arrays_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(UserError, match=message):
        read_corpus(tmp_path / "a.npz", "tag")


def test_conditions_from_npy_are_flattened(tmp_path):
    images = np.arange(8).reshape(2, 2, 2)
    np.save(tmp_path / "a.npy", images)
    with pytest.raises(UserError, match=r"Put them in a\.txt"):
        read_corpus(tmp_path / "a.npy", "generate")
    (tmp_path / "a.txt").write_text("one\ntwo\n", encoding="utf-8")
    for source in (tmp_path / "a.npy", (images, ["one", "two"])):
        corpus = read_corpus(source, "generate")
        assert corpus.vectors.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
        assert corpus.references.flat() == ["one", "two"]


def test_lists_columns_records_and_classes_agree():
    sources = [
        [("good", 1), ("bad", 0)],
        (["good", "bad"], np.array([1, 0])),
        zip(["good", "bad"], ["1.0", "0.0"], strict=True),
        [{"text": "good", "label": 1}, {"text": "bad", "label": 0}],
        {1: ["good"], 0: ["bad"]},
    ]
    for source in sources:
        corpus = read_corpus(source, "classify")
        assert (list(corpus.tokens), corpus.labels.flat()) == ([[*"good"], [*"bad"]], ["1", "0"])


def test_ready_made_tokens_are_kept():
    tagged = read_corpus([(["New York", "!"], ["B-LOC", "O"], "cheer")], "tag")
    assert (tagged.tokens[0], tagged.labels[0]) == (["New York", "!"], ["cheer"])
    pairs = read_corpus([(["c", "at"], ["K", "AE", "T"])], "seq2seq")
    assert (pairs.tokens[0], pairs.references[0]) == (["c", "at"], ["K AE T"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no examples"),
        (42, r"takes a path or a list of \(text, label\)"),
        (["no label"], r"example 1: expected \(text, label\)"),
        ((["a", "b"], [1]), "differ in length"),
        ([(np.ones((2, 3)), 0), (np.ones((2, 4)), 1)], "example 2: 4 numbers"),
    ],
)
def test_wrong_lists_are_named(source, message):
    with pytest.raises(UserError, match=message):
        read_corpus(source, "classify")


def test_byte_strings_are_text(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, lengths=LENGTHS, y=np.array([b"cat", "猫".encode()]))
    assert read_corpus(tmp_path / "a.npz", "classify").labels.flat() == ["cat", "猫"]
    assert read_corpus((X, LENGTHS, TAGS.astype("S")), "tag").tags[0] == ["0", "1"]
