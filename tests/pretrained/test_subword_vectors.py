import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_pretrained import PIECES, table_only, tokenizer
from tiny_runs import train_tiny, trips

import bilstm_theano as bt
from bilstm_theano.features.pretrained.subwords import Splitter
from bilstm_theano.features.pretrained.table import read_table


def pieces_of(tokens, gap=" "):
    ids, starts, counts = Splitter(tokenizer())(tokens, gap)
    return [[PIECES[i] for i in ids[a : a + n]] for a, n in zip(starts, counts, strict=True)]


def test_each_token_gets_its_own_pieces():
    assert pieces_of(["leave", "台北", "today", "😀", "to to"]) == [
        ["leave"], ["台", "北"], ["to", "##day"], ["[UNK]"], ["to", "to"],
    ]  # fmt: skip


def test_characters_share_the_piece_that_covers_them():
    assert pieces_of(list("台to北"), gap="") == [["台"], ["to"], ["to"], ["北"]]


def test_a_word_that_is_unknown_only_for_its_capitals_is_read_in_lower_case():
    assert pieces_of(["Today"]) == [["to", "##day"]]


def test_a_token_spelled_like_a_mark_is_text():
    assert pieces_of(["[SEP]"]) == [["[", "s", "##e", "##p", "]"]]


@given(
    st.lists(st.text("ab台 \u200b\ud83d😀\0", max_size=3), min_size=1), st.sampled_from(["", " "])
)
def test_every_token_gets_a_vector(tokens, gap):
    subwords = Splitter(tokenizer())(tokens, gap)
    vectors = subwords.average(np.ones((len(subwords.ids), 2), np.float32))
    np.testing.assert_array_equal(vectors, np.full((len(tokens), 2), len(subwords.ids) > 0))


def test_a_table_in_bfloat16_is_read_like_any_other(tmp_path):
    half = pytest.importorskip("ml_dtypes").bfloat16
    _, exact = read_table(str(table_only(tmp_path / "exact")))
    _, rounded = read_table(str(table_only(tmp_path / "half", half)))
    assert exact.shape == (len(PIECES), 12)
    np.testing.assert_allclose(rounded @ rounded.T, exact @ exact.T, atol=0.05 * exact.var() * 12)


def test_words_that_training_lacks_are_told_apart_by_their_pieces(tmp_path):
    def reviews(first_letters):
        words = [(f"{a}{b * 3}", b) for a in first_letters for b in "xyz"]
        return [([word], label) for word, label in words]

    options = {"task": "classify", "train": reviews("abcdefghij") * 3, "dev": reviews("klmn")}
    options |= {"hidden": 8, "embedding": 4, "ngrams": False, "epochs": 12, "quiet": True}
    model = bt.train(**options, vectors=table_only(tmp_path / "bert"), lr=0.03)
    assert model.evaluate(reviews("opqr")).values["accuracy"] == 1


def test_the_saved_model_needs_neither_the_folder_nor_pytorch(tmp_path):
    folder, texts = table_only(tmp_path / "bert"), ["we leave Zanzibar today"]
    model = train_tiny(tmp_path / "run", vectors=folder, epochs=2)
    shutil.rmtree(folder)
    expected = model.predict(texts)[0].tags
    assert pickle.loads(pickle.dumps(model)).predict(texts)[0].tags == expected
    code = (
        f"import sys, bilstm_theano as bt; print(bt.load(sys.argv[1]).predict({texts})[0].tags);"
        "assert not sys.modules.keys() & {'torch', 'transformers', 'huggingface_hub'}"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "run"], text=True)
    assert printed.strip() == str(expected)

    table = model.task.counted["subwords.table"]
    resumed = train_tiny(tmp_path / "run", resume=True, epochs=3)
    tuned = bt.train(init_from=tmp_path / "run", train=trips(30, 1, ["Rome"]), epochs=1, quiet=True)
    for later in (resumed, tuned):
        np.testing.assert_array_equal(later.task.counted["subwords.table"], table)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "it has no config.json"),
        ("tokenizer.json", None, "needs the model's tokenizer.json"),
        ("tokenizer.json", b"{", "tokenizer is damaged"),
        ("model.safetensors", None, "has no model.safetensors"),
        ("model.safetensors", b"version https://git-lfs", "truncated or damaged"),
    ],
)
def test_a_faulty_folder_is_named(tmp_path, file, content, message):
    path = table_only(tmp_path / "bert") / file
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(bt.UserError, match=message):
        train_tiny(vectors=path.parent)


def test_a_missing_extra_gives_the_command(tmp_path, monkeypatch):
    folder = table_only(tmp_path / "bert")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(bt.UserError, match=r'pip install "bilstm-theano\[vectors\]"'):
        train_tiny(vectors=folder)
