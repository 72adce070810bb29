import runpy
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "scripts" / "examples"


def test_only_the_bilstm_uses_a_cue_that_comes_later(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["two_taipeis.py"])
    runpy.run_path(str(EXAMPLES / "two_taipeis.py"), run_name="__main__")
    rows = capsys.readouterr().out.replace("%", "").splitlines()[-3:]
    per_word, one_way, both = ([float(cell) for cell in row.split()[-2:]] for row in rows)
    assert per_word == [50, 50] and one_way[1] == 50
    assert min(one_way[0], *both) > 95


def test_the_gru_remembers_what_the_rnn_forgets():
    accuracies = runpy.run_path(str(EXAMPLES / "long_memory.py"))["accuracies"]
    rnn, gru = (accuracies(cell, seed=0, epochs=3)[-1] for cell in ("rnn", "gru"))
    assert rnn < 0.4 and gru > 0.8
