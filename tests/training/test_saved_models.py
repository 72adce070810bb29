import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from tiny_runs import finished_run, train_tiny

from bilstm_theano.errors import UserError
from bilstm_theano.model.description import checksum
from bilstm_theano.model.model import load
from bilstm_theano.model.saving import get_weights, rounded, set_weights


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(finished_run(), tmp_path / "模型")


def test_a_saved_copy_is_two_files_with_the_same_bytes(tmp_path):
    model = load(finished_run())
    model.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", "weights.safetensors"}
    for path in tmp_path.iterdir():
        assert path.read_bytes() == (finished_run() / path.name).read_bytes()
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1
    with pytest.raises(UserError, match="overwrite=True"):
        model.save(tmp_path)


@pytest.mark.parametrize(("scale", "dtype"), [(1, "float16"), (1e9, "float32")])
def test_large_arrays_are_halved_only_where_nothing_is_lost(tmp_path, scale, dtype):
    model, name = train_tiny(embedding=4096, epochs=1), "encoder1.W_s"
    weights = get_weights(model.task)
    weights = rounded(weights | {name: scale * weights[name]})
    weights["words.embeddings"] = weights["words.embeddings"] / 3
    set_weights(model.task, weights)
    model.save(tmp_path)
    assert load_file(tmp_path / "weights.safetensors")[name].dtype == dtype
    np.testing.assert_equal(get_weights(load(tmp_path).task), weights)


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file_is_named(folder, name, kept):
    data = (folder / name).read_bytes()
    (folder / name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(UserError, match=f"{name} is .*damaged"):
        load(folder)


def test_one_flipped_bit_is_noticed(folder):
    data = bytearray((folder / "weights.safetensors").read_bytes())
    data[-4] ^= 1
    (folder / "weights.safetensors").write_bytes(data)
    with pytest.raises(UserError, match="checksum"):
        load(folder)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda saved: saved.update(format_version=99), "version 99, which is newer"),
        (lambda saved: saved.clear(), "not a model"),
        (lambda saved: saved.update(task="tags"), "choose from tag"),
        (lambda saved: saved["schema"]["vocabularies"]["tags"].reverse(), "another model's"),
        (lambda saved: saved.update(schema=None), "model.json"),
        (lambda saved: saved["options"].update(hidden=9), "does not match"),
        (lambda saved: saved["options"].update(hidden=-1), "at least 1"),
        (lambda saved: saved["options"].update(hidden=10**12), "at most"),
        (lambda saved: saved["options"].update(cell="__import__('os')"), "choose from lstm"),
        (lambda saved: saved["reading"].update(label_part="x"), "whole number"),
    ],
)
def test_a_wrong_description_is_refused(folder, edit, message):
    saved = json.loads((folder / "model.json").read_bytes())
    edit(saved)
    saved["id"] = checksum(saved)
    (folder / "model.json").write_text(json.dumps(saved), encoding="utf-8")
    with pytest.raises(UserError, match=message):
        load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[:-1].copy(), "does not match"),
        (lambda table: table.astype(np.float64), "is F64"),
        (lambda table: table * np.float32("nan"), "NaN"),
    ],
)
def test_wrong_weights_are_refused(folder, change, message):
    weights = load_file(folder / "weights.safetensors")
    weights["words.embeddings"] = change(weights["words.embeddings"])
    save_file(weights, folder / "weights.safetensors")
    with pytest.raises(UserError, match=message):
        load(folder)


def test_a_folder_that_is_no_model_says_so(tmp_path):
    with pytest.raises(UserError, match="it has no model"):
        load(tmp_path)
    with pytest.raises(UserError, match="no such folder"):
        load(tmp_path / "absent")


def test_a_description_with_one_changed_letter_is_refused(folder):
    path = folder / "model.json"
    path.write_bytes(path.read_bytes().replace(b'"leave"', b'"lease"'))
    with pytest.raises(UserError, match=r"model\.json: it is damaged"):
        load(folder)
