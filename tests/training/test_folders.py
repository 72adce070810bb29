"""Run folders on other systems, whose faults are played by patches."""

import errno
import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from tiny_runs import COMMAND, flags, history, tiny_options, train_tiny

from bilstm_theano.errors import UserError
from bilstm_theano.model.files import read_json, write_json
from bilstm_theano.model.model import load
from bilstm_theano.training import folder
from bilstm_theano.training.folder import RunFolder


@pytest.mark.parametrize("debug", [False, True])
def test_a_run_outlives_the_reader_of_its_output(tmp_path, debug):
    reader, writer = os.pipe()
    os.close(reader)
    options = tiny_options() | {"epochs": 2, "out": tmp_path}
    command = [*COMMAND, "train", *flags(options), *["--debug"] * debug]
    status = subprocess.run(command, stdout=writer, stderr=writer, timeout=300).returncode
    os.close(writer)
    assert status == 0 and len(history(tmp_path)) == 2 and load(tmp_path)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_live_run_holds_its_folder_and_a_dead_one_does_not(
    tmp_path, monkeypatch, code
):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    monkeypatch.setattr(folder, "_LEASE_SECONDS", 1)
    with RunFolder(tmp_path).locked():
        left = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(UserError, match="another run"), RunFolder(tmp_path).locked():
            pass
    for path, marker in left.items():  # as a job killed on another node leaves them
        path.write_bytes(marker.replace(socket.gethostname().encode(), b"another-node"))
    assert any(b"another-node" in path.read_bytes() for path in left)
    with RunFolder(tmp_path).locked():
        pass


def hold_open(monkeypatch, name, is_open=lambda: True):
    """Windows neither replaces nor deletes a file that another program reads."""

    def refusing(function):
        def call(*paths, **options):
            if Path(paths[-1]).name == name and Path(paths[-1]).exists() and is_open():
                raise PermissionError(errno.EACCES, "Access is denied")
            return function(*paths, **options)

        return call

    for method in ("replace", "unlink"):
        monkeypatch.setattr(Path, method, refusing(getattr(Path, method)))


def test_a_reader_of_the_history_follows_a_run_and_cannot_end_it(tmp_path, monkeypatch):
    train_tiny(tmp_path, epochs=1)
    hold_open(monkeypatch, "history.jsonl")
    with (tmp_path / "history.jsonl").open("rb") as reader:
        reader.read()
        train_tiny(tmp_path, epochs=3, resume=True)
        assert len(reader.readlines()) == 2
    train_tiny(tmp_path, epochs=2, overwrite=True)
    assert len(history(tmp_path)) == 2


def test_a_writer_waits_for_a_brief_reader(tmp_path, monkeypatch):
    write_json(tmp_path / "a.json", {"version": 1})
    reader = threading.Timer(0.05, int)
    hold_open(monkeypatch, "a.json", reader.is_alive)
    reader.start()
    write_json(tmp_path / "a.json", {"version": 2})
    assert read_json(tmp_path / "a.json") == {"version": 2}
