import json

import pytest

import bilstm_theano as bt


@pytest.mark.parametrize("repeats", [1, 30])  # 30 make a line longer than any file's name
def test_texts_in_memory_stay_out_of_the_record(tmp_path, repeats):
    texts = ["a secret, kept " * repeats] * 20
    bt.train(task="language", train=texts, hidden=8, epochs=1, out=tmp_path, quiet=True)
    record = (tmp_path / "run.json").read_text(encoding="utf-8")
    assert "train" not in json.loads(record)["given"] and "secret" not in record
