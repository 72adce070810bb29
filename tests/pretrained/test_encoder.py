import json
import shutil
import sys
from collections import Counter

import numpy as np
import pytest
from tiny_pretrained import PIECES, bert, table_only
from tiny_runs import train_tiny, trips

import bilstm_theano as bt
from bilstm_theano.features.pretrained.store import Store

MODULE = "bilstm_theano.features.pretrained.transformer"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("bilstm_theano.features.pretrained.states.cache_folder", lambda: tmp_path)
    return tmp_path / "states"


@pytest.fixture
def folder(tmp_path):
    return bert(tmp_path / "bert")


@pytest.fixture
def transformer(folder):
    from bilstm_theano.features.pretrained.transformer import Transformer

    return Transformer(folder, (2, 3))


@pytest.fixture
def encoded(transformer, monkeypatch):
    """The texts that any transformer is given."""
    texts, call = [], type(transformer).__call__

    def counted(self, given, *others):
        texts.extend(map(tuple, given))
        return call(self, given, *others)

    monkeypatch.setattr(type(transformer), "__call__", counted)
    return texts


def test_states_are_the_librarys_averaged_over_layers_and_pieces(folder, transformer):
    import torch
    from transformers import AutoModel

    ids = [PIECES.index(piece) for piece in ["[CLS]", "leave", "to", "##day", "[SEP]"]]
    layers = AutoModel.from_pretrained(folder)(torch.tensor([ids]), output_hidden_states=True)
    pieces = (layers.hidden_states[2] + layers.hidden_states[3])[0].detach().numpy() / 2
    (states,) = transformer([["leave", "today"]], " ", 1)
    np.testing.assert_allclose(states, [pieces[1], pieces[2:4].mean(0)], atol=0.05)


def test_a_text_is_not_affected_by_its_batch(transformer):
    texts = [["a", "b"], ["c"] * 9, ["d", "e"], [], ["\u200b"]]
    for text, states in zip(texts, transformer(texts, " ", 1), strict=True):
        assert states.shape == (len(text), 16)
        np.testing.assert_allclose(states, transformer([text], " ", 1)[0], atol=0.02)


@pytest.mark.parametrize("length", [22, 23, 38, 39, 100])
def test_a_long_text_takes_each_state_from_a_window_with_context(transformer, length):
    text, size = np.random.default_rng(0).choice(list("abcdefgh"), length).tolist(), 22
    windows = transformer([text[i : i + size] for i in range(length - size + 1)], " ", 1)
    for at, state in enumerate(transformer([text], " ", 1)[0]):
        before, after = min(at, 3), min(length - 1 - at, 3)
        starts = [i for i in range(len(windows)) if i + before <= at < i + size - after]
        assert min(abs(windows[i][at - i] - state).max() for i in starts) < 0.02


def test_each_text_is_encoded_once_in_all_runs(folder, encoded):
    first = train_tiny(encoder=folder)
    assert len(encoded) == len(set(encoded)) > 50
    encoded.clear()
    second = train_tiny(encoder=folder)
    assert not encoded
    assert [line["loss"] for line in first.history] == [line["loss"] for line in second.history]


def test_a_full_cache_loses_its_oldest_texts_and_shrinks(tmp_path, monkeypatch):
    monkeypatch.setattr("bilstm_theano.features.pretrained.store.MOST_BYTES", 250_000)
    old, new = (Store(tmp_path / "file", name, 500) for name in ("old", "new"))
    texts, states = [["a"], ["b"]], np.ones((2, 100, 500), np.float16)
    old.put(texts, states)
    assert new.lacks(texts) == [True, True]
    new.put(texts[:1], 2 * states[:1])
    new.trim()
    assert old.lacks(texts) == [True, False]
    assert (new.get(texts)[0] == 2).all()
    assert new.path.stat().st_size < 250_000


def test_a_new_run_trims_the_cache_but_keeps_its_own_texts(folder, encoded, monkeypatch):
    monkeypatch.setattr("bilstm_theano.features.pretrained.store.MOST_BYTES", 0)
    train_tiny(encoder=folder, epochs=2)
    train_tiny(encoder=folder, epochs=2)
    assert set(Counter(encoded).values()) == {2}


def test_texts_given_to_predict_leave_nothing_on_disk(folder, cache, tmp_path):
    train_tiny(tmp_path / "run", encoder=folder, epochs=8)
    shutil.rmtree(cache)
    record, long = bt.load(tmp_path / "run").predict(["we leave Oslo today", ["we"] * 500])
    assert (record.tags, len(long.tags)) == (["O", "O", "B-from", "O"], 500)
    assert not cache.exists()


