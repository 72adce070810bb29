"""Cells by name: a built-in one, or a user's own, as `cells.py:mingru`."""

import runpy
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

from bilstm_theano.cell_names import BUILT_IN, names_a_file
from bilstm_theano.errors import UserError
from bilstm_theano.options import check_choice
from bilstm_theano.recurrent.cell import Cell


def built_in_cell(name: str, peephole: bool = True) -> Cell:
    check_choice("cell", name, BUILT_IN)
    module = import_module(f"{__package__}.{name}")
    return module.CELL if peephole else getattr(module, "WITHOUT_PEEPHOLE", module.CELL)


def own_cell(given: str | Cell | None) -> Cell | None:
    """None for a built-in one. This runs the file named, so the name must never be a saved one."""
    if given is None or isinstance(given, Cell):
        return given
    if not names_a_file(str(given)):
        return None
    path, _, name = str(given).rpartition(":")
    return _FileCell(Path(path).expanduser(), name)


def identity(cell: Cell | None) -> tuple[str | None, str | None]:
    """All that is saved of an own cell: its name and its fingerprint."""
    return (cell.name, cell.fingerprint) if cell else (None, None)


def check_same_cell(name: str | None, fingerprint: str | None, cell: Cell | None) -> None:
    """Refuse any but the own cell, or the lack of one, that a model was trained with."""
    if name is None and cell is not None:
        raise UserError("the model has a built-in cell: leave yours out")
    if name is not None and cell is None:
        raise UserError(
            f"the model has a cell of its own, {name!r}, whose code is not saved: name it again, "
            "with --cell FILE.py:NAME or, from Python, cell=..."
        )
    if cell is not None and fingerprint not in (None, cell.fingerprint):  # None before format 3
        raise UserError(
            f"this cell's step or shapes are not those of the {name!r} that the model was trained "
            "with: give that cell as it was, or train a new model"
        )


class _FileCell(Cell):
    """Pickled by its file and name, since its step lies in no module that could be imported."""

    def __init__(self, path: Path, name: str):
        cells = {key: value for key, value in _run(path).items() if isinstance(value, Cell)}
        if name not in cells:
            raise UserError(
                f"{path} has no bt.Cell called {name!r}; it has {list(cells) or 'none'}"
            )
        vars(self).update(vars(cells[name]))
        self.name = name if self.name == "step" else self.name
        self._origin = path.resolve(), name

    def __reduce__(self) -> tuple[Any, ...]:
        return _FileCell, self._origin


def _run(path: Path) -> dict[str, object]:
    if not path.is_file():
        raise UserError(f"--cell: there is no file {path}")
    try:
        return runpy.run_path(str(path))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise UserError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
