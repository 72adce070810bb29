import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from tiny_runs import train_tiny

import bilstm_theano as bt
from bilstm_theano.features.pretrained.hub import find, is_hub_name

SMALLEST = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub of our own, which has no models. It lists the requests that it gets."""
    constants = pytest.importorskip("huggingface_hub.constants")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def smallest():
    pytest.importorskip("huggingface_hub")
    try:
        return find(SMALLEST)
    except bt.UserError as error:
        if "Check the network" in str(error):
            pytest.skip("the Hugging Face hub is out of reach")
        raise


def test_names_are_told_from_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    assert all(map(is_hub_name, ["bert-base-chinese", "BAAI/bge-small-zh-v1.5"]))
    paths = ["models", "models/brt", "./brt", "~/brt", "a/b/c", "glove.6B.txt", "x/cc.zh.vec.gz"]
    assert not any(map(is_hub_name, [*paths, str(tmp_path / "brt")]))


def test_an_unknown_name(hub):
    with pytest.raises(bt.UserError, match="nobody/nothing is neither a path here nor a model"):
        train_tiny(vectors="nobody/nothing")
    assert hub.asked


def test_no_network(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(bt.UserError, match=r"cannot fetch nobody/nothing .* Check the network"):
        train_tiny(vectors="nobody/nothing")


def test_the_default_and_a_mistyped_file_ask_nothing(hub):
    train_tiny(epochs=1)
    with pytest.raises((bt.UserError, OSError), match=r"glove\.txt"):
        train_tiny(vectors="glove.txt")
    assert not hub.asked


def test_a_recorded_revision_is_found_without_the_network(smallest, hub):
    assert find(SMALLEST, smallest.revision) == smallest
    assert not hub.asked
    with pytest.raises(bt.UserError, match="0000000"):
        find(SMALLEST, "0" * 40)


def test_a_model_of_the_hub_by_name(smallest, tmp_path):
    model = train_tiny(tmp_path, vectors=SMALLEST, epochs=1)
    saved = json.loads((tmp_path / "model.json").read_bytes())["schema"]["pretrained"]["vectors"]
    assert (saved["name"], saved["revision"]) == (SMALLEST, smallest.revision)
    given = json.loads((tmp_path / "run.json").read_bytes())["given"]
    assert given["vectors"] == SMALLEST  # as a resumed run reads it

    words = model.read([(["Paris", "London", "banana"], ["O", "O", "O"])])
    (vectors,) = model.task.encode(words).batch(np.arange(1))["subword_vectors"]
    paris, london, banana = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert paris @ london > paris @ banana + 0.2