def test_a_resumed_run_is_the_same_without_its_cache(folder, cache, tmp_path):
    whole = train_tiny(encoder=folder, epochs=2)
    train_tiny(tmp_path / "run", encoder=folder, epochs=1)
    shutil.rmtree(cache)
    resumed = train_tiny(tmp_path / "run", encoder=folder, epochs=2, resume=True)
    assert resumed.history[-1]["loss"] == pytest.approx(whole.history[-1]["loss"], rel=1e-3)


@pytest.mark.parametrize("task", ["classify", "seq2seq"])
def test_other_tasks_read_the_states(folder, encoded, tmp_path, task):
    data = [(" ".join(tokens), tags[-2][2:]) for tokens, tags in trips(80)]
    options = {"hidden": 8, "embedding": 8, "layers": 1, "epochs": 6, "lr": 0.03, "quiet": True}
    pretrained = {"encoder": folder, "vectors": table_only(tmp_path / "table")}
    model = bt.train(task=task, train=data, **options, **pretrained)
    assert len(encoded) == len(set(encoded))
    assert model.predict(["we arrive Lima today"])[0].as_text().startswith("to")
    batch = model.task.encode(model.read(data[:1])).batch(np.arange(1))
    blind = batch | {"encoder_states": 0 * batch["encoder_states"]}
    seen, unseen = (next(iter(model.task.run("predict", b).values())) for b in (batch, blind))
    assert not np.allclose(seen, unseen)


def test_another_encoder_is_refused(folder, tmp_path):
    train_tiny(tmp_path / "run", encoder=folder, epochs=1)
    with pytest.raises(bt.UserError, match=r"--encoder .* cannot become"):
        train_tiny(init_from=tmp_path / "run", encoder=bert(tmp_path / "other", seed=1))
    bert(folder, seed=1)
    with pytest.raises(bt.UserError, match="has changed since the model was trained"):
        bt.load(tmp_path / "run").predict(["a new text"])


def test_a_models_own_code_is_never_run(folder, tmp_path):
    config = json.loads((folder / "config.json").read_bytes())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", encoding="utf-8")
    with pytest.raises(bt.UserError, match="code is never run"):
        train_tiny(encoder=folder)
    assert not (tmp_path / "ran").exists()


def test_a_kernel_that_a_model_names_is_not_used(folder):
    from bilstm_theano.features.pretrained.transformer import Transformer

    named = dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "own")
    config = json.loads((folder / "config.json").read_bytes()) | named
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    assert Transformer(folder, (1,)).model.config._attn_implementation == "eager"


def test_missing_weights_are_not_made_up(folder):

    config = json.loads((folder / "config.json").read_bytes()) | {"num_hidden_layers": 8}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    with pytest.raises(bt.UserError, match=r"its weights lack encoder\.layer\.4"):
        train_tiny(encoder=folder)


def test_a_missing_tokenizer_is_not_made_up(folder):
    (folder / "tokenizer.json").unlink()
    with pytest.raises(bt.UserError, match="tokenizer"):
        train_tiny(encoder=folder)


def test_a_damaged_cache_is_replaced(folder, cache, encoded):
    first = train_tiny(encoder=folder, epochs=1)
    next(cache.iterdir()).write_bytes(b"junk" * 1000)
    second = train_tiny(encoder=folder, epochs=1)
    assert second.history[0]["loss"] == first.history[0]["loss"]
    assert set(Counter(encoded).values()) == {2}


def test_an_unusable_cache_stops_training_but_not_prediction(folder, cache):
    model = train_tiny(encoder=folder, epochs=1)
    shutil.rmtree(cache)
    cache.touch()
    assert len(model.predict(["we leave today"])[0].tags) == 3
    with pytest.raises(bt.UserError, match=r"cannot write the cache .*exists"):
        train_tiny(encoder=folder)


def test_a_moved_encoder_is_found_in_the_current_folder(folder, tmp_path, monkeypatch):
    tags = train_tiny(tmp_path / "run", encoder=folder).predict(["a new text"])[0].tags
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    folder.rename("other")
    with pytest.raises(bt.UserError, match=r"put it there or in .*elsewhere.bert"):
        bt.load(tmp_path / "run").predict(["a new text"])
    (elsewhere / "other").rename("bert")
    assert bt.load(tmp_path / "run").predict(["a new text"])[0].tags == tags


def test_a_missing_extra_gives_the_command(monkeypatch):
    monkeypatch.delitem(sys.modules, MODULE, raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(bt.UserError, match=r'pip install "bilstm-theano\[encoder\]"'):
        train_tiny(encoder="any/name")
