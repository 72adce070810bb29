"""The package's own modules that an exported folder carries, found from their imports."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from sys import stdlib_module_names

import bilstm_theano

_PACKAGE, _ROOT = bilstm_theano.__name__, Path(bilstm_theano.__file__).parent
_AT_HAND = {*stdlib_module_names, "numpy"}


def reachable(start: str) -> dict[Path, bytes]:
    """The files of every module that `start` may come to import, and that NumPy alone can run.

    The package's `__init__` sets Aesara up, so an empty one takes its place.
    """
    if chain := _way_to_library(start):
        raise ImportError(f"an export has only NumPy, but {' imports '.join(chain)}")
    found, waiting = set(), [start]
    while waiting:
        if (name := waiting.pop()) not in found and name in _files() and not _way_to_library(name):
            found.add(name)
            waiting += [name.rpartition(".")[0], *(each for each, _ in _imports(name))]
    paths = sorted(_files()[name] for name in found)
    marker = {
        Path(_PACKAGE, "__init__.py"): f'__version__ = "{bilstm_theano.__version__}"\n'.encode()
    }
    return marker | {path.relative_to(_ROOT.parent): path.read_bytes() for path in paths}


@cache
def _files() -> dict[str, Path]:
    paths = (path for path in _ROOT.rglob("*.py") if path != _ROOT / "__init__.py")
    parts = {path: path.relative_to(_ROOT.parent).with_suffix("").parts for path in paths}
    return {".".join(each).removesuffix(".__init__"): path for path, each in parts.items()}


@cache
def _way_to_library(name: str) -> list[str]:
    """The imports by which loading a module loads a library other than NumPy, if any does."""
    if name not in _files():  # a library, or a name within a module
        return [] if name.partition(".")[0] in (*_AT_HAND, _PACKAGE) else [name]
    ways = (_way_to_library(each) for each, is_eager in _imports(name) if is_eager)
    return next(([name, *way] for way in ways if way), [])


@cache
def _imports(name: str) -> list[tuple[str, bool]]:
    return list(_imported(ast.parse(_files()[name].read_bytes()), True))


def _imported(node: ast.AST, is_eager: bool) -> Iterator[tuple[str, bool]]:
    """Each with whether it is imported as soon as the module is."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import(names):
            yield from ((each.name, is_eager) for each in names)
        case ast.ImportFrom(str(module), names):
            yield from ((module + end, is_eager) for end in ["", *(f".{n.name}" for n in names)])
        case ast.Call(ast.Name("import_module"), [ast.JoinedStr([ast.Constant(str(start)), *_])]):
            yield from ((name, False) for name in _files() if name.startswith(start))
    for child in ast.iter_child_nodes(node):
        yield from _imported(child, is_eager and not isinstance(node, ast.FunctionDef))
