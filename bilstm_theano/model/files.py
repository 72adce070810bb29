"""JSON and safetensors files that are either whole or absent, whenever the process dies."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from bilstm_theano.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` once it is safely on disk."""
    drafts = path.parent / ".partial"  # also sweeps up after a process that was killed
    draft = drafts / path.name
    try:
        drafts.mkdir(parents=True, exist_ok=True)
        draft.touch()
        usual_mode = draft.stat().st_mode
        yield draft
        draft.chmod(usual_mode)  # safetensors makes its files private
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except (OSError, SafetensorError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"cannot write {path}: {cause}. What was saved before is intact.") from None
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        # A lone surrogate, as in an undecodable file name, becomes its JSON escape.
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged: it is not JSON ({error})") from None
    if not isinstance(value, dict):
        raise UserError(f"{path} is damaged: it should hold a JSON object")
    return value


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], notes: Mapping[str, Any]) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    # One metadata entry: several would be stored in a random order, and equal runs would differ.
    metadata = {"notes": json.dumps({**notes, "crc32": _checksum(arrays)})}
    with replacing(path) as draft:
        save_file(arrays, draft, metadata)


def read_arrays(
    path: Path, shapes: Mapping[str, tuple[int, ...]]
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Finite float32 arrays of exactly these names and shapes, and the notes saved with them."""
    if not path.is_file():
        raise UserError(f"{path} is missing")
    try:
        with safe_open(path, framework="np") as file:
            stored = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            _check_layout(path, stored, shapes)
            arrays = {name: np.array(file.get_tensor(name)) for name in shapes}
            notes = dict(json.loads((file.metadata() or {}).get("notes", "{}")))
    except UserError:
        raise
    except (SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is truncated or damaged ({error})") from None
    if "crc32" in notes and notes.pop("crc32") != _checksum(arrays):
        raise UserError(f"{path} is damaged: its checksum is wrong")
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise UserError(f"{path} is damaged: {name} holds NaN or infinity")
    return arrays, notes


def _check_layout(
    path: Path, stored: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]]
) -> None:
    for name in sorted({*stored, *shapes}):
        found, needed = "absent", "absent"
        if name in stored:
            found = f"{stored[name].get_dtype()} {tuple(stored[name].get_shape())}"
        if name in shapes:
            needed = f"F32 {shapes[name]}"
        if found != needed:
            raise UserError(f"{path} does not match the model: {name} is {found}, not {needed}")


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return checksum
