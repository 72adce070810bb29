import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time

import numpy as np
import pytest
from safetensors.numpy import load_file
from tiny_runs import (
    COMMAND,
    assert_same_run,
    finished_run,
    flags,
    history,
    tiny_options,
    train_tiny,
    trips,
)

from bilstm_theano.errors import UserError
from bilstm_theano.model.model import load
from bilstm_theano.training.api import train
from bilstm_theano.training.loop import Trainer

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
ENDLESS = {"epochs": 100_000, "patience": 100_000}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(finished_run(), tmp_path / "run")


def wait_for_checkpoints(process, folder, count):
    checkpoint, seen = folder / "checkpoint.safetensors", set()
    deadline = time.monotonic() + 300
    while len(seen) <= count:
        assert process.poll() is None and time.monotonic() < deadline
        if checkpoint.exists():
            seen.add(checkpoint.stat().st_mtime_ns)
        time.sleep(0.002)


def test_one_epoch_and_a_resumed_rest_equal_an_unbroken_run(tmp_path):
    train_tiny(tmp_path, epochs=1)
    train(out=tmp_path, resume=True, epochs=4, quiet=True)  # the rest comes from the record
    assert_same_run(tmp_path, finished_run())


def test_narrow_products_resume_exactly_and_answer_alike(tmp_path):
    broken, unbroken, sizes = tmp_path / "a", tmp_path / "b", {"hidden": 32, "embedding": 32}
    train_tiny(broken, epochs=1, precision="int16", **sizes)
    train(out=broken, resume=True, epochs=2, quiet=True)
    narrow = train_tiny(unbroken, epochs=2, precision="int16", **sizes)
    assert_same_run(broken, unbroken)
    wide = train_tiny(tmp_path / "c", epochs=1, precision="float32", **sizes)
    assert 0 < abs(narrow.history[0]["loss"] - wide.history[0]["loss"]) < 0.01

    def logits(model):
        return model.task.run("predict", batch)["logits"].tolist()

    batch = narrow.task.encode(narrow.read([(["leave", "Oslo"], ["O", "O"])])).batch(np.arange(1))
    assert logits(load(broken)) == logits(narrow) != logits(load(broken, precision="float32"))
    assert logits(load(tmp_path / "c")) == logits(wide)


def test_data_in_memory_is_asked_for_again(tmp_path):
    reviews = [("a fine film", "good"), ("a dull film", "bad")] * 5
    train(task="classify", train=reviews, hidden=4, epochs=1, out=tmp_path, quiet=True)
    with pytest.raises(UserError, match="in memory, so give it again"):
        train(out=tmp_path, resume=True, epochs=2, quiet=True)
    assert len(train(train=reviews, out=tmp_path, resume=True, epochs=2, quiet=True).history) == 2


@pytest.mark.parametrize("name", ["encoder", "vectors", "init_from", "out"])
def test_an_empty_name_is_not_taken_for_none(name):
    with pytest.raises(UserError, match="is empty"):
        train(**{name: ""})


