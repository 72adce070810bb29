"""What Aesara, which is archived, needs in order to run on a current Python and NumPy 2.

Its modules import through `_import`, which hands them stand-ins for what has gone. NumPy itself is
left as it is, so no other library sees any of this.
"""

import builtins
import logging
import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# blas__ldflags: detecting BLAS needs distutils, which is gone.
# cxx: nothing here needs a C compiler, and Aesara's C code does not build against NumPy 2.
# floatX: otherwise `x * 0.1` in a step turns a float32 state into float64.
# traceback__limit: recording where each variable was made is a third of building a graph.
_FLAGS = "blas__ldflags=,cxx=,floatX=float32,traceback__limit=0"
_stand_ins: dict[str, ModuleType] = {}  # by top-level package


def prepare() -> None:
    """Call before `import aesara`. The user's own AESARA_FLAGS come last, and so win."""
    own_flags = os.environ.get("AESARA_FLAGS", "")
    if not own_flags.startswith(_FLAGS):  # a child process inherits them
        os.environ["AESARA_FLAGS"] = f"{_FLAGS},{own_flags}"
    logging.getLogger("aesara.tensor.blas").setLevel(logging.ERROR)
    # Scan's Cython loop no longer builds; without the module, scan uses its Python loop.
    sys.modules.setdefault("aesara.scan.scan_perform_ext", None)  # type: ignore[arg-type]
    # This module of message-passing Ops would start MPI in every process where mpi4py is installed.
    sys.modules.setdefault("aesara.tensor.io", ModuleType("aesara.tensor.io"))
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] == "aesara" else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        _stand_ins.update(_stand_ins or {"numpy": _numpy_1(), "setuptools": _setuptools()})
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)
        if module.__name__ == "aesara.scalar.basic":
            _keep_constants_exact(module.NumpyAutocaster)


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> Any:
    package, *path = name.split(".")
    if name == "scipy.stats" and not fromlist:  # a third of the time that Aesara takes to import
        return _lazy("scipy", stats=_lazy(name))
    is_gone = package == "setuptools" or name.startswith("numpy.core")
    if level or not (is_gone or package == "numpy"):
        return __import__(name, globals, locals, fromlist, level)
    if not is_gone:
        __import__(name, globals, locals, fromlist)
    module = _stand_ins[package]
    for part in path if fromlist else []:
        module = getattr(module, part)
    return module


def _module(name: str, **contents: Any) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(contents)
    return module


def _lazy(name: str, **contents: Any) -> ModuleType:
    return _module(name, __getattr__=lambda each: getattr(import_module(name), each), **contents)


def _numpy_1() -> ModuleType:
    import numpy as np
    from numpy.lib import array_utils

    class Casts:
        def __getitem__(self, dtype: Any) -> Any:
            return lambda value: np.asarray(value).astype(getattr(dtype, "dtype", dtype))

    def obj2sctype(dtype: Any) -> type | None:
        try:
            return np.dtype(dtype).type
        except TypeError:
            return None

    def array(*args: Any, copy: bool | None = True, **options: Any) -> np.ndarray:
        return np.array(*args, copy=copy or None, **options)  # False meant "only if needed"

    # Scan puts the version of NumPy's C interface in the key that it compares steps by.
    c_interface = _module("c_interface", _get_ndarray_c_version=lambda: 0)
    core = _module(
        "core", multiarray=array_utils, numeric=array_utils, _multiarray_umath=c_interface
    )
    restored = {
        "__getattr__": lambda name: getattr(np, name),  # submodules that load when first used
        "array": array,
        "cast": Casts(),
        "core": core,
        "obj2sctype": obj2sctype,
        "sctype2char": lambda dtype: np.dtype(dtype).char,
        "AxisError": np.exceptions.AxisError,
        "ComplexWarning": np.exceptions.ComplexWarning,
        "MAXDIMS": 32,
    }
    return _module("numpy", **vars(np) | restored)


def _setuptools() -> ModuleType:
    """Only the C back end uses these, and importing the real package would replace distutils."""
    names = ["get_config_h_filename", "get_config_var", "get_python_inc", "get_python_lib"]
    distutils = _module(
        "distutils",
        errors=_module("errors", CompileError=RuntimeError),
        spawn=_module("spawn", find_executable=shutil.which),
        sysconfig=_module("sysconfig", **{name: getattr(sysconfig, name, None) for name in names}),
    )
    return _module("setuptools", _distutils=distutils)


def _keep_constants_exact(autocaster: Any) -> None:
    """A constant takes the narrowest dtype that equals it, and in NumPy 2 float32(0.1) == 0.1."""

    class Exact(float):
        def __eq__(self, other: Any) -> bool:
            return float(self) == float(other)

    cast = autocaster.__call__
    autocaster.__call__ = lambda self, x: cast(self, Exact(x) if type(x) is float else x)
