"""The passes, by name and in order. `docs/fuse.md` shows a small step after each."""

from collections.abc import Callable
from typing import Any

from bilstm_theano.compiler.cpu.driver import write_kernels
from bilstm_theano.compiler.cpu.planner import plan_buffers
from bilstm_theano.compiler.cpu.waves import split_among_threads
from bilstm_theano.compiler.ir.graph import Program
from bilstm_theano.compiler.ir.verify import verify
from bilstm_theano.compiler.passes.differentiate import differentiate
from bilstm_theano.compiler.passes.look_ups import multiply_first
from bilstm_theano.compiler.passes.loops import fuse_loops
from bilstm_theano.compiler.passes.narrow import narrow_products
from bilstm_theano.compiler.passes.products import join_products
from bilstm_theano.compiler.passes.rows import pack_rows
from bilstm_theano.compiler.passes.simplify import simplify

PASSES: dict[str, Callable[[Any], Any]] = {
    "read": lambda program: program,
    "pack rows": pack_rows,
    "differentiate": differentiate,
    "simplify": simplify,
    "multiply first": multiply_first,
    "join products": join_products,
    "narrow products": narrow_products,
    "fuse loops": fuse_loops,
    "plan buffers": plan_buffers,
    "split among threads": split_among_threads,
    "write kernels": write_kernels,
}


def run_passes(program: Program, until: str = "write kernels") -> Any:
    stage: Any = program
    for name, run in PASSES.items():
        if name == "fuse loops":
            verify(stage)  # kernels trust the types
        stage = run(stage)
        if name == until:
            break
    return stage
