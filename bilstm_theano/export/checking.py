"""Running a folder's predict.py, with no library but those it declares, against the model."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bilstm_theano.data.examples import shorten
from bilstm_theano.data.number_arrays import load_arrays
from bilstm_theano.data.text.decoding import read_lines
from bilstm_theano.errors import UserError
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.inputs.input import Cutting, as_list
from bilstm_theano.model.answering import Answerer
from bilstm_theano.model.predictor import Predictor
from bilstm_theano.tasks.task import Task

_ROUNDS, _LONGEST_OUTPUT, _TOLERANCE = 8, 12, 2e-4
_DECIMALS = 4  # of a probability
# Python starts without site-packages, and is told where just these libraries are.
_ALONE = """
import json, runpy, sys
from importlib.machinery import PathFinder

class Declared:
    def find_spec(name, *_):
        return PathFinder.find_spec(name, [places[name]]) if name in places else None

places, sys.argv = json.loads(sys.argv[1]), sys.argv[2:]
sys.meta_path.append(Declared)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def check(model: Predictor, folder: Path, needs: Sequence[str]) -> int:
    """Returns the number of inputs. Rounding can break a tie, so one failure is tried afresh."""
    for seed in range(2):
        file, inputs = _samples(model.task, folder.parent, np.random.default_rng(seed))
        longest = _LONGEST_OUTPUT if "max_length" in model.task.head.decodes_with else None
        answerer = Answerer(model.task, str(file), Cutting(), DecodeOptions(max_length=longest))
        expected = list(answerer.jsonl(inputs))
        done = run_alone(folder, needs, [str(file), *[f"--max-length={longest}"] * bool(longest)])
        if done.returncode:
            raise UserError(f"the export does not run, so it was not written:\n{done.stderr}")
        if (difference := first_difference(expected, done.stdout.splitlines())) is None:
            return len(inputs)
    raise UserError(f"the export differs from the model, so it was not written: {difference}")


def run_alone(
    folder: Path, needs: Sequence[str], arguments: Sequence[str] = (), text: str = ""
) -> "subprocess.CompletedProcess[str]":
    specs = filter(None, map(find_spec, needs))
    places = json.dumps({each.name: str(Path(str(each.origin)).parents[1]) for each in specs})
    command = [sys.executable, "-ISBc", _ALONE, places, str(folder / "predict.py"), *arguments]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8")


def first_difference(expected: Sequence[str], found: Sequence[str]) -> str | None:
    """Between lines of JSON. Rounding may move a number by a share of its field's largest."""
    if len(found) != len(expected):
        return f"it gives {len(found)} lines for {len(expected)} inputs"
    ours, theirs = (list(map(json.loads, lines)) for lines in (expected, found))
    for key in dict.fromkeys(chain(*ours, *theirs)):
        meant, given = ([*_leaves([x.get(key) for x in lines])] for lines in (ours, theirs))
        largest = max((abs(x) for x in meant if isinstance(x, float)), default=0)
        for a, b in zip(meant, given, strict=False):
            if a != b and not (type(a) is type(b) is float and _is_close(a, b, largest)):
                return f"its {key} has {shorten(str(b))} for {shorten(str(a))}"
    return None


def _leaves(value: Any) -> Iterator[Any]:
    """With each list's length before its items, so that equal leaves mean an equal structure."""
    if isinstance(value, dict | list | tuple):
        yield f"a length of {len(value)}"
        for each in value.items() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value


def _is_close(a: float, b: float, largest: float) -> bool:
    is_rounded = (a, b) == (round(a, _DECIMALS), round(b, _DECIMALS))
    return abs(a - b) <= _TOLERANCE * largest + 1.01 * 10**-_DECIMALS * is_rounded


def _samples(task: Task, folder: Path, rng: np.random.Generator) -> tuple[Path, list[Any]]:
    """Random inputs, as a file for predict.py and as it will read them."""
    samples = [each for _ in range(_ROUNDS) for each in task.input.samples(rng)]
    if isinstance(samples[0], np.ndarray) and samples[0].ndim == 2:
        file, lengths = folder / "samples.npz", list(map(len, samples))
        padded = [np.pad(each, [(0, max(lengths) - len(each)), (0, 0)]) for each in samples]
        np.savez(file, x=padded, lengths=lengths)
        return file, as_list(load_arrays(file))
    gap = task.style.gap if task.input.part == "tokens" else " "
    lines = [each if isinstance(each, str) else gap.join(map(_typed, each)) for each in samples]
    paragraphs = ["? ".join(lines), "。 ".join(lines)] if task.head.reads_sentences else []
    file = folder / "samples.txt"
    file.write_text("\n".join(["", *lines, *paragraphs]), encoding="utf-8", errors="replace")
    return file, list(read_lines(file, "utf-8"))


def _typed(token: Any) -> str:
    return "|".join(token) if isinstance(token, tuple) else str(token)
