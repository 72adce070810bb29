"""Our layers, through `bt.function`."""

from array import array

import numpy as np
from harness import layer_batches, seconds_per_call

import bilstm_theano as bt
from bilstm_theano.fusion import compiler, memory, threads
from bilstm_theano.fusion.memory import frozen
from bilstm_theano.fusion.target import LANES


def layer(cell: str, batch: int, n_in: int, n_h: int, ragged: bool, train: bool) -> float:
    seq_x, mask = bt.tensor.ftensor3("seq_x"), bt.tensor.fmatrix("mask")
    recurrent = (bt.BiLSTM if cell == "lstm" else bt.BiGRU)(n_in, n_h)
    h = recurrent(seq_x, mask)
    if train:
        outputs = bt.grad(bt.fuse((h**2).sum()), recurrent.params)
    else:
        outputs = bt.fuse(h)
        for weight in recurrent.params:  # as in a loaded model
            weight.set_value(frozen(weight.get_value()), borrow=True)
    return seconds_per_call(bt.function([seq_x, mask], outputs), layer_batches(batch, n_in, ragged))


def peak(multiply_adds: int) -> float:
    """Seconds for this many multiply-adds on every thread, with nothing to load or store."""
    sums = [f"sum{i}" for i in range(12)]
    lines = ["out = integers(arguments)[0] + 64 * part", "x, y = load(out), load(out + LANES)"]
    lines += [f"{name} = constant({i}.0)" for i, name in enumerate(sums)]
    lines += ["for _ in range(integers(arguments)[1]):", *(f"    {s} = {s} * x + y" for s in sums)]
    lines += [f"store(out + 32, {' + '.join(sums)})"]
    kernel = compiler.kernel("\n    ".join(["def kernel(arguments, part):", *lines]))
    n_threads = threads.thread_count()
    scratch = np.zeros(64 * n_threads, np.float32)
    turns = multiply_adds // (len(sums) * LANES * n_threads)
    job = (kernel, array("q", [memory.address(scratch), turns]), range(n_threads))
    return seconds_per_call(threads.run, [([job], True)])
