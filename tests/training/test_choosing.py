"""What a head chooses on dev is saved with the weights that it was chosen for."""

import numpy as np
import pytest
from tiny_runs import assert_same_run, train_tiny

from bilstm_theano.heads.tags import Tags
from bilstm_theano.model.model import load
from bilstm_theano.training.api import train
from bilstm_theano.training.folder import RunFolder


def use_a_probe(monkeypatch):
    """It adds up a number that depends on the weights, and the times that it was final."""

    def choose(self, dev):
        total = sum(batch["best_tags"].sum() for _, batch in dev.run("predict"))
        self.chosen["probe"] += [total + dev.score().main, dev.is_final]

    neutral = Tags.neutral
    monkeypatch.setattr(Tags, "neutral", lambda self: neutral(self) | {"probe": np.zeros(2, "f")})
    monkeypatch.setattr(Tags, "choose", choose)


def test_the_final_choice_is_saved_and_a_resumed_run_makes_the_same(tmp_path, monkeypatch):
    use_a_probe(monkeypatch)
    model = train_tiny(tmp_path / "whole")
    assert model.task.chosen["probe"][1] == 1
    np.testing.assert_equal(load(tmp_path / "whole").task.chosen, model.task.chosen)
    train_tiny(tmp_path / "resumed", epochs=1)
    train(out=tmp_path / "resumed", resume=True, epochs=4, quiet=True)
    assert_same_run(tmp_path / "whole", tmp_path / "resumed")


def test_a_model_saved_mid_run_has_its_epochs_choice(tmp_path, monkeypatch):
    use_a_probe(monkeypatch)
    total, _ = train_tiny(epochs=1).task.chosen["probe"]
    monkeypatch.setattr(RunFolder, "_save_history", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train_tiny(tmp_path)
    assert load(tmp_path).task.chosen["probe"].tolist() == [total, 0]


def test_a_model_saved_without_a_choice_opens_neutral(tmp_path, monkeypatch):
    train_tiny(tmp_path, epochs=1)
    use_a_probe(monkeypatch)
    assert load(tmp_path).task.chosen["probe"].tolist() == [0, 0]
