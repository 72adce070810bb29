import json

import pytest
from reading import read_corpus

from bilstm_theano.data.split import split_dev
from bilstm_theano.errors import UserError

ROWS = [("a clean room", ["room", "staff"]), ("cold soup", ["food"]), ("a bad bed", ["room"])]
SPELLINGS = {
    "commas": ('text,label\na clean room,"room, staff"\ncold soup,food\na bad bed,room', True),
    "hashes": ("text,label\na clean room,room#staff\ncold soup,food\na bad bed,room", True),
    "printed": ("text\tlabels\n" + "".join(f"{text}\t{labels}\n" for text, labels in ROWS), None),
    "fasttext": ("".join(f"__label__{' __label__'.join(y)} {x}\n" for x, y in ROWS), None),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_several_labels(read, spelling):
    text, told = SPELLINGS[spelling]
    corpus = read(text, "classify", multi_label=told)
    assert corpus.multi_label
    assert list(corpus.labels) == [labels for _, labels in ROWS]
    assert corpus.digest() == read_corpus(ROWS, "classify").digest()


def test_a_column_for_each_label(read):
    text = "text,room,staff\nclean and kind,1,1.0\nso so,0,0\nnot read yet,,\nrude,,1\n"
    corpus = read(text, "classify", "a.csv", target_column="2-3")
    assert list(corpus.labels) == [["room", "staff"], [], ["staff"]]


def test_joined_labels_are_asked_about(read):
    text = SPELLINGS["hashes"][0]
    with pytest.raises(UserError, match=r"'room#staff' looks like several.*--multi-label"):
        read(text, "classify")
    single = read(text, "classify", multi_label=False)
    assert (single.multi_label, single.labels[0]) == (False, ["room#staff"])
    assert read("text,label\na,C#\nb,C\n", "classify").labels.flat() == ["C#", "C"]


def test_other_files_follow_the_training_data(read):
    several, single = (read_corpus(rows, "classify").style for rows in (ROWS, ROWS[1:]))
    assert read("text,label\nfine,a|b\n", "classify", like=several).labels[0] == ["a", "b"]
    assert read("text,label\nfine,a\n", "classify", like=several).multi_label
    with pytest.raises(UserError, match="example 1: it has several labels"):
        read_corpus(ROWS, "classify", like=single)


def test_an_empty_list_among_single_labels_is_an_unlabelled_row():
    corpus = read_corpus([*ROWS[1:], ("not read yet", [])], "classify")
    assert (len(corpus), corpus.multi_label) == (2, False)


def test_rare_labels_among_several_stay_in_training():
    rows = [(f"t{i}", ["a", "b", str(min(i, 14))][i % 2 :] if i < 19 else []) for i in range(20)]
    corpus = read_corpus(rows, "classify")
    assert all(len(split_dev(corpus, seed)[0].labels.symbols) == 17 for seed in range(10))


@pytest.mark.parametrize("other", ["Pos", "ｐｏｓ", "pos."])
def test_labels_that_look_alike_are_asked_about(read, other):
    text = f"text,label\nfine,pos\ngood,{other}\ndull,neg\n"
    with pytest.raises(UserError, match=r"look alike.*--fold-labels"):
        read(text, "classify")
    assert read(text, "classify", fold_labels=True).labels.flat() == ["pos", "pos", "neg"]
    assert read(text, "classify", verbatim=True).labels.flat() == ["pos", other, "neg"]


def test_numbered_labels_are_named(read):
    corpus = read('text,label\nfine,"0,2"\n', "classify", multi_label=True, tag_names="a\nb\nc\n")
    assert corpus.labels[0] == ["a", "c"]


@pytest.mark.parametrize(
    ("key", "values", "options"),
    [
        ("labels", [[1, 0, 1], [0, 1, 0], [0, 0, 0]], {"tag_names": "a,b,c"}),
        ("labels", ["1,0,1", "0,1,0", "0,0,0"], {"tag_names": "a,b,c", "multi_label": True}),
        ("labels", [[0, 2], [1], []], {"tag_names": "a,b,c"}),
        ("cats", [{"a": 1.0, "b": 0.0, "c": 1.0}, {"b": True}, {"a": 0}], {}),
        ("topic", [{"choices": ["a", "c"]}, "b", {"choices": []}], {}),
    ],
)
def test_flags_and_choices_are_labels(read, key, values, options):
    lines = "\n".join(json.dumps({"text": "so it is", "id": 1, key: each}) for each in values)
    assert list(read(lines, "classify", **options).labels) == [["a", "c"], ["b"], []]


def test_one_hot_lists_are_single_labels():
    corpus = read_corpus([("a b", [0, 1]), ("c d", [1, 0])], "classify")
    assert (corpus.labels.flat(), corpus.multi_label) == (["1", "0"], False)


def test_nested_objects_ask_for_a_path(read):
    with pytest.raises(UserError, match=r"--input-column .* COLUMN\.body"):
        read('{"text": {"body": "a b"}, "label": "x"}', "classify", "a.jsonl")
