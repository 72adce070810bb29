"""JSON and safetensors files that are either whole or absent, whenever the process dies."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from bilstm_theano.errors import UserError

_DRAFTS = ".partial"  # files being written, which nothing reads
_READY = ".replacing"  # whole files that already count, on their way to their places
_REMOVED = ".removed"  # the suffix of a mark in that folder: the file so named must go
_WAITS = (0.01, 0.1, 0.5, 1, 3, 5)  # seconds, for a reader to close a file


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` once it is safely on disk."""
    with _drafts(path.parent, path) as drafts:
        draft = drafts / path.name
        draft.touch()
        usual_mode = draft.stat().st_mode
        yield draft
        draft.chmod(usual_mode)  # safetensors makes its files private
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        _move(draft, path)


@contextmanager
def replacing_together(folder: Path, removing: Iterable[str] = ()) -> Iterator[Path]:
    """A folder to write files in, which replace those of `folder` all together or not at all.

    One rename decides, and the files then move one by one. So read them through `current`.
    """
    finish_replacing(folder)
    with _drafts(folder, folder) as drafts:
        yield drafts
        for name in set(removing) - {path.name for path in drafts.iterdir()}:
            (drafts / (name + _REMOVED)).touch()
        _move(drafts, folder / _READY)
    finish_replacing(folder)


def current(path: Path) -> Path:
    """Where the file is, even if its writer was killed in the middle of `replacing_together`."""
    ready = path.parent / _READY / path.name
    return ready if ready.exists() else path


def finish_replacing(folder: Path) -> None:
    ready = folder / _READY
    if not ready.is_dir():
        return
    for path in sorted(ready.iterdir()):
        if path.suffix == _REMOVED:
            remove(folder / path.stem)
            path.unlink()
        else:
            _move(path, folder / path.name)
    ready.rmdir()


def remove(path: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # Windows keeps a file that is being read
        path.unlink()


@contextmanager
def _drafts(folder: Path, target: Path) -> Iterator[Path]:
    drafts = folder / _DRAFTS
    try:
        shutil.rmtree(drafts, ignore_errors=True)  # of a process that was killed
        drafts.mkdir(parents=True, exist_ok=True)
        yield drafts
    except (OSError, SafetensorError) as error:
        cause = getattr(error, "strerror", None) or error
        message = f"cannot write {target}: {cause}. What was saved before is intact."
        raise UserError(message) from None
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    """Windows refuses to replace a file while another program reads it."""
    for seconds in _WAITS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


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
    path: Path, like: Mapping[str, np.ndarray], optional: Collection[str] = ()
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Finite arrays of these names, types and shapes, and the notes saved with them.

    The file may hold more, as older formats do, and float32 may be stored as float16.
    """
    if not path.is_file():
        raise UserError(f"{path} is missing")
    try:
        with safe_open(path, framework="np") as file:
            stored = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            like = {n: array for n, array in like.items() if n in stored or n not in optional}
            _check_layout(path, stored, like)
            arrays = {name: np.array(file.get_tensor(name)) for name in stored}
            notes = dict(json.loads((file.metadata() or {}).get("notes", "{}")))
    except UserError:
        raise
    except (SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is truncated or damaged ({error})") from None
    if "crc32" in notes and notes.pop("crc32") != _checksum(arrays):
        raise UserError(f"{path} is damaged: its checksum is wrong")
    arrays = {name: arrays[name].astype(x.dtype, copy=False) for name, x in like.items()}
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise UserError(f"{path} is damaged: {name} holds NaN or infinity")
    return arrays, notes


def _check_layout(path: Path, stored: Mapping[str, Any], like: Mapping[str, np.ndarray]) -> None:
    for name, array in like.items():
        found, needed = "absent", f"{array.dtype.kind.upper()}{8 * array.itemsize} {array.shape}"
        if name in stored:
            found = f"{stored[name].get_dtype()} {tuple(stored[name].get_shape())}"
        if needed not in (found, found.replace("F16", "F32")):
            raise UserError(f"{path} does not match the model: {name} is {found}, not {needed}")


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return checksum
