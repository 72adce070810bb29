import ast
from pathlib import Path

import bilstm_theano

PACKAGE = Path(bilstm_theano.__file__).parent
ORDER = "cli analysis training tasks models recurrent debug fusion data metrics".split()  # noqa: SIM905


def imports_of(package):
    for path in (PACKAGE / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    for place, package in enumerate(ORDER):
        above = tuple(f"bilstm_theano.{other}." for other in ORDER[:place])
        above += ("aesara",) if package in ("metrics", "data") else ()
        assert [name for name in imports_of(package) if name.startswith(above)] == []


def test_every_public_name_loads():
    assert all(getattr(bilstm_theano, name) for name in bilstm_theano.__all__)
