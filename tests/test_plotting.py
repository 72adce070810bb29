import warnings

from bilstm_theano.plotting import picture


def test_a_warning_about_a_users_text_holds_no_escape_code(tmp_path, capsys):
    with warnings.catch_warnings(record=True) as raw, picture(tmp_path / "a.png", 1, 1) as figure:
        figure.suptitle("\x1b[2J")
    said = capsys.readouterr().err + "".join(str(warning.message) for warning in raw)
    assert "install a font" in said and "\x1b" not in said