@posix_only
def test_real_kills_lose_nothing(tmp_path):
    broken, unbroken = tmp_path / "broken", tmp_path / "unbroken"
    options = tiny_options() | ENDLESS | {"out": broken, "resume": True, "checkpoint_every": 0}
    for number, checkpoints in [(signal.SIGKILL, 5), (signal.SIGTERM, 15)]:
        command = [*COMMAND, "train", *flags(options)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
            try:
                wait_for_checkpoints(process, broken, checkpoints)
                with pytest.raises(UserError, match="another run is writing"):
                    train_tiny(broken, overwrite=True)
            finally:
                process.send_signal(number)
            said = process.communicate()[1]
        assert process.returncode != 0 and "Traceback" not in said
        assert len(load(broken).predict(["leave Oslo"])[0].tags) == 2
    assert "Resuming" in said and "--resume" in said

    ending = ENDLESS | {"epochs": len(history(broken)) + 2}
    train_tiny(broken, resume=True, **ending)
    train_tiny(unbroken, **ending)
    assert_same_run(broken, unbroken)


def test_ctrl_c_checkpoints_in_the_middle_of_an_epoch(tmp_path, monkeypatch):
    step, handler = Trainer._step, signal.getsignal(signal.SIGINT)

    def interrupted_step(self, indices):
        if self.progress.step == 6:
            signal.raise_signal(signal.SIGINT)
        return step(self, indices)

    monkeypatch.setattr(Trainer, "_step", interrupted_step)
    with pytest.raises(KeyboardInterrupt):
        train_tiny(tmp_path)
    assert history(tmp_path) == [] and load(tmp_path)
    assert signal.getsignal(signal.SIGINT) is handler
    train_tiny(tmp_path, resume=True)  # it would be interrupted again if it began afresh
    assert_same_run(tmp_path, finished_run())


@posix_only
def test_a_disk_that_fills_during_a_checkpoint_keeps_the_last_one(tmp_path):
    import resource

    train_tiny(tmp_path, epochs=2)
    before = (tmp_path / "checkpoint.safetensors").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(UserError, match=r"cannot write .*checkpoint"):
            train_tiny(tmp_path, resume=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / "checkpoint.safetensors").read_bytes() == before
    assert not (tmp_path / ".partial").exists()
    train_tiny(tmp_path, resume=True)
    assert_same_run(tmp_path, finished_run())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidden": 9}, "--hidden was 8 and is now 9"),
        ({"cell": "gru", "seed": 1}, "--cell was lstm and is now gru; --seed was 0 and is now 1"),
        ({"train": trips(97, seed=9)}, "the train data is not the same"),
        ({"dev": trips(21)}, "dev data .* had 20 examples and has 21"),
        ({"resume": False}, "holds an earlier run"),
        ({"epochs": 2}, "4 are done"),
    ],
)
def test_another_run_is_refused_by_name_and_changes_nothing(run, change, message):
    before = {path: path.read_bytes() for path in run.glob("[!.]*")}
    with pytest.raises(UserError, match=message):
        train_tiny(run, **{"resume": True, **change})
    assert {path: path.read_bytes() for path in run.glob("[!.]*")} == before


def test_a_model_whose_checkpoint_was_deleted_is_not_started_over(run):
    (run / "checkpoint.safetensors").unlink()
    with pytest.raises(UserError, match="--init-from"):
        train_tiny(run, resume=True)


def test_overwrite_replaces_the_run_and_only_the_run(run):
    (run / "notes.txt").touch()
    with pytest.raises(UserError, match="missing"):
        train_tiny(run, overwrite=True, train="missing.conll")
    assert len(history(run)) == 4
    train_tiny(run, overwrite=True, epochs=1, test=None)
    assert len(history(run)) == 1 and (run / "notes.txt").exists()
    assert not (run / "test_errors.txt").exists()


@pytest.fixture
def mpiexec():
    pytest.importorskip("mpi4py")
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return [shutil.which("mpiexec", path=folders) or pytest.skip("mpiexec is not installed")]


def test_two_ranks_match_one_process(mpiexec, tmp_path):
    options = tiny_options() | {"epochs": 2, "dropout": 0, "threads": 1}
    train_tiny(tmp_path / "one", **options)
    command = [*mpiexec, "-n", "2", *COMMAND, "train", *flags(options), "--out", tmp_path / "two"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
    assert done.stdout.count("both ends") == done.stderr.count("epoch   2") == 1
    one, two = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("one", "two"))
    for name in one:
        np.testing.assert_allclose(two[name], one[name], atol=1e-4)


def test_a_rank_that_fails_ends_the_job_and_the_job_resumes(mpiexec, tmp_path):
    failing_rank = (
        "import sys; from bilstm_theano.cli.main import main\n"
        "from bilstm_theano.training.loop import Trainer\n"
        "step = Trainer._step\n"
        "Trainer._step = lambda self, x: step(self, x) if self.progress.step < 20 else 1 / 0\n"
        "main(sys.argv[1:])"
    )
    arguments = ["train", *flags(tiny_options() | {"epochs": 3, "out": tmp_path, "threads": 1})]
    command = [*mpiexec, "-n", "1", *COMMAND, *arguments]
    command += [":", "-n", "1", sys.executable, "-c", failing_rank, *arguments]
    assert subprocess.run(command, capture_output=True, timeout=300).returncode != 0
    (first_epoch,) = history(tmp_path)

    command = [*mpiexec, "-n", "2", *COMMAND, "train", "--resume", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
    assert "Resuming from step 13" in done.stderr
    assert len(history(tmp_path)) == 3 and history(tmp_path)[0] == first_epoch
