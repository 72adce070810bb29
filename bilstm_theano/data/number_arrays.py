"""Numbers as input: condition vectors and sequences of feature vectors."""

import math
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from bilstm_theano.data.examples import is_list, shorten
from bilstm_theano.data.series.number_cells import LARGEST, as_number, has_decimal_commas
from bilstm_theano.data.text.decoding import open_bytes
from bilstm_theano.errors import UserError

_COLOR = re.compile("#([0-9a-f]{3}|[0-9a-f]{6})", re.IGNORECASE)
ARRAY_NAMES = "x (B, T, n_in), y (B, T) or (B,), and lengths (B,) or mask (B, T)"


def is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def is_vector(value: Any) -> bool:
    """Whether a condition is numbers. One whole number alone is a label."""
    if not isinstance(value, str):
        return isinstance(value, list | tuple | np.ndarray | float | np.floating)
    if _COLOR.fullmatch(value.strip()):
        return True
    fields = _fields(value)
    return all(map(is_number, fields)) and (len(fields) > 1 or "." in value)


def parse_vector(value: Any) -> np.ndarray:
    """A condition (d,) from numbers, text such as "0.5, 2", or a colour "#ff8000" (0 to 1)."""
    if isinstance(value, str) and (color := _COLOR.fullmatch(value.strip())):
        digits = color[1] if len(color[1]) == 6 else "".join(2 * digit for digit in color[1])
        return np.array(list(bytes.fromhex(digits)), np.float32) / 255
    vector = _floats(value, np.float32, "0.5 or a colour such as #ff8000").ravel()
    if np.isnan(vector).any():
        raise UserError("a number is missing or NaN")
    return vector


def parse_frames(value: Any) -> np.ndarray:
    """One sequence of feature vectors, (T, n_in). A single feature may come as (T,)."""
    frames = _floats(value, np.float32)
    frames = frames[:, None] if frames.ndim == 1 else frames
    if frames.ndim != 2 or not frames.shape[1]:
        raise UserError(f"features must have shape (T, n_in), not {frames.shape}")
    return frames


def parse_series(value: Any, most: int = 0) -> np.ndarray:
    """Rows (T, n) at full precision; with `most`, only so many of the last."""
    rows = _floats(value[-most:] if is_list(value) else value, np.float64)
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or not rows.shape[1]:
        raise UserError(f"expected a list of arrays of shape (T, columns), and one is {rows.shape}")
    return rows[-most:]


def parse_targets(value: Any, each_position: bool) -> np.ndarray:
    """(T, K) for each position, and otherwise (1, K)."""
    if isinstance(value, str) and (number := as_number(value, has_decimal_commas([value]))):
        value = number
    numbers = np.atleast_1d(_floats(value, np.float64))
    if numbers.ndim > 1 + each_position:
        raise UserError(f"the targets have shape {numbers.shape}, which does not fit the input")
    return numbers.reshape(len(numbers) if each_position else 1, -1)


def are_frames(value: Any) -> bool:
    """Whether an input is measurements. Whole numbers in a flat list or a text are tokens."""
    if isinstance(value, str):
        fields = _fields(value)
        return len(fields) > 3 and "." in value and all(map(is_number, fields))
    if not is_list(value) or not len(value):
        return False
    return is_list(value[0]) or any(isinstance(each, float | np.floating) for each in value[:100])


def _fields(text: str) -> list[str]:
    return re.findall(r"[^\s,;\[\]()]+", text)


def _floats(value: Any, dtype: type, example: str = "0.5") -> np.ndarray:
    """NaN is a missing number."""
    try:
        if np.iscomplexobj(value):
            raise TypeError
        with np.errstate(over="ignore"):
            given = _fields(value) if isinstance(value, str) else value
            numbers: np.ndarray = np.asarray(given, dtype)
    except (ValueError, TypeError, OverflowError):
        raise UserError(
            f"expected numbers such as {example}, found {shorten(str(value))}"
        ) from None
    if (np.abs(numbers) > LARGEST).any():
        raise UserError("a number is infinite, or too large for float32")
    return numbers


def load_arrays(path: Path) -> np.ndarray | dict[str, np.ndarray]:
    """The array of a .npy file or the arrays of a .npz file. Pickled objects are refused."""
    with open_bytes(path) as file:
        try:
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
        except (
            ValueError,
            SyntaxError,
            TokenError,
            RuntimeError,
            MemoryError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise UserError(
                f"{path}: not a NumPy file of plain numbers or strings; "
                "it is damaged or holds pickled objects"
            ) from error


def unpad(arrays: Mapping[str, Any], key: str, name: object) -> list[np.ndarray]:
    """The real positions of each row of arrays[key], by arrays["lengths"] or arrays["mask"]."""
    if np.ndim(arrays.get("x", 0)) != 3:
        found = ", ".join(f"{key} {np.shape(value)}" for key, value in arrays.items())
        raise UserError(f"{name}: expected the arrays {ARRAY_NAMES}; found {found or 'none'}")
    rows, steps, _ = np.shape(arrays["x"])
    if "mask" in arrays:
        mask = np.asarray(arrays["mask"])
        if mask.shape != (rows, steps) or not np.isin(mask, [0, 1]).all():
            raise UserError(f"{name}: mask must be 0 or 1, with shape {(rows, steps)}")
    else:
        lengths = np.asarray(arrays.get("lengths", np.full(rows, steps)))
        if lengths.shape != (rows,) or not np.isin(lengths, np.arange(steps + 1)).all():
            raise UserError(f"{name}: lengths must be {rows} whole numbers from 0 to {steps}")
        mask = np.arange(steps) < lengths[:, None]
    values = np.asarray(arrays[key])
    if values.shape[:2] != mask.shape:
        raise UserError(f"{name}: {key} must have shape {mask.shape}, not {values.shape}")
    return [row[real] for row, real in zip(values, mask.astype(bool), strict=True)]
