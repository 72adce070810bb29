"""Cells by name: a built-in one, or `cells.py:mingru`. Importing this does not load Aesara."""

import copy
import runpy
import traceback
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bilstm_theano.errors import UserError

if TYPE_CHECKING:
    from bilstm_theano.recurrent.cell import Cell

# Each is the `CELL` of the module of its name, in this package.
BUILT_IN = ("lstm", "gru", "rnn")
CHOICES = f"{', '.join(BUILT_IN)}, or your own as FILE.py:NAME"


def is_own(cell: "str | Cell") -> bool:
    """Whether this is a user's cell or names one. Runs nothing."""
    if not isinstance(cell, str) or cell.rpartition(":")[0].endswith(".py"):
        return True
    if cell not in BUILT_IN:
        raise UserError(f"--cell cannot be {cell!r}: choose from {CHOICES}")
    return False


def find_cell(cell: "str | Cell", peephole: bool = True) -> "Cell":
    """This runs the file that `cell` names, so `cell` must never come from a saved file."""
    from bilstm_theano.recurrent.cell import Cell

    if isinstance(cell, Cell):
        return cell
    if not is_own(cell := str(cell)):
        module = import_module(f"{__package__}.{cell}")
        return module.CELL if peephole else getattr(module, "WITHOUT_PEEPHOLE", module.CELL)
    path, _, name = cell.rpartition(":")
    cells = {key: value for key, value in _run(path).items() if isinstance(value, Cell)}
    if name not in cells:
        raise UserError(f"{path} has no bt.Cell called {name!r}; it has {list(cells) or 'none'}")
    found = copy.copy(cells[name])
    found.name = name if found.name == "step" else found.name
    return found


def _run(path: str) -> dict[str, object]:
    file = Path(path).expanduser()
    if not file.is_file():
        raise UserError(f"--cell: there is no file {path}")
    try:
        return runpy.run_path(str(file))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(file)]
        raise UserError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
