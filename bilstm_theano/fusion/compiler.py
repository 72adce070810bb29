"""Kernels by their source: from memory, else from the disk cache, else from Numba.

The cache holds plain machine code with a checksum. A warm start therefore never imports Numba,
and a damaged, read-only or shared cache costs only time.
"""

import hashlib
import os
import sys
import threading
import uuid
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from bilstm_theano.fusion.target import CPU, FEATURES, TILE

# The functions of `native` that are compiled once each, callees before their callers.
_LIBRARY = {
    "pool": ["run_jobs", "work"],
    "products": ["pack", "multiply_packed", "multiply", "multiply_block"],
    "rows": ["lay_out", "clear", "read_states", "add_to_states", "sum_rows", "add_at"],
    "dropout": ["drop"],
}
_lock = threading.RLock()
_addresses: dict[str, int] = {}


def cache_folder() -> Path:
    chosen = os.environ.get("BILSTM_THEANO_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("bilstm_theano")


@cache
def library() -> dict[str, int]:
    """The address of each library function."""
    addresses = {}
    for module, names in _LIBRARY.items():
        for name in names:
            source = f"from bilstm_theano.fusion.native.{module} import {name} as kernel"
            addresses[name] = _load(source)
            llvm.add_symbol(f"bilstm_theano_{name}", addresses[name])
    return addresses


def kernel(source: str) -> int:
    """The address of the `kernel(arguments, part)` that `source` defines."""
    library()
    return _load(source)


def _load(source: str) -> int:
    with _lock:
        if source not in _addresses:
            symbol = "kernel_" + hashlib.sha256(_toolchain() + source.encode()).hexdigest()[:32]
            engine = _engine()
            engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code(source, symbol)))
            engine.finalize_object()
            _addresses[source] = engine.get_function_address(symbol)
        return _addresses[source]


def _object_code(source: str, symbol: str) -> bytes:
    path = cache_folder() / symbol
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == _checksum(symbol, stored[32:]):
            return stored[32:]

    from bilstm_theano.fusion.native.build import object_code

    code = object_code(source, symbol, _machine())
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_bytes(_checksum(symbol, code) + code)
        draft.replace(path)
    return code


def _checksum(symbol: str, code: bytes) -> bytes:
    return hashlib.sha256(symbol.encode() + code).digest()


@cache
def _toolchain() -> bytes:
    """A digest of all that decides a kernel's machine code, besides its own source."""
    versions = sys.version_info[:2], version("numba"), llvmlite.__version__
    settings = sorted(each for each in os.environ.items() if each[0].startswith("NUMBA_"))
    processor = llvm.get_process_triple(), CPU, FEATURES, TILE
    digest, here = hashlib.sha256(repr((versions, settings, processor)).encode()), Path(__file__)
    sources = [here, here.with_name("target.py"), *sorted(here.with_name("native").glob("*.py"))]
    for path in filter(Path.is_file, [*sources, Path(".numba_config.yaml")]):
        digest.update(path.read_bytes())
    return digest.digest()


def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=CPU, features=FEATURES, opt=3, jit=True)


@cache
def _engine() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.close = lambda: None  # never freed: workers may be in its code while Python exits
    return engine
