"""Opening an exported folder. This is what runs there, in the place of Aesara and the compiler."""

import json
import platform
import sys
from collections.abc import Callable
from dataclasses import is_dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.model.predictor import Predictor
from bilstm_theano.tasks.registry import TASKS
from bilstm_theano.terminal import note

DESCRIPTION, ARRAYS, REQUIREMENTS = "export.json", "arrays.npz", "requirements.txt"
# A compiled library fits one Python on one kind of machine, and is not found by any other.
CARRIED = Path("libraries", f"{EXTENSION_SUFFIXES[0].split('.')[1]}-{platform.machine()}")
_PARTS = {"options": ModelOptions, "style": TextStyle, "schema": Schema}


def load(folder: str | Path) -> Predictor:
    folder = Path(folder)
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"{folder} is not an exported model: it has no {DESCRIPTION}")
    saved = json.loads((folder / DESCRIPTION).read_bytes())
    if missing := " and ".join(name for name in saved["needs"] if not find_spec(name)):
        raise UserError(f'this model needs {missing}: pip install -r "{folder / REQUIREMENTS}"')
    if saved["carries"] and str(folder / CARRIED) not in sys.path:
        sys.path.insert(0, str(folder / CARRIED))
    for name in saved["carries"]:
        if not find_spec(name):
            note(f"warning: on this Python or machine, paragraphs need: pip install {name}")

    kind = TASKS[saved["task"]]
    reads = next(each for each in kind.input_kinds if each.part == saved["input"])
    task = kind(reads, *(_typed(hint, saved[name]) for name, hint in _PARTS.items()))
    with np.load(folder / ARRAYS) as arrays:
        for name, array in (task.counted | task.chosen).items():
            array[...] = arrays[name]
    task.run = Sessions(folder, saved["functions"])
    return Predictor(task, _typed(ReadOptions, saved["reading"]))


class Sessions:
    """A network's functions in ONNX Runtime, each opened when first wanted."""

    def __init__(self, folder: Path, outputs: dict[str, list[str]]):
        self.folder, self.outputs = folder, outputs
        self._opened: dict[str, tuple[Any, dict[str, str]]] = {}

    def __call__(self, name: str, batch: Batch) -> Batch:
        if name not in self._opened:
            self._opened[name] = self._open(name)
        session, dtypes = self._opened[name]
        given = {key: np.asarray(batch[key], dtype) for key, dtype in dtypes.items()}
        return dict(zip(self.outputs[name], session.run(None, given), strict=True))

    def bound(self, name: str, batch: Batch) -> tuple[Callable[[], None], Batch]:
        """A call that reads these very arrays each time, and the outputs that it overwrites."""
        outputs = self(name, batch)

        def again() -> None:
            for key, array in self(name, batch).items():
                outputs[key][...] = array

        return again, outputs

    def _open(self, name: str) -> tuple[Any, dict[str, str]]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each batch has a thread of its own
        options.log_severity_level = 3  # errors
        path = str(self.folder / f"{name}.onnx")
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        types = {each.name: each.type[len("tensor(") : -1] for each in session.get_inputs()}
        return session, {key: "float32" if x == "float" else x for key, x in types.items()}


def _typed(hint: Any, value: Any) -> Any:
    """From JSON, unchecked: `export` wrote it, from a model that had been checked."""
    if value is None:
        return None
    if type(None) in get_args(hint):
        return _typed(get_args(hint)[0], value)
    if is_dataclass(hint) and isinstance(hint, type):
        hints = get_type_hints(hint)
        return hint(**{name: _typed(hints[name], each) for name, each in value.items()})
    if get_origin(hint) is dict:
        return {name: _typed(get_args(hint)[1], each) for name, each in value.items()}
    return tuple(value) if get_origin(hint) is tuple else value
