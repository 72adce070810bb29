import os
import subprocess
from types import SimpleNamespace

import joblib
import pytest
from tiny_runs import COMMAND

from bilstm_theano.training import ranks


@pytest.mark.parametrize(
    ("bound_to", "quota", "expected"),
    [
        ([range(64)] * 2, 8, 4),
        ([range(8)] * 2, 64, 4),
        ([range(8), range(8, 16)], 64, 8),
        ([range(8), range(8, 16)], 12, 6),
    ],
)
def test_ranks_share_the_cores_that_the_job_may_use(monkeypatch, bound_to, quota, expected):
    masks = [set(bound_to[0])]
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: masks[-1], raising=False)
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, mask: masks.append(mask), raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: min(quota, len(masks[-1])))
    monkeypatch.setattr(ranks, "thread_count", joblib.cpu_count)
    machine = SimpleNamespace(rank=0, size=2, allgather=lambda _: bound_to)
    assert ranks.MpiRanks(machine, machine).threads() == expected
    assert masks[-1] == masks[0]


def test_mpi4py_without_a_library_gives_a_message(tmp_path):
    pytest.importorskip("mpi4py._mpiabi")  # its wheels look for the library when imported
    environment = os.environ | {"PMI_SIZE": "2", "MPI4PY_LIBMPI": str(tmp_path / "absent.so")}
    done = subprocess.run([*COMMAND, "train"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "pip install mpi4py mpich" in done.stderr
