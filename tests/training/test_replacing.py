"""A model is replaced whole or not at all."""

import os
import shutil
from itertools import count

import numpy as np
import pytest
from tiny_runs import finished_run, history, train_tiny

from bilstm_theano.errors import UserError
from bilstm_theano.model.model import load
from bilstm_theano.training.loop import Trainer

NEW = {"hidden": 12, "epochs": 1}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(finished_run(), tmp_path / "run")


def save(folder):
    train_tiny(**NEW).save(folder, overwrite=True)


def retrain(folder):
    train_tiny(folder, overwrite=True, **NEW)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def weights(model):
    return {name: param.get_value() for name, param in model.task.params.items()}


@pytest.mark.parametrize(
    ("replace", "too_large"), [(save, "weights"), (retrain, "weights"), (retrain, "checkpoint")]
)
def test_a_full_disk_keeps_the_old_run(run, replace, too_large):
    resource = pytest.importorskip("resource")
    train_tiny(**NEW)  # its kernels are cached while there is room
    before, limits = contents(run), resource.getrlimit(resource.RLIMIT_FSIZE)
    room = len(before[f"{too_large}.safetensors"])  # the new model is larger
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(UserError, match=f"cannot write .*{too_large}.*intact"):
            replace(run)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(run) == before


def test_a_run_that_fails_before_it_has_a_model_keeps_the_old_run(run, monkeypatch):
    before = contents(run)
    monkeypatch.setattr(Trainer, "_step", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        retrain(run)
    assert contents(run) == before


@pytest.mark.parametrize("replace", [save, retrain])
def test_a_kill_at_any_moment_leaves_the_old_model_or_the_new(run, replace, tmp_path, monkeypatch):
    """A copy of the folder before each change to it is what a kill would have left."""
    left, numbers = [], count()

    def after_copying(change):
        def call(path, *arguments, **options):
            if str(path).startswith(str(run)):
                left.append(shutil.copytree(run, tmp_path / str(next(numbers))))
            return change(path, *arguments, **options)

        return call

    old = weights(load(run))
    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, after_copying(getattr(os, name)))
        replace(run)
    new = weights(load(run))

    sizes = []
    for folder in left:
        model = load(folder)
        sizes.append(model.task.options.hidden)
        np.testing.assert_equal(weights(model), new if sizes[-1] == NEW["hidden"] else old)
    assert sizes == sorted(sizes) and set(sizes) == {8, NEW["hidden"]}

    if replace is retrain:  # killed as soon as the new model counts, among the old run's files
        killed = left[sizes.index(NEW["hidden"])]
        train_tiny(killed, resume=True, **NEW)
        np.testing.assert_equal(weights(load(killed)), new)
        assert history(killed) == history(run)


def test_saving_another_model_takes_the_old_runs_files_away(run):
    (run / "notes.txt").write_text("mine")
    before = contents(run)
    load(run).save(run, overwrite=True)
    assert contents(run) == before
    save(run)
    assert set(contents(run)) == {"model.json", "weights.safetensors", "notes.txt"}
    with pytest.raises(UserError):
        train_tiny(run, resume=True)
