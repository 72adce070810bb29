"""Lists that were printed into a cell, as pandas and NumPy do when they save a table as text."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++"""
_FLAT_LIST = re.compile(rf"\[(?:\s*+(?:{_ITEM})\s*+,?+)*+\s*\]")


def unprinted(cell: Any) -> Any:
    """The list that a cell spells out, or else the cell. Nothing in it is run."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] != "[]":
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    # NumPy leaves out the commas.
    text = f"[{','.join(re.findall(_ITEM, cell))}]" if _FLAT_LIST.fullmatch(cell) else cell
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(text)
    return cell
