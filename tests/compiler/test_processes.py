"""What needs a process of its own: other processors' tiles, the cache, and importing."""

import os
import subprocess
import sys

import pytest

from bilstm_theano.compiler.cpu.target import TILE, TILES

COMPARE = """
import bilstm_theano as bt
from fusion_checks import assert_close, assert_fuses, normal, random_mask

def step(m, x, h_):
    a = bt.tensor.dot(x, layer.W_s[0, 0]) + bt.tensor.dot(h_, layer.U_s[0, 0])
    return bt.tensor.switch(m[:, None], bt.tensor.tanh(a - a.max(axis=1, keepdims=True) / 9), h_)

x, mask, layer = bt.tensor.ftensor3(), bt.tensor.fmatrix(), bt.RNN(150, 77)
h, _ = bt.scan(step, [mask, x], bt.tensor.zeros((x.shape[1], 77)))
assert_fuses([x, mask], [h], [x, *layer.params], normal(9, 7, 150), random_mask(9, 7))
gradients = bt.grad(bt.fuse(h.sum()), [x, layer.W_s])
functions = [bt.function([x, mask], gradients, precision=each) for each in ("int16", "float32")]
assert_close(*(each(normal(9, 7, 150), random_mask(9, 7)) for each in functions), tolerance=2e-3)
"""
ADD = """
from unittest import mock
import bilstm_theano as bt
from bilstm_theano.compiler.cpu import jit

x = bt.tensor.fvector()
with mock.patch.object(jit, "_compiled", wraps=jit._compiled) as compiled:
    print(bt.function([x], (2 * x).sum())([1, 2]), compiled.called)
"""


def start(code, **environment):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, **streams)


def finish(process):
    output, _ = process.communicate()
    assert process.returncode == 0, output
    return output


@pytest.mark.parametrize("tile", [name for name, tile in TILES.items() if tile != TILE])
def test_other_processors_tiles_with_no_compiler_on_the_path(tile):
    assert finish(start(COMPARE, BILSTM_THEANO_TILE=tile, PATH="")) == ""


@pytest.fixture
def warm_cache(tmp_path):
    assert finish(start(ADD, BILSTM_THEANO_CACHE=str(tmp_path))) == "6.0 True\n"
    return tmp_path


def test_a_warm_start_compiles_nothing(warm_cache):
    assert finish(start(ADD, BILSTM_THEANO_CACHE=str(warm_cache))) == "6.0 False\n"


def test_several_processes_mend_a_damaged_cache_at_once(warm_cache):
    for i, path in enumerate(warm_cache.iterdir()):
        stored = path.read_bytes()
        path.write_bytes([b"", stored[:100], stored[:-200] + bytes(200)][i % 3])
    for process in [start(ADD, BILSTM_THEANO_CACHE=str(warm_cache)) for _ in range(2)]:
        assert finish(process) == "6.0 True\n"
    assert finish(start(ADD, BILSTM_THEANO_CACHE=str(warm_cache))) == "6.0 False\n"


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert finish(start(ADD, BILSTM_THEANO_CACHE=str(tmp_path / "file" / "cache"))) == "6.0 True\n"


def test_importing_is_silent_and_lazy_and_lets_aesara_follow():
    code = "import sys, bilstm_theano; assert 'numpy' not in sys.modules; import aesara"
    assert finish(start(code, AESARA_FLAGS="")) == ""
