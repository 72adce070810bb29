import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from reading import demo, read_corpus

import bilstm_theano as bt
from bilstm_theano.data.builtin.catalog import CATALOG, PublicSet
from bilstm_theano.data.builtin.fetch import fetch
from bilstm_theano.data.split import overlap
from bilstm_theano.errors import UserError


@pytest.mark.parametrize("task", ["tag", "classify", "generate", "seq2seq"])
def test_demos_are_synthetic_repeatable_and_held_out(task):
    train, dev, test, _ = demo(task)
    assert "synthetic" in train.description
    assert overlap(train, dev) == overlap(train, test) == overlap(dev, test) == 0
    assert demo(task).test.digest() == test.digest()


def test_flights_have_new_cities_and_wordings_and_taipei_in_both_roles():
    train, _, test, samples = demo("tag")
    seen, held_out = (set(zip(c.tokens.flat(), c.tags.flat(), strict=True)) for c in (train, test))
    assert {("Taipei", "B-origin"), ("Taipei", "B-destination")} <= seen
    assert {"O", "B-origin"} <= {tag for word, tag in held_out if word not in train.tokens.symbols}
    assert not any(sample.split() in list(train.tokens) for sample in samples)


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A data set "toy" on a server on loopback; yields the file that it serves."""
    file = tmp_path / "pairs.tsv"
    file.write_bytes(b"cat\tK AE T\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    hashes = {file.name: hashlib.sha256(file.read_bytes()).hexdigest()}
    entry = PublicSet("seq2seq", "Toy", "CC0", "Nobody", url, {"train": file.name}, hashes)
    monkeypatch.setitem(CATALOG, "toy", entry)
    monkeypatch.setenv("BILSTM_THEANO_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield file
    server.shutdown()
    server.server_close()


def test_a_data_set_is_fetched_once_with_its_licence(published, capsys):
    dataset = fetch("toy")
    assert read_corpus(dataset["train"], "seq2seq").outputs[0] == ["K", "AE", "T"]
    assert "licence: CC0\n  credit: Nobody" in capsys.readouterr().err
    published.unlink()
    assert fetch("toy") == dataset


def test_changed_missing_and_unknown_data_sets_are_refused(published):
    published.write_bytes(b"cat\tD AO G\n")
    with pytest.raises(UserError, match="SHA256"):
        fetch("toy")
    published.unlink()
    with pytest.raises(UserError, match="404"):
        fetch("toy")
    with pytest.raises(UserError, match="choose from english-pos"):
        bt.train(dataset="other")


def test_the_catalog_has_the_hashes_of_the_real_files(shared_data):
    folders = ["ud_english_ewt", "names", "color_names", "sigmorphon2021_g2p_fre"]
    for entry, folder in zip(CATALOG.values(), folders, strict=True):
        assert set(entry.splits.values()) <= {".", *entry.sha256}
        for name, digest in entry.sha256.items():
            assert hashlib.sha256((shared_data / folder / name).read_bytes()).hexdigest() == digest
