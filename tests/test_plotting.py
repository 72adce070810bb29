import sys
import warnings

from saved_runs import data_of

import bilstm_theano as bt
from bilstm_theano.plotting import picture


def test_a_warning_about_a_users_text_holds_no_escape_code(tmp_path, capsys):
    with warnings.catch_warnings(record=True) as raw, picture(tmp_path / "a.png", 1, 1) as figure:
        figure.suptitle("\x1b[2J")
    said = capsys.readouterr().err + "".join(str(warning.message) for warning in raw)
    assert "Glyph 27" in said and "\x1b" not in said


def test_training_needs_no_matplotlib_and_says_how_to_get_its_curves(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    bt.train(**data_of("classify"), hidden=3, embedding=3, epochs=1, out=tmp_path)
    assert 'curves.png needs: pip install "bilstm-theano[plots]"' in capsys.readouterr().err
    assert (tmp_path / "scores.json").exists() and not (tmp_path / "curves.png").exists()
