"""The cells and the model in scripts/examples."""

import runpy
import sys
from pathlib import Path

import pytest
from fusion_checks import assert_fuses, normal, random_mask
from tiny_runs import train_tiny, trips, write_columns

import bilstm_theano as bt

EXAMPLES = Path(__file__).parents[2] / "scripts" / "examples"


@pytest.mark.parametrize("name", ["mingru", "slstm", "mlstm", "lru", "norm_lstm"])
def test_a_cell_fuses_and_learns(name):
    seq_x, mask = bt.tensor.ftensor3(), bt.tensor.fmatrix()
    layer = bt.Recurrent(runpy.run_path(str(EXAMPLES / "cells.py"))[name], 5, 18)
    values = normal(4, 3, 5), random_mask(4, 3)
    assert_fuses([seq_x, mask], [layer(seq_x, mask)], [seq_x, *layer.params], *values)
    first, *_, last = train_tiny(cell=f"{EXAMPLES / 'cells.py'}:{name}").history
    assert last["loss"] < first["loss"] / 3


def test_a_model_of_ones_own_learns(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", str(write_columns(tmp_path / "train", trips(320)))])
    runpy.run_path(str(EXAMPLES / "own_model.py"))
    first, _, last = (float(line.split()[3]) for line in capsys.readouterr().out.splitlines())
    assert last < first / 2
