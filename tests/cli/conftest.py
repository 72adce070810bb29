import io
import sys

import pytest

from bilstm_theano.cli.main import main


@pytest.fixture
def call(capsys, monkeypatch):
    def call(*arguments, stdin="", status=0):
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
        )
        try:
            ended = main(list(map(str, arguments)))
        except SystemExit as exit:
            ended = exit.code
        printed = capsys.readouterr()
        assert ended == status, printed.err
        return printed

    return call
