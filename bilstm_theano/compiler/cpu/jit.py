"""Kernels as machine code: from memory, else from the disk cache, else from LLVM.

The cache holds plain object code with a checksum, so one that is damaged, read-only or shared
costs only time.
"""

import hashlib
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from bilstm_theano.cache import cache_folder
from bilstm_theano.compiler.cpu import language
from bilstm_theano.compiler.cpu.language import LIBRARY, Kernel
from bilstm_theano.compiler.cpu.target import CPU, FEATURES, TILE

_lock = threading.RLock()
_loaded: set[str] = set()


def symbol_for(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:24]


def address(kernel: Kernel, callees: Sequence[Kernel] = ()) -> int:
    """`callees` are the generated kernels that it needs, each after its own."""
    with _lock:
        _load("library", _library())
        for each in [*callees, kernel]:
            if each not in LIBRARY:
                _load(each.symbol, [each])
        _engine().finalize_object()
        return int(_engine().get_function_address(kernel.symbol))


@cache
def _library() -> list[Kernel]:
    for path in sorted(Path(__file__).with_name("library").glob("[a-z]*.py")):
        import_module(f"{__package__}.library.{path.stem}")
    return sorted(LIBRARY, key=lambda kernel: kernel.symbol)


def _load(name: str, kernels: Sequence[Kernel]) -> None:
    if name not in _loaded:
        _engine().add_object_file(llvm.ObjectFileRef.from_data(_object_code(name, kernels)))
        _loaded.add(name)


def _object_code(name: str, kernels: Sequence[Kernel]) -> bytes:
    path = cache_folder() / f"{name}-{_toolchain()}"
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == _checksum(path, stored[32:]):
            return stored[32:]
    code = _compiled(language.module(kernels))
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_bytes(_checksum(path, code) + code)
        draft.replace(path)
    return code


def _compiled(text: str) -> bytes:
    module, machine = llvm.parse_assembly(text), _shared_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # Kernels are vectors and unrolled loops already, so a few passes do what -O2 would.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return bytes(machine.emit_object(module))


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


@cache
def _toolchain() -> str:
    """A digest of all that shapes a kernel's machine code, besides its own source."""
    digest = hashlib.sha256(
        repr((llvmlite.__version__, llvm.get_process_triple(), CPU, FEATURES, TILE)).encode()
    )
    here = Path(__file__).parent
    for path in [*sorted(here.rglob("*.py")), here.parent / "ir" / "meanings.py"]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=CPU, features=FEATURES, opt=2, jit=True)


_shared_machine = cache(_machine)


@cache
def _engine() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.close = lambda: None  # never freed: workers may be in its code while Python exits
    return engine
