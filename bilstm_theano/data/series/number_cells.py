"""Cells that hold a number, or say that it is missing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bilstm_theano.data.examples import is_list

LARGEST = float(np.finfo(np.float32).max)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "?", "-", "--", ".", "missing"}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?")


def is_missing(cell: Any) -> bool:
    return not is_list(cell) and str(cell).strip().lower() in _MISSING


def has_decimal_commas(cells: Sequence[Any], layout: str = "") -> bool:
    """1,234 alone could be either, and is a fraction only where semicolons part the cells."""
    marked = [cell for cell in cells if isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell)]
    return bool(marked) and ("semicolons" in layout or not all(map(_THOUSANDS.fullmatch, marked)))


def as_number(cell: Any, decimal_comma: bool = False) -> float | None:
    """NaN if it is missing, and None if it is no finite number."""
    if is_missing(cell):
        return np.nan
    cell = cell.strip("$€£¥% ") if isinstance(cell, str) else cell
    if isinstance(cell, str) and "," in cell:
        if decimal_comma and _DECIMAL_COMMA.fullmatch(cell):
            cell = cell.replace(".", "").replace(",", ".")
        elif _THOUSANDS.fullmatch(cell):
            cell = cell.replace(",", "")
    with suppress(ValueError, TypeError, OverflowError):
        if not is_list(cell) and np.isfinite(number := float(cell)):
            return number
    return None


def as_numbers(cells: Sequence[Any], decimal_comma: bool = False) -> np.ndarray:
    """A column, with infinity for each cell that is no number."""
    with suppress(ValueError, TypeError, OverflowError):
        return np.fromiter(map(float, cells), float, len(cells))
    numbers = (as_number(cell, decimal_comma) for cell in cells)
    return np.array([np.inf if number is None else number for number in numbers])


def are_fractions(numbers: np.ndarray) -> bool:
    return bool((numbers[np.isfinite(numbers)] % 1).any())
